package event

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
)

func TestTypedAndDerivedFieldsAreLikeAnyOther(t *testing.T) {
	schema, err := NewInputSchema(v1alpha1.EventStreamSpec{
		TimeField: "when", KeyField: "page.id", IDField: "both", TimeFormat: "auto", TimeZone: "UTC", MaxClockSkew: "1h", DecimalSeparator: ",",
		FieldTypes: []v1alpha1.FieldType{{Name: "page", Type: "json"}, {Name: "page.items.price", Type: "number"}, {Name: "ok", Type: "boolean"}},
		Derive: []v1alpha1.DerivedField{
			{Name: "when", Expression: `event.date + " " + event.time`}, {Name: "url", Expression: "parseURL(event.url)"},
			{Name: "both", Expression: `event.url.host + "/" + event["page"].id`},
		},
	}, v1alpha1.Input{Explode: "page.items"}, field.NewPath("input"))
	if err != nil {
		t.Fatal(err)
	}
	doubled, _ := schema.Expression("double(parseJSON('\"1.200,5\"')) * 2.0", field.NewPath("expression"))
	price, decoder := schema.Field("page.items.price"), schema.NewDecoder()
	const raw = ` {"date":"2024-03-09","time":"10:00","ok":1,"url":"//a","page":"{\"id\":7,\"items\":[{\"price\":\"1.200\"},{\"price\":\"-\"},{\"price\":1.5}]}"} `
	for range 2 {
		ev, err := decoder.Decode([]byte(raw), unix.Millis(arrival))
		got := fmt.Sprintf("%v %s %s %s %t", err, ev.Time.Time().Format(time.DateTime), ev.Key, ev.ID, string(ev.Raw) == raw)
		if n, err := ev.Number(doubled); n.Float() != 2401 {
			t.Errorf("double() gave %v, %v", n.Float(), err)
		}
		for ev.Next() {
			text, _ := ev.JSON(price)
			got += " " + string(text)
		}
		const whole = `{"date":"2024-03-09","time":"10:00","ok":true,"url":{"host":"a","path":"/"},"page":{"id":7,"items":{"price":1.5}},"when":"2024-03-09 10:00","both":"a/7"}`
		if want := "<nil> 2024-03-09 10:00:00 7 a/7 true 1200  1.5"; got != want || string(ev.Element()) != whole {
			t.Errorf("got %s and %s, want %s", got, ev.Element(), want)
		}
	}
	if got := fmt.Sprint(schema.Fields()); got != "[date ok page page.id page.items page.items.price time url]" {
		t.Errorf("it reads %s", got)
	}
	for raw, want := range map[string]string{
		`{}`: "no time", `{"ok":"maybe"}`: "not a boolean", `{"page":"{oops"}`: "not JSON",
		`{"page":"[` + strings.Repeat("1,", MaxBytes/3) + `1]"}`: "which is the limit",
	} {
		if _, err := decoder.Decode([]byte(raw), unix.Millis(arrival)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: %v", raw, err)
		}
	}
}

func TestADerivedFieldTakesNoType(t *testing.T) {
	for expression, refused := range map[v1alpha1.Expression]bool{"event.other": true, "event.n * 2": false} {
		_, err := NewSchema(v1alpha1.EventStreamSpec{
			TimeFormat: "auto", TimeZone: "UTC", FieldTypes: []v1alpha1.FieldType{{Name: "n", Type: "number"}},
			Derive: []v1alpha1.DerivedField{{Name: "n", Expression: expression}},
		})
		if (err != nil) != refused {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func TestWhichFieldsAreReadAsNumbers(t *testing.T) {
	for expression, want := range map[string]string{
		`event.a`:                                "a",
		`event["b c"] * 2`:                       "b c",
		`event.a * event.b`:                      "a b",
		`event.kind == "x" ? event.a : 0`:        "a",
		`size(event.a + "-" + event.b)`:          "",
		`event.a == 5 && event.b > 1 ? 1 : 0`:    "a b",
		`double(event.a) + event.b`:              "a b",
		`event.copy + size(event.version) * 1.0`: "original",
	} {
		schema, err := NewSchema(v1alpha1.EventStreamSpec{
			TimeField: "t", TimeFormat: "auto", DedupWindow: "1h", MaxClockSkew: "1h",
			Derive: []v1alpha1.DerivedField{{Name: "copy", Expression: "event.original"}, {Name: "a", Expression: "event.a"}},
		})
		if err != nil {
			t.Fatal(err)
		}
		source, err := schema.Expression(v1alpha1.Expression(expression), nil)
		if err != nil {
			t.Fatal(err)
		}
		if schema.ReadAsNumber(source); strings.Join(schema.Numbers(), " ") != want {
			t.Errorf("%s reads %q as numbers, want %q", expression, schema.Numbers(), want)
		}
	}
}

func TestARejectKeepsItsTenant(t *testing.T) {
	schema, err := NewSchema(v1alpha1.EventStreamSpec{
		TimeField: "t", TimeFormat: "auto", MaxClockSkew: "1h", TenantField: "shop",
		FieldTypes: []v1alpha1.FieldType{{Name: "total", Type: v1alpha1.CellNumber}},
		Derive:     []v1alpha1.DerivedField{{Name: "share", Expression: "1 / event.n"}, {Name: "shop", Expression: "parseURL(event.url).host"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for members, reason := range map[string]string{`"total":"abc"`: "not a number", `"n":0`: "division by zero"} {
		ev, err := schema.NewDecoder().Decode([]byte(`{"t":1700000000,"url":"https://a.example/",`+members+"}"), unix.Millis(arrival))
		if string(ev.Tenant) != "a.example" || !strings.Contains(fmt.Sprint(err), reason) {
			t.Errorf("%s gave the tenant %q and %v", members, ev.Tenant, err)
		}
	}
}

func TestWhatADerivedFieldReadsIsWatched(t *testing.T) {
	schema, err := NewInputSchema(v1alpha1.EventStreamSpec{
		TimeField: "t", TimeFormat: "auto", MaxClockSkew: "1h",
		Derive: []v1alpha1.DerivedField{
			{Name: "client", Expression: "userAgent(event['User Agent'])"}, {Name: "bot", Expression: "event.client.bot == true"},
			{Name: "unread", Expression: "event.other"},
		},
	}, v1alpha1.Input{Filter: "!event.bot"}, field.NewPath("input"))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(schema.Watched(), ","); got != "User Agent,bot,client.bot" {
		t.Errorf("watched: %s", got)
	}
}

func TestAWholeFloatIsNoInteger(t *testing.T) {
	schema, err := NewSchema(v1alpha1.EventStreamSpec{
		TimeField: "t", TimeFormat: "auto", MaxClockSkew: "1h", FieldTypes: []v1alpha1.FieldType{{Name: "total", Type: v1alpha1.CellNumber}},
		Derive: []v1alpha1.DerivedField{{Name: "twice", Expression: "event.half * 2"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	source, _ := schema.Expression("event.total / 4 + event.twice / 4", nil)
	ev, _ := schema.NewDecoder().Decode([]byte(`{"t":1700000000,"total":"$10.00","half":0.5}`), unix.Millis(arrival))
	if got, _, err := ev.Text(source); string(got) != "2.75" {
		t.Errorf("got %s, %v", got, err)
	}
}
