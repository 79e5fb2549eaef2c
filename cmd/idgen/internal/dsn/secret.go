package dsn

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

const stars = "***"

var (
	passwordSetting = regexp.MustCompile(`(?i)(password|passwd|pwd|_pass)\s*=`)
	userInfo        = regexp.MustCompile(`(?s)://.*[:@]|:.*@.*[/(:]|@(tcp[46]?|unix)?\(`)

	word   = regexp.MustCompile(`[\pL\pN]+`)
	quoted = regexp.MustCompile("(?s)\".*\"|`.*`|\\B'.*'")
	// vocabulary is the drivers' own words. Masking them would hide the cause of an error.
	vocabulary = regexp.MustCompile(`^(invalid|user|host|port|password|database|service|connect|timeout|tcp|tls|mode|charset|time|zone|file|ssl(mode|cert|key|rootcert))$`)
)

// HoldsCredentials tells whether text looks like a DSN, or a piece of one, that may hold a password.
func HoldsCredentials(text string) bool {
	return passwordSetting.MatchString(text) || userInfo.MatchString(text)
}

// Hide masks the password in a message from after [Source.Open]. By then the
// server has accepted the other parts as names, but one of them may equal the password.
func (s *Source) Hide(message string) string {
	if s.password == "" {
		return message
	}
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for {
		before, after, found := strings.Cut(message, s.password)
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case len(s.password) < 4 && (inWord(utf8.DecodeLastRuneInString(out.String())) || inWord(utf8.DecodeRuneInString(after))):
			// Stars inside ordinary words would spell a short password out.
			out.WriteString(s.password)
		default:
			out.WriteString(stars)
		}
		message = after
	}
}

// masked makes an error of a driver's message, less all that it quotes and every
// word that it shares with the DSN.
func (s *Source) masked(message string) error {
	text := s.text
	for piece := range strings.SplitSeq(s.text, "%") {
		if decoded, err := url.PathUnescape("%" + piece); err == nil {
			text += " " + decoded
		}
	}
	secrets := slices.DeleteFunc(word.FindAllString(strings.ToLower(text), -1), vocabulary.MatchString)
	message = quoted.ReplaceAllString(s.Hide(message), stars)
	message = word.ReplaceAllStringFunc(message, func(w string) string {
		lower := strings.ToLower(w)
		// Escaping lengthens a word, and servers cut long ones short.
		if slices.ContainsFunc(secrets, func(secret string) bool {
			return lower == secret || len(secret) >= 6 && strings.Contains(lower, secret) || len(lower) >= 8 && strings.Contains(secret, lower)
		}) {
			return stars
		}
		return w
	})
	return errors.New(strings.Join(strings.Fields(message), " "))
}

// connectCause puts the common failures in words of our own, and masks the rest.
func (s *Source) connectCause(err error) error {
	var (
		mysqlErr   *mysql.MySQLError
		pgErr      *pgconn.PgError
		connectErr *pgconn.ConnectError
		dnsErr     *net.DNSError
		netErr     *net.OpError
		errno      syscall.Errno
	)
	switch {
	case errors.As(err, &mysqlErr):
		return s.serverCause(fmt.Sprint(mysqlErr.Number), mysqlErr.Message)
	case errors.As(err, &pgErr):
		return s.serverCause(pgErr.Code, pgErr.Message)
	case errors.As(err, &dnsErr):
		return errors.New("the host's name could not be resolved")
	case errors.As(err, &netErr) && errors.As(err, &errno):
		if address, ok := netErr.Addr.(*net.TCPAddr); ok {
			return fmt.Errorf("%s: %w", address, errno)
		}
		return fmt.Errorf("the socket: %w", errno)
	case errors.As(err, &connectErr):
		return s.masked(connectErr.Unwrap().Error())
	}
	return s.masked(err.Error())
}

func (s *Source) serverCause(code, message string) error {
	switch code {
	case "1045", "1698", "28P01":
		return fmt.Errorf("the server refused the credentials (error %s)", code)
	case "1044":
		return fmt.Errorf("the account has no rights on the database (error %s)", code)
	case "1049", "3D000":
		return fmt.Errorf("the database does not exist (error %s)", code)
	}
	return fmt.Errorf("%w (error %s)", s.masked(message), code)
}
