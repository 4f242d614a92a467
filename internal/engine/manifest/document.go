package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubeyaml "sigs.k8s.io/yaml"
)

const maxFileBytes = 16 << 20

// document is one object of a file.
type document struct {
	file   string
	node   *yaml.Node
	object map[string]any
}

func readPath(path string) ([]document, error) {
	if path == "-" {
		return read("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return readFolder(path)
	}
	return read(path, file)
}

func readFolder(path string) ([]document, error) {
	files, err := filesIn(path)
	mistakes := []error{err}
	var documents []document
	for _, file := range files {
		found, err := readPath(file)
		documents, mistakes = append(documents, found...), append(mistakes, err)
	}
	return documents, errors.Join(mistakes...)
}

// filesIn lists a folder's manifests.
func filesIn(folder string) (files []string, _ error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "kustomization.") &&
			slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files, err
}

func read(name string, source io.Reader) ([]document, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s: a manifest may have at most %d MiB; split it", name, maxFileBytes>>20)
	}
	return split(name, content)
}

func split(file string, content []byte) ([]document, error) {
	var documents []document
	var mistakes []error
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); err != nil {
			if !errors.Is(err, io.EOF) {
				mistakes = append(mistakes, fmt.Errorf("%s: %w; check the indentation (plain spaces, no tabs), quotes and brackets", file, err))
			}
			return documents, errors.Join(mistakes...)
		}
		for _, node := range objects(root.Content[0]) {
			object, err := convert(node)
			if err != nil {
				mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", file, node.Line, err))
				continue
			}
			documents = append(documents, document{file: file, node: node, object: object})
		}
	}
}

// objects unwraps a List, such as `kubectl get -o yaml` prints. An empty document has none.
func objects(node *yaml.Node) []*yaml.Node {
	if node.Tag == "!!null" {
		return nil
	}
	_, kind := child(node, "kind")
	if _, items := child(node, "items"); kind != nil && kind.Value == "List" && items != nil {
		return items.Content
	}
	return []*yaml.Node{node}
}

// convert goes through kubectl's own YAML library, which reads `no` as a boolean, for example.
func convert(node *yaml.Node) (map[string]any, error) {
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("this is not a resource, which has apiVersion, kind, metadata and spec")
	}
	var repeated *yaml.TypeError
	if err := node.Decode(new(any)); errors.As(err, &repeated) {
		return nil, errors.New(strings.Join(repeated.Errors, "; "))
	}
	text, err := yaml.Marshal(node)
	if err != nil {
		return nil, err
	}
	if text, err = kubeyaml.YAMLToJSON(text); err != nil {
		return nil, err
	}
	var object map[string]any
	return object, json.Unmarshal(text, &object)
}

// blame puts the file, the line and the resource before each mistake.
func (d document) blame(mistakes ...error) error {
	object := unstructured.Unstructured{Object: d.object}
	resource := strings.TrimSpace(object.GetKind() + " " + object.GetName())
	if resource != "" {
		resource += ": "
	}
	var blamed []error
	for _, err := range mistakes {
		if err == nil {
			continue
		}
		line := d.node.Line
		if inField := new(field.Error); errors.As(err, &inField) {
			line = d.line(inField.Field)
		}
		blamed = append(blamed, fmt.Errorf("%s:%d: %s%w", d.file, line, resource, err))
	}
	return errors.Join(blamed...)
}

// line finds a field such as spec.metrics[2].type, or the nearest of its parents that is written.
func (d document) line(path string) int {
	node, line := d.node, d.node.Line
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		key, value := child(node, step)
		if value == nil {
			break
		}
		node, line = value, key.Line
	}
	return line
}

func child(node *yaml.Node, step string) (key, value *yaml.Node) {
	if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
		return node.Content[i], node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}
