package dsn

import (
	"database/sql"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

func (s *Source) parsePostgres() error {
	text := s.text
	if schemeDialect(text) != "" {
		_, rest, _ := strings.Cut(text, "://")
		text = "postgres://" + rest // pgx knows the scheme only in lower case
	}
	cfg, err := pgx.ParseConfig(text)
	if err != nil {
		return errMalformed
	}
	if err := checkHosts(text, hostsOf(&cfg.Config)); err != nil {
		return err
	}
	if err := followLibpq(cfg); err != nil {
		return err
	}
	s.password = cfg.Password
	s.open = func() (*sql.DB, error) { return stdlib.OpenDB(*cfg), nil }
	return nil
}

// hostsOf lists every host that pgx would try.
func hostsOf(cfg *pgconn.Config) []string {
	hosts := []string{cfg.Host}
	for _, fallback := range cfg.Fallbacks {
		hosts = append(hosts, fallback.Host)
	}
	return hosts
}

// checkHosts refuses a host that pgx has filled in by itself. It takes PGHOST if a DSN has no host, and a local
// socket for an empty one, such as the second in "host=a,". Its result does not show that it did, so we ask it
// for those defaults, and accept them only where the DSN spells them out.
func checkHosts(text string, hosts []string) error {
	var defaults []string
	for _, hostless := range []string{"port=5432 sslmode=disable", "port=5432 sslmode=disable host=''"} {
		cfg, err := pgconn.ParseConfig(hostless)
		if err != nil {
			return errMalformed
		}
		defaults = append(defaults, hostsOf(cfg)...)
	}
	for _, host := range hosts {
		switch {
		case slices.Contains(defaults, host) && !namesHost(text, host):
			return errNoHost
		case !strings.HasPrefix(host, "/") && strings.ContainsAny(host, "=;@"):
			return errMalformed // it has swallowed other settings, and a password must not reach the name server
		}
	}
	return nil
}

// namesHost tells whether text has host, as it is or percent-encoded, where a URL or a host setting has its hosts.
func namesHost(text, host string) bool {
	const before, after = `(?i)(host\s*=\s*'?|://|[@,])\[?`, `($|[\s,':?&\]])`
	plain, encoded := regexp.QuoteMeta(host), regexp.QuoteMeta(url.PathEscape(host))
	found, err := regexp.MatchString(before+"("+plain+after+"|"+encoded+"(/|"+after+"))", text)
	return found && err == nil
}
