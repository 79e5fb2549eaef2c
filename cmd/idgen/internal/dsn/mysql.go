package dsn

import (
	"cmp"
	"database/sql"
	"errors"
	"io"
	"log"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/go-sql-driver/mysql"
)

var (
	// mysqlAddress must come right before the database. Without one the driver would pick a server.
	mysqlAddress = regexp.MustCompile(`(?s)^(.*@)?(tcp[46]?|unix)?\([^:()@][^()@]*\)/[^/@?]*(\?[^/]*)?$`)

	errMySQLForm = errors.New("write USER:PASSWORD@tcp(HOST:PORT)/DATABASE or USER:PASSWORD@unix(SOCKET)/DATABASE, " +
		"with %2F for any / in a parameter; there is no default server")
)

// silenceMySQL keeps the driver from writing to standard error, where it may quote the DSN.
var silenceMySQL = sync.OnceFunc(func() { _ = mysql.SetLogger(log.New(io.Discard, "", 0)) }) // only nil is an error

func (s *Source) parseMySQL() error {
	silenceMySQL()
	var cfg *mysql.Config
	var err error
	switch _, rest, _ := strings.Cut(s.text, "://"); {
	case schemeDialect(s.text) == "":
		cfg, err = mysqlNative(s.text)
	case mysqlAddress.MatchString(rest):
		cfg, err = mysqlHybrid(rest)
	default:
		cfg, err = s.mysqlURL()
	}
	if err != nil {
		return err
	}
	for name := range cfg.Params {
		// The driver runs SET on a parameter that it does not know, and SET password changes the account's.
		if passwordSetting.MatchString(name + "=") {
			return errors.New("the password is not a parameter; it goes before the @, " +
				"as in USER:PASSWORD@tcp(HOST:PORT)/DATABASE")
		}
	}
	cfg.ParseTime = true // an audit reads times
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return driverCause(err.Error(), badParameter)
	}
	s.password = cfg.Passwd
	s.open = func() (*sql.DB, error) { return sql.OpenDB(connector), nil }
	return nil
}

func mysqlNative(text string) (*mysql.Config, error) {
	if !mysqlAddress.MatchString(text) {
		return nil, errMySQLForm
	}
	cfg, err := mysql.ParseDSN(text)
	if err != nil {
		return nil, driverCause(err.Error(), badParameter)
	}
	return cfg, nil
}

// mysqlHybrid reads what follows the scheme in mysql://USER:PASSWORD@tcp(HOST)/DATABASE,
// the form of some migration tools. As in any URL, the credentials are percent-encoded.
func mysqlHybrid(text string) (*mysql.Config, error) {
	cfg, err := mysqlNative(text)
	if err != nil {
		return nil, err
	}
	for _, field := range []*string{&cfg.User, &cfg.Passwd} {
		if *field, err = url.PathUnescape(*field); err != nil {
			return nil, errURL
		}
	}
	return cfg, nil
}

func (s *Source) mysqlURL() (*mysql.Config, error) {
	u, err := parseURL(s.text)
	if err != nil {
		return nil, err
	}
	if u.Hostname() == "" {
		return nil, errNoHost
	}
	address := strings.TrimSuffix(u.Host, ":")
	if u.Port() == "" {
		address += ":3306"
	}
	parameters := strings.TrimLeft(credentialParameter.ReplaceAllString("?"+u.RawQuery, ""), "?&")
	database := strings.ReplaceAll(url.PathEscape(strings.TrimPrefix(u.Path, "/")), "@", "%40")
	cfg, err := mysqlNative("tcp(" + address + ")/" + database + "?" + strings.ReplaceAll(parameters, "/", "%2F"))
	if err != nil {
		return nil, err
	}
	password, _ := u.User.Password()
	cfg.User = cmp.Or(u.Query().Get("user"), u.User.Username())
	cfg.Passwd = cmp.Or(u.Query().Get("password"), password)
	return cfg, nil
}
