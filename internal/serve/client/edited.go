package client

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/ingest/files"
)

// refuseOverlap lets a file be sent whole only if the workloads will know by their ids the events that they have,
// and none of those has been corrected since any of the earlier sends.
func (s *Sender) refuseOverlap(f regularFile, cause string, earlier ...*receipt) error {
	retention, err := s.info.Spec.Retention.Parse()
	if err != nil {
		return err
	}
	isForgotten := func(r *receipt) bool { return time.Since(r.Began) >= retention-retention/16 }
	identified := s.info.Spec.IDField != "" && !slices.ContainsFunc(earlier, isForgotten)
	var now []uint32
	rejected := 0
	if identified {
		err = s.eachEvent(f, func(item files.Item, ev *event.Event) bool {
			now = append(now, binary.BigEndian.Uint32(appendFingerprint(nil, item)))
			if ev == nil {
				rejected++
				return true
			}
			identified = len(ev.ID) > 0 && ev.Time != ev.Arrival.Nanos() // one with no time of its own gets another at each arrival
			return identified
		})
	}
	if err != nil {
		return err
	}
	if !identified {
		return fmt.Errorf("%s, so some events might count twice; put those that are new in a file of their own, or use --again to send all of it", cause)
	}
	for _, r := range earlier {
		before, err := r.fingerprints()
		if err != nil {
			return err
		}
		if mended := max(r.Rejected-rejected, 0); countChanged(before, now) > mended {
			return fmt.Errorf("%s, and events that were sent have been changed or removed, which sending cannot correct; put those that are new in a file of their own, "+
				"or use --again, which skips an event that has the key, id and time of an earlier one and counts any other", cause)
		}
	}
	s.notify("%s: %s; all of it is sent, and the events that were counted are known by their ids", f.Name(), cause)
	return nil
}

// countChanged counts the events that a file has lost. An export that covers a later or an earlier period has lost
// some at one end and gained none there, and those are not counted.
func countChanged(before, now []uint32) (changed int) {
	was, is := slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(now))
	has := func(sorted []uint32, fingerprint uint32) bool {
		_, found := slices.BinarySearch(sorted, fingerprint)
		return found
	}
	for len(before) > 0 && len(now) > 0 && has(was, now[0]) && !has(is, before[0]) {
		before = before[1:]
	}
	for len(before) > 0 && len(now) > 0 && has(was, now[len(now)-1]) && !has(is, before[len(before)-1]) {
		before = before[:len(before)-1]
	}
	for _, fingerprint := range before {
		if !has(is, fingerprint) {
			changed++
		}
	}
	return changed
}

// fingerprints returns those of the events that may be stored.
func (r *receipt) fingerprints() ([]uint32, error) {
	content, err := os.ReadFile(r.fingerprintsPath())
	all := make([]uint32, r.Sent)
	if err == nil {
		_, err = binary.Decode(content, binary.BigEndian, all)
	}
	if err != nil {
		return nil, damaged(r.path)
	}
	return all, nil
}
