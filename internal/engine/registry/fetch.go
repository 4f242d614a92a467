package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/widerow/widerow/internal/data/transcode"
)

// The limits of a schema, with all that it refers to.
const maxSchemaBytes, maxReferences = 4 << 20, 256

var (
	errSchemaSize = fmt.Errorf("with its references it has more than %d MiB, which is the limit", maxSchemaBytes>>20)
	errReferences = fmt.Errorf("it needs more than %d references, which is the limit", maxReferences)
)

// fetch gathers one schema and all that it refers to.
type fetch struct {
	api     *sr.Client
	seen    map[sr.SchemaReference]bool
	imports []transcode.Import
	bytes   int
}

func (f *fetch) compile(ctx context.Context, id schemaID) (transcode.Format, error) {
	schema, err := f.api.SchemaByID(ctx, int(id))
	if isAbsent(err) {
		return nil, fmt.Errorf("%w: %w %d", ErrMismatch, ErrUnknownID, id)
	}
	if err := f.admit(schema, err); err != nil {
		return nil, err
	}
	compile := transcode.Avro
	switch typeOf(schema) {
	case sr.TypeJSON:
		return transcode.JSON{}, nil
	case sr.TypeProtobuf:
		compile = transcode.Protobuf
	}
	if err := f.follow(ctx, schema.References); err != nil {
		return nil, err
	}
	return compile(schema.Schema, f.imports)
}

// follow adds each reference to the imports, after its own.
func (f *fetch) follow(ctx context.Context, references []sr.SchemaReference) error {
	for _, reference := range references {
		if f.seen[reference] {
			continue
		}
		if f.seen[reference] = true; len(f.seen) > maxReferences {
			return errReferences
		}
		referred, err := f.api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if isAbsent(err) {
			return fmt.Errorf("it refers to version %d of the subject %q, which the registry lacks", reference.Version, reference.Subject)
		}
		if err := f.admit(referred.Schema, err); err != nil {
			return err
		}
		if err := f.follow(ctx, referred.References); err != nil {
			return err
		}
		f.imports = append(f.imports, transcode.Import{Name: reference.Name, Text: referred.Schema.Schema})
	}
	return nil
}

// admit checks the result of a request for a schema.
func (f *fetch) admit(schema sr.Schema, err error) error {
	switch {
	case errors.As(err, new(*http.MaxBytesError)) || f.bytes+len(schema.Schema) > maxSchemaBytes:
		return errSchemaSize
	case err != nil:
		return unavailable(err)
	case schema.Schema == "":
		return fmt.Errorf("%w: its answer holds no schema; correct its URL", ErrUnavailable)
	}
	f.bytes += len(schema.Schema)
	return nil
}

// isAbsent tells a registry's own "not found" from the 404 of a wrong path or of a proxy, which lacks these codes.
func isAbsent(err error) bool {
	refused, answered := errors.AsType[*sr.ResponseError](err)
	return answered && slices.Contains([]*sr.Error{sr.ErrSchemaNotFound, sr.ErrSubjectNotFound, sr.ErrVersionNotFound}, refused.SchemaError())
}

// typeOf looks at the text of a schema that has no type. That should mean Avro, but Apicurio 2 gives none for any.
func typeOf(schema sr.Schema) sr.SchemaType {
	text := strings.TrimSpace(schema.Schema)
	if schema.Type != sr.TypeAvro || strings.HasPrefix(text, "[") || strings.HasPrefix(text, `"`) {
		return schema.Type
	}
	if !strings.HasPrefix(text, "{") {
		return sr.TypeProtobuf
	}
	var top struct {
		Type json.RawMessage `json:"type"`
	}
	if json.Unmarshal([]byte(text), &top) == nil && (top.Type == nil || string(top.Type) == `"object"` || top.Type[0] == '[') {
		return sr.TypeJSON
	}
	return sr.TypeAvro
}
