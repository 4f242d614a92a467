package attribution_test

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func readTable(t *testing.T, name string) (text string, rows [][]string) {
	t.Helper()
	content, err := os.ReadFile(testbed.Data(t, "attribution/"+name))
	rig.Must(t, err)
	rows, err = csv.NewReader(strings.NewReader(string(content))).ReadAll()
	rig.Must(t, err)
	return string(content), rows[1:]
}

func exact[Text ~string](t *testing.T, decimal Text) *big.Rat {
	t.Helper()
	n, ok := new(big.Rat).SetString(string(decimal))
	if !ok {
		t.Fatalf("%q is not a number", decimal)
	}
	return n
}

func TestPublishedPathsAndLastTouchTable(t *testing.T) {
	t.Parallel()
	const spec = `kind: EventStream
metadata: {name: views}
spec: {timeField: visit_start_tstamp, keyField: customer_id, partitions: 2}
---
kind: EventStream
metadata: {name: orders}
spec: {timeField: conversion_tstamp, keyField: customer_id, partitions: 2}
---
kind: EventStream
metadata: {name: credits}
spec: {partitions: 2}
---
kind: AttributionModel
metadata: {name: ads}
spec:
  touches: {streamRef: {name: views}, fields: [{name: channel}]}
  conversions: {streamRef: {name: orders}, valueField: revenue}
  outputRef: {name: credits}
  settleDelay: 0s
  workers: {flushInterval: 100ms}
  models: [{name: last, type: lastTouch}]
---
kind: CubeDefinition
metadata: {name: revenue}
spec:
  input: {streamRef: {name: credits}}
  dimensions: [{name: channel, field: touch.channel}]
  metrics: [{name: conversions, type: sum, field: credit}, {name: revenue, type: sum, field: value}]
`
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		touches, _ := readTable(t, "touches.csv")
		conversions, _ := readTable(t, "conversions.csv")
		_, paths := readTable(t, "expected-paths.csv")
		_, table := readTable(t, "expected-last-touch.csv")
		f := on(t, s, l)
		f.Apply(spec)
		for _, load := range [][2]string{{"views", touches}, {"orders", conversions}} {
			if _, answer := f.DoAs(http.MethodPost, "/v1/streams/"+load[0]+"/events", "text/csv", load[1]); !strings.Contains(answer, `"rejected":0`) {
				t.Fatal(answer)
			}
		}

		found := map[string]string{}
		for _, c := range f.credits(len(paths)) {
			key, _, _ := strings.Cut(c.ID, "-")
			found[c.Visitor] = fmt.Sprint(c.Timestamp, " ", c.Value, " ", f.settled(key).path())
		}
		for _, row := range paths {
			equal(t, "the path of "+row[0], found[row[0]], fmt.Sprint(strings.Replace(row[1], " ", "T", 1), "Z ", row[2], " ", row[3]))
		}
		var want []string
		for _, row := range table { // the published sums were made in floating point
			want = append(want, fmt.Sprintf("%q %s %s", row[0], row[1], strings.TrimSuffix(strings.TrimRight(exact(t, row[2]).FloatString(2), "0"), ".")))
		}
		f.Send("credits")
		equal(t, "last-touch credit", rig.ParseAnswer(t, f.OK(http.MethodGet, "/v1/cubes/revenue/query?by=channel&order=channel", "")).String(), strings.Join(want, "; "))
	})
}

func TestOneClickGetsAllOfEachPurchase(t *testing.T) {
	f := embedded(t, manifests)
	f.post("views", view("v", "click", time.Hour))
	f.post("orders", order("1", "v", "10"), order("2", "v", "5.5"))
	equal(t, "the first", f.settled("1").String(), "m click 1 10")
	equal(t, "the second", f.settled("2").String(), "m click 1 5.5")
}

func TestTimeDecayHalvesWithAge(t *testing.T) {
	f := embedded(t, withModels("{name: m, type: timeDecay, halfLife: 7d}"))
	f.post("views", view("v", "a", 9*day), view("v", "b", 6*day), view("v", "c", 0), view("v", "c", 0))
	f.post("orders", order("1", "v", "50.00"))
	var cents []string
	for _, c := range f.credits(4) {
		cents = append(cents, exact(t, c.Value).FloatString(2))
	}
	equal(t, "values", strings.Join(cents, " "), "6.92 9.32 16.88 16.88")
}

