package server

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads"
)

// Outline is the part of a workload's spec that it takes to ask a question. Any token for the workload may read it,
// so it leaves out filters, expressions and blocked values, which can name people and tenants.
type Outline struct {
	TimeZone   string `json:"timeZone,omitempty"`
	Dimensions []struct {
		Name     string `json:"name"`
		Required bool   `json:"required,omitempty"`
	} `json:"dimensions,omitempty"`
	Metrics []struct {
		Name string `json:"name"`
		Type string `json:"type"`
	} `json:"metrics,omitempty"`
	Groupings []struct {
		Name       string   `json:"name"`
		Dimensions []string `json:"dimensions,omitempty"`
	} `json:"groupings,omitempty"`
	Lookups []struct {
		Name      string `json:"name"`
		Dimension string `json:"dimension"`
	} `json:"lookups,omitempty"`
	Resolutions []struct {
		Step string `json:"step"`
	} `json:"resolutions,omitempty"`
	Left  *side `json:"left,omitempty"`
	Right *side `json:"right,omitempty"`
}

type side struct {
	Name  string `json:"name"`
	Field string `json:"field,omitempty"`
}

// describeWorkload says what a workload can be asked, and where it stands in the pipeline.
func (res *resource) describeWorkload(entry *Resource) {
	d := res.definition
	_ = json.Unmarshal(d.Spec, &entry.Outline) // the workload was built from it
	entry.Streams = slices.Sorted(maps.Keys(d.Streams))
	for _, name := range entry.Streams {
		topic := d.Streams[name].Topic().Name
		if slices.ContainsFunc(res.description.Inputs, func(input workload.Input) bool { return input.Topic == topic }) {
			entry.Reads = append(entry.Reads, name)
		}
		if slices.Contains(res.description.Outputs, topic) {
			entry.Emits = append(entry.Emits, name)
		}
	}
	for _, kind := range workloads.Kinds() {
		for _, ref := range d.Dependencies.Workloads {
			if used := kind.Short + "/" + ref.Name; ref.Kind == kind.Name && !slices.Contains(entry.Uses, used) {
				entry.Uses = append(entry.Uses, used)
			}
		}
	}
}
