package workload_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/workload"
)

// shuffler owns two internal topics.
type shuffler struct {
	workload.Workload
	inputs []workload.Input
}

func (s shuffler) Describe() workload.Description { return workload.Description{Inputs: s.inputs} }

func TestEveryInternalTopicThatIsMadeCanBeDropped(t *testing.T) {
	declare := func(topics ...string) workload.Kind {
		return workload.Declare(workload.Kind{Name: "Shuffler", InternalTopics: topics}, func(d workload.Definition, _ workload.Kinds) (shuffler, error) {
			return shuffler{inputs: []workload.Input{d.InternalTopic("first", 1, time.Hour), d.InternalTopic("second", 1, time.Hour)}}, nil
		}).Kind
	}
	definition := workload.Definition{Kind: "shuffler", Namespace: "shop", Name: "a"}
	if _, err := declare("first").Build(definition, nil); err == nil || !strings.Contains(err.Error(), `"second"`) {
		t.Errorf("a topic that the kind does not list gave %v", err)
	}
	kind := declare("first", "second")
	built, err := kind.Build(definition, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"widerow.shop.shuffler.a.first", "widerow.shop.shuffler.a.second"}
	if made, dropped := built.Describe().Destinations(), kind.TopicsOf(definition); !slices.Equal(made, want) || !slices.Equal(dropped, append([]string{"widerow.shop.shuffler.a.forwarded"}, want...)) {
		t.Errorf("%q are made, and %q dropped", made, dropped)
	}
}
