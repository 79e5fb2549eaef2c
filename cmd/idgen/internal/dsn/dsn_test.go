package dsn

import (
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/schema"
)

// No test here opens a server's DSN, so none can make a driver dial.

const secret = "Zq7hunter"

var fill = strings.NewReplacer("SECRET", secret).Replace

func TestDialectAndPassword(t *testing.T) {
	for _, tc := range []struct {
		text     string
		dialect  schema.Dialect
		password string
	}{
		{"app@tcp(db.invalid)/shop", schema.MySQL, ""},
		{"app:p@s/s=w://d@tcp(db.invalid:1)/shop?parseTime=true", schema.MySQL, "p@s/s=w://d"},
		{"file:pw@unix(/none/mysql.sock)/shop", schema.MySQL, "pw"},
		{"app:pw@([2001:db8::1]:1)/shop", schema.MySQL, "pw"},
		{"app:pw@tcp([::1]:1)/shop?time_zone='%2B00:00'", schema.MySQL, "pw"},
		{"mysql://app:p%40w@db.invalid/shop?loc=Asia/Shanghai&charset=utf8mb4,utf8", schema.MySQL, "p@w"},
		{"MariaDB://app:p@w@[::1]:1/shop?tls=true", schema.MySQL, "p@w"},
		{"postgres://app:p%2Fw@db.invalid/shop", schema.Postgres, "p/w"},
		{" \"PostgreSQL://app:pw@a.invalid:1,b.invalid:2/shop\"\r\n", schema.Postgres, "pw"},
		{"postgres:///shop?host=/none&user=a@b&password=pw", schema.Postgres, "pw"},
		{`host = db.invalid password='a b\'@tcp(c)/' TimeZone=Asia/Shanghai`, schema.Postgres, "a b'@tcp(c)/"},
		{"shop.db", schema.SQLite, ""},
		{"./my data/Shop.SQLite3?_pragma=foreign_keys(1)", schema.SQLite, ""},
		{"file:shop?cache=shared", schema.SQLite, ""},
		{"file:///none/shop", schema.SQLite, ""},
	} {
		s, err := Parse(tc.text, Options{})
		require.NoError(t, err, tc.text)
		require.Equal(t, tc.dialect, s.Dialect, tc.text)
		require.Equal(t, tc.password, s.password, tc.text)
	}
}

func TestAPathWithNoExtensionMustExistOrBeDeclared(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ids")
	_, err := Parse(path, Options{})
	require.ErrorContains(t, err, "--dialect")
	_, err = Parse(path, Options{Dialect: schema.SQLite})
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	s, err := Parse(path, Options{})
	require.NoError(t, err)
	require.Equal(t, schema.SQLite, s.Dialect)
}

