package registry_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/registry"
	"github.com/widerow/widerow/internal/testutil/rig"
)

// These tests need answers that no real registry can be made to give, so they use franz-go's. Package test/cli uses a real one.

const (
	orderID     = 1
	orderSchema = `{"type":"record","name":"Order","fields":[{"name":"timestamp","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"id","type":"long"}]}`
)

func newRegistry(t *testing.T, options ...srfake.Option) *srfake.Registry {
	server := srfake.New(options...)
	t.Cleanup(server.Close)
	return server
}

func withOrders(server *srfake.Registry) *srfake.Registry {
	server.SeedSchema("orders-value", 1, orderID, sr.Schema{Schema: orderSchema})
	return server
}

func open(t *testing.T, config registry.Config) *registry.Client {
	client, err := registry.Open(config)
	rig.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func framed(id int, value string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), value...)
}

func order(id int) []byte {
	return binary.AppendVarint(binary.AppendVarint(framed(orderID, ""), 1709996645000), int64(id))
}

func read(t *testing.T, config registry.Config, value []byte) (string, error) {
	json, err := (&registry.Deserializer{Client: open(t, config)}).JSON(t.Context(), value)
	return string(json), err
}

func TestOnlyARegistrysOwnAnswerCountsAgainstARecord(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   error
	}{
		{http.StatusInternalServerError, `{"error_code":50001,"message":"store"}`, registry.ErrUnavailable},
		{http.StatusServiceUnavailable, ``, registry.ErrUnavailable},
		{http.StatusTooManyRequests, `{"error_code":42901}`, registry.ErrUnavailable},
		{http.StatusUnauthorized, `{"error_code":401}`, registry.ErrLogin},
		{http.StatusForbidden, `{"error_code":40301}`, registry.ErrLogin},
		{http.StatusNotFound, `{"error_code":404,"message":"HTTP 404 Not Found"}`, registry.ErrUnavailable},
		{http.StatusNotFound, `<html>`, registry.ErrUnavailable},
		{http.StatusOK, `<html>`, registry.ErrUnavailable},
		{http.StatusOK, `{}`, registry.ErrUnavailable},
		{http.StatusNotFound, `{"error_code":40403}`, registry.ErrUnknownID},
		{http.StatusOK, `{"schema":"{\"type\":\"record\"}"}`, registry.ErrMismatch},
		{http.StatusOK, `{"schema":"\"boolean\""}`, registry.ErrMismatch},
	} {
		server := newRegistry(t)
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
			return true
		})
		_, err := read(t, registry.Config{URL: server.URL()}, order(1))
		if !errors.Is(err, c.want) || errors.Is(err, registry.ErrUnavailable) == errors.Is(err, registry.ErrMismatch) {
			t.Errorf("%d %s: got %v, want %v", c.status, c.body, err, c.want)
		}
	}
}

func TestALoginIsSentAndNeverQuoted(t *testing.T) {
	url := withOrders(newRegistry(t, srfake.WithAuth("Basic dXNlcjpodW50ZXIy"))).URL()
	for config, works := range map[registry.Config]bool{
		{URL: url, Username: "user", Password: "hunter2"}:          true,
		{URL: strings.Replace(url, "//", "//user:hunter2@", 1)}:    true,
		{URL: strings.Replace(url, "//", "//another:hunter2@", 1)}: false,
	} {
		if _, err := read(t, config, order(1)); (err == nil) != works || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}

func TestAnIDIsAskedForOnce(t *testing.T) {
	server := withOrders(newRegistry(t))
	var requests atomic.Int32
	server.Intercept(func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	client := open(t, registry.Config{URL: server.URL()})
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			d := registry.Deserializer{Client: client}
			for n := range 500 {
				_, junk := d.JSON(t.Context(), framed(99, "junk"))
				if json, err := d.JSON(t.Context(), order(n)); err != nil || junk == nil || string(json) != fmt.Sprintf(`{"timestamp":"2024-03-09T15:04:05Z","id":%d}`, n) {
					t.Errorf("got %s, %v and %v", json, err, junk)
				}
			}
		})
	}
	writers.Wait()
	if requests.Load() > 20 {
		t.Errorf("two ids took %d requests", requests.Load())
	}
}

func TestSchemasPastALimitAreRefused(t *testing.T) {
	for want, answer := range map[string]func(request int32) string{
		"more than 256 references": func(request int32) string {
			return fmt.Sprintf(`{"schema":"\"int\"","references":[{"name":"n","subject":"s","version":%d}]}`, request)
		},
		"more than 4 MiB": func(int32) string { return `{"schema":"` + strings.Repeat(" ", 20<<20) + `"}` },
	} {
		server := newRegistry(t)
		var requests atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			fmt.Fprint(w, answer(requests.Add(1)))
			return true
		})
		if _, err := read(t, registry.Config{URL: server.URL()}, order(1)); !errors.Is(err, registry.ErrMismatch) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatNeedsNoRegistryIsRejectedAtOnce(t *testing.T) {
	for value, want := range map[string]string{"\x00": "no schema id", "\x00\xff\xff\xff\xff": "no schema id"} {
		_, err := new(registry.Deserializer).JSON(t.Context(), []byte(value))
		if !errors.As(err, new(*event.Rejection)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", value, err, want)
		}
	}
}

// BenchmarkDeserializer reads one event in each format, as far as event.Decoder.
func BenchmarkDeserializer(b *testing.B) {
	const json = `{"timestamp":"2024-03-09T15:04:05Z","id":1234,"country":"SE","url":"https://example.com/shop/shoes","total":19.99}`
	server := srfake.New()
	defer server.Close()
	server.SeedSchema("a", 1, 1, sr.Schema{Schema: strings.TrimSuffix(orderSchema, "]}") +
		`,{"name":"country","type":"string"},{"name":"url","type":"string"},{"name":"total","type":"double"}]}`})
	server.SeedSchema("p", 1, 2, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message Order { google.protobuf.Timestamp timestamp = 1; int64 id = 2; string country = 3; string url = 4; double total = 5; }`})
	server.SeedSchema("j", 1, 3, sr.Schema{Type: sr.TypeJSON, Schema: `{}`})
	client, err := registry.Open(registry.Config{URL: server.URL()})
	rig.Must(b, err)
	schema, err := event.NewSchema(rig.Catalog(b, "bench", "kind: EventStream\nmetadata: {name: orders}\nspec: {}").Streams[0].Spec)
	rig.Must(b, err)
	const url, total = "https://example.com/shop/shoes", "\x3d\x0a\xd7\xa3\x70\xfd\x33\x40"
	for name, value := range map[string][]byte{
		"plain": []byte(json), "jsonSchema": framed(3, json), "avro": append(order(1234), "\x04SE\x3c"+url+total...),
		"protobuf": framed(2, "\x00\x0a\x06\x08\xe5\xfc\xb1\xaf\x06\x10\xd2\x09\x1a\x02SE\x22\x1e"+url+"\x29"+total),
	} {
		b.Run(name, func(b *testing.B) {
			d, decoder := registry.Deserializer{Client: client}, schema.NewDecoder()
			for b.Loop() {
				text := value
				if registry.Framed(text) {
					text, err = d.JSON(b.Context(), text)
				}
				if _, rejected := decoder.Decode(text, 1<<41); err != nil || rejected != nil {
					b.Fatal(err, rejected)
				}
			}
		})
	}
}
