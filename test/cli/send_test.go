package cli

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/serve/client"
	"github.com/widerow/widerow/internal/serve/protocol"
)

func TestSendNamesWhatIsRejected(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("fieldTypes: [{name: amount, type: number}]", ""))
	const at = "2024-03-09 10:00:00"
	u.write("lines.json", manySales(0, 30_000)+"\n{oops\n"+strings.Replace(sale("x", 0), `"x"`, "[1]", 1))
	u.write("array.JSON", "[\n  {\n    \"timestamp\": \""+at+"\"\n  },\n  {\n    \"shop\": \"a\"\n  }\n]")
	u.write("sheet.CSV", "\ufeffSales, March\r\n\r\nTimestamp;Shop;Amount\r\n"+at+";\"two\r\nlines\";0\r\n;;\r\n"+
		strings.Repeat(at+";a;0\r\n", 25_000)+at+";a;much\r\n")
	u.expect("send sales lines.json array.JSON sheet.CSV --wait", "", 1,
		"lines.json: line 30002: the event is not valid JSON", "lines.json: 30001 accepted, 1 rejected",
		"array.JSON: line 5: the event has no time", "array.JSON: 1 accepted, 1 rejected",
		`sheet.CSV: line 25007: column "amount" holds "much"`, `column "Shop" is read as the field "shop"`, "sheet.CSV: 25001 accepted, 1 rejected",
		"cube/sales rejected 1 event", "3 events rejected")
	u.equal("query sales --where shop=a --metrics sales -o csv", "sales\n25000\n")

	u.expect("send sales -", "timestamp,store,amount\n"+at+",a,1\n", 0, `no column is named ["shop"]`)
	u.expect("send sales -", "timestamp,shop,amount\n"+at+",a ,1\n", 0, `column "shop" has cells that start or end with a space`)
	u.expect("send sales - --format json", "timestamp,shop\n"+at+",a\n", 1, "--format csv")
	u.expect("send sales lines.json missing.json", "", 1, "missing.json")
	u.expect("send sales "+u.write("other.csv", "a,b\n1,2\n"), "", 1, "other.csv", "timeField")
	u.expect("send sails lines.json", "", 1, "/v1/streams/sales")
	u.expect("send sales", "", 1, "standard input")
}

func TestSendRemembersWholeFiles(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	server := u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	u.write("a.jsonl", sale("a", 1))
	count := func(want string) {
		t.Helper()
		u.equal("query sales --metrics sales -o csv", "sales\n"+want+"\n")
	}
	u.expect("send sales a.jsonl --wait", "", 0, "1 accepted")
	u.expect("send sales ./a.jsonl --wait", "", 0, "already sent", "--again")
	count("1")
	u.expect("send sales a.jsonl --again --wait", "", 0, "1 accepted")
	count("2")
	u.expect("send sales - --wait", sale("a", 1), 0, "1 accepted")
	u.expect("send sales - --wait", "timestamp,shop\n2024-03-09,a\n", 0, "1 accepted")
	count("4")
	u.expect("send sales --wait "+u.write("a.jsonl", sale("bb", 1)), "", 0, "1 accepted")
	count("5")

	server.kill()
	u.expect("query sales", "", 1, "no answer from the server at "+u.server, "widerow dev")
	u.dev("-f sales.yaml --data fresh")
	u.expect("send sales a.jsonl --wait", "", 0, "1 accepted")
	count("1")
}

// swallowAnswers points the user at a proxy that passes on every request, but never answers a POST of events after
// the first few. It counts the batches that the server has stored and the sender does not know of.
func (u *user) swallowAnswers(after int64) *atomic.Int64 {
	target, err := url.Parse(u.server)
	u.must(err)
	var posts, swallowed atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || posts.Add(1) <= after {
			proxy.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		swallowed.Add(1)
		<-r.Context().Done()
	}))
	u.Cleanup(front.Close)
	u.server = front.URL
	return &swallowed
}

func TestSendResumesAfterAKill(t *testing.T) {
	t.Parallel()
	const events = 200_000
	for name, stream := range map[string]string{
		"within the window": "",
		"after the window":  "dedupWindow: 1ms",
		"with ids":          "dedupWindow: 1ms, keyField: shop, idField: amount",
	} {
		t.Run(name, func(t *testing.T) {
			u := newEmbeddedUser(t)
			u.dev("-f " + u.sales(stream, ""))
			u.write("sales.jsonl", manySales(0, events))
			direct := u.server
			swallowed := u.swallowAnswers(4)
			send := u.background("send sales sales.jsonl")
			u.eventually("a batch is stored and not acknowledged", func() bool { return swallowed.Load() > 0 })
			send.kill()

			u.server = direct
			u.run("send sales - --wait")
			if got := u.run("query sales -o csv"); got == totalOf(events) {
				t.Fatal("the kill came after the last batch")
			}
			u.expect("send sales sales.jsonl --wait", "", 0, "resuming after", "200000 accepted")
			u.equal("query sales -o csv", totalOf(events))
		})
	}
}

// state is that of the first workload, or zero while the server cannot say.
func (u *user) state() protocol.State {
	c, err := client.New(u.server, "")
	u.must(err)
	resources, err := c.Resources(u.Context(), true)
	u.must(err)
	return *cmp.Or(resources[1].State, &protocol.State{})
}

func TestDevIsKilledMidLoad(t *testing.T) {
	const flush, steps, step = 200 * time.Millisecond, 12, 20_000
	u := newEmbeddedUser(t)
	server := u.dev("-f " + u.sales("", "workers: {flushInterval: "+flush.String()+"}"))
	send, hits := u.background("send sales - --wait"), 0
	for i := range steps {
		_, err := io.WriteString(send.stdin, manySales(i*step, (i+1)*step))
		u.must(err)
		if i%4 != 2 {
			time.Sleep(flush)
			continue
		}
		for began := time.Now(); u.state().LagEvents == 0 && time.Since(began) < 2*time.Second; {
			time.Sleep(time.Millisecond)
		}
		server.kill()
		// On another port, which the sender does not know, and with no workers, a server shows what the kill left.
		inspector := &user{T: t, folder: u.folder}
		server = inspector.dev("-f " + u.sales("", "suspend: true"))
		if inspector.state().LagEvents > 0 {
			hits++
		}
		server.kill()
		server = u.dev("-f " + u.sales("", "workers: {flushInterval: "+flush.String()+"}"))
	}
	u.must(send.stdin.Close())
	if got := u.nextLine(send); got != "standard input: 240000 accepted, 0 rejected" || send.Wait() != nil {
		t.Fatalf("send ended with %q: %s", got, &send.stderr)
	}
	if hits == 0 {
		t.Error("no kill hit uncommitted events")
	}
	u.equal("query sales -o csv", totalOf(steps*step))
	server.kill()
	u.dev("-f sales.yaml")
	u.equal("query sales -o csv", totalOf(steps*step))
}