// malformed are DSNs that their driver cannot read, or would read as something else.
var malformed = []string{
	"app:SECRET@tcp(db.invalid:1)",
	"app:SECRET/x@tcp(db.invalid:1)",
	"app:SECRET@tcp(db.invalid:1/shop",
	"app@tcp(db.invalid)/%SECRET",
	"app@tcp(db.invalid)/shop?parseTime=SECRET",
	"app@tcp(db.invalid)/shop?tls=x;SECRET",
	"app:SECRET@tcp(db.invalid)/shop?strict=true",
	"mysql://app:%SECRET@db.invalid/shop",
	"mysql://app:SECRET/shop",
	"mysql://app:12#SECRET@db.invalid/shop",
	"mysql://app:12/SECRET@db.invalid/shop",
	"postgres://app:12/SECRET@db.invalid/shop",
	"postgres://app:x@SECRET?y@db.invalid/shop",
	"postgres://app:x@SECRET@db.invalid/shop",
	"postgres://app:%SECRET@db.invalid/shop",
	"postgres://db.invalid/shop?port=SECRET",
	"postgres://a:SECRET@db.invalid/?sslmode=on",
	"password=my SECRET host=db.invalid",
	`host=db.invalid password='SECRET\`,
	"host=db.invalid;password=SECRET",
	"host=db.invalid channel_binding=SECRET",
	"file:x.db?pass=%SECRET",
	"SECRET\x00.db",
}

func TestAMalformedDSNGetsOneSentence(t *testing.T) {
	for _, text := range malformed {
		_, err := Parse(fill(text), Options{})
		assert.EqualError(t, err, "invalid DSN: "+errMalformed.Error(), text)
	}
}

func TestOurOwnRefusalsNameTheCauseAndNotThePassword(t *testing.T) {
	for text, cause := range map[string]string{
		" ":                               "empty",
		"app:SECRET":                      "not recognised",
		"app:SECRET@db.invalid:1/shop.db": "not recognised",
		"app@tcp(db.invalid)/shop?Password=SECRET":     "before the @",
		"mysql://db.invalid/shop?password=SECRET":      "before the @",
		"jdbc:postgresql://db.invalid?password=SECRET": "scheme is unknown",
		"host=db.invalid gssencmode=require":           "what gssencmode asks for",
		"host=db.invalid sslcrl=SECRET":                "what sslcrl asks for",
		":memory:":                                     "in memory",
		"file:x?mode=memory":                           "in memory",
		"file://shop.db":                               "no host",
		"file:%SECRET.db":                              "%25",
	} {
		_, err := Parse(fill(text), Options{})
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), secret, text)
	}
}

// defaultSocket is the directory that pgx takes for an empty host.
func defaultSocket(t *testing.T) string {
	t.Helper()
	cfg, err := pgconn.ParseConfig("host=''")
	require.NoError(t, err)
	return cfg.Host
}

// withServices gives pgx a service file of the test's own.
func withServices(t *testing.T) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "services")
	require.NoError(t, os.WriteFile(path, []byte("[shop]\nhost=db.invalid\n[hostless]\ndbname=shop\n"), 0o600))
	t.Setenv("PGSERVICEFILE", path)
}

func TestADSNWithNoHostIsRefused(t *testing.T) {
	withServices(t)
	socket := defaultSocket(t)
	for _, environment := range []string{"", "env.invalid", "a.invalid"} {
		t.Setenv("PGHOST", environment)
		for _, text := range []string{
			"app:pw@/shop", "app:pw@tcp/shop", "app:pw@unix/shop", "app:pw@tcp()/shop", "app:pw@tcp(:1)/shop",
			"mysql://app:pw@/shop", "mysql://app:pw@:1/shop",
			"postgres://", "postgres://app:pw@/shop", "postgres://app:pw@:1/shop", "postgres://a.invalid,/shop",
			"postgres://,a.invalid/shop", "postgres://a.invalid/shop?host=", "postgres:///shop?host=a.invalid%2C",
			"dbname=shop", "host=", "host='' dbname=shop", "host=a.invalid,", "host=,a.invalid", "host=a.invalid,,b.invalid",
			"host=a.invalid, password=pw", "host=a.invalid host=''", "password= host=db.invalid",
			"service=hostless", "service=shop host=a.invalid,",
			"passfile=" + socket + " dbname=shop", "host=" + socket + "/other,",
		} {
			_, err := Parse(text, Options{})
			assert.ErrorIs(t, err, errNoHost, "%s, with PGHOST=%s", text, environment)
		}
	}
}

func TestADefaultHostMayBeSpelledOut(t *testing.T) {
	withServices(t)
	socket := defaultSocket(t)
	t.Setenv("PGHOST", "env.invalid")
	for _, text := range []string{
		"host=" + socket, "dbname=shop host = '" + socket + "'", "host=a.invalid," + socket + " dbname=shop",
		"postgres:///shop?host=" + socket, "postgres://app@" + url.PathEscape(socket) + "/shop",
		"host=env.invalid", "postgres://env.invalid/shop", "postgres://app@env.invalid:1", "service=shop",
	} {
		_, err := Parse(text, Options{})
		assert.NoError(t, err, text)
	}
}

func TestAContradictingDialectIsRefused(t *testing.T) {
	for text, dialect := range map[string]schema.Dialect{
		"postgres://app:SECRET@db.invalid/shop": schema.MySQL,
		"mysql://app:SECRET@db.invalid/shop":    schema.SQLite,
		"app:SECRET@tcp(db.invalid)/shop":       schema.SQLite,
		"app:SECRET@tcp(db.invalid)/shop?a=b":   schema.Postgres,
		"host=db.invalid password=SECRET":       schema.MySQL,
	} {
		_, err := Parse(fill(text), Options{Dialect: dialect})
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), secret)
	}
}

func TestConnectErrorsHideAPasswordThatLandedInAnotherPart(t *testing.T) {
	for err, want := range map[error]string{
		&pgconn.PgError{Code: "28000", Message: secret}:  "mysql (error 28000): check",
		&mysql.MySQLError{Number: 1045, Message: secret}: "mysql (error 1045): check",
		&net.DNSError{Name: secret}:                      "mysql: check",
	} {
		message := connectError(schema.MySQL, err).Error()
		require.Contains(t, message, want)
		require.NotContains(t, message, secret)
	}
}

func TestHide(t *testing.T) {
	require.Equal(t, "user '***', my***", (&Source{password: "root"}).Hide("user 'root', myroot"))
	require.Equal(t, "user '***' has a***", (&Source{password: "zzzz"}).Hide("user 'zzzz' has azzzz"))
	require.Equal(t, "user '***' is absent", (&Source{password: "s"}).Hide("user 's' is absent"))
	require.Equal(t, "no password", (&Source{}).Hide("no password"))
}

func FuzzParse(f *testing.F) {
	for _, text := range malformed {
		before, after, _ := strings.Cut(text, "SECRET")
		f.Add(before, after)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + secret + after
		lower := strings.ToLower(text)
		if strings.Contains(lower, "ssl") || strings.Contains(lower, "service") || strings.Contains(lower, "passfile") {
			t.Skip("pgx would read the file that it names")
		}
		for _, dialect := range []schema.Dialect{"", schema.MySQL, schema.Postgres, schema.SQLite} {
			_, err := Parse(text, Options{Dialect: dialect})
			if err == nil {
				err = connectError(dialect, errors.New("cannot use "+text))
			}
			require.NotContains(t, err.Error(), secret)
		}
	})
}

func TestAMySQLDatabasesNameIsDecodedOnce(t *testing.T) {
	cfg, err := parseMySQLURL("mysql://app@db.invalid/caf%C3%A9%2541%20%40+?parseTime=true")
	require.NoError(t, err)
	require.Equal(t, "café%41 @+", cfg.DBName)
}
