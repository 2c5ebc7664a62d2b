package nvrtc

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// NVRTC takes a header from memory whenever an #include spells its name, with quotes or without, and before it looks
// in any folder. So a user's "limits.h" would lose to the built-in one. An ownHeaders prevents that: it copies the
// user's headers into memory, under their paths, and makes each #include of one spell that path.
type ownHeaders struct {
	source  kernel.Source
	dirs    []string          // the user's own, as NVRTC is given them
	builtin []string          // the names that a path must replace
	paths   map[string]string // the first path to each file, so that #pragma once sees one name, by its real path
	copies  headerSet
	needed  bool // NVRTC would get something wrong if it read the files itself
}

// inMemory returns the text to compile for a source, and the headers that NVRTC must take from memory.
func inMemory(source kernel.Source, builtin headerSet) (string, headerSet) {
	set := headerSet{
		names:    slices.Concat([]string{kernel.DefinesName}, builtin.names, source.Library.Names),
		contents: slices.Concat([]string{source.DefinesHeader()}, builtin.contents, make([]string, len(source.Library.Names))),
	}
	own := ownHeaders{source: source, builtin: append(slices.Clip(set.names), kernel.FileName), paths: map[string]string{}}
	for _, dir := range source.IncludeDirs {
		if !kernel.IsSystemDir(dir) {
			own.dirs = append(own.dirs, includePath(dir))
		}
	}
	text := own.rewrite(source.Text, nowhere)
	own.addFSNames()
	if !own.needed {
		return source.Text, set
	}
	return text, headerSet{slices.Concat(set.names, own.copies.names), slices.Concat(set.contents, own.copies.contents)}
}

var includeLine = regexp.MustCompile(`^\s*#\s*include\s*("[^"]+"|<[^>]+>)`)

// rewrite returns the text of a file in dir, with paths in place of the names of the user's headers.
func (h *ownHeaders) rewrite(text, dir string) string {
	var rewritten strings.Builder
	for line := range strings.Lines(text) {
		if at := includeLine.FindStringSubmatchIndex(line); at != nil {
			if path := h.find(line[at[2]:at[3]], dir); path != "" {
				line = line[:at[2]] + `"` + path + `"` + line[at[3]:]
			}
		}
		rewritten.WriteString(line)
	}
	return rewritten.String()
}

// find returns the path of the user's header that a name in quotes or angle brackets stands for, or of
// the standard one in [hiddenFolder]. It returns "" if there is neither.
func (h *ownHeaders) find(spelled, beside string) string {
	name, quoted := spelled[1:len(spelled)-1], spelled[0] == '"'
	isBuiltin := slices.Contains(h.builtin, name)
	var candidates []string
	switch {
	case filepath.IsAbs(name):
		candidates = []string{name}
	case isBuiltin && !quoted:
		return ""
	case quoted:
		candidates = []string{beside + name}
	}
	for _, dir := range h.dirs {
		candidates = append(candidates, strings.TrimSuffix(dir, "/")+"/"+name)
	}
	for _, candidate := range candidates {
		if kernel.IsInFS(candidate) {
			if name := h.copyFromFS(candidate); name != "" {
				return name
			}
			continue
		}
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && info.Size() <= kernel.MaxSourceBytes {
			h.needed = h.needed || isBuiltin
			return h.copy(candidate)
		}
	}
	if slices.Contains(h.builtin, hiddenFolder+name) {
		h.needed = true
		return hiddenFolder + name
	}
	return ""
}

// copy returns the name that a file has in memory. It returns "" for a file that cannot be read, which NVRTC then reports.
func (h *ownHeaders) copy(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	if known := h.paths[resolved]; known != "" {
		return known
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return h.add(path, resolved, string(content))
}

// copyFromFS is copy for a path in one of the source's file systems. It returns "" if there is no such file.
func (h *ownHeaders) copyFromFS(path string) string {
	clean, text, found := h.source.FSHeader(path)
	if !found || h.paths[clean] != "" {
		return h.paths[clean]
	}
	h.needed = true
	return h.add(clean, clean, text)
}

// addFSNames serves what rewrite cannot see, such as __has_include or an #include of a macro. It gives NVRTC each
// header of the file systems under its plain name too, as a header that includes the first file of that name.
func (h *ownHeaders) addFSNames() {
	for _, dir := range h.dirs {
		for _, path := range slices.Sorted(maps.Keys(h.source.FSHeaders)) {
			name, inside := strings.CutPrefix(path, dir+"/")
			if !inside || !kernel.IsInFS(dir) || slices.Contains(h.copies.names, name) {
				continue
			}
			h.copyFromFS(path)
			if first := h.find("<"+name+">", ""); kernel.IsInFS(first) {
				h.copies.names = append(h.copies.names, name)
				h.copies.contents = append(h.copies.contents, `#include "`+first+"\"\n")
			}
		}
	}
}

// add gives NVRTC a file's content, and returns its name.
func (h *ownHeaders) add(path, resolved, content string) string {
	// An #include has no way to spell these characters.
	name := strings.NewReplacer(`"`, "'", "\n", " ", "\r", " ").Replace(path)
	h.paths[resolved] = name
	text, marked := strings.CutPrefix(content, "\ufeff") // NVRTC takes a byte order mark for code
	h.needed = h.needed || marked
	text = h.rewrite(text, path[:strings.LastIndexByte(path, '/')+1])
	h.copies.names = append(h.copies.names, name)
	h.copies.contents = append(h.copies.contents, text)
	return name
}
