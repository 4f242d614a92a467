// Command reference writes a page of every field for each CRD, and their index: reference CRD-FOLDER API-FOLDER DOCS-FOLDER.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const generated = "<!-- Generated from api/ by `make generate`. -->\n"

// borrowed are the fields whose types are Kubernetes' own, and are described by its reference.
var borrowed = []string{"affinity", "tolerations", "resources", "topologySpreadConstraints", "conditions"}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: reference CRD-FOLDER API-FOLDER DOCS-FOLDER")
	}
	if err := writeReference(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func writeReference(crdFolder, apiFolder, docsFolder string) error {
	files, err := filepath.Glob(filepath.Join(crdFolder, "*.yaml"))
	if err != nil {
		return err
	}
	var kinds []apiextensions.CustomResourceDefinitionNames
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var crd apiextensions.CustomResourceDefinition
		if err := yaml.Unmarshal(text, &crd); err != nil {
			return err
		}
		if err := writePage(crd, docsFolder); err != nil {
			return err
		}
		kinds = append(kinds, crd.Spec.Names)
	}
	return writeIndex(kinds, apiFolder, docsFolder)
}

func writePage(crd apiextensions.CustomResourceDefinition, folder string) error {
	version := crd.Spec.Versions[0]
	root := version.Schema.OpenAPIV3Schema
	page := generated + fmt.Sprintf("# %s\n\n`%s/%s`. %s\n", crd.Spec.Names.Kind, crd.Spec.Group, version.Name, prose(root.Description))
	for _, part := range []string{"spec", "status"} {
		page += "\n## " + part + "\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n" + rows("", root.Properties[part])
	}
	return os.WriteFile(filepath.Join(folder, crd.Spec.Names.Singular+".md"), []byte(page), 0o644)
}

func rows(prefix string, object apiextensions.JSONSchemaProps) (table string) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field, path, absent := object.Properties[name], prefix+name, ""
		if field.Default != nil {
			absent = "`" + string(field.Default.Raw) + "`"
		} else if slices.Contains(object.Required, name) {
			absent = "Required"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", path, typeOf(field), absent, prose(field.Description))
		if field.Items != nil {
			field, path = *field.Items.Schema, path+"[]"
		}
		if !slices.Contains(borrowed, name) {
			table += rows(path+".", field)
		}
	}
	return table
}

func typeOf(field apiextensions.JSONSchemaProps) string {
	var choices []string
	for _, choice := range field.Enum {
		choices = append(choices, "`"+strings.Trim(string(choice.Raw), `"`)+"`")
	}
	switch {
	case choices != nil:
		return strings.Join(choices, ", ")
	case field.XIntOrString:
		return "quantity"
	case field.Items != nil && field.MaxItems != nil:
		return fmt.Sprintf("up to %d of %s", *field.MaxItems, typeOf(*field.Items.Schema))
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.MaxLength != nil:
		return fmt.Sprintf("string (≤ %d)", *field.MaxLength)
	case field.Minimum != nil && field.Maximum != nil:
		return fmt.Sprintf("%s (%.0f to %.0f)", field.Type, *field.Minimum, *field.Maximum)
	}
	return field.Type
}

func prose(description string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(strings.Join(strings.Fields(description), " "))
}
