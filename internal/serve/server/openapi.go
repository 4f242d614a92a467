package server

import (
	_ "embed"
	"fmt"
	"maps"
	"net/http"

	"github.com/go-json-experiment/json/v1"
	"sigs.k8s.io/yaml"

	"github.com/widerow/widerow/internal/serve/adapter"
)

// description is that of the server's own routes. Each kind brings its part, and a test compares the whole with the routes.
//
//go:embed openapi.yaml
var description []byte

// openAPI is an OpenAPI document, down to what its parts are joined by.
type openAPI struct {
	Version    string                                `json:"openapi"`
	Info       json.RawMessage                       `json:"info"`
	Servers    json.RawMessage                       `json:"servers"`
	Tags       []json.RawMessage                     `json:"tags"`
	Paths      map[string]json.RawMessage            `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

func readOpenAPI(text []byte) (document openAPI, _ error) {
	converted, err := yaml.YAMLToJSON(text)
	if err == nil {
		err = json.Unmarshal(converted, &document)
	}
	return document, err
}

// describe joins the kinds' parts with the server's.
func describe(kinds adapter.Kinds) (openAPI, error) {
	whole, err := readOpenAPI(description)
	if err != nil {
		return whole, err
	}
	for _, kind := range kinds {
		part, err := readOpenAPI(kind.OpenAPI)
		if err != nil {
			return whole, fmt.Errorf("the OpenAPI description of %s: %w", kind.Name, err)
		}
		whole.Tags = append(whole.Tags, part.Tags...)
		maps.Copy(whole.Paths, part.Paths)
		for section, components := range part.Components {
			for name, component := range components {
				if known := whole.Components[section]; known == nil || known[name] != nil {
					return whole, fmt.Errorf("the OpenAPI description of %s has the component %s/%s, whose name is in use or whose section is unknown", kind.Name, section, name)
				}
				whole.Components[section][name] = component
			}
		}
	}
	return whole, nil
}

func (s *Server) describeAPI(w http.ResponseWriter, _ *http.Request) error {
	document, err := s.description()
	if err != nil {
		return err
	}
	return adapter.Answer(w, document)
}
