package dsn

import (
	"database/sql"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// keyValue is the first setting of a key=value DSN.
var keyValue = regexp.MustCompile(`(?s)^([\w.]+)\s*=(\s*)('(?:\\.|[^'\\])*'|(?:\\.|[^\s'\\])(?:\\.|[^\s\\])*|$)\s*`)

func (s *Source) parsePostgres() error {
	text, check := s.text, checkKeyValues
	if schemeDialect(text) != "" {
		_, rest, _ := strings.Cut(text, "://")
		text, check = "postgres://"+rest, checkPostgresURL
	}
	if err := check(text); err != nil {
		return err
	}
	cfg, err := pgx.ParseConfig(text)
	if err != nil {
		var parseErr *pgconn.ParseConfigError
		if errors.As(err, &parseErr) {
			parseErr.ConnString = "" // its words would select the wrong cause
		}
		return driverCause(err.Error(), badParameter)
	}
	hostless := cfg.Host == ""
	for _, fallback := range cfg.Fallbacks {
		hostless = hostless || fallback.Host == ""
	}
	if hostless {
		return errNoHost
	}
	if err := followLibpq(cfg); err != nil {
		return err
	}
	s.password = cfg.Password
	s.open = func() (*sql.DB, error) { return stdlib.OpenDB(*cfg), nil }
	return nil
}

func checkPostgresURL(text string) error {
	u, err := parseURL(text)
	if err != nil {
		return err
	}
	firstHost, _, _ := strings.Cut(u.Host, ",")
	if (firstHost == "" || firstHost[0] == ':') && u.Query().Get("host") == "" && u.Query().Get("service") == "" {
		return errNoHost
	}
	return nil
}

// checkKeyValues is stricter than pgx, which lets an unquoted password swallow
// the host and then dials its default socket.
func checkKeyValues(text string) error {
	hasHost := false
	for text != "" {
		match := keyValue.FindStringSubmatch(text)
		if match == nil {
			return errors.New("write key=value settings with spaces between them, " +
				"and put a value that has spaces in single quotes")
		}
		key, gap, value := match[1], match[2], match[3]
		if gap != "" && keyFirst.MatchString(value) {
			return errors.New("a setting has no value, so it would take the next setting for one; write '' for an empty value")
		}
		if key == "host" && strings.ContainsAny(value, "=;") {
			return errors.New("its settings run together; put spaces between them, not semicolons or commas")
		}
		hasHost = hasHost || (key == "host" || key == "service") && strings.Trim(value, "'") != ""
		text = text[len(match[0]):]
	}
	if !hasHost {
		return errNoHost
	}
	return nil
}
