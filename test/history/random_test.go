package history_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

var seeds = flag.Int("seeds", 3, "how many random histories to try")

var (
	sites = []string{"north", "south"}
	// The history spans the end of a week and of a month.
	began = time.Date(2024, 3, 29, 0, 0, 0, 0, time.UTC)
)

const span = 5 * 24 * time.Hour

// shop is a pipeline that is put through a random history, beside what is true of it.
type shop struct {
	*rig.Rig
	t      *testing.T
	random *rand.Rand
	spec   spec
	// truth is by id. Unsent are in the order that they will be sent in.
	truth  map[string]visit
	unsent []visit
	made   int
	faulty atomic.Bool
}

func newShop(t *testing.T, s store.Store, l stream.Log, seed uint64, sabotage rig.Interceptor) *shop {
	sh := &shop{Rig: rig.New(t, s, l), t: t, random: rand.New(rand.NewPCG(seed, 19)), truth: map[string]visit{}}
	sh.spec = spec{
		partitions: 1 + int(seed%2), maxFragments: 9, gap: 30 * time.Minute, maxDuration: 3 * time.Hour, lookback: 24 * time.Hour,
		factor: 1, archived: seed%3 != 0, storage: map[string]string{},
	}
	faults := rig.RandomFaults(seed, &sh.faulty)
	sh.Faults = faults
	if sabotage != nil {
		sh.Faults = sabotage
	}
	sh.unsent = sh.visits(began, span, 260)
	// Some of it is in order, so that the live path has its share.
	slices.SortFunc(sh.unsent[:sh.random.IntN(len(sh.unsent))], func(a, b visit) int { return a.Time.Compare(b.Time) })
	sh.Apply(sh.spec.manifests())
	return sh
}

