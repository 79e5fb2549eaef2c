package dsn

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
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
		{"MariaDB://db.invalid:1/shop?user=app&password=p@w&tls=true", schema.MySQL, "p@w"},
		{"mysql://app:p%40w@tcp(db.invalid:1)/shop", schema.MySQL, "p@w"},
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

// malformed are DSNs, and the cause that their error must name.
var malformed = map[string]string{
	" ":                                                                  "empty",
	"app:SECRET":                                                         "not recognised",
	"app:SECRET@db.invalid:1/shop.db":                                    "not recognised",
	"app:SECRET@/shop":                                                   "no default server",
	"app:SECRET@tcp()/shop":                                              "no default server",
	"app:SECRET@tcp(:1)/shop":                                            "no default server",
	"app:SECRET@tcp(db.invalid:1)":                                       "USER:PASSWORD@tcp",
	"app:SECRET/x@tcp(db.invalid:1)":                                     "USER:PASSWORD@tcp",
	"app:SECRET@tcp(db.invalid:1/shop":                                   "USER:PASSWORD@tcp",
	"app@tcp(db.invalid)/%SECRET":                                        "database's name",
	"app@tcp(db.invalid)/shop?parseTime=SECRET":                          "true or false",
	"app@tcp(db.invalid)/shop?tls=x;SECRET":                              "tls must be",
	"app@tcp(db.invalid)/shop?Password=SECRET":                           "before the @",
	"app:SECRET@tcp(db.invalid)/shop?strict=true":                        "no longer exists",
	"mysql://app:SECRET@/shop":                                           "no default server",
	"mysql://app:SECRET@:1/shop":                                         "no default server",
	"mysql://app:%SECRET@tcp(db.invalid)/shop":                           "percent-encode",
	"mysql://app:SECRET/shop":                                            "check its port",
	"postgres://app:SECRET@/shop":                                        "no default server",
	"postgres://":                                                        "no default server",
	"postgres://app:SECRET#1@db.invalid/shop":                            "percent-encode",
	"postgres://app:12/SECRET@db.invalid/shop":                           "percent-encode",
	"postgres://app:x@SECRET?y@db.invalid/shop":                          "percent-encode",
	"postgres://app:%SECRET@db.invalid/shop":                             "percent-encode",
	"postgres://db.invalid/?password=SECRET;a=b":                         "join them with &",
	"postgres://db.invalid/shop?port=SECRET":                             "port is not a number",
	"postgres://a:SECRET@db.invalid/?sslmode=on":                         "sslmode must be",
	"jdbc:postgresql://db.invalid?password=SECRET":                       "scheme is unknown",
	"oracle://app:SECRET@db.invalid/shop":                                "scheme is unknown",
	"dbname=shop password=SECRET":                                        "no default server",
	"host='' password=SECRET":                                            "no default server",
	"host=a.invalid, password=SECRET":                                    "no default server",
	"password=my SECRET host=db.invalid":                                 "single quotes",
	`host=db.invalid password='SECRET\`:                                  "single quotes",
	"host=db.invalid user= password=SECRET":                              "has no value",
	"password= host=db.invalid":                                          "has no value",
	"host=db.invalid;password=SECRET":                                    "semicolons",
	"host=db.invalid port=1,password=SECRET target_session_attrs=SECRET": "unknown",
	"host=db.invalid target_session_attrs=SECRET":                        "target_session_attrs is unknown",
	"app@tcp(db.invalid)/shop?timeout=SECRET":                            "with its unit",
	"app@tcp(db.invalid)/shop?maxAllowedPacket=SECRET":                   "does not accept",
	"host=db.invalid channel_binding=SECRET":                             "channel_binding must be",
	"host=db.invalid require_auth=SECRET":                                "require_auth must list",
	"host=db.invalid gssencmode=require":                                 "what gssencmode asks for",
	"host=db.invalid sslcrl=SECRET":                                      "what sslcrl asks for",
	":memory:":                                                           "in memory",
	"file:x?mode=memory":                                                 "in memory",
	"file://shop.db":                                                     "no host",
	"file:%SECRET.db":                                                    "%25",
	"file:x.db?pass=%SECRET":                                             "parameters are malformed",
	"SECRET\x00.db":                                                      "NUL",
	strings.Repeat("SECRET", 1000):                                       "longer than",
}

func TestMalformedDSNsNameTheCauseAndNotThePassword(t *testing.T) {
	for text, cause := range malformed {
		_, err := Parse(fill(text), Options{})
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), secret, text)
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
		&pgconn.PgError{Code: "28000", Message: secret}:  serverCauses["28000"] + " (error 28000)",
		&mysql.MySQLError{Number: 1045, Message: secret}: "the server refused the credentials (error 1045)",
		&mysql.MySQLError{Number: 9999, Message: secret}: "the server refused the connection (error 9999)",

		&net.DNSError{Name: secret}: "the host's name could not be resolved",
		errors.New("odd " + secret): "the connection failed; check the port, the dialect and the DSN's parameters",
	} {
		require.EqualError(t, connectCause(err), want)
	}
}

func TestHide(t *testing.T) {
	require.Equal(t, "user '***', my***", (&Source{password: "root"}).Hide("user 'root', myroot"))
	require.Equal(t, "user '***' has a***", (&Source{password: "zzzz"}).Hide("user 'zzzz' has azzzz"))
	require.Equal(t, "user '***' is absent", (&Source{password: "s"}).Hide("user 's' is absent"))
	require.Equal(t, "no password", (&Source{}).Hide("no password"))
}

func FuzzParse(f *testing.F) {
	for text := range malformed {
		before, after, _ := strings.Cut(text, "SECRET")
		f.Add(before, after[:min(len(after), 100)])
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
				err = connectCause(errors.New("cannot use " + text))
			}
			require.NotContains(t, err.Error(), secret)
		}
	})
}

func TestAMySQLDatabasesNameIsDecodedOnce(t *testing.T) {
	cfg, err := mysqlNative("app@tcp(db.invalid)/caf%C3%A9%2541?parseTime=true")
	require.NoError(t, err)
	require.Equal(t, "café%41", cfg.DBName)
}
