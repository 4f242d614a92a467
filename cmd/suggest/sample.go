// Package suggest looks at a file of events, and writes a stream and a cube that work on it.
package suggest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/ingest/files"
)

const (
	maxEvents, maxFields = 1_000_000, 1000
	// keptValues bounds a field's sample of values, and keptBytes what is kept of each.
	keptValues, keptBytes = 1024, 64
	maxPathBytes          = 256
	// phoneDigits is the length from which a number with a plus sign is taken for a telephone's.
	phoneDigits = 8
)

// sample is what the first maxEvents of a file hold.
type sample struct {
	// reader is that of the first file that has events.
	reader *files.Reader
	zone   v1alpha1.TimeZone
	// fields are in order of first appearance.
	fields []*field
	byPath map[string]*field
	// rows are up to keptValues events, one in every 1<<rowLevel, which show what values go together.
	rows     []map[*field]string
	rowLevel int
	// row is the event that is being read, if it is among them.
	row map[*field]string

	events, skipped int
	firstSkipped    string
	// cutShort and crowded say that maxEvents and maxFields were reached.
	cutShort, crowded bool
}

// field describes the values at one path. Those that are null or empty are not counted.
type field struct {
	path             string
	present, longest int
	numerals
	fractions, padded int // among the numbers
	arrays, objects   int
	firstText         string
	firstTextLine     int
	// values has the distinct ones whose hash ends in level zero bits: a fair sample, in bounded memory.
	values map[uint64]value
	level  int
}

type value struct {
	text  string
	count int
}

func readSample(source io.Reader, options Options) (*sample, error) {
	s := &sample{zone: v1alpha1.TimeZone(cmp.Or(options.TimeZone, "UTC")), byPath: map[string]*field{}}
	if len(options.Files) == 0 {
		return s, s.read(source, files.Options{Format: options.Format, Encoding: options.Encoding})
	}
	for _, name := range options.Files {
		err := s.readFile(name, options)
		if err != nil && name != options.File {
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if err != nil || s.cutShort {
			return s, err
		}
	}
	return s, nil
}

func (s *sample) readFile(name string, options Options) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.read(file, files.Options{Format: cmp.Or(options.Format, files.FormatOf(name)), Encoding: options.Encoding, Path: name})
}

func (s *sample) read(source io.Reader, options files.Options) error {
	reader, err := files.Open(source, options)
	if err != nil {
		return err
	}
	if name, repeated := reader.RepeatedName(); repeated {
		return fmt.Errorf("two columns are named %q; rename or remove one", name)
	}
	if s.events == 0 {
		s.reader = reader
	}
	schema, err := event.NewSchema(s.streamSpec("", "auto"))
	if err != nil {
		return err
	}
	for checker, decoder := schema.NewDecoder(), new(jsontext.Decoder); ; {
		item, err := reader.Next()
		if s.cutShort = err == nil && s.events == maxEvents; s.cutShort || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		text, err := reader.Event(item)
		if err == nil {
			_, err = checker.Decode(text, 0)
		}
		if err != nil {
			if s.skipped++; s.skipped == 1 {
				s.firstSkipped = fmt.Sprintf("%s %d: %v", reader.Unit(), item.Line, err)
			}
			continue
		}
		s.startRow()
		s.events++
		decoder.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if err := s.readObject(decoder, "", item.Line); err != nil {
			return fmt.Errorf("%s %d: %w", reader.Unit(), item.Line, err)
		}
	}
}

func (s *sample) startRow() {
	if s.row = nil; s.events%(1<<s.rowLevel) != 0 {
		return
	}
	if len(s.rows) == keptValues {
		for i := range keptValues / 2 {
			s.rows[i] = s.rows[2*i]
		}
		s.rows, s.rowLevel = s.rows[:keptValues/2], s.rowLevel+1
	}
	s.row = map[*field]string{}
	s.rows = append(s.rows, s.row)
}

func (s *sample) readObject(decoder *jsontext.Decoder, prefix string, line int) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' {
		var name jsontext.Token
		if name, err = decoder.ReadToken(); err == nil {
			err = s.readValue(decoder, s.field(prefix+name.String()), line)
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func (s *sample) readValue(decoder *jsontext.Decoder, f *field, line int) error {
	switch kind := decoder.PeekKind(); {
	case f == nil, kind == 'n':
		return decoder.SkipValue()
	case kind == '[':
		f.arrays++
		return decoder.SkipValue()
	case kind == '{':
		f.objects++
		return s.readObject(decoder, f.path+".", line)
	}
	token, err := decoder.ReadToken()
	if text := []byte(token.String()); err == nil && len(bytes.TrimSpace(text)) > 0 {
		f.add(text, token.Kind() == '"', line)
		if s.row != nil {
			s.row[f] = string(text[:min(len(text), keptBytes)])
		}
	}
	return err
}

// field returns nil for a path that is not followed.
func (s *sample) field(path string) *field {
	if s.byPath[path] == nil && path != "" && len(path) <= maxPathBytes {
		if s.crowded = len(s.fields) == maxFields; !s.crowded {
			s.byPath[path] = &field{path: path, values: map[uint64]value{}}
			s.fields = append(s.fields, s.byPath[path])
		}
	}
	return s.byPath[path]
}

func (f *field) add(text []byte, quoted bool, line int) {
	f.present, f.longest = f.present+1, max(f.longest, len(text))
	if !f.count(text, quoted) && f.firstText == "" {
		f.firstText, f.firstTextLine = string(text), line
	}
	if bytes.ContainsAny(text, ".,") {
		f.fractions++
	} else if len(text) > 1 && (text[0] == '0' || text[0] == '+' && len(text) > phoneDigits) {
		f.padded++
	}
	hash := xxh3.Hash(text)
	if hash&(1<<f.level-1) != 0 {
		return
	}
	f.values[hash] = value{string(text[:min(len(text), keptBytes)]), f.values[hash].count + 1}
	for len(f.values) > keptValues {
		f.level++
		maps.DeleteFunc(f.values, func(hash uint64, _ value) bool { return hash&(1<<f.level-1) != 0 })
	}
}

// all says whether every value of the sample is of a kind.
func (f *field) all(holds func(text string) bool) bool {
	for _, v := range f.values {
		if !holds(strings.TrimSpace(v.text)) {
			return false
		}
	}
	return f.scalar()
}

// distinct is exact up to keptValues, and an estimate above.
func (f *field) distinct() int { return len(f.values) << f.level }

// unique says that no value of the sample came twice.
func (f *field) unique() bool {
	for _, v := range f.values {
		if v.count > 1 {
			return false
		}
	}
	return true
}

func (f *field) scalar() bool { return f.present > 0 && f.arrays+f.objects == 0 }
