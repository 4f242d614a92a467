package connection_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/engine/connection"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func settings(access connection.Access, files map[string]string) (connection.Settings, error) {
	connection := connection.Connection{
		Cassandra: connection.Cassandra{Hosts: []string{"c"}, Access: access},
		Kafka:     connection.Kafka{Brokers: []string{"k"}, SASLMechanism: "PLAIN", Access: access},
	}
	return connection.Settings(func(name string) ([]byte, error) {
		if content, found := files[name]; found {
			return []byte(content), nil
		}
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	})
}

func TestPasswordsLoseOnlyTheirLineEnding(t *testing.T) {
	got, err := settings(connection.Access{UsernameFile: "u", PasswordFile: "p"}, map[string]string{"u": "user\n", "p": " pass word \r\n"})
	must(t, err)
	if got.Cassandra.Username != "user" || got.Cassandra.Password != " pass word " || got.Kafka.SASL.Password != " pass word " {
		t.Errorf("got %+v and %+v", got.Cassandra, got.Kafka.SASL)
	}
}

func TestTLSVerifiesTheServerAndPresentsTheClient(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	files := map[string]string{
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
	for described, works := range map[connection.TLS]bool{
		{CAFile: "cert", CertFile: "cert", KeyFile: "key"}:                            true,
		{CAFile: "cert", CertFile: "cert", KeyFile: "key", ServerName: "example.com"}: true,
		{CAFile: "cert", CertFile: "cert", KeyFile: "key", ServerName: "other.test"}:  false,
		{CertFile: "cert", KeyFile: "key"}:                                            false,
		{CAFile: "cert"}:                                                              false,
	} {
		got, err := settings(connection.Access{TLS: &described}, files)
		must(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		must(t, err)
		response, err := (&http.Transport{TLSClientConfig: got.Kafka.TLS}).RoundTrip(request)
		if err == nil {
			must(t, response.Body.Close())
		}
		if (err == nil) != works {
			t.Errorf("%+v: got %v", described, err)
		}
	}
}

func TestBadCredentialsAreNamedAndNotQuoted(t *testing.T) {
	files := map[string]string{"secret": "hunter2"}
	for want, access := range map[string]connection.Access{
		"tls.ca":   {TLS: &connection.TLS{CAFile: "secret"}},
		"tls.cert": {TLS: &connection.TLS{CertFile: "secret", KeyFile: "secret"}},
		"absent":   {UsernameFile: "absent", PasswordFile: "secret"},
	} {
		if _, err := settings(access, files); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
