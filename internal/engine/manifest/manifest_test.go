package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/workloads"
)

const valid = `apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: views
spec:
  timeField: at
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata:
  name: totals
spec:
  input:
    streamRef: {name: views}
  dimensions:
  - name: page
  metrics:
  - {name: views, type: count}
`

func compile(content string) error {
	set, err := manifest.Parse("m.yaml", []byte(content))
	if err == nil {
		_, err = set.Catalog(workloads.Kinds())
	}
	return err
}

func TestDefaultsComeFromTheCRDs(t *testing.T) {
	set, err := manifest.Parse("m.yaml", []byte(valid))
	if err != nil {
		t.Fatal(err)
	}
	s, cube := set.Streams[0], set.Workloads[0].(*v1alpha1.CubeDefinition)
	if s.Namespace != "default" || s.Spec.TimeField != "at" || s.Spec.Partitions != 8 || s.Spec.BackendRef.Name != "default" {
		t.Errorf("the stream is %+v", s)
	}
	if cube.Spec.Workers.FlushInterval != "5s" || cube.Spec.WeekStart != "Monday" {
		t.Errorf("the cube is %+v", cube.Spec)
	}
}

func TestMistakesNameFileResourceAndField(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"timeField", "timefield", "m.yaml:6: EventStream views: spec.timefield: Forbidden: unknown field; the fields here are allowedOrigins, backendRef"},
		{"- name: page", "- {name: page, feild: x}", "m.yaml:16: CubeDefinition totals: spec.dimensions[0].feild: Forbidden: unknown field; the fields here are expression, field"},
		{"name: views\n", "name: views\n  lables: {}\n", "m.yaml:5: EventStream views: metadata.lables"},
		{"name: totals", "name: Totals", "m.yaml:11: CubeDefinition Totals: metadata.name: Invalid value"},
		{"name: totals", "name: to.tals", "m.yaml:8: CubeDefinition to.tals: metadata.name must have"},
		{"timeField: at", "partitions: many", "m.yaml:6: EventStream views: spec.partitions: Invalid value"},
		{"timeField: at", "timeField: no", `spec.timeField in body must be of type string: "boolean"; put the value in quotes`},
		{"timeField: at", "retention: 1 week", "m.yaml:6: EventStream views: spec.retention: Invalid value: \"1 week\": must be a duration"},
		{"timeField: at", "timeZone: Mars/Olympus", "m.yaml:6: EventStream views: spec.timeZone"},
		{"type: count", "type: median", "m.yaml:18: CubeDefinition totals: spec.metrics[0].type: Unsupported value"},
		{"type: count", "type: count, filter: 'event.a >'", "m.yaml:18: CubeDefinition totals: spec.metrics[0].filter"},
		{"- name: page", "- name: page\n  - name: page", "m.yaml:17: CubeDefinition totals: spec.dimensions[1]: Duplicate value"},
		{"- name: page", "- name: time", "time and tenant are reserved"},
		{"{name: views}", "{name: clicks}", `m.yaml:8: CubeDefinition totals: there is no EventStream "clicks"`},
		{"timeField: at", "timeField: at\n  timeField: b", `line 7: mapping key "timeField" already defined`},
		{"  metrics:", "\tmetrics:", "m.yaml: yaml: line 1"},
		{"kind: CubeDefinition", "kind: Pyramid", "m.yaml:8: Pyramid totals: kind: this release has no Pyramid; it has"},
		{"widerow.dev/v1alpha1", "widerow.dev/v1", `this release has no "widerow.dev/v1"`},
		{"kind: EventStream\n", "", "m.yaml:1: views: a resource needs apiVersion and kind"},
		{valid, valid + "---\n" + valid, "m.yaml:20: EventStream views: it is also declared at m.yaml:1"},
		{valid, valid + "---" + strings.Replace(strings.Split(valid, "---")[1], "totals\nspec:", "b\nspec:\n  storageName: totals", 1), "cube/totals has the same storage"},
	} {
		if err := compile(strings.Replace(valid, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestEveryMistakeIsReported(t *testing.T) {
	err := compile(strings.NewReplacer("timeField", "timefield", "type: count", "type: median").Replace(valid))
	if err == nil || len(strings.Split(err.Error(), "\n")) != 2 {
		t.Errorf("got %v, want two lines", err)
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	stream, cube, _ := strings.Cut(valid, "---\n")
	for name, content := range map[string]string{
		"cube.YML":           "\ufeff---\n# nothing\n---\n" + strings.ReplaceAll(cube, "\n", "\r\n"),
		"stream.yaml":        stream + "status: {topic: old}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n",
		"list.json":          `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "widerow.dev/v1alpha1", "kind": "EventStream", "metadata": {"name": "bare"}}]}`,
		"other.yaml":         "apiVersion: gateway.example.com/v1\nkind: Backend\nmetadata: {name: theirs}\n",
		"kustomization.yaml": "resources: [stream.yaml]\n",
		"README.md":          "not: [yaml",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set, err := manifest.Load([]string{folder})
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := set.Catalog(workloads.Kinds())
	if err != nil || len(catalog.Streams) != 2 || len(catalog.Workloads) != 1 || len(set.Backends) != 0 {
		t.Errorf("got %d streams, %d workloads, %d Backends, %v", len(catalog.Streams), len(catalog.Workloads), len(set.Backends), err)
	}
}

func TestNamespaceIsThatOfResourcesWithNone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.yaml")
	if err := os.WriteFile(path, []byte(strings.Replace(valid, "name: totals", "name: totals\n  namespace: own", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := manifest.LoadIn("shop", []string{path})
	if err != nil || set.Streams[0].Namespace != "shop" || set.Workloads[0].GetNamespace() != "own" {
		t.Errorf("got %+v, %v", set, err)
	}
	if _, err := manifest.LoadIn("Not one", []string{path}); err == nil || !strings.Contains(err.Error(), "cannot name a namespace") {
		t.Errorf("got %v", err)
	}
}

func TestSamples(t *testing.T) {
	set, err := manifest.Load([]string{"../../../config/samples"})
	if err != nil {
		t.Fatal(err)
	}
	if catalog, err := set.Catalog(workloads.Kinds()); err != nil || len(catalog.Workloads) < 2 || len(set.Backends) == 0 {
		t.Errorf("got %d workloads, %d Backends, %v", len(catalog.Workloads), len(set.Backends), err)
	}
}
