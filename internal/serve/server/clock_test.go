package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	year = 365 * 24 * time.Hour
	// visits assembles a stream that has no idField.
	visits = `---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: app, namespace: NS}, spec: {keyField: anonymousId, partitions: 1}}
---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: visits, namespace: NS}, spec: {}}
---
{apiVersion: widerow.dev/v1alpha1, kind: SessionAssembler, metadata: {name: visits, namespace: NS},
 spec: {input: {streamRef: {name: app}}, outputRef: {name: visits}, inactivityGap: 1s, allowedLateness: 2s,
        workers: {flushInterval: 50ms}, fields: [{name: calls, type: count}]}}`
)

// clocked fills in a body's times by a clock that is off: SENT is now, and THEN a minute ago.
func clocked(body string, off time.Duration) (_ string, then time.Time) {
	now := time.Now().Add(off).UTC().Truncate(time.Millisecond)
	then = now.Add(-time.Minute)
	return strings.NewReplacer(
		"SENT", now.Format(`"`+time.RFC3339Nano+`"`), "THEN", then.Format(`"`+time.RFC3339Nano+`"`),
		"LOCAL", now.In(time.FixedZone("", 5*3600+1800)).Format(`"2006-01-02T15:04:05.000-0700"`),
	).Replace(body), then
}

func from(library string) string { return fmt.Sprintf(`"context": {"library": {"name": %q}}`, library) }

func TestOnlyADevicesClockIsCorrected(t *testing.T) {
	const page, retry = "Origin: http://localhost:3000", "X-Retry-Count: 2"
	single := func(members string) string { return `{"sentAt": SENT, "timestamp": THEN, ` + members + `}` }
	batch := func(shared, members string) string {
		return `{"sentAt": SENT, ` + shared + `, "batch": [{"timestamp": THEN, ` + members + `}]}`
	}
	f := embedded(t, true, siteStream)
	for name, c := range map[string]struct {
		body, header string
		off          time.Duration
		corrected    bool
	}{
		"a slow browser":              {body: single(from("analytics.js")), off: -2 * time.Minute, corrected: true},
		"a fast browser":              {body: single(from("analytics.js")), off: 2 * time.Hour, corrected: true},
		"a browser's retry":           {body: single(from("analytics.js")), header: retry, off: -year, corrected: true},
		"a clock that was never set":  {body: single(from("analytics-ios")), off: -time.Since(time.Unix(3600, 0)), corrected: true},
		"any page":                    {body: single(`"a": 1`), header: page, off: -year, corrected: true},
		"only an originalTimestamp":   {body: `{"sentAt": SENT, "originalTimestamp": THEN}`, header: page, off: -year, corrected: true},
		"the same originalTimestamp":  {body: single(`"originalTimestamp": THEN`), header: page, off: -year, corrected: true},
		"a phone's batch":             {body: batch(`"a": 1`, from("analytics-android")+`, "sentAt": THEN`), off: -year, corrected: true},
		"a phone's shared context":    {body: batch(from("analytics-ios"), `"a": 1`), off: year, corrected: true},
		"an offset without its colon": {body: `{"sentAt": LOCAL, "timestamp": THEN, ` + from("analytics-android") + `}`, off: year, corrected: true},
		"a slow phone's file":         {body: batch(`"a": 1`, from("analytics-swift")), off: -year, corrected: true},
		"a fast phone's file, again":  {body: batch(`"a": 1`, from("analytics-kotlin")), header: retry, off: year, corrected: true},

		"a phone's file that waited":     {body: batch(`"a": 1`, from("analytics-swift")), header: retry, off: -time.Hour},
		"a clock that is nearly right":   {body: single(from("analytics.js")), off: 3 * time.Second},
		"a server's retry":               {body: batch(from("analytics-go"), `"a": 1`), off: -time.Hour},
		"a server that forwards a page":  {body: batch(from("analytics-java"), from("analytics.js")), off: -time.Hour},
		"a program with no library":      {body: single(`"context": 7`), off: -year},
		"a replay":                       {body: single(from("analytics.js") + `, "receivedAt": SENT`), off: -year},
		"a replay without its arrival":   {body: single(from("analytics.js") + `, "originalTimestamp": SENT`), off: -year},
		"a browser that gives no sentAt": {body: `{"timestamp": THEN}`, header: page, off: -year},
		"a sentAt that is no time":       {body: `{"sentAt": ["soon"], "batch": [{"timestamp": THEN, "sentAt": "soon"}]}`, header: page, off: -year},
	} {
		t.Run(name, func(t *testing.T) {
			f.T = t
			_, before := f.list("site/events")
			earliest, route, headers := time.Now().Add(-time.Minute-2*time.Second), "POST /v1/track", []string{basic("site")}
			body, then := clocked(c.body, c.off)
			if strings.Contains(body, `"batch"`) {
				route = "POST /v1/batch"
			}
			if c.header != "" {
				headers = append(headers, c.header)
			}
			f.expect(f.call(route, body, headers...), http.StatusOK, `"accepted":1`)
			events, _ := f.list("site/events?cursor=" + before.Cursor)
			var got struct{ Timestamp, OriginalTimestamp time.Time }
			must(t, json.Unmarshal([]byte(strings.Join(events, "")), &got))
			minuteAgo := got.Timestamp.After(earliest) && got.Timestamp.Before(time.Now().Add(-time.Minute))
			isCorrected := minuteAgo && got.OriginalTimestamp.Equal(then)
			if c.corrected && !isCorrected || !c.corrected && !got.Timestamp.Equal(then) {
				t.Errorf("sent %s, and stored %s", body, events)
			}
		})
	}
}

func TestWrongClocksCountNowOnceAndHaveTheirSessions(t *testing.T) {
	f := embedded(t, true, visits).runWorkers()
	offs := []time.Duration{0, -2 * time.Minute, 2 * time.Hour, -year}
	for _, key := range []string{"plain", "app"} {
		for i, off := range offs {
			// The second try is corrected to another time.
			for _, sentAt := range []string{"SENT", "THEN"} {
				body, _ := clocked(fmt.Sprintf(`{"anonymousId": "v%d", "messageId": "m%[1]d", "timestamp": SENT, "sentAt": %s, %s}`, i, sentAt, from("analytics.js")), off)
				f.expect(f.call("POST /v1/t", body, basic(key)), http.StatusOK, `"accepted":1`)
			}
		}
	}
	f.post("plain/events?wait=true", "")
	f.expect(f.call("GET /v1/cubes/plain/query?from=now-1m&to=now%2B1m", ""), http.StatusOK, `"events":4,`)
	var sessions []string
	for began := time.Now(); len(sessions) < len(offs) && time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		sessions, _ = f.list("visits/events")
	}
	if rejects, _ := f.list("app/rejects"); len(rejects) > 0 || strings.Count(strings.Join(sessions, ""), `"calls":1`) != len(offs) {
		t.Errorf("the sessions are %s, and the rejects %s", sessions, rejects)
	}
}
