// Package scripts holds the checks that concern the whole source tree.
package scripts

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// These files are completed by the tests that use them.
var preambles = map[string]string{"internal/tests/conformance/testdata/expressions.cu": "#define CASES\n"}

// These hold whole programs, which the C library's tests build with nvcc.
var forNVCC = []string{"examples/cuda", "capi"}

// These use large libraries of the toolkit. Their own package compiles them with NVRTC, if it is given -nvrtc.all.
var slowToCompile = []string{
	"internal/tests/conformance/testdata/groups.cu",
	"internal/tests/conformance/testdata/cub.cu",
	"internal/tests/conformance/testdata/curand.cu",
}

// Without a GPU the kernels run through the host's compiler alone, which accepts more than CUDA does.
func TestEveryKernelCompilesWithNVRTC(t *testing.T) {
	tree := os.DirFS("..")
	if _, err := fs.Stat(tree, "go.mod"); err != nil {
		testneed.Missing(t, "source", err)
	}
	compiler, err := nvrtc.Load()
	if err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	for _, name := range kernelFiles(t, tree) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, err := fs.ReadFile(tree, name)
			if err != nil {
				t.Fatal(err)
			}
			whole := kernel.Source{Text: preambles[name] + string(source), IncludeDirs: []string{path.Join("..", path.Dir(name))}}
			if strings.Contains(whole.Text, "#include <nvshmem.h>") {
				whole.Library = symmetric.Library
			}
			_, err = compiler.Compile(whole, 90)
			// NVRTC can be installed without the toolkit's headers.
			if err != nil && strings.Contains(err.Error(), `open source file "cuda_`) {
				testneed.Missing(t, "cuda-headers", err)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func kernelFiles(t *testing.T, tree fs.FS) (names []string) {
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(forNVCC, name)):
			return fs.SkipDir
		case path.Ext(name) == ".cu" && !slices.Contains(slowToCompile, name):
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d kernel files: %v", len(names), err)
	}
	return names
}
