// Widerow runs analytics workloads on Cassandra and Kafka, as a Kubernetes operator or in one process.
package main

import (
	"os"
	_ "time/tzdata" // images and Windows have no zone database

	"github.com/widerow/widerow/cmd/cli"
)

func main() { os.Exit(cli.Main()) }
