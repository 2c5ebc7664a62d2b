//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/kernel"
)

type buildFlags struct {
	output                                string
	targets, defines, includes, instances []string
}

const imageSuffix = ".unimem"

func newBuildCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build FILE.cu",
		Short: "Compile kernels into an image that a program embeds and loads",
		Long: `Compile kernels into an image for Runtime.Load, which then needs no NVRTC. Building needs no GPU.

A target is machine code such as sm_90, PTX for an architecture and all later ones such as
compute_80, or cpu, which serves cpu and sim. The source's own folder is searched before those of -I.
The output is replaced whole or not at all, and the same input and compilers give the same bytes.`,
		Example: `  //go:generate go tool unimem build -t sm_90,compute_80,cpu kernels.cu
  unimem build -t sm_90 -D TILE=32 -I include --instance 'scale<float>' -o scale.unimem scale.cu`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("build takes one source file and got %d; see unimem build --help", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(args[0], cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.targets, "target", "t", nil, "build for these `targets`, separated by commas (required)")
	flags.StringVarP(&f.output, "output", "o", "", "write this `file`, or - for standard output (default: FILE"+imageSuffix+")")
	flags.StringArrayVarP(&f.defines, "define", "D", nil, "define a macro, as `NAME=VALUE`, or as NAME for 1; may be repeated")
	flags.StringArrayVarP(&f.includes, "include", "I", nil, "search this `folder` for headers; may be repeated")
	flags.StringArrayVar(&f.instances, "instance", nil, "compile a kernel template under this `name`, such as scale<float>; may be repeated")
	return cmd
}

// sourceInMessage matches the name under which the compilers know the source, where a message gives a place in it.
var sourceInMessage = regexp.MustCompile(`(?m)(^|: |from )` + regexp.QuoteMeta(kernel.FileName) + `([:(])`)

// withSourcePath has the compilers' messages name the user's file, so that an editor can go to the place.
func withSourcePath(err error, path string) error {
	template := "${1}" + strings.ReplaceAll(path, "$", "$$") + "${2}"
	return errors.New(sourceInMessage.ReplaceAllString(err.Error(), template))
}

func (f *buildFlags) run(path string, stdout io.Writer) error {
	if len(f.targets) == 0 {
		return errors.New("there is no target; name some, as in --target sm_90,compute_80,cpu")
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	output := f.output
	if output == "" {
		output = strings.TrimSuffix(path, filepath.Ext(path)) + imageSuffix
	}
	if sameFile(path, output) {
		return fmt.Errorf("the image would replace its source, %s; name another file with --output", path)
	}
	for i, target := range f.targets {
		f.targets[i] = strings.TrimSpace(target)
	}
	image, err := unimem.Build(string(source), f.targets, f.options(path)...)
	if err != nil {
		return withSourcePath(err, path)
	}
	if output == "-" {
		_, err = stdout.Write(image)
		return err
	}
	if err := replaceFile(output, image); err != nil {
		return fmt.Errorf("write %s: %w", output, err)
	}
	return nil
}

func (f *buildFlags) options(path string) []unimem.CompileOption {
	options := []unimem.CompileOption{unimem.IncludeDir(filepath.Dir(path))}
	for _, dir := range f.includes {
		options = append(options, unimem.IncludeDir(dir))
	}
	for _, define := range f.defines {
		name, value, hasValue := strings.Cut(define, "=")
		if !hasValue {
			value = "1"
		}
		options = append(options, unimem.Define(name, value))
	}
	for _, name := range f.instances {
		options = append(options, unimem.Instance(name))
	}
	return options
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
