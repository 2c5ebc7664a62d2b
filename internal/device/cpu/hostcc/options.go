package hostcc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// includeLink is the compiler's name for one of the user's include folders.
func includeLink(i int) string { return fmt.Sprint("unimem-include-", i) }

// takeOptions puts the user's defines and folders in the workspace, and returns the flags that
// name them. Links keep the folders' names off the command line and out of the code.
func (w workspace) takeOptions(source kernel.Source) ([]string, error) {
	flags := []string{"-include", kernel.DefinesName}
	for i, dir := range source.IncludeDirs {
		if err := w.placeFolder(source, dir, includeLink(i)); err != nil {
			return nil, err
		}
		flags = append(flags, "-I"+includeLink(i))
		if !kernel.IsSystemDir(dir) {
			flags = append(flags, "-iquote", includeLink(i))
		}
	}
	for _, name := range source.Library.Names {
		if err := w.write("include/"+name, ""); err != nil {
			return nil, err
		}
	}
	return flags, w.write(kernel.DefinesName, source.DefinesHeader())
}

// placeFolder makes one of the source's include folders appear in the workspace, under a name.
func (w workspace) placeFolder(source kernel.Source, dir, name string) error {
	if kernel.IsInFS(dir) {
		for path, text := range source.FSHeaders {
			if inside, ok := strings.CutPrefix(path, dir+"/"); ok {
				if err := w.write(name+"/"+inside, text); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if !filepath.IsAbs(dir) {
		working, err := os.Getwd()
		if err != nil {
			return err
		}
		dir = working + "/" + dir // Join would undo a ".." by the letter
	}
	return os.Symlink(dir, filepath.Join(w.dir, name))
}
