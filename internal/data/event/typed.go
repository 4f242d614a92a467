package event

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/literal"
	"github.com/widerow/widerow/internal/data/number"
)

// Each completes "x, which ...".
var (
	errNotBoolean = errors.New("is not a boolean, as fieldTypes says it is; write true or false")
	errNotJSON    = errors.New("is not JSON, as fieldTypes says it is; write names and text in double quotes")
)

// AppendTyped appends, as JSON, what text stands for in a field of a type. That is null for a placeholder.
// An error completes "x, which ...".
func AppendTyped(dst, text []byte, holds v1alpha1.CellType, separator number.Separator) ([]byte, error) {
	switch text = bytes.TrimSpace(text); {
	case number.IsPlaceholder(text):
		return append(dst, "null"...), nil
	case holds == v1alpha1.CellNumber:
		n, err := separator.Read(text)
		if err == nil && bytes.Contains(text, []byte(cmp.Or(separator, "."))) {
			return literal.KeepPoint(n.AppendJSON(dst), len(dst)), nil
		}
		return n.AppendJSON(dst), err
	case holds == v1alpha1.CellBoolean:
		truth, ok := readBoolean(text)
		if !ok {
			return dst, errNotBoolean
		}
		return strconv.AppendBool(dst, truth), nil
	}
	value, err := compact(jsontext.Value(text))
	if err != nil {
		return dst, errNotJSON
	}
	return append(dst, value...), nil
}

func readBoolean(text []byte) (truth, ok bool) {
	isAmong := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(text) && bytes.EqualFold(text, []byte(word)) })
	}
	truth = isAmong("true", "t", "yes", "y", "1")
	return truth, truth || isAmong("false", "f", "no", "n", "0")
}

// readNumber reads text in a field that has no type. It must be plain, unless the stream says how its numbers are written.
func readNumber(text []byte, separator number.Separator) (number.Number, bool) {
	n, ok := number.Parse(bytes.TrimSpace(text))
	if separator != "" {
		var err error
		n, err = separator.Read(text)
		ok = err == nil
	}
	if !ok && number.IsPlaceholder(text) {
		return number.None(), true
	}
	return n, ok
}
