package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testutil/testbed"
)

func TestInitFitsWikipedia(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.must(os.Symlink(testbed.Data(u, "wikipedia-edits/edits.ndjson.gz"), filepath.Join(u.folder, "edits.ndjson.gz")))
	u.dev("-f " + u.write("edits.yaml", u.run("init edits.ndjson.gz")))
	u.equal("send edits edits.ndjson.gz --wait", "edits.ndjson.gz: 39244 accepted, 0 rejected\n")
	published, err := os.ReadFile(testbed.Data(u, "wikipedia-edits/expected-top-channels.csv"))
	u.must(err)
	u.equal("query edits -o csv --by channel --metrics added --order -added --limit 5", string(published))
}

func TestInitFitsASpreadsheetsExport(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	file := u.write("Orders_Q1.CSV", "\ufeffOrders;;\r\n\r\nOrder Date;Ship To;Net Amount\r\n13/03/2024 10:00;Malmö;1,5\r\n01/04/2024 11:00;Malmö;2\r\n02/04/2024 11:00;Oslo;NA\r\n")
	u.dev("-f " + u.write("orders.yaml", u.run("init "+file)))
	u.run("send orders-q1 " + file + " --wait")
	u.equal("query orders-q1 --by shipTo --metrics events,netAmount --to 2024-04-02 -o csv", "shipTo,events,netAmount\nMalmö,2,3.5\n")
	u.expect("init nowhere.csv", "", 1, "nowhere.csv")
	u.expect("init - --name mine", sale("a", 1), 0, "name: mine")
}

func TestDevReloadsItsManifests(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.must(os.Mkdir(filepath.Join(u.folder, "manifests"), 0o700))
	original, err := os.ReadFile(filepath.Join(u.folder, u.sales("", "")))
	u.must(err)
	save := func(old, replacement string) { // as an editor does
		u.must(os.Rename(filepath.Join(u.folder, u.write("new", strings.ReplaceAll(string(original), old, replacement))), filepath.Join(u.folder, "manifests", "sales.yaml")))
	}
	save("", "")
	server := u.dev("-f manifests")
	awaitReload := func() {
		for u.nextLine(server) != "reloaded" {
		}
	}
	u.expect("send sales -", sale("a", 1), 0, "1 accepted")

	for _, mistake := range [][3]string{{"type: sum", "type: total", `"total"`}, {"  dimensions:", "  timeZone: Asia/Tokyo\n  dimensions:", "storageName"}} {
		save(mistake[0], mistake[1])
		u.eventually("the mistake is named", func() bool { return strings.Contains(server.stderr.String(), mistake[2]) })
		u.expect("send sales - --wait", sale("a", 10), 0, "1 accepted")
	}
	save("type: sum}", "type: sum}, {name: peak, type: max, field: amount}")
	awaitReload()
	u.expect("send sales - --wait", sale("a", 5), 0, "1 accepted")
	u.equal("query sales -o csv", "sales,amount,peak\n4,26,10\n")

	u.write("manifests/more.yaml", strings.ReplaceAll(string(original), "{name: sales}", "{name: more}"))
	awaitReload()
	u.expect("send more - --wait", sale("a", 1), 0, "1 accepted")
	u.must(os.Remove(filepath.Join(u.folder, "manifests", "more.yaml")))
	awaitReload()
	u.expect("query more", "", 1, "it shows cube/sales")
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("", ""))
	u.expect("completion bash", "", 0, "__complete")
	u.expect("__complete query s", "", 0, "sales\n:4")
	u.expect("__complete query sales --metrics sales,a", "", 0, "sales,amount\n")
	u.expect("__complete query sales --by s", "", 0, "shop\n:4")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	_, list, _ := strings.Cut(u.run("--help"), "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	if !strings.Contains(list, "init") {
		t.Fatalf("the commands are %q", list)
	}
	for line := range strings.Lines(list) {
		if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
			u.expect(name+" --help", "", 0, "Examples:\n  widerow "+name)
		}
	}
}
