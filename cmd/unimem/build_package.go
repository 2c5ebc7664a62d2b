//go:build linux && amd64 && cgo

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/vet"
)

const packageImage = "kernels" + gokernel.ImageSuffix

// isPackage tells a folder or an import path from a file of C++, which may have any name, and may be missing.
func isPackage(argument string) bool {
	if info, err := os.Stat(argument); err == nil {
		return info.IsDir()
	}
	switch filepath.Ext(argument) {
	case ".cu", ".cuh", ".c", ".cc", ".cpp", ".h":
		return false
	}
	return true
}

func (f *buildFlags) buildPackage(pattern string, stdout, stderr io.Writer) error {
	if len(f.defines)+len(f.includes) > 0 {
		return errors.New("--define and --include are for CUDA C++; for a Go package, use constants and --tags")
	}
	if f.fastMath || !f.fusedMultiplyAdd {
		return errors.New("--fast-math and --fused-multiply-add are for CUDA C++, since a kernel in Go must give the same results " +
			"without its image; in Go, write float32(x*y) + z to round a product")
	}
	if strings.HasSuffix(f.output, ".go") {
		return fmt.Errorf("the image would take the place of Go source, %s; name a file that ends in %s", f.output, gokernel.ImageSuffix)
	}
	// The go command would take cmd/x for an import path.
	if _, err := os.Stat(pattern); err == nil && !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, ".") {
		pattern = "./" + pattern
	}
	pkg, err := vet.Loader{Tags: f.tags}.Kernels(pattern, f.instances)
	if err != nil {
		return err
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		warnOfOtherRelease(stderr, info.Main.Version, pkg.Release)
	}
	image, err := unimem.Build(pkg.Source, f.targets)
	if err != nil {
		return err
	}
	output := cmp.Or(f.output, filepath.Join(pkg.Dir, packageImage))
	if err := writeImage(image, output, stdout); err != nil {
		return err
	}
	if f.output == "" && !pkg.Registers(packageImage) {
		fmt.Fprintf(stderr, "Warning: the package does not register its image; embed %s in the variable that it gives to gpu.Register\n", packageImage)
	}
	return nil
}

// warnOfOtherRelease matters because each release may translate a kernel to other C++, and so look for another symbol.
func warnOfOtherRelease(w io.Writer, command, library string) {
	if strings.HasPrefix(command, "v") && library != "" && command != library {
		fmt.Fprintf(w, "Warning: this command is unimem %s, but the package uses %s and may ignore the image; run go tool unimem instead\n", command, library)
	}
}
