package dsn

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var (
	errURL = errors.New("the URL is malformed; check its port, " +
		"and percent-encode any of @ : / ? # % and spaces in the user name and password")
	// credentialParameter may hold an @, which elsewhere after the host shows that a password was cut short.
	credentialParameter = regexp.MustCompile(`[?&](user|password)=[^&]*`)
)

// parseURL reads a server's URL. net/url's errors quote their input, so they are dropped.
func parseURL(text string) (*url.URL, error) {
	_, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		tail := credentialParameter.ReplaceAllString(rest[end:], "")
		if strings.Contains(tail, "@") || strings.Contains(rest, "#") {
			return nil, errURL
		}
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, errURL
	}
	// URL.Query would skip a malformed parameter, though it might be the one that asks for TLS.
	if _, err := url.ParseQuery(u.RawQuery); err != nil {
		return nil, errors.New("the URL's parameters are malformed; join them with & and percent-encode any ; or % in them")
	}
	return u, nil
}
