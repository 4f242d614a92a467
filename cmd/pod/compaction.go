package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/widerow/widerow/internal/storage/compaction"
)

// RunCompaction compacts the tables that the workload asks for, once.
func (w Workload) RunCompaction(ctx context.Context, driver compaction.Driver) error {
	definition, built, err := w.build()
	if err != nil {
		return err
	}
	asked := built.Describe().Compaction
	if asked == nil {
		return fmt.Errorf("%s has no table that needs a major compaction", definition)
	}
	settings, err := readSettings(w.ConnectionFile)
	if err != nil {
		return err
	}
	job := compaction.Job{Cassandra: settings.Cassandra, Driver: driver, Keyspace: definition.Keyspace(), Logger: w.Logger}
	for _, table := range asked.Tables {
		job.Tables = append(job.Tables, table.Name)
	}
	return job.Run(ctx)
}

// CopyProgram writes the running program to a file, for a container whose image lacks it.
func CopyProgram(path string) error {
	own, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(own)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
