package codec

import (
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"
)

var verbatim = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))

// WriteJSON writes a value as one line, or nothing after an error. It leaves users' text as it was sent,
// where json.Marshal would escape <, >, & and the Unicode line separators.
func WriteJSON[T any](w io.Writer, value T) error {
	text, err := jsonv2.Marshal(value, verbatim)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}
