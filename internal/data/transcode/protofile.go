package transcode

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// Confluent's serializers register none of these.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/localized_text"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

const (
	rootFile = "(schema)"
	// confluentDecimal is built into registries. Java imports it from confluent/type, and the other clients from confluent/types.
	confluentDecimal = `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
	// maxDescriptorDepth is above the 32 levels of messages that protoc takes.
	maxDescriptorDepth = 40
)

// Protobuf compiles a .proto file, which is its source or its descriptor in base64.
func Protobuf(text string, imports []Import) (Format, error) {
	texts := map[string]string{"confluent/type/decimal.proto": confluentDecimal, "confluent/types/decimal.proto": confluentDecimal}
	for _, imported := range imports {
		texts[imported.Name] = imported.Text
	}
	texts[rootFile] = text
	find := func(path string) (found protocompile.SearchResult, err error) {
		if builtIn, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil && isGoogles(path) {
			return protocompile.SearchResult{Desc: builtIn}, nil
		}
		// An import that the registry lacks is empty, which does for one that only has options, such as confluent/meta.proto.
		found.Proto, err = parseProto(path, texts[path])
		return found, err
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(find), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), rootFile)
	if err != nil {
		return nil, err
	}
	// The runtime's own descriptors are quicker to ask than the compiler's.
	file, err := rebuild(files[0], new(protoregistry.Files))
	return protoFile{file}, err
}

func isGoogles(path string) bool {
	return strings.HasPrefix(path, "google/protobuf/") || strings.HasPrefix(path, "google/type/")
}

func rebuild(file protoreflect.FileDescriptor, built *protoregistry.Files) (protoreflect.FileDescriptor, error) {
	if known, err := built.FindFileByPath(file.Path()); err == nil {
		return known, nil
	}
	for i := range file.Imports().Len() {
		if _, err := rebuild(file.Imports().Get(i).FileDescriptor, built); err != nil {
			return nil, err
		}
	}
	rebuilt, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(file), built)
	if err != nil {
		return nil, err
	}
	return rebuilt, built.RegisterFile(rebuilt)
}

func parseProto(path, text string) (*descriptorpb.FileDescriptorProto, error) {
	if serialized, err := base64.StdEncoding.DecodeString(text); err == nil {
		file := new(descriptorpb.FileDescriptorProto)
		err := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDescriptorDepth}.Unmarshal(serialized, file)
		file.Name = &path
		nameFields(file.MessageType)
		return file, err
	}
	if nestsTooDeep(text) {
		return nil, errSchemaTooDeep
	}
	problems := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), problems)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, problems)
	if err != nil {
		return nil, err
	}
	simplify(parsed.FileDescriptorProto().ProtoReflect())
	return parsed.FileDescriptorProto(), nil
}

// nameFields gives each field a JSON name, which the compiler requires and the descriptors in generated code leave out.
func nameFields(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		for _, field := range message.Field {
			field.JsonName = field.Name
		}
		nameFields(message.NestedType)
	}
}

// nestsTooDeep spares the parser, which checks the depth only once it has built the whole tree.
func nestsTooDeep(source string) bool {
	depth := 0
	for i := 0; i < len(source) && depth <= maxSchemaDepth; i++ {
		switch source[i] {
		case '{':
			depth++
		case '}':
			depth = max(depth-1, 0)
		}
	}
	return depth > maxSchemaDepth
}

// simplify rewrites each part of a parsed file, from the outside in.
func simplify(part protoreflect.Message) {
	switch p := part.Interface().(type) {
	case *descriptorpb.DescriptorProto:
		// Message indexes count the messages that the source spells out, and not the entries that the parser adds for maps.
		var written, added []*descriptorpb.DescriptorProto
		for _, nested := range p.NestedType {
			if nested.GetOptions().GetMapEntry() {
				added = append(added, nested)
			} else {
				written = append(written, nested)
			}
		}
		p.NestedType = slices.Concat(written, added)
	case *descriptorpb.MessageOptions:
		// Registries spell out the entries of a descriptor's maps, with an option that compilers refuse in a source.
		if slices.ContainsFunc(p.UninterpretedOption, func(o *descriptorpb.UninterpretedOption) bool {
			return optionName(o) == "map_entry" && o.GetIdentifierValue() == "true"
		}) {
			p.MapEntry = new(true)
		}
	}
	part.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Name() == "uninterpreted_option":
			keepMeaningful(value.List())
		case field.Message() != nil && field.IsList():
			for i := range value.List().Len() {
				simplify(value.List().Get(i).Message())
			}
		case field.Message() != nil:
			simplify(value.Message())
		}
		return true
	})
}

// keepMeaningful drops the options that have no bearing on values, so that their definitions are not needed.
func keepMeaningful(options protoreflect.List) {
	kept := 0
	for i := range options.Len() {
		option := options.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption)
		if slices.Contains([]string{"default", "features", "allow_alias"}, optionName(option)) {
			options.Set(kept, options.Get(i))
			kept++
		}
	}
	options.Truncate(kept)
}

// optionName is empty for a custom option.
func optionName(option *descriptorpb.UninterpretedOption) string {
	if slices.ContainsFunc(option.Name, (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension) {
		return ""
	}
	return option.Name[0].GetNamePart()
}
