package cli

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/serve/protocol"
)

func TestSendKnowsAFileByItsEvents(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	send := func(name, content string, status, total int, said ...string) {
		t.Helper()
		u.expect("send sales --wait "+u.write(name, content), "", status, said...)
		u.equal("query sales -o csv", totalOf(total))
	}
	send("log.json", manySales(0, 10), 0, 10, "10 accepted")
	send("log.json", manySales(0, 10), 0, 10, "already sent")
	send("log.json", manySales(0, 30_000), 0, 30_000, "before event 11 ", "29990 accepted")
	send("older.json", manySales(0, 15), 0, 30_000, "already sent")
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, err := zip.Write([]byte("\ufeff" + strings.ReplaceAll(manySales(0, 30_000), "\n", "\r\n")))
	u.must(err)
	u.must(zip.Close())
	send("log.1.json.gz", zipped.String(), 0, 30_000, "already sent")

	grown := manySales(0, 30_003)
	send("log.json", grown[:len(grown)-9], 1, 30_002, "2 accepted, 1 rejected")
	send("log.json", grown, 0, 30_003, "1 accepted, 0 rejected")

	send("edited.json", manySales(0, 5)+manySales(6, 30_010), 1, 30_003, "from its event 6 on", "log.json", "--again")
	send("edited.json", manySales(0, 30_002)+manySales(30_003, 30_010), 1, 30_003, "from its event 30003 on")
	send("log.json", manySales(30_003, 30_010), 0, 30_010, "7 accepted")
}

func TestSendKnowsATableByItsHeaderToo(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	const row = "2024-03-09,a,1"
	u.expect("send sales "+u.write("a.csv", "timestamp,shop,amount\n"+row), "", 0, "1 accepted")
	u.expect("send sales "+u.write("a.csv", "timestamp,shop,amount\r\n"+row+"\r\n"+row+"\r\n"), "", 0, "1 accepted")
	u.expect("send sales --wait "+u.write("b.csv", "timestamp,store,amount\n"+row), "", 0, "1 accepted")
	u.equal("query sales --metrics sales -o csv", "sales\n3\n")
}

func TestSendKeepsApartFilesThatBeginAlike(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	u.expect("send sales "+u.write("a.json", manySales(0, 5)), "", 0, "5 accepted")
	u.expect("send sales --again "+u.write("b.json", manySales(0, 1)+manySales(5, 8)), "", 0, "4 accepted")
	u.expect("send sales --again "+u.write("c.json", manySales(0, 2)), "", 0, "2 accepted")
	u.expect("send sales a.json b.json", "", 0, "a.json: already sent", "b.json: already sent")
	u.expect("send sales "+u.write("edited.json", manySales(0, 3)+manySales(4, 5)), "", 1, "a.json", "from its event 4 on")
	u.expect("send sales "+u.write("a.json", manySales(0, 6)), "", 0, " 1 accepted")

	const units = "timestamp,shop,amount\n-,-,EUR\n"
	u.expect("send sales "+u.write("monday.csv", units+"2024-03-11,a,1\n"), "", 1, "1 accepted, 1 rejected")
	u.expect("send sales --wait "+u.write("tuesday.csv", units+"2024-03-12,a,1\n"), "", 1, "1 accepted, 1 rejected")
	u.equal("query sales --metrics sales -o csv", "sales\n14\n")
}

func TestSendCountsNothingOfAFileThatWasSavedAgain(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	compact := "[" + strings.ReplaceAll(strings.TrimSpace(manySales(0, 5)), "\n", ",") + "]"
	indented := strings.ReplaceAll(compact, ",", ",\n  ")
	u.expect("send sales "+u.write("a.json", indented[:len(indented)-9]), "", 1, "4 accepted")
	u.expect("send sales "+u.write("a.json", indented), "", 0, " 1 accepted")
	u.expect("send sales "+u.write("a.json", strings.ReplaceAll(indented, "\n", "\r\n")), "", 0, "already sent")
	u.expect("send sales "+u.write("a.json", compact), "", 1, "might count twice")
	oneLine := "[" + strings.ReplaceAll(strings.TrimSpace(manySales(5, 9)), "\n", ",") + "]"
	u.expect("send sales "+u.write("b.json", oneLine[:len(oneLine)-9]), "", 1, "3 accepted")
	u.expect("send sales --wait "+u.write("b.json", oneLine), "", 0, " 1 accepted")
	u.equal("query sales -o csv", totalOf(9))

	u.expect("send sales "+u.write("a.csv", "timestamp,shop,amount\n2024-03-09,a,1\n"), "", 0, "1 accepted")
	u.expect("send sales "+u.write("a.csv", "timestamp;shop;amount\n2024-03-09;\"a\";1\n"), "", 1, "might count twice")
}

