package dsn

import (
	"cmp"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// mysqlAddress matches a DSN that has an address right before its database. Without one the driver picks a server.
var mysqlAddress = regexp.MustCompile(`(?s)^(.*@)?(tcp[46]?|unix)?\([^:()@][^()@]*\)/[^/@?]*(\?[^/]*)?$`)

func (s *Source) parseMySQL() error {
	parse := parseMySQLNative
	if schemeDialect(s.text) != "" {
		parse = parseMySQLURL
	}
	cfg, err := parse(s.text)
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
	cfg.ParseTime = true            // an audit reads times
	cfg.Logger = &mysql.NopLogger{} // the driver's own writes to standard error, and may quote the DSN
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return errMalformed
	}
	s.password = cfg.Passwd
	s.open = func() (*sql.DB, error) { return sql.OpenDB(connector), nil }
	return nil
}

func parseMySQLNative(text string) (*mysql.Config, error) {
	cfg, err := mysql.ParseDSN(text)
	switch {
	case err != nil:
		return nil, errMalformed
	case !mysqlAddress.MatchString(text):
		return nil, errNoHost
	}
	return cfg, nil
}

// parseMySQLURL rewrites a URL in the driver's own form, which is the only one that it reads.
func parseMySQLURL(text string) (*mysql.Config, error) {
	u, err := url.Parse(text)
	// A parameter after a # would be lost, though it might be the one that asks for TLS.
	if err != nil || strings.Contains(text, "#") {
		return nil, errMalformed
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	database := url.QueryEscape(strings.TrimPrefix(u.Path, "/"))
	parameters := strings.ReplaceAll(u.RawQuery, "/", "%2F")
	cfg, err := parseMySQLNative("tcp(" + address + ")/" + strings.ReplaceAll(database, "+", "%20") + "?" + parameters)
	if err != nil {
		return nil, err
	}
	cfg.User = u.User.Username()
	cfg.Passwd, _ = u.User.Password()
	return cfg, nil
}
