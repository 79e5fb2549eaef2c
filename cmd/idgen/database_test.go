package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// eachDatabase runs test on the four databases, with IDGEN_DSN set.
func eachDatabase(t *testing.T, test func(t *testing.T, s shell, d dbtest.Database)) {
	t.Helper()
	dbtest.Each(t, append(dbtest.Servers(), dbtest.SQLite), func(t *testing.T, d dbtest.Database) {
		test(t, shell{dsn: d.DSN}, d)
	})
}

// application is a generator such as a service would have on the database.
func application(t *testing.T, d dbtest.Database, dao leafdao.Config, cfg core.Config) *core.Generator {
	t.Helper()
	dao.Dialect, dao.Logger = d.Dialect, slog.New(slog.DiscardHandler)
	store, err := leafdao.New(d.Open(t), dao)
	require.NoError(t, err)
	gen, err := core.New(store, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gen.Close()) })
	return gen
}

func tableNames(t *testing.T, d dbtest.Database) []string {
	t.Helper()
	query := "SELECT table_name FROM information_schema.tables WHERE table_schema = '" + d.Schema + "'"
	if d.Dialect == schema.SQLite {
		query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'sqlite_sequence'"
	}
	return dbtest.Column[string](t, d.Open(t), query)
}

func sqliteFile(d dbtest.Database) string {
	path, _, _ := strings.Cut(strings.TrimPrefix(d.DSN, "file:"), "?")
	return path
}

// otherForms are further ways to write the database's DSN.
func otherForms(t *testing.T, d dbtest.Database) []string {
	t.Helper()
	switch d.Dialect {
	case schema.MySQL:
		cfg, err := mysql.ParseDSN(d.DSN)
		require.NoError(t, err)
		user := url.UserPassword(cfg.User, cfg.Passwd)
		return []string{
			fmt.Sprintf("mysql://%s@%s/%s?loc=Etc/UTC", user, cfg.Addr, cfg.DBName),
			fmt.Sprintf("mariadb://%s@%s/%s?timeout=20s", user, cfg.Addr, cfg.DBName),
		}
	case schema.Postgres:
		u, err := url.Parse(d.DSN)
		require.NoError(t, err)
		password, _ := u.User.Password()
		return []string{
			"postgresql" + strings.TrimPrefix(d.DSN, u.Scheme),
			fmt.Sprintf("host=%s port=%s user=%s password='%s' dbname=%s search_path=%s",
				u.Hostname(), u.Port(), u.User.Username(), password, u.Path[1:], d.Schema),
		}
	default:
		return []string{sqliteFile(d), "file://" + sqliteFile(d), sqliteFile(d) + "?_pragma=foreign_keys(1)"}
	}
}

func TestEveryFormOfDSNReachesTheSameDatabase(t *testing.T) {
	eachDatabase(t, func(t *testing.T, _ shell, d dbtest.Database) {
		s := shell{dsn: "the flag comes first"}
		for i, form := range append(otherForms(t, d), d.DSN, "'"+d.DSN+"'\r\n") {
			require.Equal(t, fmt.Sprintln(2*i+1), s.ok(t, "next", "--new", "--biz", "order", "--dsn", form))
			require.Equal(t, fmt.Sprintln(2*i+2), s.ok(t, "next", "--biz", "order", "--dsn="+form, "--dialect", d.Name))
		}
	})
}

func TestSQLitePathsAreTakenAsWritten(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.Equal(t, "1\n", shell{dsn: "a b#%41é.db"}.ok(t, "next", "--new", "--biz", "order"))
	require.Equal(t, "2\n", shell{dsn: "file:a%20b%23%2541é.db"}.ok(t, "next", "--biz", "order"))
	require.FileExists(t, filepath.Join(dir, "a b#%41é.db"))
	shell{dsn: "a b#%41é.db?mode=ro"}.fails(t, "readonly", "next", "--biz", "order")

	shell{dsn: dir}.fails(t, "directory", "status", "--dialect", "sqlite")
	require.NoError(t, os.WriteFile("notes.txt", []byte(strings.Repeat("text\n", 100)), 0o600))
	shell{dsn: "notes.txt"}.fails(t, "not a database", "status")
}

func TestDDLMakesTablesThatWork(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		for _, line := range []string{
			"", "--format leaf", "--segment-table counters --worker-table leases", "--format LEAF --segment-table old",
		} {
			flags := strings.Fields(line)
			m := fromJSON[migration](t, s.ok(t, append([]string{"ddl", d.Name, "--json"}, flags...)...))
			require.Equal(t, strings.Join(m.Statements, ";\n\n")+";\n",
				s.ok(t, append([]string{"ddl", "--dialect", d.Name}, flags...)...))
			dbtest.Exec(t, d.Open(t), m.Statements...)
			before := tableNames(t, d)
			require.Equal(t, "1\n", s.ok(t, append([]string{"next", "--new", "--biz", "order"}, flags...)...))
			s.ok(t, append([]string{"next", "--no-create"}, flags...)...)
			require.ElementsMatch(t, before, tableNames(t, d))
		}
		require.ElementsMatch(t, []string{"id_segment", "id_worker", "leaf_alloc", "counters", "leases", "old"},
			tableNames(t, d))
	})
}

// listen returns a loopback listener that never answers.
func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestASilentServerTimesOut(t *testing.T) {
	address := listen(t).Addr().String()
	for _, scheme := range []string{"mysql", "postgres"} {
		for _, line := range []string{"status", "next", "next --biz order", "raise order 5"} {
			shell{dsn: scheme + "://app@" + address + "/shop"}.fails(t, "gave up after 50ms (see --timeout)",
				strings.Fields(line+" --timeout 50ms")...)
		}
	}
}

func TestALockedCounterTimesOut(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		s.ok(t, "raise", "order", "5")
		tx, err := d.Open(t).Begin()
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }()
		_, err = tx.Exec("UPDATE id_segment SET step = 7")
		require.NoError(t, err)
		s.fails(t, "gave up after 200ms", "raise", "order", "9", "--timeout", "200ms")
		s.fails(t, "gave up after 200ms", "next", "--biz", "order", "--timeout", "200ms")
		require.NoError(t, tx.Rollback())
		// The server may still carry out the two writes that were waiting for the lock.
		require.Contains(t, []string{"6\n", "7\n", "10\n", "11\n"}, s.ok(t, "next", "--biz", "order"))
	})
}
