package checkpoint

import "github.com/widerow/widerow/internal/base/unix"

// recentEvents is how many of a writer's latest events decide its share of rejects.
const recentEvents = 1000

// Recent is what a writer's latest events were like.
type Recent struct {
	// Arrival is that of the last one.
	Arrival unix.Millis `json:"arrival"`
	// Fields has, for each field that is read, about when the last event that had it arrived, or zero.
	Fields map[string]unix.Millis `json:"fields,omitempty"`
	// Rejected is out of Events.
	Events   int `json:"events"`
	Rejected int `json:"rejected,omitempty"`
}

// Add returns what follows from a flush's events. Present, unless it is nil, says which fields any of them had.
func (r Recent) Add(arrival unix.Millis, events, rejected int, present map[string]bool) Recent {
	if present != nil {
		fields := map[string]unix.Millis{}
		for name, had := range present {
			if fields[name] = r.Fields[name]; had {
				fields[name] = arrival
			}
		}
		r.Fields = fields
	}
	if kept := max(recentEvents-events, 0); kept < r.Events {
		r.Events, r.Rejected = kept, r.Rejected*kept/r.Events
	}
	r.Arrival, r.Events, r.Rejected = arrival, r.Events+events, r.Rejected+rejected
	if r.Events > recentEvents {
		r.Events, r.Rejected = recentEvents, r.Rejected*recentEvents/r.Events
	}
	return r
}
