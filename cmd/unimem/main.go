// Unimem builds kernels for the unimem library, checks what a machine can do for it, and measures how fast.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem/internal/bench"
)

func main() {
	bench.ServeRank()
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "unimem",
		Short:             "Build kernels, and check and measure unimem on this machine",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newBuildCommand(), newDoctorCommand(), newBenchCommand(), newStatCommand())
	return root
}
