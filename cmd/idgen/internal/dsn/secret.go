package dsn

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const stars = "***"

var (
	passwordSetting = regexp.MustCompile(`(?i)(password|passwd|pwd|_pass)\s*=`)
	userInfo        = regexp.MustCompile(`(?s)://.*[:@]|:.*@.*[/(:]|@(tcp[46]?|unix)?\(`)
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
		case len(s.password) < 4 &&
			(inWord(utf8.DecodeLastRuneInString(out.String())) || inWord(utf8.DecodeRuneInString(after))):
			// Stars inside ordinary words would spell a short password out.
			out.WriteString(s.password)
		default:
			out.WriteString(stars)
		}
		message = after
	}
}
