//go:build linux && amd64 && cgo

package test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/unimem/unimem/internal/cache"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

const repository = "../.."

// install returns the prefix under which the library is installed.
var install = sync.OnceValues(func() (string, error) {
	if exists(bundledPrefix) {
		return filepath.Abs(bundledPrefix)
	}
	prefix := filepath.Join(scratch, "prefix")
	if testmode.Long() {
		return prefix, runMake("install", "PREFIX="+prefix)
	}
	if err := buildOrReuse(); err != nil {
		return "", err
	}
	return prefix, runMake("--assume-old=all", "install", "PREFIX="+prefix)
})

func buildFolder() string { return filepath.Join(scratch, "build") }

func runMake(args ...string) error {
	command := exec.Command("make", append(args, "BUILD="+buildFolder())...)
	command.Dir = repository
	if log, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("make: %w\n%s", err, log)
	}
	return nil
}

// buildOrReuse fills the build folder as `make all` does, but from unimem's cache if it can. Go's own cache does
// not help: for a shared library, Go compiles all of the project's C again each time.
func buildOrReuse() error {
	key, err := buildKey()
	if err != nil {
		return err
	}
	if err := os.Mkdir(buildFolder(), 0o755); err != nil {
		return err
	}
	makeAll := sync.OnceValue(func() error { return runMake("all") })
	for _, name := range []string{"libunimem.so", "unimem"} {
		path := filepath.Join(buildFolder(), name)
		contents, err := cache.Get(append(key, name), func() ([]byte, error) {
			if err := makeAll(); err != nil {
				return nil, err
			}
			return os.ReadFile(path)
		})
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, contents, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// buildKey covers what `make all` reads. Go's build IDs stand for the packages, their flags and their compilers.
// The Makefile and the folder capi have the rest.
func buildKey() ([]string, error) {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.BuildID}}", "./capi", "./cmd/unimem")
	list.Dir = repository
	list.Stderr = os.Stderr
	ids, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	key := []string{"make all", string(ids)}
	tree := os.DirFS(repository)
	add := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == "capi/test":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		contents, err := fs.ReadFile(tree, name)
		key = append(key, name, string(contents))
		return err
	}
	for _, top := range []string{"Makefile", "capi"} {
		if err := fs.WalkDir(tree, top, add); err != nil {
			return nil, err
		}
	}
	return key, nil
}
