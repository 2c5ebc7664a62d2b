package kernel

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ownDirs returns the include folders that hold the user's own headers.
func (s Source) ownDirs() []string {
	return slices.DeleteFunc(slices.Clone(s.IncludeDirs), IsSystemDir)
}

// hasFile reports whether a path on disk, or in one of the source's file systems, leads to a header.
func (s Source) hasFile(path string) bool {
	if IsInFS(path) {
		_, _, found := s.FSHeader(path)
		return found
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= MaxSourceBytes
}

// Unshadowed returns some sets of headers as one, without the headers that the user's folders have too. It serves those
// for which a user may have brought a library of their own, such as <type_traits>.
func (s Source) Unshadowed(sets ...map[string]string) map[string]string {
	headers := map[string]string{}
	for _, set := range sets {
		maps.Copy(headers, set)
	}
	for _, dir := range s.ownDirs() {
		maps.DeleteFunc(headers, func(name, _ string) bool { return s.hasFile(dir + "/" + name) })
	}
	return headers
}

// A headerFinder looks for the user's headers as the compilers do.
type headerFinder struct {
	source    Source
	dirs      []string
	isBuiltIn func(name string) bool
	paths     map[string]string // of each header that has been found, by what messages call it
}

// find returns the header that an #include names, with its quotes or angle brackets. from is an earlier result, or ""
// for the source.
func (f headerFinder) find(spelled, from string) (shown, text string, found bool) {
	name, quoted := spelled[1:len(spelled)-1], spelled[0] == '"'
	var candidates []string
	switch beside := f.paths[from]; {
	case filepath.IsAbs(name):
		candidates = []string{name}
	case !quoted && f.isBuiltIn(name):
		return "", "", false
	case quoted && beside != "":
		candidates = []string{beside[:strings.LastIndexByte(beside, '/')+1] + name}
	}
	for _, dir := range f.dirs {
		candidates = append(candidates, strings.TrimSuffix(dir, "/")+"/"+name)
	}
	at := slices.IndexFunc(candidates, f.source.hasFile)
	if at < 0 {
		return "", "", false
	}
	path := candidates[at]
	if IsInFS(path) {
		path, text, found = f.source.FSHeader(path)
	} else {
		content, err := os.ReadFile(path)
		text, found = string(content), err == nil
	}
	shown = f.rename(strings.TrimPrefix(path, os.DevNull+"/"), func(i int) string { return shownFolder(f.source.IncludeDirs[i]) })
	f.paths[shown] = path
	return shown, text, found
}

func shownFolder(dir string) string {
	return strings.TrimSuffix(strings.TrimPrefix(dir, os.DevNull+"/"), "/")
}

// rename returns a header's path with another name for its include folder, and in clean form below that.
func (f headerFinder) rename(shown string, folder func(index int) string) string {
	for i, dir := range f.source.IncludeDirs {
		if inside, ok := strings.CutPrefix(shown, shownFolder(dir)+"/"); ok {
			return folder(i) + "/" + filepath.Clean(inside)
		}
	}
	return shown
}