func TestReceiptsOfFormat1AreConverted(t *testing.T) {
	t.Parallel()
	const receipts = "cache/widerow/send"
	for name, c := range map[string]struct {
		stored   int
		progress string
	}{
		"whole":       {30_000, `"batches":2,"accepted":30000,"whole":true`},
		"interrupted": {20_000, `"batches":1,"accepted":20000,"whole":false`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newEmbeddedUser(t)
			u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
			u.expect("send sales -", manySales(0, c.stored), 0)
			path, err := filepath.EvalSymlinks(filepath.Join(u.folder, u.write("a.json", manySales(0, 30_000))))
			u.must(err)
			info, err := os.Stat(path)
			u.must(err)
			response, err := http.Get(u.server + "/v1/streams/sales")
			u.must(err)
			defer response.Body.Close()
			var stream protocol.StreamInfo
			u.must(json.NewDecoder(response.Body).Decode(&stream))
			hash := sha256.Sum256(fmt.Appendf(nil, "%q", []string{stream.TopicID, path}))
			u.must(os.MkdirAll(filepath.Join(u.folder, receipts), 0o700))
			u.write(fmt.Sprintf("%s/%x.json", receipts, hash[:16]), fmt.Sprintf(`{"format":1,"version":"%d bytes, %s","key":"k","since":{"cursor":%q},%s}`,
				info.Size(), info.ModTime().UTC().Format(time.RFC3339Nano), stream.Cursor, c.progress))

			u.expect("send sales a.json", "", 0)
			u.expect("send sales --wait "+u.write("a.json", manySales(0, 30_001)), "", 0, " 1 accepted")
			u.equal("query sales -o csv", totalOf(30_001))
		})
	}
}

func TestSendCountsNothingTwiceOfAFileThatChangedAtItsStart(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	u.expect("send sales --wait "+u.write("log.json", manySales(10, 5000)), "", 0)
	for _, changed := range []string{manySales(0, 5000), manySales(4990, 6000), manySales(0, 1) + manySales(11, 5000)} {
		u.expect("send sales --wait "+u.write("log.json", changed), "", 1, "no longer begins", "--again")
	}
	u.expect("send sales --wait "+u.write("log.json", manySales(0, 10)), "", 0)
	u.equal("query sales -o csv", totalOf(5000))
}

func TestSendLeavesAnEditedFileToTheIDs(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms, idField: amount", ""))
	for _, content := range []string{manySales(10, 20), manySales(0, 15), manySales(5, 7) + manySales(20, 22) + manySales(7, 15) + manySales(22, 30)} {
		u.expect("send sales --wait "+u.write("log.json", content), "", 0)
	}
	u.equal("query sales -o csv", totalOf(30))

	table := func(shops ...string) string {
		content := "timestamp,amount,shop\n"
		for i, shop := range shops {
			content += fmt.Sprintf("2024-03-09,%d,%s\n", 100+i, shop)
		}
		return u.write("a.csv", content)
	}
	u.expect("send sales "+table("a", "a", "a,a", "a", "a", "a", "a"), "", 1, "6 accepted, 1 rejected")
	u.expect("send sales "+table("a", "a", "a", "a", "a", "a", "a"), "", 0, "7 accepted")
	for corrected := range 7 {
		shops := slices.Repeat([]string{"a"}, 7)
		shops[corrected] = "b"
		u.expect("send sales "+table(shops...), "", 1, "cannot correct")
	}
}

func TestSendRefusesAnOnlyRowThatWasCutShort(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("", ""))
	u.expect("send sales "+u.write("a.csv", "timestamp,shop,amount\n2024-03-09,a,1"), "", 0, "1 accepted")
	u.expect("send sales "+u.write("a.csv", "timestamp,shop,amount\n2024-03-09,a,12\n"), "", 1, "might count twice")
}

func TestAFileAndItsCopyCountOnceWithoutReceipts(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("", ""))
	for _, name := range []string{"one.json", "copy.json"} {
		send := u.command("send", "sales", "--wait", u.write(name, manySales(0, 30_000)))
		send.Env = append(send.Env, "XDG_CACHE_HOME="+t.TempDir())
		u.must(send.Run())
	}
	u.equal("query sales -o csv", totalOf(30_000))
}

func TestSendCountsNothingTwiceOfAFileInAnotherLayout(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	u.expect("send sales "+u.write("export", "timestamp,shop,amount\n2024-03-09,a,1\n2024-03-09,b,2\n"), "", 0, "2 accepted")
	for _, changed := range []string{
		"shop,timestamp,amount\na,2024-03-09,1\nb,2024-03-09,2\n",
		"timestamp,shop,amount,note\n2024-03-09,b,2,x\n2024-03-09,a,1,y\n",
		`{"amount":1,"shop":"a","timestamp":"2024-03-09"} {"amount":2,"shop":"b","timestamp":"2024-03-09"}`,
	} {
		u.expect("send sales "+u.write("export", changed), "", 1, "might count twice")
	}
	u.expect("send sales "+u.write("export", "shop,timestamp,amount\na,2024-03-10,1\nb,2024-03-10,2\n"), "", 0, "2 accepted")
}
