package history_test

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testutil/rig"
)

// strikeMember hides a member of the registers as the workers and the jobs read them.
func strikeMember(pattern string) rig.Interceptor {
	member := regexp.MustCompile(pattern)
	return func(call *rig.Call) error {
		err := call.Do()
		if call.Name == "Load" {
			call.Register.Value = member.ReplaceAllFunc(call.Register.Value, func(found []byte) []byte { return append([]byte(`"no-`), found[1:]...) })
		}
		return err
	}
}

// alterRecords changes the records that the workers and the jobs produce.
func alterRecords(alter func(value []byte) []byte) rig.Interceptor {
	return func(call *rig.Call) error {
		call.Records = slices.Clone(call.Records)
		for i, record := range call.Records {
			call.Records[i].Value = alter(record.Value)
		}
		return call.Do()
	}
}

func incrementsWithoutRound(value []byte) []byte {
	return bytes.Replace(value, []byte(`"round":`), []byte(`"other":`), 1)
}

// edgesWithoutRound gives a router's record the format that has none. A job's has an odd number for its origin.
func edgesWithoutRound(value []byte) []byte {
	if len(value) == 0 || value[0] != 2 || bytes.Contains(value, []byte(`"incarnation"`)) {
		return value
	}
	if origin, length := binary.Uvarint(value[1:]); origin%2 == 0 {
		return append([]byte{1}, value[1+length:]...)
	}
	return value
}

func TestTheRandomTestFailsWithoutASafeguard(t *testing.T) {
	t.Parallel()
	for safeguard, c := range map[string]struct {
		sabotage rig.Interceptor
		// report starts the target of one that must be wrong.
		report string
		// rebuilt, if set, is a workload that is rebuilt before the last events.
		rebuilt string
	}{
		"the marks of late events":          {strikeMember(`"marks"`), "cubes/", ""},
		"the replacements of clients":       {strikeMember(`"replacements"`), "cubes/visits", ""},
		"the replacements of workloads":     {strikeMember(`"replaced":\[\{"From"`), "cubes/", ""},
		"the overshadowing of old touches":  {strikeMember(`"overshadows"`), "cubes/credits", ""},
		"the round of what was emitted":     {strikeMember(`"origins":\[`), "cubes/", ""},
		"the round of a series' increments": {alterRecords(incrementsWithoutRound), "series/", "series/visits"},
		"the round of a graph's edges":      {alterRecords(edgesWithoutRound), "graphs/", "graph/visits"},
	} {
		t.Run(safeguard, func(t *testing.T) {
			t.Parallel()
			s, l := rig.Embedded(t)
			sh := newShop(t, s, l, 2, c.sabotage)
			sh.sendSome()
			sh.sendSome()
			sh.Settle("visits")
			if c.rebuilt == "" {
				sh.replace()
			} else {
				sh.Do(http.MethodPost, "/v1/rebuilds/"+c.rebuilt, "")
				sh.Settle("visits")
			}
			sh.send(sh.unsent)
			if wrong := sh.wrong(); !slices.ContainsFunc(wrong, func(report string) bool { return strings.HasPrefix(report, c.report) }) {
				t.Errorf("every report of %s is right, and %d others are wrong", c.report, len(wrong))
			}
		})
	}
}
