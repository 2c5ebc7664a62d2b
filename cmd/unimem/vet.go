package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/unimem/unimem/internal/vet"
)

func newVetCommand() *cobra.Command {
	var loader vet.Loader
	cmd := &cobra.Command{
		Use:   "vet [PACKAGE...]",
		Short: "Check the kernels of Go packages before they run",
		Long: `Check the kernels of Go packages and of their tests. The default is the package in this folder.

Vet reports what a launch would refuse, a declaration that changes a kernel's meaning but whose
file is not registered, and an image that is stale. It needs the go command, but no GPU and no NVRTC.
To keep a kernel that is refused on purpose, put the line //unimem:ignore in the comment of its type,
or in that of the function that launches it.`,
		Example: `  unimem vet ./...
  go vet -vettool=$(which unimem) ./...`,
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			findings, err := loader.Check(patterns...)
			if err != nil || len(findings) == 0 {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), strings.Join(findings, "\n"))
			if len(findings) == 1 {
				return errors.New("vet has found a problem")
			}
			return fmt.Errorf("vet has found %d problems", len(findings))
		},
	}
	cmd.Flags().StringVar(&loader.Tags, "tags", "", "build with these `tags`, separated by commas")
	return cmd
}

// serveGoVet does not return in a process that go vet has started as its tool.
func serveGoVet(args []string) {
	if len(args) == 0 {
		return
	}
	isQuestion := len(args) == 1 && (args[0] == "-V=full" || args[0] == "-flags")
	hasSubcommand := len(args) > 1 && !strings.HasPrefix(args[0], "-")
	if isQuestion || (!hasSubcommand && strings.HasSuffix(args[len(args)-1], ".cfg")) {
		unitchecker.Main(vet.Analyzer)
	}
}
