package dsn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// Drivers and servers quote the DSN in their messages, and a slip of the hand can put
// the password in any part of it. So no message is passed on: it only selects one of ours.

const (
	badParameter     = "the driver does not accept one of its parameters"
	badCredentials   = "the server refused the credentials"
	noDatabase       = "the database does not exist"
	unknownParameter = "the server does not know one of the DSN's parameters"
	badValue         = "the server refused the value of one of the DSN's parameters"
	tooManyClients   = "the server has too many connections"
)

// driverCauses are for errors that have no type. The first whose phrase is in the message counts.
var driverCauses = []struct{ phrase, cause string }{
	{"invalid bool value", "a parameter that takes true or false has another value"},
	{"unknown config name", "tls must be true, false, skip-verify or preferred"},
	{"strict mode has been removed", "the parameter strict no longer exists; remove it"},
	{"invalid dbname", "the database's name has a % that starts no escape; write it as %25"},
	{"duration", "a timeout must be a number with its unit, such as 5s"},
	{"unknown time zone", "loc is not a known time zone"},
	{"invalid port", "the port is not a number from 1 to 65535"},
	{"sslmode is invalid", "sslmode must be disable, allow, prefer, require, verify-ca or verify-full"},
	{"unknown channel_binding", "channel_binding must be disable, prefer or require"},
	{"invalid require_auth", "require_auth must list methods such as scram-sha-256, or exclude some such as !password"},
	{"require_auth check", "the server's way to authenticate is not one that require_auth and channel_binding allow"},
	{"channel binding", "channel_binding is required, and the server does not offer it on this connection"},
	{"target_session_attrs", "the value of target_session_attrs is unknown"},
	{"connect_timeout", "connect_timeout must be a number of seconds"},
	{"failed to read service", "the service cannot be read from the service file"},
	{"failed to configure TLS", "the TLS files cannot be used; check sslrootcert, sslcert and sslkey"},
	{"x509:", "the server's certificate is not trusted, or is not for this host"},
	{"server refused TLS", "the server does not offer TLS"},
	{"does not support TLS", "the server does not offer TLS"},
	{"tls:", "the TLS handshake failed"},
	{"authentication", "the server asks for a way to authenticate that the DSN does not allow"},
	{"not a database", "the file is not a database"},
	{"database is locked", "the database is locked"},
	{"unable to open", "the file cannot be opened; check the rights on it and on its directory"},
	{"readonly", "the database is readonly"},
	{"timeout", "the server did not answer in time"},
}

// serverCauses are by MySQL's error number or PostgreSQL's SQLSTATE.
var serverCauses = map[string]string{
	"1045": badCredentials, "1698": badCredentials, "28P01": badCredentials,
	"1049": noDatabase, "3D000": noDatabase,
	"1193": unknownParameter, "42704": unknownParameter,
	"1064": badValue, "1231": badValue, "1232": badValue, "22023": badValue,
	"1040": tooManyClients, "53300": tooManyClients,
	"1044":  "the account has no rights on the database",
	"1130":  "the server does not allow connections from this host",
	"3159":  "the server requires TLS",
	"28000": "the role does not exist, or may not connect from here",
	"57P03": "the server is starting or shutting down",
}

// driverCause returns our words for a driver's message, or else the fallback.
func driverCause(message, fallback string) error {
	for _, known := range driverCauses {
		if strings.Contains(message, known.phrase) {
			return errors.New(known.cause)
		}
	}
	return errors.New(fallback)
}

// connectCause returns our words for a failure to connect.
func connectCause(err error) error {
	var (
		mysqlErr *mysql.MySQLError
		pgErr    *pgconn.PgError
		dnsErr   *net.DNSError
		netErr   *net.OpError
		errno    syscall.Errno
	)
	switch {
	case errors.As(err, &mysqlErr):
		return serverCause(fmt.Sprint(mysqlErr.Number))
	case errors.As(err, &pgErr):
		return serverCause(pgErr.Code)
	case errors.As(err, &dnsErr):
		return errors.New("the host's name could not be resolved")
	case errors.As(err, &netErr) && errors.As(err, &errno):
		if address, ok := netErr.Addr.(*net.TCPAddr); ok {
			return fmt.Errorf("%s: %w", address, errno)
		}
		return fmt.Errorf("the socket: %w", errno)
	}
	return driverCause(err.Error(), "the connection failed; check the port, the dialect and the DSN's parameters")
}

func serverCause(code string) error {
	return fmt.Errorf("%s (error %s)", cmp.Or(serverCauses[code], "the server refused the connection"), code)
}
