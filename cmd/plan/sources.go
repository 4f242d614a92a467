package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads"
)

// sources says, for each stream of a workload, where a restatement would find its events.
func sources(w compiled, all []compiled) (lines []string, _ error) {
	if w.Description.Restater == nil {
		return []string{"Nowhere: it keeps what it was sent, and a change of its spec applies to later events"}, nil
	}
	for _, input := range w.Description.Inputs {
		if input.Stream == "" {
			continue
		}
		found, err := archivesOf(input, all)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			found = withoutArchive(w.Definition.Streams[input.Stream], all)
		}
		for _, source := range found {
			if line := "stream/" + input.Stream + ": " + source; !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines, nil
}

func archivesOf(input workload.Input, all []compiled) (found []string, _ error) {
	for _, other := range all {
		kind, _ := workloads.Kinds().Find(other.Definition.Kind) // the kind has built the workload
		if kind.Archive == nil || other.Description.Inputs[0].Topic != input.Topic || other.Description.Inputs[0].Rejects != input.Rejects {
			continue
		}
		spec, err := workload.SpecOf[v1alpha1.EventArchiveSpec](other.Definition)
		if err != nil {
			return nil, err
		}
		kept := "all time"
		if spec.Retention != "" {
			kept = fmt.Sprintf("the last %s of event time", spec.Retention)
		}
		found = append(found, fmt.Sprintf("%s, for %s", other.Definition, kept))
	}
	return found, nil
}

func withoutArchive(s workload.Stream, all []compiled) []string {
	topic := s.Topic()
	kept := "its topic, for the events that arrived in the last " + inDays(topic.Retention)
	if topic.Foreign {
		kept = "topic " + topic.Name + ", for as long as its owner keeps events there"
	}
	var emitters []string
	for _, other := range all {
		if slices.Contains(other.Description.Outputs, topic.Name) {
			emitters = append(emitters, other.Definition.String())
		}
	}
	if len(emitters) == 0 {
		return []string{kept + "; an EventArchive would keep them longer"}
	}
	return []string{kept, "before that, " + strings.Join(emitters, " and ") + ", replayed, if no client sends to the stream"}
}
