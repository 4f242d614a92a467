package document_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func randomObject(random *rand.Rand, depth int) object {
	made := object{}
	for range random.IntN(4) {
		name := []string{"a", "b", "a.b", ""}[random.IntN(4)]
		switch shape := random.IntN(5); {
		case shape == 0:
			made[name] = nil
		case shape < 3 && depth < 3:
			made[name] = randomObject(random, depth+1)
		default:
			made[name] = random.IntN(100)
		}
	}
	return made
}

// mergePatch follows RFC 7396.
func mergePatch(target, patch object) object {
	result := object{}
	for name, value := range target {
		result[name] = value
	}
	for name, value := range patch {
		if inner, isObject := value.(object); isObject {
			before, _ := result[name].(object)
			result[name] = mergePatch(before, inner)
		} else if result[name] = value; value == nil {
			delete(result, name)
		}
	}
	return result
}

type change struct {
	method, source string
	second         int
	body           object
}

// replayed applies changes in the order of their times, and takes each field from the first source that has it.
func replayed(changes []change) string {
	parts := map[string]object{}
	for _, c := range changes {
		switch c.method {
		case http.MethodPut:
			parts[c.source] = c.body
		case http.MethodPatch:
			parts[c.source] = mergePatch(parts[c.source], c.body)
		default:
			delete(parts, c.source)
		}
	}
	merged := object{}
	for _, source := range []string{"crm", "erp"} {
		for name, value := range parts[source] {
			merged[name] = value
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return encode(merged)
}

func TestTheOrderOfArrivalMakesNoDifference(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := start(t, s, l, campaigns)
		deliver := func(random *rand.Rand, id string, changes []change) {
			changes = slices.Concat(changes, changes[:2])
			for _, i := range random.Perm(len(changes)) {
				f.write(changes[i].method+" "+id+"/sources/"+changes[i].source+at(changes[i].second), encode(changes[i].body))
			}
		}
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 0))
			changes := make([]change, 8)
			for i := range changes {
				method := []string{http.MethodPut, http.MethodDelete, http.MethodPatch}[min(random.IntN(8), 2)]
				changes[i] = change{method, []string{"erp", "crm"}[min(random.IntN(4), 1)], i, randomObject(random, 0)}
			}
			deliver(random, fmt.Sprint(seed), changes)
			f.want(fmt.Sprint(seed), replayed(changes))

			// With ties in time there is no one right answer, but there is still only one.
			for i := range changes {
				changes[i].second /= 4
			}
			deliver(random, fmt.Sprint(seed, "-tied"), changes)
			deliver(random, fmt.Sprint(seed, "-again"), changes)
			_, body := f.Do(http.MethodGet, fmt.Sprint(base, "/", seed, "-tied"), "")
			f.want(fmt.Sprint(seed, "-again"), string(decode[answer](t, body).Document))
		}
	})
}
