package main

import (
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/schema"
)

// hostedPostgres asks for TLS and a SCRAM password. Its DSN has sslmode=require.
var hostedPostgres = dbtest.Engine{
	Name: "postgres-tls", Dialect: schema.Postgres, Driver: "pgx", Variable: "IDGEN_POSTGRES_TLS_DSN",
}

func TestConnectionStringsOfPsqlAndHostedServices(t *testing.T) {
	d := hostedPostgres.Create(t)
	db := d.Open(t)
	shell{dsn: d.DSN}.ok(t, "raise", "order", "5")
	accepted := []string{
		"channel_binding=require",
		"require_auth=scram-sha-256",
		"require_auth=!password,!md5&channel_binding=prefer&sslnegotiation=postgres",
		"options=-c%20statement_timeout%3D9s&application_name=cron&connect_timeout=9&target_session_attrs=read-write",
		"gssencmode=disable&gsslib=gssapi&gssdelegation=0&krbsrvname=postgres&sslcompression=0&sslcertmode=allow",
		"keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5&tcp_user_timeout=9000",
		"fallback_application_name=psql&load_balance_hosts=random&client_encoding=auto&sslsni=1",
		"ssl_min_protocol_version=TLSv1.3&sslcrl=",
		"pgbouncer=true&supa=base-pooler.x",
	}
	if dbtest.Value[int](t, db, "SHOW server_version_num") >= 17_00_00 {
		accepted = append(accepted, "sslnegotiation=direct&channel_binding=require")
	}
	for _, parameters := range accepted {
		require.Contains(t, shell{dsn: d.DSN + "&" + parameters}.ok(t, "status"), "order", parameters)
	}

	certificate := dbtest.Value[string](t, db, "SELECT pg_read_file('server.crt')")
	path := t.TempDir() + "/root.crt"
	require.NoError(t, os.WriteFile(path, []byte(certificate), 0o600))
	verified := strings.Replace(d.DSN, "sslmode=require", "sslmode=verify-full", 1)
	shell{dsn: verified + "&sslrootcert=" + path}.ok(t, "status")
	shell{dsn: verified + "&sslrootcert=system"}.fails(t, "cannot connect", "status")
	shell{dsn: d.DSN + "&require_auth=md5"}.fails(t, "cannot connect", "status")
}

func TestAProtectionThatTheServerLacksIsNotDropped(t *testing.T) {
	d := dbtest.Postgres.Create(t)
	if !strings.Contains(d.DSN, "sslmode=disable") {
		t.Skip("this needs a connection without TLS")
	}
	shell{dsn: d.DSN + "&channel_binding=require"}.fails(t, "cannot connect", "status")
}

func TestAMariaDBAccountWithEd25519(t *testing.T) {
	d := dbtest.MariaDB.Create(t)
	admin, account := d.Open(t), "'"+d.Schema+"'@'%'"
	if dbtest.Value[int](t, admin, "SELECT COUNT(*) FROM information_schema.plugins WHERE plugin_name = 'ed25519'") == 0 {
		dbtest.Missing(t, "start MariaDB with --plugin-load-add=auth_ed25519")
	}
	dbtest.Exec(t, admin, "CREATE USER "+account+" IDENTIFIED VIA ed25519 USING PASSWORD('"+secret+"')")
	t.Cleanup(func() { dbtest.Exec(t, admin, "DROP USER "+account) })
	dbtest.Exec(t, admin, "GRANT ALL ON "+d.Schema+".* TO "+account)
	cfg, err := mysql.ParseDSN(d.DSN)
	require.NoError(t, err)
	cfg.User, cfg.Passwd = d.Schema, secret
	require.Equal(t, "1\n", shell{dsn: cfg.FormatDSN()}.ok(t, "next", "--new", "--biz", "order"))
	cfg.Passwd = "another"
	shell{dsn: cfg.FormatDSN()}.fails(t, "(error 1045)", "status")
}
