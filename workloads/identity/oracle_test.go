package identity_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testutil/rig"
)

// id is a node. In these tests the left side is cookie, which sorts before the right one, customer.
type id struct{ Side, ID string }

func cookie(name string) id   { return id{"cookie", name} }
func customer(name string) id { return id{"customer", name} }

func (n id) path() string { return "/" + n.Side + "/" + url.PathEscape(n.ID) }

func compareIDs(a, b id) int {
	return cmp.Or(strings.Compare(a.Side, b.Side), strings.Compare(a.ID, b.ID))
}

type seen struct{ FirstSeen, LastSeen time.Time }

type neighbor struct {
	id
	seen
}

type edge struct {
	Left, Right id
	seen
}

// answer has the members of every route's result.
type answer struct {
	Neighbors                       []neighbor
	Nodes, Hubs                     []id
	Edges                           []edge
	Truncated, Hub, Blocked, Linked bool
}

func parse(t *testing.T, body string) (a answer) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(body), &a))
	return a
}

// link is an event.
type link struct {
	Site     string    `json:"site"`
	Cookie   string    `json:"cookie,omitempty"`
	Customer string    `json:"customer,omitempty"`
	Time     time.Time `json:"timestamp"`
	arrival  int64
}

func (l link) String() string {
	encoded, _ := json.Marshal(l)
	return string(encoded)
}

func (l link) has(n id) bool { return n == cookie(l.Cookie) || n == customer(l.Customer) }

// oracle works every answer out from all the events of one tenant that count.
type oracle struct {
	links     []link
	blocked   []string
	maxDegree map[string]int
}

func (o oracle) blocks(name string) bool {
	return name == "" || name == "undefined" || slices.Contains(o.blocked, name)
}

func (o oracle) neighbors(n id) (found []neighbor) {
	times := map[id][]time.Time{}
	for _, l := range o.links {
		if l.has(n) && !o.blocks(l.Cookie) && !o.blocks(l.Customer) {
			other := map[string]id{"cookie": customer(l.Customer), "customer": cookie(l.Cookie)}[n.Side]
			times[other] = append(times[other], l.Time)
		}
	}
	for _, other := range slices.SortedFunc(maps.Keys(times), compareIDs) {
		found = append(found, neighbor{other, seen{slices.MinFunc(times[other], time.Time.Compare), slices.MaxFunc(times[other], time.Time.Compare)}})
	}
	return found
}

func (o oracle) hub(n id) bool { return len(o.neighbors(n)) > o.maxDegree[n.Side] }

// distances holds the cluster of a node.
func (o oracle) distances(start id) map[id]int {
	distances := map[id]int{start: 0}
	for queue := []id{start}; len(queue) > 0 && !o.hub(start); queue = queue[1:] {
		for _, other := range o.neighbors(queue[0]) {
			if _, known := distances[other.id]; !known && !o.hub(other.id) {
				distances[other.id], queue = distances[queue[0]]+1, append(queue, other.id)
			}
		}
	}
	return distances
}

func (o oracle) cluster(start id) answer {
	want := answer{Nodes: slices.SortedFunc(maps.Keys(o.distances(start)), compareIDs)}
	if o.hub(start) {
		want.Hubs, want.Truncated = want.Nodes, true
		return want
	}
	for _, n := range want.Nodes {
		for _, other := range o.neighbors(n) {
			if o.hub(other.id) {
				want.Hubs = append(want.Hubs, other.id)
			} else if n.Side == "cookie" {
				want.Edges = append(want.Edges, edge{n, other.id, other.seen})
			}
		}
	}
	slices.SortFunc(want.Hubs, compareIDs)
	want.Hubs = slices.Compact(want.Hubs)
	return want
}

func wantAnswer(t *testing.T, what string, got, want answer) {
	t.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// check compares all that can be asked about a node. Of one with more than kept neighbours, only so many are listed.
func (o oracle) check(t *testing.T, get func(path, query string) answer, n, other id, kept int) {
	t.Helper()
	got, want := get(n.path(), ""), answer{Neighbors: o.neighbors(n), Hub: o.hub(n), Blocked: o.blocks(n.ID)}
	if len(want.Neighbors) > kept && len(got.Neighbors) == kept {
		want.Neighbors, want.Truncated = got.Neighbors, true
	}
	wantAnswer(t, n.path(), got, want)
	cluster := o.cluster(n)
	wantAnswer(t, n.path()+"/cluster", get(n.path()+"/cluster", ""), cluster)

	chain := get(n.path()+"/chain", "to="+url.QueryEscape(other.Side+"/"+other.ID))
	distance, linked := o.distances(n)[other]
	if !linked {
		wantAnswer(t, n.path()+"/chain", chain, answer{})
		return
	}
	if !chain.Linked || len(chain.Edges) != distance || len(chain.Nodes) != distance+1 || chain.Nodes[0] != n || chain.Nodes[distance] != other {
		t.Fatalf("from %v to %v: got %+v, want a chain of %d edges", n, other, chain, distance)
	}
	for i, e := range chain.Edges {
		ends := slices.SortedFunc(slices.Values(chain.Nodes[i:i+2]), compareIDs)
		if !reflect.DeepEqual(ends, []id{e.Left, e.Right}) || !slices.Contains(cluster.Edges, e) {
			t.Fatalf("from %v to %v: step %d of %+v is no edge of the cluster", n, other, i, chain)
		}
	}
}
