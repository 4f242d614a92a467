package controllers_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/config/crd"
	"github.com/widerow/widerow/internal/engine/manifest"
)

const (
	someCassandra = "cassandra: {hosts: [c]}"
	someKafka     = "kafka: {brokers: [k]}"
	someServers   = someCassandra + ", " + someKafka
	someInput     = "input: {streamRef: {name: s}}"
	someCube      = someInput + ", metrics: [{name: hits, type: count}]"
	someSeries    = someCube + ", resolutions: [{step: 1m}]"
	someSession   = someInput + ", outputRef: {name: o}"
	someGraph     = someInput + ", left: {name: a}, right: {name: b}"
	someStreams   = "touches: {streamRef: {name: t}}, conversions: {streamRef: {name: c}}"
	someModel     = someStreams + ", outputRef: {name: o}"
)

var mistakes = []struct{ kind, name, spec, message string }{
	{"Backend", "9lives", someServers, "must start with a letter"},
	{"Backend", strings.Repeat("b", 60), someServers, "at most 59"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: []}", "at least 1"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: ['http://c']}", "spec.cassandra.hosts[0]"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: [c], username: {value: u}}", "both username and password"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: [c], username: {}, password: {value: p}}", "one of value and secretKeyRef"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: [c], localDatacenter: a, replication: {b: 3}}", "must name localDatacenter"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: [c], replication: {a: 0}}", "greater than or equal to 1"},
	{"Backend", "b", someKafka + ", cassandra: {hosts: [c], compaction: {nodetool: {}, managementAPI: {}}}", "one of nodetool and managementAPI"},
	{"Backend", "b", someCassandra + ", kafka: {brokers: [k], tls: {cert: {value: c}}}", "both cert and key"},
	{"Backend", "b", someCassandra + ", kafka: {brokers: [k], tls: {ca: {value: c, configMapKeyRef: {name: a, key: b}}}}", "one of value, secretKeyRef and"},
	{"Backend", "b", someServers + ", api: {tokens: [{name: t, scopes: [query]}]}", "one of value and secretKeyRef"},
	{"Backend", "b", someServers + ", api: {tokens: [{name: t, value: v, scopes: [all]}]}", "Unsupported value"},
	{"Backend", "b", someServers + ", api: {tokens: [{name: t, value: v, scopes: [query], resources: []}]}", "at least 1"},
	{"Backend", "b", someServers + ", api: {tokens: [{name: t, value: v, scopes: [query], tenant: ''}]}", "at least 1"},
	{"EventStream", "a.b", "", "no dots"},
	{"EventStream", "s", "retention: 1w", "must be a duration"},
	{"EventStream", "s", "dedupWindow: 0s", "above zero"},
	{"CubeDefinition", "c", someCube + ", workers: {replicas: 2, autoscaling: {maxReplicas: 2}}", "not both"},
	{"CubeDefinition", "c", someCube + ", workers: {autoscaling: {minReplicas: 3, maxReplicas: 2}}", "must not be above"},
	{"CubeDefinition", "c", someCube + ", dimensions: [{name: time}]", "reserved"},
	{"CubeDefinition", "c", someCube + ", dimensions: [{name: hits}]", "name of a dimension"},
	{"CubeDefinition", "c", someCube + ", dimensions: [{name: d}, {name: d}]", "Duplicate"},
	{"CubeDefinition", "c", someCube + ", dimensions: [{name: d, field: f, expression: e}]", "not both"},
	{"CubeDefinition", "c", someCube + ", groupings: [{name: g, dimensions: [d]}]", "not in dimensions"},
	{"CubeDefinition", "c", someInput + ", metrics: [{name: q, type: quantile}]", "needs quantile"},
	{"CubeDefinition", "c", someInput + ", metrics: [{name: r, type: ratio, numerator: a, denominator: b}]", "must name other metrics"},
	{"TimeSeriesStore", "t", someCube + ", resolutions: []", "at least 1"},
	{"TimeSeriesStore", "t", someCube + ", resolutions: [{step: 1m}, {step: 1m}]", "Duplicate"},
	{"TimeSeriesStore", "t", someSeries + ", dimensions: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}, {name: g}]", "at most 6"},
	{"SessionAssembler", "a", someInput + ", outputRef: {name: s}", "another stream"},
	{"SessionAssembler", "a", someSession + ", inactivityGap: 0s", "above zero"},
	{"SessionAssembler", "a", someSession + ", fields: [{name: closedBy, type: first}]", "choose another name"},
	{"SessionAssembler", "a", someSession + ", fields: [{name: f, type: first, field: f, expression: e}]", "not both"},
	{"SessionAssembler", "a", someSession + ", fields: [{name: f, type: sum, idleAfter: 1m}]", "takes idleAfter"},
	{"SessionAssembler", "a", someSession + ", fields: [{name: f, type: sum, fields: [{name: g, type: sum}]}]", "takes fields"},
	{"SessionAssembler", "a", someSession + ", fields: [{name: f, type: group, fields: [{name: g, type: group}]}]", "one level"},
	{"IdentityGraph", "g", someInput + ", left: {name: a}, right: {name: a}", "different names"},
	{"IdentityGraph", "g", someInput + ", left: {name: a, field: f, expression: e}, right: {name: b}", "not both"},
	{"IdentityGraph", "g", someGraph + ", blockedValues: [x, x]", "Duplicate"},
	{"IdentityGraph", "g", someGraph + ", maxDegree: 0", "greater than or equal to 1"},
	{"AttributionModel", "m", someStreams + ", outputRef: {name: t}, models: [{name: l, type: linear}]", "another stream"},
	{"AttributionModel", "m", someModel + ", models: []", "at least 1"},
	{"AttributionModel", "m", someModel + ", models: [{name: w, type: weighted}]", "needs a weight"},
	{"AttributionModel", "m", someModel + ", models: [{name: l, type: linear, halfLife: 1d}]", "takes a halfLife"},
}