func TestCreditsAreTheDocumentedEvents(t *testing.T) {
	f := embedded(t, withModels("{name: m, type: lastTouch}"))
	f.post("views", adding(view(`v"<`, "é\n", time.Hour), `"seconds":{"a": [1, null]}`))
	f.post("orders", order("1", `v"<`, `"12.50"`))
	f.credits(1)
	f.post("orders", fmt.Sprintf(`{"timestamp":%q}`, ago(0)))
	f.credits(2)
	for i, want := range []string{
		`-m-0","timestamp":"2024-03-09T12:00:00Z","conversionId":"1","visitor":"v\"<","model":"m","attributed":true,"credit":1,"value":12.5,` +
			`"touchTime":"2024-03-09T11:00:00Z","touch":{"ad":"é\n","seconds":{"a":[1,null]}}}`,
		`-m-0","timestamp":"2024-03-09T12:00:00Z","visitor":null,"model":"m","attributed":false,"credit":1,"value":null,"touchTime":null,"touch":null}`,
	} {
		equal(t, "after its key", f.Emitted("credits")[i][len(`{"id":"`)+32:], want)
	}
	// The keys of conversions with ids are promised to readers, whatever the run or the release.
	equal(t, "the id", f.credits(2)[0].ID, "33fa753d191d0083d42c942efc762596-m-0")
}

func TestModels(t *testing.T) {
	f := embedded(t, manifests)
	f.post("views",
		view("v", "early", 30*day+1), view("v", "late", -1), view("other", "x", day),
		adding(view("v", "a", 30*day), `"seconds":30`), adding(view("v", "b", 2*day), `"seconds":"10"`),
		adding(view("v", "c", day), `"seconds":-1`), view("v", "d", 0))
	f.post("orders", adding(order("1", "v", "100"), `"basket":{"ad":"b"}`))
	equal(t, "the touches", f.settled("1").path(), "a > b > c > d")
	for model, want := range map[string]string{
		`"type":"firstTouch"`:    "m a 1 100",
		`"type":"lastTouch"`:     "m d 1 100",
		`"type":"positionBased"`: "m a 0.4 40; m b 0.1 10; m c 0.1 10; m d 0.4 40",

		`"type":"positionBased","eligible":"age <= duration('24h')"`:      "m c 0.5 50; m d 0.5 50",
		`"type":"positionBased","eligible":"ageSeconds == 0"`:             "m d 1 100",
		`"type":"linear","eligible":"touch.ad != 'a'"`:                    "m b 0.333333333 33.333333333; m c 0.333333334 33.333333334; m d 0.333333333 33.333333333",
		`"type":"linear","eligible":"touch.ad==conversion.basket.ad"`:     "m b 1 100",
		`"type":"linear","eligible":"conversion.revenue > 100"`:           "m 1 100",
		`"type":"linear","eligible":"conversion.absent + 1 > ageSeconds"`: "m 1 100",
		`"type":"lastTouch","eligible":"touch.seconds > 20"`:              "m a 1 100",
		`"type":"timeDecay","halfLife":"1ms","eligible":"touch.ad < 'c'"`: "m b 1 100",

		`"type":"weighted","weight":"touch.seconds"`:                              "m a 0.75 75; m b 0.25 25; expressionFailed",
		`"type":"weighted","weight":"0"`:                                          "m 1 100",
		`"type":"weighted","weight":"touch.ad"`:                                   "m 1 100; expressionFailed",
		`"type":"weighted","weight":"touch.ad=='c' ? 1e-30 : 0.0"`:                "m c 1 100",
		`"type":"weighted","weight":"1 / ageSeconds","eligible":"touch.ad > 'b'"`: "m c 1 100; expressionFailed",
	} {
		equal(t, model, f.ask(http.MethodPost, "/conversions/1/try", `{"name":"m",`+model+`}`).String(), want)
	}
	equal(t, "credits after the trials", len(f.credits(4)), 4)
}

func TestAFailingExpressionStopsNoWorker(t *testing.T) {
	f := embedded(t, withModels(`{name: m, type: weighted, weight: "10 / touch.seconds"}`))
	f.post("views", adding(view("v", "a", 2), `"seconds":0`), adding(view("v", "b", 1), `"seconds":5`))
	f.post("orders", order("1", "v", "7"))
	e := f.settled("1")
	equal(t, "credits", e.String(), "m b 1 7; expressionFailed")
	equal(t, e.Warnings[0].Message, strings.Contains(e.Warnings[0].Message, "division by zero"), true)
}

func TestValuesAddUpExactly(t *testing.T) {
	f := embedded(t, withModels("{name: m, type: timeDecay, halfLife: 5h}"))
	for i := range 300 {
		f.post("views", view("v", "a", time.Duration(i*i)*7*time.Second))
	}
	for i, value := range []string{"0", "0.000000001", "-19.99", "999999999.999999999", "5000000000.01", "9223372036854775807"} {
		f.post("orders", order(fmt.Sprint(i), "v", value))
		credits, values := new(big.Rat), new(big.Rat)
		for _, c := range f.settled(fmt.Sprint(i)).Credits {
			credits.Add(credits, exact(t, c.Credit))
			values.Add(values, exact(t, c.Value))
			if exact(t, c.Credit).Sign() <= 0 || exact(t, c.Value).Sign()*exact(t, value).Sign() < 0 {
				t.Errorf("a part of %s has the credit %s and the value %s", value, c.Credit, c.Value)
			}
		}
		equal(t, "the sum of credits", credits.String(), "1/1")
		equal(t, "the sum of values", values.String(), exact(t, value).String())
	}
}
