package manifest

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/config/crd"
)

// kind is a CRD, compiled.
type kind struct {
	empty      runtime.Object
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      func() *cel.Validator
}

// kinds has the loader of every CRD, by its kind. Most processes need few, and each is a large file.
var kinds = func() map[string]func() (*kind, error) {
	scheme, all := runtime.NewScheme(), map[string]func() (*kind, error){}
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	for name, goType := range scheme.KnownTypes(v1alpha1.GroupVersion) {
		if resource, ok := reflect.New(goType).Interface().(v1alpha1.Resource); ok {
			all[name] = sync.OnceValues(func() (*kind, error) { return load(resource, name) })
		}
	}
	return all
}()

func load(empty runtime.Object, name string) (*kind, error) {
	content, err := crd.Files.ReadFile("bases/" + v1alpha1.GroupVersion.Group + "_" + strings.ToLower(name) + "s.yaml")
	if err != nil {
		return nil, err
	}
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(content, &definition); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	published := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(published, &props, nil); err != nil {
		return nil, err
	}
	loaded := &kind{empty: empty}
	if loaded.structural, err = schema.NewStructural(&props); err != nil {
		return nil, err
	}
	if loaded.openAPI, _, err = validation.NewSchemaValidator(&props); err != nil {
		return nil, err
	}
	loaded.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(loaded.structural, true, celconfig.PerCallLimit) })
	return loaded, nil
}

// admit fills in an object's defaults and returns its mistakes, by the API server's steps for a create.
func (k *kind) admit(object *unstructured.Unstructured, namespace string) []error {
	delete(object.Object, "status")
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return []error{field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, err.Error())}
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, k.structural, true,
		schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, k.structural)
	defaulting.Default(object.Object, k.structural)
	if meta == nil {
		meta = &metav1.ObjectMeta{}
	}
	if meta.Namespace == "" {
		meta.Namespace = namespace
	}
	if err := objectmeta.SetObjectMeta(object.Object, meta); err != nil {
		return []error{err}
	}

	var mistakes []error
	for _, path := range unknown {
		mistakes = append(mistakes, &field.Error{Type: field.ErrorTypeForbidden, Field: path, Detail: k.unknownField(path)})
	}
	for _, invalid := range k.validate(object.Object, meta) {
		if invalid.Field == "<nil>" { // a rule of the whole object, whose message names the field
			mistakes = append(mistakes, errors.New(invalid.Detail))
			continue
		}
		if invalid.Type == field.ErrorTypeTypeInvalid && strings.Contains(invalid.Detail, "of type string") && invalid.BadValue != "object" && invalid.BadValue != "array" {
			invalid.Detail += "; put the value in quotes"
		}
		mistakes = append(mistakes, invalid)
	}
	return mistakes
}

func (k *kind) validate(object map[string]any, meta *metav1.ObjectMeta) field.ErrorList {
	invalid := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	invalid = append(invalid, validation.ValidateCustomResource(nil, object, k.openAPI)...)
	invalid = append(invalid, listtype.ValidateListSetsAndMaps(nil, k.structural, object)...)
	if !slices.ContainsFunc(invalid, blocksRules) {
		broken, _ := k.rules().Validate(context.Background(), nil, k.structural, object, nil, celconfig.RuntimeCELCostBudget)
		invalid = append(invalid, broken...)
	}
	slices.SortStableFunc(invalid, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	return invalid
}

// blocksRules says whether a mistake breaks what CEL rules take for granted: types, bounds and required fields.
func blocksRules(mistake *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, mistake.Type)
}

// unknownField names the fields that could stand in the place of one.
func (k *kind) unknownField(path string) string {
	steps := strings.Split(path, ".")
	parent := *k.structural
	for _, step := range steps[:len(steps)-1] {
		name, _, isItem := strings.Cut(step, "[")
		if parent = parent.Properties[name]; isItem && parent.Items != nil {
			parent = *parent.Items
		}
	}
	if len(parent.Properties) == 0 {
		return "unknown field"
	}
	return "unknown field; the fields here are " + strings.Join(slices.Sorted(maps.Keys(parent.Properties)), ", ")
}
