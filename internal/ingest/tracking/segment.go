// Package tracking takes events from apps and browsers: it reads the bodies of Segment's tracking API, and holds the tracker.
package tracking

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/storage/codec"
)

// The limits of a request. Segment's own are 500 KB and 2,500 messages, which its libraries do not always keep to.
const (
	MaxBodyBytes = 8 << 20
	maxMessages  = 50_000
	// maxMessageBytes bounds the messages once each has the batch's context.
	maxMessageBytes = 32 << 20
)

// Batch is the call whose body lists messages. Every other call is the type of its one message.
const Batch = "batch"

// Calls gives the call at each path.
var Calls = map[string]string{
	"/v1/batch": Batch, "/v1/import": Batch, "/v1/b": Batch,
	"/v1/track": "track", "/v1/t": "track", "/v1/identify": "identify", "/v1/i": "identify", "/v1/page": "page", "/v1/p": "page",
	"/v1/screen": "screen", "/v1/s": "screen", "/v1/group": "group", "/v1/g": "group", "/v1/alias": "alias", "/v1/a": "alias",
}

// WriteKey finds the key in a body, and keeps nothing else of it.
func WriteKey(body []byte) (string, error) {
	var head struct {
		WriteKey string `json:"writeKey"`
	}
	if err := json.Unmarshal(body, &head); err != nil {
		return "", unreadable(err)
	}
	return head.WriteKey, nil
}

func unreadable(err error) error {
	return problem.Invalid.Errorf("the body is not that of a tracking call (%v); send one JSON object: a message, or {\"batch\": [messages]}", err)
}

type object map[string]json.RawMessage

// Request is what is known of a call beside its body.
type Request struct {
	Call     string
	Received time.Time
	// Browser says that a page sent it, and Retry that the sender has tried before.
	Browser, Retry bool
}

// Messages returns the events of a call's body. It tells charge of the memory that they take.
func Messages(request Request, body []byte, charge func(bytes int) error) ([]ingest.Message, error) {
	sent, err := readEnvelope(request.Call, body)
	if err != nil {
		return nil, err
	}
	sent.Request, sent.library = request, libraryOf(encode(sent.Context))
	messages, total := make([]ingest.Message, len(sent.Batch)), 0
	for i, raw := range sent.Batch {
		messages[i] = sent.complete(raw)
		if total += len(messages[i].JSON); total > maxMessageBytes {
			return nil, problem.TooLarge.Errorf(
				"with the batch's context in each, the messages have more than %d MiB; send fewer at once", maxMessageBytes>>20)
		}
		if err := charge(len(messages[i].JSON)); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// envelope is some messages, and what they share.
type envelope struct {
	Request `json:"-"`
	library string

	Batch        list            `json:"batch"`
	SentAt       json.RawMessage `json:"sentAt"`
	Context      object          `json:"context"`
	Integrations object          `json:"integrations"`
}

// list stops at its limit, where a plain slice would first hold millions of empty messages.
type list []json.RawMessage

func (l *list) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.Token(); err != nil || start != json.Delim('[') {
		return problem.Invalid.Errorf("batch is not an array; send {\"batch\": [messages]}")
	}
	for *l = (list{}); decoder.More(); {
		if len(*l) == maxMessages {
			return problem.TooLarge.Errorf("the batch has more than %d messages; send fewer at once", maxMessages)
		}
		*l = append(*l, nil)
		if err := decoder.Decode(&(*l)[len(*l)-1]); err != nil {
			return err
		}
	}
	return nil
}

func readEnvelope(call string, body []byte) (sent envelope, err error) {
	if call != Batch {
		return envelope{Batch: list{body}}, nil
	}
	err = json.Unmarshal(body, &sent)
	if _, refused := errors.AsType[*problem.Error](err); refused {
		return sent, err
	}
	if err != nil {
		return sent, unreadable(err)
	}
	if sent.Batch == nil {
		return sent, problem.Invalid.Errorf("the body has no batch; send {\"batch\": [messages]}, or one message to /v1/track or its siblings")
	}
	return sent, nil
}

// complete adds what a message leaves to its request, and drops the write key, which readers of events must not learn.
func (e envelope) complete(raw []byte) ingest.Message {
	var m object
	if len(raw) > event.MaxBytes || json.Unmarshal(raw, &m) != nil || m == nil {
		return ingest.Message{JSON: withoutKey(raw)} // to be rejected, with the usual reason
	}
	maps.DeleteFunc(m, func(name string, _ json.RawMessage) bool { return strings.EqualFold(name, "writeKey") }) // as WriteKey finds it
	if e.Call != Batch {
		m.fill("type", encode(e.Call))
	}
	e.correctClock(m)
	m.fill("timestamp", m["originalTimestamp"])
	m.fill("timestamp", encode(e.Received.UTC()))
	m.inherit("context", e.Context)
	m.inherit("integrations", e.Integrations)
	message := ingest.Message{JSON: encode(m)}
	if id := m["messageId"]; !isAbsent(id) {
		message.ID = string(id)
	}
	return message
}

var keyMember = regexp.MustCompile(`(?i)"writeKey"\s*:\s*"[^"]*"`)

// withoutKey is for a message that was not decoded, and so goes to the rejects as it came.
func withoutKey(raw []byte) []byte { return keyMember.ReplaceAll(raw, []byte(`"writeKey":null`)) }

func isAbsent(value json.RawMessage) bool {
	return len(value) == 0 || string(value) == "null" || string(value) == `""`
}

func (o object) fill(name string, value json.RawMessage) {
	if isAbsent(o[name]) && !isAbsent(value) {
		o[name] = value
	}
}

// inherit gives one of a message's objects the members that only the batch's has.
func (o object) inherit(name string, shared object) {
	merged := maps.Clone(shared)
	if len(shared) > 0 && (isAbsent(o[name]) || json.Unmarshal(o[name], &merged) == nil) {
		o[name] = encode(merged)
	}
}

func encode[T object | string | time.Time](value T) json.RawMessage {
	var text bytes.Buffer
	_ = codec.WriteJSON(&text, value) // all of it has just been decoded
	return bytes.TrimSpace(text.Bytes())
}
