package testbed

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// probe stands for a test, and records how testbed ended it.
type probe struct {
	testing.TB
	name    string
	outcome *string
}

func (p probe) Name() string { return p.name }

func (p probe) Skip(...any) { p.end("skips") }

func (p probe) Skipf(string, ...any) { p.end("skips") }

func (p probe) Fatalf(string, ...any) { p.end("fails") }

func (p probe) end(outcome string) {
	*p.outcome = outcome
	runtime.Goexit()
}

// outcomeOf takes each step in a subtest of the one before.
func outcomeOf(t *testing.T, steps []func(testing.TB)) string {
	outcome, done := "runs", make(chan struct{})
	go func() {
		defer close(done)
		for depth, step := range steps {
			step(probe{t, t.Name() + strings.Repeat("/sub", depth), &outcome})
		}
	}()
	<-done
	return outcome
}

func TestNoTestIsSkippedUnseen(t *testing.T) {
	var (
		server        = func(tb testing.TB) { Cassandra(tb) }
		absentServer  = func(tb testing.TB) { Kafka(tb) }
		absentProgram = func(tb testing.TB) { Program(tb, "no-such-program") }
		data          = func(tb testing.TB) { Data(tb, "go.mod") }
		absentData    = func(tb testing.TB) { Data(tb, "no-such-set") }
	)
	type steps = []func(testing.TB)
	for _, test := range []struct {
		name, ci, data string
		steps          steps
		// want is the outcome in the embedded suite, in the integration suite, with neither, and with an unknown one.
		want string
	}{
		{"embedded", "true", "", steps{EmbeddedOnly}, "runs skips runs fails"},
		{"a server", "true", "", steps{server}, "skips runs runs fails"},
		{"embedded under a server", "true", "", steps{server, EmbeddedOnly, server}, "skips runs runs fails"},
		{"a server under embedded", "", "", steps{EmbeddedOnly, server}, "fails skips fails fails"},
		{"an absent server", "", "", steps{absentServer}, "skips skips skips fails"},
		{"an absent server in CI", "true", "", steps{absentServer}, "skips fails fails fails"},
		{"an absent program in CI", "true", "", steps{absentProgram}, "skips fails fails fails"},
		{"data", "true", ".", steps{data}, "runs runs runs runs"},
		{"absent data", "", ".", steps{absentData}, "skips skips skips skips"},
		{"absent data in CI", "true", ".", steps{absentData}, "fails fails fails fails"},
	} {
		for i, selected := range []suite{embedded, integration, "", "other"} {
			t.Run(fmt.Sprint(test.name, " in ", selected), func(t *testing.T) {
				t.Setenv("CI", test.ci)
				t.Setenv(suiteVariable, string(selected))
				t.Setenv(dataVariable, test.data)
				t.Setenv("WIDEROW_TEST_CASSANDRA", "never dialled")
				t.Setenv("WIDEROW_TEST_KAFKA", "")
				if got, want := outcomeOf(t, test.steps), strings.Fields(test.want)[i]; got != want {
					t.Errorf("want a test that %s, got one that %s", want, got)
				}
			})
		}
	}
}
