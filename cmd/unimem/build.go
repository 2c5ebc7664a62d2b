//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

type buildFlags struct {
	output, tags                          string
	targets, defines, includes, instances []string
	fastMath, fusedMultiplyAdd            bool
}

func newBuildCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build PACKAGE|FILE.cu",
		Short: "Compile kernels into an image that a program embeds",
		Long: `Compile kernels into an image, with which a program needs no NVRTC. Building needs no GPU.

For a Go package, the image has the kernels that the package declares, and those that it or its
imports launch. Embed the image beside the source that goes to gpu.Register. For a file of CUDA C++,
give the image to Runtime.Load.

A target is machine code such as sm_90, PTX for an architecture and all later ones such as
compute_80, cpu, which serves cpu and sim, or checked, which sim uses under UNIMEM_CHECK=1.
A file's own folder is searched before those of -I.
The output is replaced whole or not at all, and the same input and compilers give the same bytes.`,
		Example: `  //go:generate go tool unimem build -t sm_90,compute_80 .
  //go:generate go tool unimem build -t sm_90,compute_80,cpu kernels.cu
  unimem build -t sm_90 -D TILE=32 -I include --instance 'scale<float>' -o scale.unimem scale.cu`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("build takes one package or source file, and got %d; see unimem build --help", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.run(args[0], cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.targets, "target", "t", nil, "build for these `targets`, separated by commas (required)")
	flags.StringVarP(&f.output, "output", "o", "", "write this `file`, or - for standard output (default: FILE.unimem, or kernels.unimem in the package)")
	flags.StringArrayVarP(&f.defines, "define", "D", nil, "define a macro, as `NAME=VALUE`, or as NAME for 1; may be repeated")
	flags.StringArrayVarP(&f.includes, "include", "I", nil, "search this `folder` for headers; may be repeated")
	flags.StringArrayVar(&f.instances, "instance", nil, "also compile the instance with this `name`, such as sum[float32] or scale<float>; may be repeated")
	flags.BoolVar(&f.fastMath, "fast-math", false, "let a GPU approximate operations on floats, as nvcc's --use_fast_math does")
	flags.BoolVar(&f.fusedMultiplyAdd, "fused-multiply-add", true, "let a*b+c be computed with one rounding; turn it off with --fused-multiply-add=false")
	flags.StringVar(&f.tags, "tags", "", "load a Go package with these build `tags`, separated by commas")
	return cmd
}

// sourceInMessage matches the name under which the compilers know the source, where a message gives a place in it.
var sourceInMessage = regexp.MustCompile(`(?m)(^|: |from )` + regexp.QuoteMeta(kernel.FileName) + `([:(])`)

// withSourcePath has the compilers' messages name the user's file, so that an editor can go to the place.
func withSourcePath(messages, path string) string {
	template := "${1}" + strings.ReplaceAll(path, "$", "$$") + "${2}"
	return sourceInMessage.ReplaceAllString(messages, template)
}

func (f *buildFlags) run(input string, stdout, stderr io.Writer) error {
	if len(f.targets) == 0 {
		return errors.New("there is no target; name some, as in --target sm_90,compute_80,cpu")
	}
	for i, target := range f.targets {
		f.targets[i] = strings.TrimSpace(target)
	}
	if isPackage(input) {
		return f.buildPackage(input, stdout, stderr)
	}
	return f.buildFile(input, stdout, stderr)
}

func (f *buildFlags) buildFile(path string, stdout, stderr io.Writer) error {
	if strings.HasSuffix(path, ".go") {
		return fmt.Errorf("%s is Go, which is built by the package; name its folder instead", path)
	}
	if f.tags != "" {
		return errors.New("--tags is for a Go package; for CUDA C++, use --define")
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	output := f.output
	if output == "" {
		output = strings.TrimSuffix(path, filepath.Ext(path)) + gokernel.ImageSuffix
	}
	if sameFile(path, output) {
		return fmt.Errorf("the image would replace its source, %s; name another file with --output", path)
	}
	built, err := unimem.Build(string(source), f.targets, f.options(path)...)
	if err != nil {
		return errors.New(withSourcePath(err.Error(), path))
	}
	return errors.Join(writeImage(built, output, stdout), warnOfIncompleteKernels(built, path, stderr))
}

// warnOfIncompleteKernels names the kernels that a target lacks, which a program would learn only when it asks for them.
func warnOfIncompleteKernels(built []byte, path string, stderr io.Writer) error {
	im, err := image.Read(built)
	if err != nil {
		return err
	}
	for _, target := range slices.Sorted(maps.Keys(im.Programs)) {
		for _, k := range im.Programs[target].Skipped {
			if k.IsIncomplete() {
				fmt.Fprintf(stderr, "warning: for %s, kernel %s %s\n", target, k.Name, withSourcePath(k.Reason, path))
			}
		}
	}
	return nil
}

func writeImage(built []byte, output string, stdout io.Writer) error {
	if output == "-" {
		_, err := stdout.Write(built)
		return err
	}
	if err := replaceFile(output, built); err != nil {
		return fmt.Errorf("write %s: %w", output, err)
	}
	return nil
}

func (f *buildFlags) options(path string) []unimem.CompileOption {
	options := []unimem.CompileOption{
		unimem.IncludeDir(filepath.Dir(path)), unimem.FastMath(f.fastMath), unimem.FusedMultiplyAdd(f.fusedMultiplyAdd),
	}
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