func TestSchema(t *testing.T) {
	n := startCluster(t).namespace(t)

	t.Run("the API server and package manifest refuse the same mistakes", func(t *testing.T) {
		for _, mistake := range mistakes {
			text := n.manifest(mistake.kind, mistake.name, mistake.spec)
			_, offline := manifest.Parse("test.yaml", []byte(text))
			for who, err := range map[string]error{"API server": n.Create(t.Context(), n.parse(text), client.DryRunAll), "manifest": offline} {
				if err == nil || !strings.Contains(err.Error(), mistake.message) {
					t.Errorf("%s\n%s: got %v, want %q", text, who, err, mistake.message)
				}
			}
		}
	})

	t.Run("and give the same defaults", func(t *testing.T) {
		texts := []string{
			n.manifest("Backend", "b", someKafka+", cassandra: {hosts: [c], compaction: {nodetool: {}}}"),
			n.manifest("EventStream", "s", ""),
			n.manifest("CubeDefinition", "c", someCube+", workers: {autoscaling: {maxReplicas: 2}}"),
		}
		for _, text := range texts {
			must(t, n.Create(t.Context(), n.parse(text)))
		}
		set, err := manifest.Parse("test.yaml", []byte(strings.Join(texts, "\n---\n")))
		must(t, err)
		backend, stream, cube := get[v1alpha1.Backend](n, "b"), get[v1alpha1.EventStream](n, "s"), get[v1alpha1.CubeDefinition](n, "c")
		diff := cmp.Diff(backend.Spec, set.Backends[0].Spec) + cmp.Diff(stream.Spec, set.Streams[0].Spec) +
			cmp.Diff(cube.Spec, set.Workloads[0].(*v1alpha1.CubeDefinition).Spec)
		if diff != "" {
			t.Error(diff)
		}
		for _, resource := range []v1alpha1.Resource{backend, stream, cube} {
			if got := resource.CommonStatus().ObservedGeneration; got != -1 {
				t.Errorf("a new %T has observedGeneration %d, which kstatus would call healthy", resource, got)
			}
		}
	})

	t.Run("partitions only grow", func(t *testing.T) {
		n.create("EventStream", "growing", "partitions: 4")
		stream := get[v1alpha1.EventStream](n, "growing")
		stream.Spec.Partitions = 3
		if err := n.Update(t.Context(), stream); err == nil || !strings.Contains(err.Error(), "can only grow") {
			t.Errorf("got %v", err)
		}
	})
}

// Client-side apply keeps a copy of a CRD, as JSON, in an annotation, which holds 262,144 bytes.
func TestDefinitionsAreSmall(t *testing.T) {
	paths, err := fs.Glob(crd.Files, "bases/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %v: %v", paths, err)
	}
	for _, path := range paths {
		content, err := crd.Files.ReadFile(path)
		must(t, err)
		content, err = yaml.YAMLToJSON(content)
		must(t, err)
		if len(content) > 200_000 {
			t.Errorf("%s has %d bytes", path, len(content))
		}
	}
}
