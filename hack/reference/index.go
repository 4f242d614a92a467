package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const indexHead = generated + `# Field reference

Every field of every kind, with its type, bounds and default. ` + "`kubectl explain cubedefinition.spec`" + ` gives the same.

| Kind | Guide |
|---|---|
`

// guideMarker matches a marker such as "+widerow:guide:title="Cubes",page=cube.md", and the type that it is on.
// Being a marker, it stays out of the CRD's description.
var guideMarker = regexp.MustCompile(`(?m)^// \+widerow:guide:title="(.+)",page=(\S+)\n(?://.*\n)*type (\w+) `)

// readGuides returns a link for each kind whose type names a guide.
func readGuides(apiFolder string) (map[string]string, error) {
	files, err := filepath.Glob(filepath.Join(apiFolder, "*.go"))
	if err != nil {
		return nil, err
	}
	links := map[string]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for _, match := range guideMarker.FindAllStringSubmatch(string(source), -1) {
			title, page, kind := match[1], match[2], match[3]
			links[kind] = fmt.Sprintf("[%s](../%s)", title, page)
		}
	}
	return links, nil
}

func writeIndex(kinds []apiextensions.CustomResourceDefinitionNames, apiFolder, docsFolder string) error {
	guides, err := readGuides(apiFolder)
	if err != nil {
		return err
	}
	index := indexHead
	for _, names := range kinds {
		index += fmt.Sprintf("| [%s](%s.md) | %s |\n", names.Kind, names.Singular, guides[names.Kind])
	}
	return os.WriteFile(filepath.Join(docsFolder, "README.md"), []byte(index), 0o644)
}
