// Package dsn opens a database from a data source name without ever repeating a
// password. In a malformed DSN any part may be the password, so errors quote none of it.
package dsn

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"time"

	sqlite "github.com/glebarez/go-sqlite"
	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/idgen/idgen/schema"
)

// Access is what may be done to a SQLite file. A server goes by the account's rights.
type Access int

// The kinds of access, each wider than the last.
const (
	Read Access = iota
	Write
	Create
)

// Options say how to read a DSN and open its database.
type Options struct {
	// Dialect is told from the DSN's form if it is empty.
	Dialect schema.Dialect
	Access  Access
	// LockWait is SQLite's busy timeout.
	LockWait time.Duration
}

// Source is a database that has not been contacted yet.
type Source struct {
	Dialect schema.Dialect

	text, password string
	open           func() (*sql.DB, error)
}

var (
	urlScheme  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	keyFirst   = regexp.MustCompile(`^[\w.]+\s*=`)
	mysqlShape = regexp.MustCompile(`(^|@)(tcp[46]?|unix)?\(|@(tcp|unix)?/`)
	// strayAt matches a URL with an @ after its host. That happens when a password has a / or a ? in it, and a driver
	// would then dial a part of the credentials. An @ in a parameter's value is in order.
	strayAt = regexp.MustCompile(`^[^/]*//[^/?]*(/[^?]*@|(/[^?]*)?\?([^&]*&)*[^=&]*@)`)

	// errMalformed stands in for every error of a driver's parser, since those quote the DSN.
	errMalformed = errors.New("the driver cannot read it; compare it with the forms that --help shows, " +
		"check its parameters, and in a URL percent-encode any of @ : / ? # % in the user name and password")
	errNoHost = errors.New("it names no host, or leaves one empty, and there is no default server")
)

// Parse reads a DSN. It contacts nothing.
func Parse(text string, opts Options) (*Source, error) {
	s := &Source{Dialect: opts.Dialect, text: unwrap(text)}
	if err := s.parse(opts); err != nil {
		return nil, fmt.Errorf("invalid DSN: %w", err)
	}
	return s, nil
}

func (s *Source) parse(opts Options) (err error) {
	defer func() {
		// go-sql-driver panics on a parameter that it has retired.
		if recover() != nil {
			err = errMalformed
		}
	}()
	named := schemeDialect(s.text)
	switch {
	case s.text == "":
		return errors.New("it is empty")
	case strings.ContainsRune(s.text, 0), named != "" && strayAt.MatchString(s.text):
		return errMalformed
	case s.Dialect == "":
		if s.Dialect, err = detect(s.text); err != nil {
			return err
		}
	case named != "" && named != s.Dialect:
		return fmt.Errorf("it is a %s URL, but --dialect says %s", named, s.Dialect)
	}
	switch s.Dialect {
	case schema.MySQL:
		return s.parseMySQL()
	case schema.Postgres:
		return s.parsePostgres()
	default:
		return s.parseSQLite(opts)
	}
}

// unwrap drops what env files leave around a value: a BOM, spaces, a CR, quotes.
func unwrap(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return strings.TrimSpace(text[1 : n-1])
	}
	return text
}

// schemeDialect is the dialect of a server's URL, or empty.
func schemeDialect(text string) schema.Dialect {
	if match := urlScheme.FindStringSubmatch(text); match != nil {
		if d, err := schema.ParseDialect(match[1]); err == nil && d != schema.SQLite {
			return d
		}
	}
	return ""
}

// detect tells the dialect from the form of a DSN. It never falls back on SQLite: a mistyped DSN would become a new
// file, whose counters start again from 1.
func detect(text string) (schema.Dialect, error) {
	switch named := schemeDialect(text); {
	case named != "":
		return named, nil
	case strings.Contains(text, "://") && !strings.HasPrefix(text, "file:") &&
		!keyFirst.MatchString(text) && !mysqlShape.MatchString(text):
		return "", errors.New("its scheme is unknown; use mysql://, postgres://, or for SQLite a path or file:PATH")
	case isFile(text):
		return schema.SQLite, nil
	case keyFirst.MatchString(text):
		return schema.Postgres, nil
	case mysqlShape.MatchString(text):
		return schema.MySQL, nil
	case sqliteShape.MatchString(text):
		return schema.SQLite, nil
	}
	return "", errors.New("its form is not recognised; write USER:PASSWORD@tcp(HOST:PORT)/DATABASE, " +
		"a mysql:// or postgres:// URL, host=HOST dbname=DATABASE or file:PATH, or give --dialect")
}

// Open connects. The caller closes the pool.
func (s *Source) Open(ctx context.Context) (*sql.DB, error) {
	db, err := s.open()
	if err != nil {
		return nil, err
	}
	if err := db.PingContext(ctx); err != nil {
		_ = db.Close()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("cannot connect to %s: %w", s.Dialect, ctx.Err())
		}
		return nil, connectError(s.Dialect, err)
	}
	return db, nil
}

// connectError passes on the code of a failure but never its message, in which drivers and servers quote the DSN.
func connectError(dialect schema.Dialect, err error) error {
	var (
		mysqlErr  *mysql.MySQLError
		pgErr     *pgconn.PgError
		sqliteErr *sqlite.Error
		errno     syscall.Errno
		code      string
	)
	switch {
	case errors.As(err, &sqliteErr):
		return fmt.Errorf("cannot open the SQLite file: %s", sqlite.ErrorCodeString[sqliteErr.Code()&0xff])
	case errors.As(err, &mysqlErr):
		code = fmt.Sprintf(" (error %d)", mysqlErr.Number)
	case errors.As(err, &pgErr):
		code = fmt.Sprintf(" (error %s)", pgErr.Code)
	case errors.As(err, &errno):
		code = fmt.Sprintf(" (%s)", errno)
	}
	return fmt.Errorf("cannot connect to %s%s: check the DSN's host, port, account, database and parameters, "+
		"and that the server has the certificate and the protections that they ask for", dialect, code)
}
