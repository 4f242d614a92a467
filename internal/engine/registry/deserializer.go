package registry

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/transcode"
)

// headerBytes are a zero and the schema's id.
const headerBytes = 5

// Framed says whether a record's value starts as Confluent's serializers write it, and as no JSON does.
func Framed(value []byte) bool { return len(value) > 0 && value[0] == 0 }

// idOf is zero for a value that is too short to have one. Registries count from 1.
func idOf(value []byte) schemaID {
	if len(value) < headerBytes {
		return 0
	}
	return schemaID(binary.BigEndian.Uint32(value[1:]))
}

// Deserializer turns framed values into JSON. It is not safe for concurrent use.
type Deserializer struct {
	// Client is nil where there is no registry.
	Client *Client

	// id and format are those of the last value, which the next one mostly shares.
	id     schemaID
	format transcode.Format
	json   []byte
}

// JSON returns the event in a framed value, which is valid until the next call. Its error is an *event.Rejection
// if the value alone is at fault, or else ErrMismatch, ErrUnavailable or the context's.
func (d *Deserializer) JSON(ctx context.Context, value []byte) ([]byte, error) {
	id := idOf(value)
	if id <= 0 {
		return nil, event.Reject("the record starts with a zero byte, and has no schema id after it; send JSON in UTF-8, or use Confluent's serializers")
	}
	if d.Client == nil {
		return nil, fmt.Errorf("%w: it has the schema id %d, and no registry is set; "+
			"set the Backend's spec.kafka.schemaRegistry, or give `widerow dev` --schema-registry", ErrMismatch, id)
	}
	if d.format == nil || id != d.id {
		format, err := d.Client.format(ctx, id)
		if err != nil {
			return nil, err
		}
		d.id, d.format = id, format
	}
	var err error
	d.json, err = d.format.AppendJSON(d.json[:0], value[headerBytes:])
	switch {
	case errors.Is(err, transcode.ErrLimit):
		return nil, event.Reject("the record has schema %d, and %v", id, err)
	case err != nil:
		return nil, fmt.Errorf("%w: it is not a value of schema %d, as %w", ErrMismatch, id, err)
	}
	return d.json, nil
}
