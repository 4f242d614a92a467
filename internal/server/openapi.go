package server

import (
	_ "embed"
	"net/http"
	"sync"

	"sigs.k8s.io/yaml"
)

// description is written by hand, and a test compares it with the routes.
//
//go:embed openapi.yaml
var description []byte

var descriptionInJSON = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(description) })

func describeAPI(w http.ResponseWriter, _ *http.Request) error {
	text, err := descriptionInJSON()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, err = w.Write(text)
	return err
}
