package workload_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

// pipe is a kind that reads some streams and emits to others, by way of an internal topic.
type pipe struct {
	workload.Workload `json:"-"`
	From, To          []string
}

var pipes = []workload.Kind{{Name: "Pipe", Short: "pipe", Build: buildPipe, Graph: asGraph}}

// asGraph gives pipes a role, so that one can name another.
func asGraph(d workload.Definition, kinds workload.Kinds) (workload.Graph, error) {
	_, err := buildPipe(d, kinds)
	return nil, err
}

func buildPipe(d workload.Definition, kinds workload.Kinds) (workload.Workload, error) {
	for _, ref := range d.Dependencies.Workloads {
		if _, err := d.Graph(kinds, ref.Name); err != nil {
			return nil, err
		}
	}
	var p pipe
	return &p, json.Unmarshal(d.Spec, &p)
}

func (p *pipe) Describe() workload.Description {
	d := workload.Description{
		Inputs: []workload.Input{{Topic: "internal", Internal: &stream.Topic{Name: "internal"}}}, Outputs: p.To,
	}
	for _, topic := range p.From {
		d.Inputs = append(d.Inputs, workload.Input{Topic: topic})
	}
	return d
}

// define names streams, and their topics, by single letters.
func define(name, from, to string) workload.Definition {
	spec, _ := json.Marshal(pipe{From: strings.Split(from, ""), To: strings.Split(to, "")}) // plain data
	d := workload.Definition{Kind: "pipe", Name: name, Spec: spec, Streams: map[string]workload.Stream{}}
	for s := range strings.SplitSeq(from+to, "") {
		d.Streams[s] = workload.Stream{Name: s, Spec: v1alpha1.EventStreamSpec{Topic: s}}
	}
	return d
}

func namesOf(definitions []workload.Definition) (names []string) {
	for _, d := range definitions {
		names = append(names, d.Name)
	}
	slices.Sort(names)
	return names
}

func TestTopologyMatchesATransitiveClosure(t *testing.T) {
	const n = 7
	cycles := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		letter := func() string { return string(rune('a' + random.IntN(14))) }
		var all []workload.Definition
		var from, to [n]string
		for i := range n {
			from[i], to[i] = letter()+letter(), letter()
			all = append(all, define(fmt.Sprint(i), from[i], to[i]))
		}
		var feeds [n][n]bool
		for step := range n * n * n * n {
			i, j, k := step%n, step/n%n, step/n/n%n
			feeds[i][j] = feeds[i][j] || strings.Contains(from[j], to[i]) || feeds[i][k] && feeds[k][j]
		}
		all[0].Dependencies.UpstreamOf = []v1alpha1.Reference{{Name: from[0][:1]}, {Name: from[0][1:]}}
		topology := workload.NewTopology(pipes, all)
		var want []string
		for i, d := range all {
			if err := topology.RefuseCycle(d); (err != nil) != feeds[i][i] {
				t.Fatalf("seed %d: pipe %d of %v to %v gave %v", seed, i, from, to, err)
			} else if err != nil {
				cycles++
			}
			if i > 0 && feeds[i][0] {
				want = append(want, d.Name)
			}
		}
		related, err := topology.Relate(all[0])
		upstream, upstreamErr := related.Upstream(pipes, from[0][:1], from[0][1:])
		var built []workload.Definition
		for _, relative := range upstream {
			built = append(built, relative.Definition)
		}
		if err := errors.Join(err, upstreamErr); err != nil || !slices.Equal(namesOf(related.Related), want) || !slices.Equal(namesOf(built), want) {
			t.Fatalf("seed %d: related to %v and built %v (%v), want %v", seed, namesOf(related.Related), namesOf(built), err, want)
		}
	}
	if cycles == 0 {
		t.Error("no seed had a cycle")
	}
}

func TestCycleNamesItsPath(t *testing.T) {
	all := []workload.Definition{define("one", "a", "b"), define("two", "b", "c"), define("three", "cx", "a"), define("aside", "c", "")}
	const want = "pipe/one -> stream/b -> pipe/two -> stream/c -> pipe/three -> stream/a -> pipe/one;"
	if err := workload.NewTopology(pipes, all).RefuseCycle(all[0]); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	all[1].Namespace = "elsewhere"
	if err := workload.NewTopology(pipes, all).RefuseCycle(all[0]); err != nil {
		t.Errorf("across namespaces: %v", err)
	}
}

func TestNamedWorkloads(t *testing.T) {
	reader := define("reader", "a", "")
	reader.Dependencies.Workloads = []v1alpha1.WorkloadReference{{Kind: "Pipe", Name: "named", Upstream: true}}
	relate := func(change func(named *workload.Definition)) (workload.Definition, error) {
		named := define("named", "b", "")
		change(&named)
		return workload.NewTopology(pipes, []workload.Definition{reader, named, define("feeder", "c", "b"), define("other", "c", "a")}).Relate(reader)
	}
	first, err := relate(func(*workload.Definition) {})
	if err != nil || !slices.Equal(namesOf(first.Related), []string{"feeder", "named"}) {
		t.Fatalf("got %v, %v", namesOf(first.Related), err)
	}
	if paused, err := relate(func(d *workload.Definition) {
		d.Common.Suspend, d.Spec = true, append([]byte(`{"suspend": true, `), d.Spec[1:]...)
	}); err != nil || !reflect.DeepEqual(paused, first) {
		t.Errorf("suspending the named one changed its reader to %+v (%v)", paused, err)
	}
	for want, change := range map[string]func(*workload.Definition){
		`there is no Pipe "named"`:        func(d *workload.Definition) { d.Name = "renamed" },
		`that of Pipe "named" is "other"`: func(d *workload.Definition) { d.Common.BackendRef.Name = "other" },
		"it needs pipe/named, which must": func(d *workload.Definition) { d.Spec = []byte(`{"From": 1}`) },
	} {
		if _, err := relate(change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	provisioned := define("named", "b", "")
	provisioned.Layout = []byte(`{"format":1}`)
	workload.Catalog{Workloads: []workload.Definition{first}}.SetLayout(provisioned)
	if named, err := first.Graph(pipes, "named"); err != nil || string(named.Definition.Layout) != `{"format":1}` {
		t.Errorf("got the layout %s (%v)", named.Definition.Layout, err)
	}
}
