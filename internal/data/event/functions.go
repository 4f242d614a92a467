package event

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// functions take apart the text that events commonly hold. What they cannot find is null, and never an error.
type functions struct{}

func (functions) ProgramOptions() []cel.ProgramOption { return nil }

func (functions) CompileOptions() []cel.EnvOption {
	ofText := func(name string, read func(string) ref.Val) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(func(v ref.Val) ref.Val {
			if text, ok := v.(types.String); ok {
				return read(string(text))
			}
			if name == "parseJSON" { // it has been parsed
				return v
			}
			return types.NullValue
		})))
	}
	return []cel.EnvOption{
		ofText("parseURL", parseURL), ofText("urlDecode", urlDecode), ofText("parseJSON", parseJSON), ofText("userAgent", userAgent),
		cel.Function("queryParam", cel.Overload("queryParam", []*cel.Type{cel.DynType, cel.StringType}, cel.DynType, cel.BinaryBinding(queryParam))),
	}
}

// objectOf leaves out empty texts, which are then null.
func objectOf(texts map[string]string) map[ref.Val]ref.Val {
	members := map[ref.Val]ref.Val{}
	for name, text := range texts {
		if text != "" {
			members[types.String(name)] = types.String(strings.ToValidUTF8(text, "\ufffd"))
		}
	}
	return members
}

func newObject(members map[ref.Val]ref.Val) ref.Val {
	return object{types.NewRefValMap(types.DefaultTypeAdapter, members)}
}

// queryParam also reads a query by itself.
func queryParam(address, name ref.Val) ref.Val {
	text, _ := address.(types.String)
	query, _, _ := strings.Cut(string(text), "#")
	for pair := range strings.SplitSeq(query[strings.IndexByte(query, '?')+1:], "&") {
		key, value, _ := strings.Cut(strings.ReplaceAll(pair, "+", " "), "=")
		if urlDecode(key) == name {
			return urlDecode(value)
		}
	}
	return types.NullValue
}

// urlDecode leaves text as it is unless all of it decodes to UTF-8.
func urlDecode(text string) ref.Val {
	if decoded, err := url.PathUnescape(text); err == nil && utf8.ValidString(decoded) {
		return types.String(decoded)
	}
	return types.String(text)
}

func parseURL(text string) ref.Val {
	// Browsers send a stray % as it is, so the parts are cut out undecoded.
	u, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(text), "%", "%25"))
	if err != nil {
		return types.NullValue
	}
	if u.Path == "" && u.Host != "" {
		u.Path = "/"
	}
	return newObject(objectOf(map[string]string{
		"scheme": u.Scheme, "host": strings.ToLower(u.Hostname()), "port": u.Port(), "path": string(urlDecode(u.Path).(types.String)),
		"query": strings.ReplaceAll(u.RawQuery, "%25", "%"), "fragment": u.Fragment,
	}))
}

func parseJSON(text string) ref.Val {
	if raw := jsontext.Value(text); raw.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return toCEL(value{kindObject, raw})
	}
	return types.NullValue
}
