package dsn

import (
	"crypto/tls"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// pgx sends a parameter that it does not know to the server, which refuses the connection. This file deals with
// those that psql takes, or that hosted services put in their connection strings.

// ignoredParameters change nothing that matters to a short run of the command.
var ignoredParameters = []string{
	"client_encoding", "fallback_application_name", "gssdelegation", "gsslib", "keepalives", "keepalives_count",
	"keepalives_idle", "keepalives_interval", "load_balance_hosts", "pgbouncer", "sslcompression", "supa",
	"tcp_user_timeout",
}

// limitedParameters can ask for a protection or a server that pgx would not give. Only these values do not.
var limitedParameters = map[string][]string{
	"gssencmode":               {"disable", "prefer"},
	"hostaddr":                 nil,
	"requirepeer":              nil,
	"requiressl":               {"0"},
	"ssl_max_protocol_version": {"TLSv1.3"},
	"ssl_min_protocol_version": {"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"},
	"sslcrl":                   nil,
	"sslcrldir":                nil,
}

// followLibpq makes cfg mean what its connection string means to psql, or says why it cannot.
func followLibpq(cfg *pgx.ConnConfig) error {
	parameters := cfg.RuntimeParams
	if parameters["pgbouncer"] == "true" {
		cfg.DefaultQueryExecMode = pgx.QueryExecModeExec // the pooler may not carry prepared statements
	}
	if parameters["ssl_min_protocol_version"] == "TLSv1.3" {
		requireTLS13(cfg.TLSConfig)
		for _, fallback := range cfg.Fallbacks {
			requireTLS13(fallback.TLSConfig)
		}
	}
	for name, value := range parameters {
		allowed, limited := limitedParameters[name]
		if limited && value != "" && !slices.Contains(allowed, value) {
			return fmt.Errorf("the driver cannot do what %s asks for; remove it if you can do without", name)
		}
		if limited || slices.Contains(ignoredParameters, name) {
			delete(parameters, name)
		}
	}
	return nil
}

// requireTLS13 does nothing to nil, which stands for a connection without TLS.
func requireTLS13(cfg *tls.Config) {
	if cfg != nil {
		cfg.MinVersion = tls.VersionTLS13
	}
}
