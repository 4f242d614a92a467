package calendar_test

import (
	"testing"
	"time"

	"github.com/widerow/widerow/internal/data/calendar"
)

func TestRelativeTimesFollowTheZone(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Stockholm")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2024, 3, 31, 22, 30, 0, 0, time.UTC) // just after a day of 23 hours
	for text, want := range map[string]string{
		"today": "2024-03-31T22:00:00Z", "yesterday": "2024-03-30T23:00:00Z", "now-1w": "2024-03-24T22:30:00Z", "now 2w": "2024-04-14T22:30:00Z", "now-0w": "", "now-w": "",
	} {
		got, err := calendar.ParseTime("from", text, zone, now, time.Time{})
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v; want %q", text, got, err, want)
		}
	}
}
