package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/cmd/plan"
	"github.com/widerow/widerow/internal/engine/manifest"
)

func planCommand() *cobra.Command {
	var (
		paths     []string
		namespace string
		onlyCQL   bool
	)
	cmd := &cobra.Command{
		Use:   "plan -f PATH...",
		Short: "Check manifests, and print what the operator would make of them",
		Long: "Checks manifests as the API server and the operator would, without a cluster, and prints the CQL, topics,\n" +
			"consumer groups, child objects and the cost of an event. Names depend on each resource's namespace.",
		Example: "  widerow plan -f backend.yaml -f cubes/\n  widerow plan -f manifests/ --cql > schema.cql",
		RunE: func(cmd *cobra.Command, more []string) error {
			if paths = append(paths, more...); len(paths) == 0 {
				return errors.New("name the manifests with -f")
			}
			set, err := manifest.LoadIn(namespace, paths)
			if err != nil {
				return err
			}
			planned, err := plan.New(set)
			if err != nil {
				return err
			}
			text := planned.String()
			if onlyCQL {
				text = planned.CQL()
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a manifest, a folder of them, or - for standard input")
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "default", "the namespace of resources that name none")
	cmd.Flags().BoolVar(&onlyCQL, "cql", false, "print only the CQL, for cqlsh -f")
	return cmd
}
