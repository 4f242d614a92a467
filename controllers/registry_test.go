package controllers_test

import (
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// guard puts TLS and a login in front of a server, as an ingress would.
func (s *shop) guard(address, password string) *httptest.Server {
	behind, err := url.Parse(address)
	must(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "widerow" || given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	s.t.Cleanup(front.Close)
	return front
}

func (s *shop) awaitWarning(part string) {
	s.t.Helper()
	s.eventually(func() error {
		if got := get[v1alpha1.CubeDefinition](s.namespace, "sales").Status.Warning; !strings.Contains(got, part) || (got == "") != (part == "") {
			return fmt.Errorf("the warning is %q, and should be of %q", got, part)
		}
		return nil
	})
}

func schemaRegistry(s *shop) {
	direct := testbed.SchemaRegistry(s.t)
	client, err := sr.NewClient(sr.URLs(direct), sr.HTTPClient(&http.Client{Timeout: 2 * time.Minute})) // a new JVM is slow to give its first answer
	must(s.t, err)
	var registered struct{ ID uint32 }
	schema := sr.Schema{Schema: `{"type":"record","name":"Order","fields":[{"name":"shop","type":"string"},{"name":"total","type":"long"}]}`}
	must(s.t, client.Do(s.t.Context(), http.MethodPost, "/subjects/orders-value/versions", schema, &registered))
	front := s.guard(direct, "correct-horse")
	relay := testbed.NewRelay(s.t, front.Listener.Addr().String())

	s.putSecret("authority", "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	s.putSecret("login", "password", "wrong")
	s.create("Backend", "default", s.backendSpec(""))
	s.change(s.backend, fmt.Sprintf(`kafka: {schemaRegistry: {url: "https://%s", username: {value: widerow}, password: {secretKeyRef: {name: login, key: password}},
 tls: {ca: {secretKeyRef: {name: authority, key: ca.crt}}}}}`, relay.Address))
	s.mentions(s.await(s.backend, reconciling, "LoginRefused"), "schema registry")
	s.putSecret("login", "password", "correct-horse")
	s.await(s.backend, reconciling, "WaitingForAPI")
	served := s.startAPI()
	s.await(s.backend, ready, "Ready")

	relay.Cut()
	s.await(s.backend, reconciling, "RegistryUnavailable")
	s.create("EventStream", "orders", streamSpec)
	s.create("CubeDefinition", "sales", cubeSpec)
	s.await(s.orders, ready, "Ready")
	s.await(s.sales, ready, "Ready")
	order := binary.AppendVarint(append(binary.BigEndian.AppendUint32([]byte{0}, registered.ID), "\x02a"...), 7)
	must(s.t, s.servers.Log.Append(s.t.Context(), s.orders.Status.Topic, []stream.Record{{Value: order}, {Value: order}}))
	s.startWorker("sales")
	s.awaitWarning("the schema registry is unavailable")
	s.awaitStatus(2, 0)

	relay.Mend()
	s.awaitStatus(0, 0)
	s.awaitWarning("")
	s.await(s.backend, ready, "Ready")
	served.expect(served.admin, salesPath, "", http.StatusOK, `"total":14`)
	served.expect(served.admin, ordersPath, "", http.StatusOK, `{"shop":"a","total":7}`)
}