// visits has bursts, and a robot that is seldom silent for long. No two have one time.
func (sh *shop) visits(from time.Time, within time.Duration, count int) (visits []visit) {
	add := func(at time.Time, visitor, kind string) {
		sh.made++
		if at = at.Truncate(time.Second).Add(time.Duration(sh.made) * time.Microsecond); at.Before(from.Add(within)) {
			visits = append(visits, visit{at, fmt.Sprint("e", sh.made), sites[len(visitor)%2], visitor, kind, pick(sh.random, "spring", "mail", "search"), sh.random.IntN(100)})
		}
	}
	for at := from.Add(within / 3); len(visits) < count/3; at = at.Add(time.Duration(10+sh.random.IntN(15)) * time.Minute) {
		if add(at, "robot", "view"); at.After(from.Add(within)) {
			break
		}
	}
	for len(visits) < count {
		at, visitor := from.Add(time.Duration(sh.random.Int64N(int64(within)))), fmt.Sprint("v", sh.random.IntN(14))
		for range 1 + sh.random.IntN(6) {
			add(at, visitor, pick(sh.random, "view", "view", "view", "view", "order"))
			at = at.Add(time.Duration(sh.random.IntN(45*60)) * time.Second)
		}
	}
	sh.random.Shuffle(len(visits), func(i, j int) { visits[i], visits[j] = visits[j], visits[i] })
	return visits
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func (sh *shop) send(visits []visit) {
	sh.OK(http.MethodPost, "/v1/streams/visits/events", strings.Join(lines(visits), "\n"))
	for _, v := range visits {
		sh.truth[v.ID] = v
	}
}

func (sh *shop) sendSome() {
	n := min(1+sh.random.IntN(70), len(sh.unsent))
	sh.send(sh.unsent[:n])
	sh.unsent = sh.unsent[n:]
}

func (sh *shop) sendAgain() {
	var copies []visit
	for _, id := range slices.Sorted(maps.Keys(sh.truth)) {
		if sh.random.IntN(4) == 0 {
			copies = append(copies, sh.truth[id])
		}
	}
	sh.send(copies)
}

// replace corrects some events of an interval, drops some, and adds others. A few that it dropped are sent once more later.
func (sh *shop) replace() {
	from := began.Add(time.Duration(sh.random.IntN(100)) * time.Hour)
	within, site := time.Duration(1+sh.random.IntN(30))*time.Hour, pick(sh.random, sites...)
	batch := slices.DeleteFunc(sh.visits(from, within, 12), func(v visit) bool { return v.Site != site })
	for _, id := range slices.Sorted(maps.Keys(sh.truth)) {
		v := sh.truth[id]
		if v.Site != site || v.Time.Before(from) || !v.Time.Before(from.Add(within)) {
			continue
		}
		delete(sh.truth, id)
		switch sh.random.IntN(6) {
		case 0:
		case 1:
			sh.unsent = append(sh.unsent, v)
		default:
			v.Total, v.Campaign = sh.random.IntN(100), pick(sh.random, v.Campaign, "corrected")
			batch = append(batch, v)
		}
	}
	for _, v := range batch {
		sh.truth[v.ID] = v
	}
	if status, answer := sh.Replace("visits", from.Format(time.RFC3339)+"/"+from.Add(within).Format(time.RFC3339), site, lines(batch)...); status != http.StatusNoContent {
		sh.t.Fatal(status, answer)
	}
}

func (sh *shop) changeSpec() {
	s := &sh.spec
	switch sh.random.IntN(12) {
	case 0:
		s.gap = time.Duration(pick(sh.random, 10, 30, 50)) * time.Minute
	case 1:
		s.maxDuration, s.maxFragments = pick(sh.random, time.Hour, 3*time.Hour), pick(sh.random, 4, 9, 1000)
	case 2:
		s.least = sh.random.IntN(50)
	case 3:
		s.factor = 1 + sh.random.IntN(5)
	case 4:
		s.sums = !s.sums
	case 5:
		s.firstTouch = !s.firstTouch
	case 6:
		s.lookback = pick(sh.random, time.Hour, 24*time.Hour, 72*time.Hour)
	case 7:
		s.partitions++
	case 8:
		s.storage[pick(sh.random, "visits", "sessions", "credits", "series", "graph")] = fmt.Sprint("v", sh.random.IntN(3))
	case 9:
		s.weekly = !s.weekly
	case 10:
		s.byType = !s.byType
	default:
		s.archived = true
	}
	sh.t.Logf("the spec is now %+v", *s)
	sh.Apply(s.manifests())
}

func (sh *shop) kill() {
	name := pick(sh.random, sh.Catalog.Workloads...).String()
	sh.Kill(name)
	sh.Start(name)
}

// step does one thing at random, and then pauses for long enough that a job is at any point of its work.
func (sh *shop) step() {
	steps := map[string]func(){
		"send": sh.sendSome, "send more": sh.sendSome, "send yet more": sh.sendSome, "send again": sh.sendAgain,
		"replace": sh.replace, "change the spec": sh.changeSpec, "change it again": sh.changeSpec, "kill": sh.kill, "kill another": sh.kill,
		"roll up": func() {
			sh.Do(http.MethodPost, "/v1/cubes/"+pick(sh.random, "visits", "sessions", "credits")+"/rollup", "")
		},
		"rebuild": func() {
			sh.Do(http.MethodPost, "/v1/rebuilds/"+pick(sh.random, "cube/visits", "session/sessions", "attribution/credits", "series/visits", "graph/sessions")+"?from=2024-03-30T07:00:00Z&to=2024-04-01", "")
		},
		"settle": func() { sh.Do(http.MethodPost, "/v1/streams/visits/settle", "") },
	}
	name := pick(sh.random, slices.Sorted(maps.Keys(steps))...)
	sh.t.Log(name)
	steps[name]()
	time.Sleep(time.Duration(sh.random.IntN(120)) * time.Millisecond)
}

// wrong settles the pipeline, and returns how its reports differ from the oracle's.
func (sh *shop) wrong() (wrong []string) {
	sh.faulty.Store(false)
	wrong = sh.Settle("visits")
	for _, site := range sites {
		for _, r := range sh.spec.reports(sh.truth, site) {
			if differ := differences(sh.rows(r.target+"&tenant="+site), r.rows); differ != "" {
				wrong = append(wrong, r.target+" of "+site+":\n"+differ)
			}
		}
	}
	return wrong
}

func (sh *shop) rows(target string) (rows []string) {
	body := sh.OK(http.MethodGet, "/v1/"+target, "")
	if !strings.HasPrefix(target, "graphs/") {
		return slices.DeleteFunc(strings.Split(rig.ParseAnswer(sh.t, body).String(), "; "), func(row string) bool { return row == "" })
	}
	var answer struct{ Neighbors []neighbor }
	rig.Must(sh.t, json.Unmarshal([]byte(body), &answer))
	for _, n := range answer.Neighbors {
		rows = append(rows, n.String())
	}
	return rows
}

func (sh *shop) run(steps int) []string {
	for round := range 2 {
		sh.faulty.Store(true)
		for range steps / 2 {
			sh.step()
		}
		if round == 1 {
			sh.send(sh.unsent)
		}
		if wrong := sh.wrong(); len(wrong) > 0 {
			return wrong
		}
	}
	return nil
}

func TestReportsFollowFromTheSpecAndTheEventsAlone(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed+1), func(t *testing.T) {
			t.Parallel()
			s, l := rig.Embedded(t)
			for _, wrong := range newShop(t, s, l, seed+1, nil).run(24) {
				t.Error(wrong)
			}
		})
	}
}

func TestARandomHistoryMatchesOnTheServers(t *testing.T) {
	testbed.Servers(t, func(t *testing.T, s store.Store, l stream.Log) {
		sh := newShop(t, s, l, 1, nil)
		for _, step := range []func(){sh.sendSome, sh.sendSome, sh.replace, sh.sendAgain, sh.changeSpec, sh.kill, func() { sh.send(sh.unsent) }} {
			step()
		}
		for _, wrong := range sh.wrong() {
			t.Error(wrong)
		}
	})
}
