package attribution

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/store"
)

// explanation is the answer about one conversion.
type explanation struct {
	Conversion shownConversion   `json:"conversion"`
	Touches    []shownTouch      `json:"touches"`
	Credits    []json.RawMessage `json:"credits"`
	// Matches counts the conversions that have the id.
	Matches  int       `json:"matches"`
	Warnings []warning `json:"warnings"`
}

type shownConversion struct {
	ID        string          `json:"id"`
	Timestamp time.Time       `json:"timestamp"`
	Tenant    string          `json:"tenant,omitempty"`
	Visitor   json.RawMessage `json:"visitor"`
	Value     json.RawMessage `json:"value"`
	Event     json.RawMessage `json:"event"`
	Arrival   time.Time       `json:"arrival"`
	Settled   bool            `json:"settled"`
	// A conversion has SettledAt, or else DueAt and perhaps WaitingFor.
	SettledAt  time.Time `json:"settledAt,omitzero"`
	DueAt      time.Time `json:"dueAt,omitzero"`
	WaitingFor string    `json:"waitingFor,omitempty"`
}

type shownTouch struct {
	Visitor   string          `json:"visitor"`
	TouchTime time.Time       `json:"touchTime"`
	Touch     json.RawMessage `json:"touch"`
}

type warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (c caveats) warnings() []warning {
	warnings := []warning{}
	if c&touchesTruncated != 0 {
		warnings = append(warnings, warning{"touchesTruncated", "there were too many touches, so only the latest count; shorten lookback, or filter the touches"})
	}
	if c&clusterTruncated != 0 {
		warnings = append(warnings, warning{"clusterTruncated", "the visitor's cluster has more nodes than were walked; raise identity.maxNodes, or block the id that joins it"})
	}
	if c&settledLate != 0 {
		warnings = append(warnings, warning{"settledLate", "the conversion waited so long that its earliest touches may have expired; raise retention"})
	}
	return warnings
}

// showTouches leaves out those that are erased.
func showTouches(touches []touch) []shownTouch {
	shown := []shownTouch{}
	for _, t := range touches {
		if t.fields != nil {
			shown = append(shown, shownTouch{t.visitor, time.Unix(0, t.time).UTC(), t.fields})
		}
	}
	return shown
}

func (a *attribution) showConversion(r *record) shownConversion {
	shown := shownConversion{
		ID: r.id, Timestamp: time.Unix(0, r.time).UTC(), Tenant: r.tenant, Visitor: appendText(nil, r.visitor),
		Value: r.value.AppendJSON(nil), Event: r.event, Arrival: time.UnixMilli(r.arrival).UTC(), Settled: r.settlement != nil,
	}
	if r.id == "" {
		shown.ID = hex.EncodeToString(r.key[:])
	}
	if shown.Settled {
		shown.SettledAt = time.UnixMilli(r.settlement.at).UTC()
	} else {
		shown.DueAt = time.UnixMilli(a.due(r.conversion)).UTC()
	}
	return shown
}

// showSettlement fills in the touches, the credits and the warnings.
func (e *explanation) showSettlement(c *conversion, s *settlement) error {
	e.Touches, e.Credits, e.Warnings = showTouches(s.touches), []json.RawMessage{}, append(s.caveats.warnings(), e.Warnings...)
	for _, v := range s.verdicts {
		if v.failures > 0 {
			e.Warnings = append(e.Warnings, warning{"expressionFailed",
				fmt.Sprintf("the model %s left out %d of the touches; for the first, %s", v.model, v.failures, v.failure)})
		}
	}
	return credits(c, s, func(_, credit []byte) error {
		e.Credits = append(e.Credits, credit)
		return nil
	})
}

// redact blanks what has been erased since a record was written: a touch's fields, and a conversion's visitor and event.
// It says whether there was any.
func (a *attribution) redact(ctx context.Context, keyspace store.Keyspace, c *conversion, s *settlement) (erased bool, _ error) {
	subjects := map[string]erasure.Subject{c.visitor: erasure.SubjectOf(a.scopeOf(c.tenant), c.visitor)}
	for _, t := range s.touches {
		if _, known := subjects[t.visitor]; !known {
			subjects[t.visitor] = erasure.SubjectOf(a.scopeOf(c.tenant), t.visitor)
		}
	}
	wanted := map[erasure.Subject]int64{}
	for _, subject := range subjects {
		wanted[subject] = 0
	}
	index, err := erasure.Load(ctx, keyspace)
	if err != nil {
		return false, err
	}
	markers, err := index.Find(ctx, wanted)
	for i, t := range s.touches {
		if a.erases(markers[subjects[t.visitor]], t.moments) {
			s.touches[i].fields, erased = nil, true
		}
	}
	if c.arrival <= markers[subjects[c.visitor]] {
		c.visitor, c.event, erased = "", []byte("null"), true
	}
	if erased {
		for i := range s.verdicts {
			s.verdicts[i].failure = "the reason is not shown after an erasure" // it may quote a field
		}
	}
	return erased, err
}
