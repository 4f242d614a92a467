// Package manifest reads resources from YAML files and admits them as the API server would,
// so that a laptop and a cluster never disagree.
package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/widerow/widerow/api/v1alpha1"
)

// Set is the resources of some manifests, with their defaults filled in.
type Set struct {
	Backends  []*v1alpha1.Backend
	Streams   []*v1alpha1.EventStream
	Workloads []v1alpha1.Workload

	// origins are by Kubernetes kind, and defined, which Catalog fills in, by short kind.
	origins, defined map[identity]document
}

type identity struct{ kind, namespace, name string }

// Load reads files, the YAML and JSON files directly in folders, and standard input for "-".
// Objects of other API groups are skipped. The error lists every mistake, a line each.
func Load(paths []string) (*Set, error) { return LoadIn(metav1.NamespaceDefault, paths) }

// LoadIn is Load, with the namespace of the resources that name none.
func LoadIn(namespace string, paths []string) (*Set, error) {
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return nil, fmt.Errorf("%q cannot name a namespace: %s", namespace, strings.Join(faults, "; "))
	}
	var documents []document
	var mistakes []error
	for _, path := range paths {
		found, err := readPath(path)
		documents, mistakes = append(documents, found...), append(mistakes, err)
	}
	return admitAll(namespace, documents, mistakes)
}

// Parse is Load for the content of one file.
func Parse(name string, content []byte) (*Set, error) {
	documents, err := split(name, content)
	return admitAll(metav1.NamespaceDefault, documents, []error{err})
}

func admitAll(namespace string, documents []document, mistakes []error) (*Set, error) {
	set := &Set{origins: map[identity]document{}, defined: map[identity]document{}}
	for _, doc := range documents {
		mistakes = append(mistakes, set.add(namespace, doc))
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return set, nil
}

func (s *Set) add(namespace string, doc document) error {
	object := &unstructured.Unstructured{Object: doc.object}
	kind, err := findKind(object)
	if kind == nil {
		return doc.blame(err)
	}
	if mistakes := kind.admit(object, namespace); len(mistakes) > 0 {
		return doc.blame(mistakes...)
	}
	id := identity{object.GetKind(), object.GetNamespace(), object.GetName()}
	if first, taken := s.origins[id]; taken {
		return doc.blame(fmt.Errorf("it is also declared at %s:%d; remove or rename one", first.file, first.node.Line))
	}
	s.origins[id] = doc
	resource := kind.empty.DeepCopyObject()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, resource); err != nil {
		return doc.blame(err)
	}
	switch resource := resource.(type) {
	case *v1alpha1.Backend:
		s.Backends = append(s.Backends, resource)
	case *v1alpha1.EventStream:
		s.Streams = append(s.Streams, resource)
	case v1alpha1.Workload:
		s.Workloads = append(s.Workloads, resource)
	}
	return nil
}

// findKind returns an object's kind, or neither a kind nor an error for an object that is someone else's.
func findKind(object *unstructured.Unstructured) (*kind, error) {
	apiVersion, name := object.GetAPIVersion(), object.GetKind()
	ours := v1alpha1.GroupVersion.String()
	meantAsOurs := strings.Contains(strings.ToLower(apiVersion), "widerow") || kinds[name] != nil && !strings.Contains(apiVersion, "/")
	switch {
	case apiVersion == "" || name == "":
		return nil, fmt.Errorf("a resource needs apiVersion and kind, such as %s and EventStream", ours)
	case !meantAsOurs:
		return nil, nil
	case apiVersion != ours:
		return nil, fmt.Errorf("apiVersion: this release has no %q; write %s", apiVersion, ours)
	case kinds[name] == nil:
		return nil, fmt.Errorf("kind: this release has no %s; it has %s", name, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	return kinds[name]()
}
