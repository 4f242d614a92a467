package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/internal/serve/client"
	"github.com/widerow/widerow/workloads"
)

const defaultAddress = "127.0.0.1:8080"

// connect returns a client of the server that --server or the environment names. The token has no flag,
// since other users of a machine can read a command line.
func connect(cmd *cobra.Command, notices *statusLine) (*client.Client, error) {
	address, err := cmd.Flags().GetString("server")
	if err != nil {
		return nil, err
	}
	c, err := client.New(cmp.Or(address, os.Getenv("WIDEROW_SERVER"), defaultAddress), os.Getenv("WIDEROW_TOKEN"))
	if err == nil {
		c.Notify = func(notice string) { notices.say("%s", notice) }
		c.Paths = map[string]string{}
		for _, kind := range workloads.Served() {
			c.Paths[kind.Short] = kind.Path
		}
	}
	return c, err
}

// withServer marks a command as one that calls connect.
func withServer(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("server", "", "the server's `URL` (default $WIDEROW_SERVER, else http://"+defaultAddress+"); the token is $WIDEROW_TOKEN")
	return cmd
}
