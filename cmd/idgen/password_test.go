package main

import (
	"net/url"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/schema"
)

const secret = "Zq7hunter"

// unreachableDSNs have a password, and a port that was just closed.
func unreachableDSNs(t *testing.T) []string {
	t.Helper()
	l := listen(t)
	address := l.Addr().String()
	require.NoError(t, l.Close())
	host, port, _ := strings.Cut(address, ":")
	return []string{
		"app:" + secret + "@tcp(" + address + ")/shop",
		"mysql://app:" + secret + "@" + address + "/shop",
		"postgres://app:" + secret + "@" + address + "/shop",
		"password=" + secret + " host=" + host + " port=" + port,
	}
}

func TestHelpDoesNotShowTheEnvironment(t *testing.T) {
	s := shell{dsn: unreachableDSNs(t)[0]}
	t.Setenv(dsnVariable, s.dsn)
	for _, name := range []string{"status", "raise", "next"} {
		require.NotContains(t, s.ok(t, name, "--help"), secret)
	}
}

func TestAnUnreachableServerIsReportedWithoutThePassword(t *testing.T) {
	for _, text := range unreachableDSNs(t) {
		message := shell{dsn: text}.fails(t, "refused", "status")
		require.NotContains(t, message, secret)
	}
}

func TestADSNInTheWrongPlaceIsNotRepeated(t *testing.T) {
	s := shell{dsn: t.TempDir() + "/ids.db"}
	lines := []string{
		"DSN", "help DSN", "status DSN", "status -dsn=DSN", "status --dsnDSN", "status --timeout DSN", "status --dialect=DSN",
		"status --json=DSN", "status --format DSN", "decode DSN", "decode --layout DSN", "bounds DSN now", "ddl DSN",
		"raise DSN 5",
		"raise order DSN", "next --biz DSN", "raise 5 --worker-table --dsn DSN", "decode --layout --dsn DSN",
		"decode -- --dsn=DSN",
		"bounds -- --dsn=DSN now", "raise -- --dsn=DSN 5", "next --biz --dsn=DSN", "status --timeout --dsn=DSN",
		"status -p" + secret, "status --password=" + secret, "status --password " + secret,
	}
	for _, text := range unreachableDSNs(t) {
		for _, line := range lines {
			args := strings.Fields(line)
			for i := range args {
				args[i] = strings.Replace(args[i], "DSN", text, 1)
			}
			require.NotContains(t, s.fails(t, "idgen: ", args...), secret, line)
		}
	}
	require.NoFileExists(t, s.dsn)

	text := unreachableDSNs(t)[0]
	s.fails(t, "argument 3 looks like a DSN", "next", "--biz", text)
	s.fails(t, "argument 3 looks like a DSN", "status", "--timeout", text)
	s.fails(t, "unknown flag: --formt", "status", "--formt", "leaf", "--dsn", text)
}

func TestServersErrorsDoNotRepeatThePassword(t *testing.T) {
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		// A slip of the hand puts the password into parts that the server quotes back.
		var causes map[string]string
		if d.Dialect == schema.MySQL {
			edit := func(change func(*mysql.Config)) string {
				cfg, err := mysql.ParseDSN(d.DSN)
				require.NoError(t, err)
				change(cfg)
				return cfg.FormatDSN()
			}
			causes = map[string]string{
				edit(func(c *mysql.Config) { c.Passwd = secret }):                         "(error 1045)",
				edit(func(c *mysql.Config) { c.User, c.Passwd = "app;"+secret, "x" }):     "(error 1",
				edit(func(c *mysql.Config) { c.DBName = secret }):                         "(error 1049)",
				edit(func(c *mysql.Config) { c.Params = map[string]string{secret: "1"} }): "(error 1193)",
			}
		} else {
			edit := func(change func(*url.URL)) string {
				u, err := url.Parse(d.DSN)
				require.NoError(t, err)
				change(u)
				return u.String()
			}
			causes = map[string]string{
				edit(func(u *url.URL) { u.User = url.User("app;" + secret) }): "(error 28",
				edit(func(u *url.URL) { u.Path += "&password=" + secret }):    "(error 3D000)",
				edit(func(u *url.URL) { u.RawQuery += "&" + secret + "=1" }):  "(error 42704)",
			}
		}
		for text, cause := range causes {
			message := shell{dsn: text}.fails(t, "cannot connect", "status")
			assert.NotContains(t, message, secret)
			assert.Contains(t, message, cause)
		}
	})
}

func TestALaterErrorHidesANameThatEqualsThePassword(t *testing.T) {
	d := dbtest.MySQL.Create(t)
	admin, account := d.Open(t), "'"+d.Schema+"'@'%'"
	dbtest.Exec(t, admin, "CREATE USER "+account+" IDENTIFIED BY '"+d.Schema+"'")
	t.Cleanup(func() { dbtest.Exec(t, admin, "DROP USER "+account) })
	dbtest.Exec(t, admin, "GRANT SELECT ON "+d.Schema+".* TO "+account)
	cfg, err := mysql.ParseDSN(d.DSN)
	require.NoError(t, err)
	cfg.User, cfg.Passwd = d.Schema, d.Schema

	shell{dsn: d.DSN}.ok(t, "raise", "order", "5")
	reader := shell{dsn: cfg.FormatDSN()}
	require.Contains(t, reader.ok(t, "status"), "order")
	require.NotContains(t, reader.fails(t, "denied", "raise", "order", "9"), cfg.Passwd)
}
