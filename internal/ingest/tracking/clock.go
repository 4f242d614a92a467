package tracking

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/unix"
)

// transit is what a request may take to arrive. A clock that seems wrong by less is believed, which keeps its events in order.
const transit = 5 * time.Second

var (
	// deviceLibraries run on a visitor's clock, and write sentAt anew for each try.
	deviceLibraries = []string{"analytics.js", "analytics-ios", "analytics-android", "@segment/analytics-react-native", "analytics-flutter"}
	// fileLibraries also run on a visitor's clock, but write sentAt into the batch's file, and send that for each try.
	fileLibraries = []string{"analytics-swift", "analytics-kotlin"}
)

// correctClock moves a message from a browser or a phone by the error that sentAt shows in its clock. Any other sender's times
// stay: a server's clock is right, and its library may retry with the same sentAt, which would move events by the length of an outage.
func (e envelope) correctClock(m object) {
	sentAt, known := readTime(e.SentAt)
	if !known {
		sentAt, known = readTime(m["sentAt"])
	}
	if !known || m.isReplay() {
		return
	}
	library := e.library // the batch's wrote sentAt, also where it forwards a device's messages
	if library == "" {
		library = libraryOf(m["context"])
	}
	fromFile := slices.Contains(fileLibraries, library)
	if !e.Browser && !fromFile && !slices.Contains(deviceLibraries, library) {
		return
	}
	m.fill("originalTimestamp", m["timestamp"])
	m.fill("receivedAt", encode(e.Received.UTC()))
	original, known := readTime(m["originalTimestamp"])
	behind := unix.MillisOf(e.Received) - unix.MillisOf(sentAt)
	waited := fromFile && e.Retry && behind > 0
	if !known || waited || max(behind, -behind) < unix.Millis(transit.Milliseconds()) {
		return
	}
	// Whole seconds move a burst of requests alike, whatever each took to arrive. Rounding down dates none after its arrival.
	seconds := time.UnixMilli(int64(behind)).Unix()
	corrected := time.Unix(original.Unix()+seconds, int64(original.Nanosecond()))
	m["timestamp"] = encode(corrected.UTC().Format(time.RFC3339Nano))
}

// isReplay says whether a message has been through a collector, which has corrected it. Its sentAt is then long past.
func (o object) isReplay() bool {
	corrected, hasCorrected := readTime(o["timestamp"])
	original, hasOriginal := readTime(o["originalTimestamp"])
	return !isAbsent(o["receivedAt"]) || hasCorrected && hasOriginal && !corrected.Equal(original)
}

func libraryOf(context json.RawMessage) string {
	var named struct{ Library struct{ Name string } }
	_ = json.Unmarshal(context, &named) // any other shape names none
	return named.Library.Name
}

// readTime takes ISO 8601 with a zone, whose offset may lack the colon.
func readTime(value json.RawMessage) (_ time.Time, known bool) {
	var text string
	if isAbsent(value) || json.Unmarshal(value, &text) != nil {
		return time.Time{}, false
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	return t, err == nil
}
