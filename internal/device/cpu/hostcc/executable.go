package hostcc

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/unimem/unimem/internal/cache"
)

// Executable builds a non-PIE C++17 program, or finds it in the cache. The sources are the files of folders, each
// under its key. The file main may include the others, and unimem_abi.h.
func (c *Compiler) Executable(folders map[string]fs.FS, main string) ([]byte, error) {
	sources := tree{}
	for folder, files := range folders {
		contents, err := readTree(files)
		if err != nil {
			return nil, fmt.Errorf("build %s: %w", main, err)
		}
		for name, content := range contents {
			sources[path.Join(folder, name)] = content
		}
	}
	if _, ok := sources[main]; !ok {
		return nil, fmt.Errorf("build %s: %w", main, fs.ErrNotExist)
	}
	abi, err := embedded.ReadFile("include/unimem_abi.h")
	if err != nil {
		return nil, fmt.Errorf("build %s: %w", main, err)
	}
	sources["unimem_abi.h"] = string(abi)

	args := []string{"-std=c++17", "-O2", "-pipe", "-pthread", "-fno-pie", "-no-pie", "-rdynamic", "-I.", "-xc++", "./" + main, "-ldl"}
	code, err := cache.Get(slices.Concat([]string{"executable", c.Path, c.Version}, args, sources.key()), func() ([]byte, error) {
		return inWorkspace(c, sources, func(w workspace) ([]byte, error) { return w.run(args) })
	})
	if err != nil {
		return nil, fmt.Errorf("build %s with %s: %w", main, c.Path, err)
	}
	return code, nil
}
