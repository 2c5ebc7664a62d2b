// Package cublastest gives tests a cuBLAS: the real one, or a stand-in that computes on the host.
package cublastest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed testdata/standin.cpp
var standInSource string

// Load returns what cublas.Load finds, if this machine has it.
func Load(t *testing.T) *cublas.Library {
	t.Helper()
	library, err := cublas.Load()
	if err != nil {
		testneed.Missing(t, "cublas", err)
	}
	return library
}

// built holds the contents of each library by its macros, since most tests want the same one.
var built sync.Map

// Build builds standin.cpp with these macros, and returns the library's path.
func Build(t *testing.T, macros ...string) string {
	t.Helper()
	compiler, err := exec.LookPath("g++")
	if err != nil {
		testneed.Missing(t, "g++", err)
	}
	path := filepath.Join(t.TempDir(), "libcublas.so.12")
	key := strings.Join(macros, " ")
	if library, ok := built.Load(key); ok {
		must.Succeed(t, os.WriteFile(path, library.([]byte), 0o600))
		return path
	}
	build := exec.Command(compiler, "-shared", "-fPIC", "-o", path, "-xc++", "-")
	for _, macro := range macros {
		build.Args = append(build.Args, "-D"+macro)
	}
	build.Stdin = strings.NewReader(standInSource)
	if log, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	library, err := os.ReadFile(path)
	must.Succeed(t, err)
	built.Store(key, library)
	return path
}

// StandIn has $UNIMEM_CUBLAS name a new stand-in until the test ends. The stand-in takes host addresses, which
// is what Stream.Do gives on cpu and sim.
func StandIn(t *testing.T, macros ...string) *cublas.Library {
	t.Helper()
	t.Setenv("UNIMEM_CUBLAS", Build(t, macros...))
	library, err := cublas.Load()
	if err != nil {
		t.Fatal(err)
	}
	return library
}
