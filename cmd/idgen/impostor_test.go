package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
)

// impostor stands in for a PostgreSQL server that is not the one which the DSN means. It serves one connection.
type impostor struct {
	address string
	// rootFile holds its certificate, which is its own root.
	rootFile string
	// received gets the client's first message after the greeting, or nil if the client hung up instead.
	received chan pgproto3.FrontendMessage
}

// startImpostor offers TLS with a certificate for ip, and answers the client's start-up message with greeting.
func startImpostor(t *testing.T, ip string, greeting ...pgproto3.BackendMessage) *impostor {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.ParseIP(ip)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	listener := listen(t)
	s := &impostor{address: listener.Addr().String(), rootFile: filepath.Join(t.TempDir(), "root.pem")}
	s.received = make(chan pgproto3.FrontendMessage, 1)
	require.NoError(t, os.WriteFile(s.rootFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	cfg := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	go func() { s.received <- greet(listener, cfg, greeting) }()
	return s
}

func greet(listener net.Listener, cfg *tls.Config, greeting []pgproto3.BackendMessage) pgproto3.FrontendMessage {
	conn, err := listener.Accept()
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	defer func() { _ = listener.Close() }() // a client that tries again must not wait
	if _, err := pgproto3.NewBackend(conn, conn).ReceiveStartupMessage(); err != nil {
		return nil
	}
	_, _ = conn.Write([]byte("S")) // yes to TLS; a failure shows in the next read
	secure := tls.Server(conn, cfg)
	backend := pgproto3.NewBackend(secure, secure)
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return nil
	}
	for _, message := range greeting {
		backend.Send(message)
	}
	_ = backend.Flush() // a failure shows in the next read
	message, _ := backend.Receive()
	return message
}

func (s *impostor) dsn(parameters string) string {
	return fmt.Sprintf("postgres://app:%s@%s/shop?%s", secret, s.address, parameters)
}

func TestNoPasswordGoesToAServerWithAnotherHostsCertificate(t *testing.T) {
	// A process reads the system's roots only once, so a command that is to trust ours needs a process of its own.
	const childVariable = "IDGEN_TEST_IMPOSTOR_DSN"
	if text := os.Getenv(childVariable); text != "" {
		shell{dsn: text}.fails(t, "cannot connect", "status")
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE does not replace this system's roots")
	}
	for ip, want := range map[string]pgproto3.FrontendMessage{
		"127.0.0.1": &pgproto3.PasswordMessage{Password: secret},
		"127.0.0.2": nil,
	} {
		s := startImpostor(t, ip, &pgproto3.AuthenticationCleartextPassword{})
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{childVariable + "=" + s.dsn("sslmode=verify-ca"), "SSL_CERT_FILE=" + s.rootFile}
		output, err := child.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Equal(t, want, <-s.received, "a certificate for %s", ip)
	}
}

func TestAServerCannotAvoidChannelBinding(t *testing.T) {
	for name, greeting := range map[string][]pgproto3.BackendMessage{
		"by asking for a plain password": {&pgproto3.AuthenticationCleartextPassword{}},
		"by asking for no password":      {&pgproto3.AuthenticationOk{}, &pgproto3.ReadyForQuery{TxStatus: 'I'}},
		"by skipping authentication":     {&pgproto3.ReadyForQuery{TxStatus: 'I'}},
	} {
		t.Run(name, func(t *testing.T) {
			s := startImpostor(t, "127.0.0.1", greeting...)
			shell{dsn: s.dsn("sslmode=require&channel_binding=require")}.fails(t, "cannot connect", "status")
			require.Nil(t, <-s.received)
		})
	}

	// Without the parameter the client does go on, so the silence above is no fault of the stand-in.
	s := startImpostor(t, "127.0.0.1", &pgproto3.AuthenticationOk{}, &pgproto3.ReadyForQuery{TxStatus: 'I'})
	shell{dsn: s.dsn("sslmode=require")}.fails(t, "cannot connect", "status")
	require.IsType(t, &pgproto3.Query{}, <-s.received)
}
