package dsn

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	sqliteShape = regexp.MustCompile(`(?i)^file:|^:memory:|^([a-z]:[\\/])?[^@=?:]*\.(db|db3|sqlite|sqlite3)(\?|$)`)

	errMemory = errors.New("a database in memory is gone when the command ends, so its ids would repeat; name a file")
)

func isFile(text string) bool {
	path, _, _ := strings.Cut(text, "?")
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (s *Source) parseSQLite(opts Options) error {
	name, rawQuery, _ := strings.Cut(s.text, "?")
	if !isFile(name) && (HoldsCredentials(name) || urlScheme.MatchString(name) && !strings.HasPrefix(name, "file:")) {
		return errors.New("it looks like a server's DSN, not like a path or file:PATH")
	}
	path, err := sqlitePath(name)
	if err != nil {
		return err
	}
	query, err := url.ParseQuery(rawQuery)
	switch {
	case err != nil:
		return errMalformed
	case path == "" || path == ":memory:" || query.Get("mode") == "memory" || query.Get("vfs") == "memdb":
		return errMemory
	}
	if path, err = filepath.Abs(path); err != nil {
		return errors.New("the path is relative, and the working directory cannot be found")
	}
	restrict(query, opts)
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	s.open = func() (*sql.DB, error) {
		if err := checkFile(path, query.Get("mode") == "rwc"); err != nil {
			return nil, err
		}
		return sql.Open("sqlite", uri.String())
	}
	return nil
}

func sqlitePath(name string) (string, error) {
	if len(name) < len("file:") || !strings.EqualFold(name[:len("file:")], "file:") {
		return name, nil
	}
	path := name[len("file:"):]
	if rest, ok := strings.CutPrefix(path, "//"); ok {
		if path = strings.TrimPrefix(rest, "localhost"); !strings.HasPrefix(path, "/") {
			return "", errors.New("a file: URI has no host; write file:RELATIVE/PATH or file:///ABSOLUTE/PATH")
		}
	}
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		path = rest
	}
	decoded, err := url.PathUnescape(path)
	if err != nil || strings.Contains(path, "#") || strings.ContainsRune(decoded, 0) {
		return "", errors.New("the file: URI is malformed; write %25 for a % and %23 for a #")
	}
	return decoded, nil
}

// restrict narrows a URI's parameters to opts. It never widens the URI's own mode.
func restrict(query url.Values, opts Options) {
	pragmas := slices.DeleteFunc(query["_pragma"], func(pragma string) bool {
		// Reading takes none: one such as journal_mode writes to the file.
		return opts.Access == Read || strings.Contains(strings.ToLower(pragma), "busy_timeout")
	})
	query["_pragma"] = slices.Insert(pragmas, 0, fmt.Sprintf("busy_timeout(%d)", opts.LockWait.Milliseconds()))

	modes := []string{Read: "ro", Write: "rw", Create: "rwc"}
	if !slices.Contains(modes[:opts.Access], query.Get("mode")) {
		query.Set("mode", modes[opts.Access])
	}
}

// checkFile names the causes that SQLite reports only as "unable to open".
func checkFile(path string, create bool) error {
	info, err := os.Stat(path)
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist) && !create:
		return errors.New("the SQLite file does not exist")
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return errors.New("the SQLite file's directory does not exist")
		}
	case errors.As(err, &pathErr):
		return fmt.Errorf("cannot open the SQLite file: %w", pathErr.Err)
	case err == nil && !info.Mode().IsRegular():
		return errors.New("the SQLite path is a directory or a device, not a file")
	}
	return nil
}
