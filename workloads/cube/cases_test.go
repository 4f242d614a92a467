package cube_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// manifests declares the stream "events" and the cube "report", whose spec is indented by two spaces.
func manifests(streamSpec, cubeSpec string) string {
	input := "\n  input: {streamRef: {name: events}}"
	if strings.Contains(cubeSpec, "input:") {
		input = ""
	}
	return fmt.Sprintf("kind: EventStream\nmetadata: {name: events}\nspec: {%s}\n---\nkind: CubeDefinition\nmetadata: {name: report}\nspec:%s%s\n",
		streamSpec, input, cubeSpec)
}

const counting = "\n  metrics: [{name: events, type: count}]"

func start(t *testing.T, streamSpec, cubeSpec string) *rig.Rig {
	t.Helper()
	s, l := rig.Embedded(t)
	return rig.New(t, s, l).Apply(manifests(streamSpec, cubeSpec))
}

func at(timestamp, fields string) string {
	return strings.Replace(fmt.Sprintf(`{"timestamp":%q,%s}`, timestamp, fields), ",}", "}", 1)
}

func on(fields ...string) (events []string) {
	for _, f := range fields {
		events = append(events, at("2024-03-09T15:00:00Z", f))
	}
	return events
}

// ask takes the parameters of a GET, or the body of a POST.
func ask(t *testing.T, r *rig.Rig, query string) rig.Answer {
	t.Helper()
	if strings.HasPrefix(query, "{") {
		return rig.ParseAnswer(t, r.OK(http.MethodPost, "/v1/cubes/report/query", query))
	}
	return rig.ParseAnswer(t, r.OK(http.MethodGet, "/v1/cubes/report/query?"+query, ""))
}

func rollUp(r *rig.Rig) { r.OK(http.MethodPost, "/v1/cubes/report/rollup", "") }

// expect takes queries and their answers in turn, and checks them before and after a roll-up.
func expect(t *testing.T, r *rig.Rig, pairs ...string) {
	t.Helper()
	for _, when := range []string{"before", "after"} {
		for i := 0; i < len(pairs); i += 2 {
			got := ask(t, r, pairs[i]).String()
			if r.Unrestated {
				got = strings.TrimSuffix(got, "; restating")
			}
			if got != pairs[i+1] {
				t.Errorf("%s, %s the roll-up:\n got %s\nwant %s", pairs[i], when, got, pairs[i+1])
			}
		}
		rollUp(r)
	}
}

func TestADayOfTwentyFiveHours(t *testing.T) {
	r := start(t, "", "\n  timeZone: Europe/Stockholm"+counting)
	r.Send("events", at("2023-10-28T22:00:00Z", ""), at("2023-10-29T22:30:00Z", ""))
	expect(t, r, "grain=day", `"2023-10-29T00:00:00+02:00" 2`, "from=2023-10-29&to=2023-10-30", "2")
	r.Send("events", at("2023-10-29T00:30:00Z", ""), at("2023-10-29T01:30:00Z", ""))
	expect(t, r, "grain=hour&from=2023-10-29T01:00&to=2023-10-29T04:00", `"2023-10-29T02:00:00+02:00" 1; "2023-10-29T02:00:00+01:00" 1`)
}

func TestAZoneOffByHalfAnHour(t *testing.T) {
	r := start(t, "", "\n  timeZone: Asia/Kolkata"+counting)
	r.Send("events", at("2024-01-01T18:15:00Z", ""), at("2024-01-01T18:45:00Z", ""))
	expect(t, r, "grain=day", `"2024-01-01T00:00:00+05:30" 1; "2024-01-02T00:00:00+05:30" 1`,
		"grain=hour", `"2024-01-01T23:00:00+05:30" 1; "2024-01-02T00:00:00+05:30" 1`)
}

func TestASundayIsInItsWeek(t *testing.T) {
	for weekStart, want := range map[string]string{"": "2022-08-15", "\n  weekStart: Sunday": "2022-08-21"} {
		r := start(t, "", weekStart+counting)
		r.Send("events", at("2022-08-21T15:00:00Z", ""))
		expect(t, r, "grain=week", `"`+want+`T00:00:00Z" 1`)
	}
}

func TestADateInDigitsIsNotAnEpoch(t *testing.T) {
	r := start(t, `timeFormat: "2006010215"`, counting)
	r.Send("events", `{"timestamp":2019102120}`, `{"timestamp":"2019102120"}`)
	expect(t, r, "grain=hour", `"2019-10-21T20:00:00Z" 2`)
}

func TestTimesBefore1970(t *testing.T) {
	r := start(t, "", counting)
	r.Send("events", at("1969-12-31T23:59:59.5Z", ""), at("1970-01-01T00:00:00Z", ""), at("1700-01-01T00:00:00Z", ""))
	expect(t, r, "grain=month", `"1700-01-01T00:00:00Z" 1; "1969-12-01T00:00:00Z" 1; "1970-01-01T00:00:00Z" 1`, "to=1970-01-01", "2")
}

func TestADaysAverageIsNotOfAverages(t *testing.T) {
	r := start(t, "", "\n  metrics: [{name: v, type: avg}]")
	r.Send("events", at("2024-03-09T10:00:00Z", `"v":1000`), at("2024-03-09T10:30:00Z", `"v":853`), at("2024-03-09T11:00:00Z", `"v":700`))
	expect(t, r, "grain=day", `"2024-03-09T00:00:00Z" 851`)
}

func TestAnEventAfterTheRollUpReachesEveryGrain(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l).Apply(manifests("partitions: 2", counting))
		r.Send("events", at("2024-03-09T10:00:00Z", ""))
		rollUp(r)
		r.Send("events", at("2024-03-09T07:00:00Z", ""))
		expect(t, r, "grain=day", `"2024-03-09T00:00:00Z" 2`, "grain=week", `"2024-03-04T00:00:00Z" 2`, "grain=month", `"2024-03-01T00:00:00Z" 2`)
	})
}

func TestEmptyIsNotNull(t *testing.T) {
	r := start(t, "", "\n  dimensions: [{name: d}]"+counting)
	r.Send("events", on(`"d":""`, `"d":null`, ``, `"d":"a"`)...)
	for grain, bucket := range map[string]string{"hour": "09T15", "day": "09T00", "week": "04T00", "month": "01T00"} {
		expect(t, r, "by=d&grain="+grain, fmt.Sprintf(`%[1]s null 2; %[1]s "" 1; %[1]s "a" 1`, `"2024-03-`+bucket+`:00:00Z"`))
	}
	expect(t, r, "where.d=", "1", `{"where":{"d":null}}`, "2")
}

func TestAHugeValueRejectsOnlyItsEvent(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l).Apply(manifests("partitions: 1", "\n  dimensions: [{name: d}]"+counting))
		r.Send("events", on(`"d":"a"`, `"d":"`+strings.Repeat("x", 100_000)+`"`, `"d":"b"`)...)
		expect(t, r, "by=d", `"a" 1; "b" 1`)
		rejects := r.OK(http.MethodGet, "/v1/streams/events/rejects", "")
		if strings.Count(rejects, `"reason"`) != 1 || !strings.Contains(rejects, "dimension d: the value has 100000 bytes") {
			t.Errorf("rejects: %.300s", rejects)
		}
	})
}
