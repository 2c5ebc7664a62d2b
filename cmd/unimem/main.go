// Unimem builds and checks kernels for the unimem library, checks what a machine can do for it, measures how fast it is,
// shows the counters of a running program, and runs CUDA programs on unimem's memory.
//
// Each subcommand (build, vet, doctor, bench, stat and run) has a file of its name, with a function that makes its cobra
// command and a struct for its flags. Files whose names start with the subcommand's hold the rest of it.
// The work itself is done by the library and by internal/vet, internal/bench and internal/ledger. Where the library
// has only its go device, portable.go takes the place of native.go and of the subcommands that cannot work.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// A statusError ends the command with another status than 1.
type statusError interface {
	error
	exitStatus() int
}

func main() {
	serveAsChild()
	serveGoVet(os.Args[1:])
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		if failure, ok := errors.AsType[statusError](err); ok {
			os.Exit(failure.exitStatus())
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "unimem",
		Short:             "Build and vet kernels, run CUDA programs on unimem, and check and measure it on this machine",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newBuildCommand(), newVetCommand(), newDoctorCommand(), newBenchCommand(), newStatCommand(), newRunCommand())
	return root
}
