package kernel

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// An fs.FS of headers takes a place among a source's IncludeDirs, under the name of a folder that cannot exist on disk.
// [Source.Checked] copies the headers that the source may include into memory, so the cache's key and every pass of
// every compiler see the same contents.

// fsDirPrefix is followed by a number.
const fsDirPrefix = os.DevNull + "/IncludeFS"

// These bound the files and folders that are looked at in all of a source's file systems.
const (
	maxFSPaths = 20_000
	maxFSDepth = 100
)

// AddIncludeFS makes a file system the last of the source's include folders.
func (s *Source) AddIncludeFS(fsys fs.FS) {
	if s.fileSystems == nil {
		s.fileSystems = map[string]fs.FS{}
	}
	dir := fmt.Sprint(fsDirPrefix, len(s.fileSystems)+1)
	s.fileSystems[dir] = fsys
	s.IncludeDirs = append(s.IncludeDirs, dir)
}

// IsInFS reports whether a path is that of a file system among a source's IncludeDirs, or lies in one.
func IsInFS(path string) bool { return strings.HasPrefix(path, fsDirPrefix) }

// splitFSPath returns a file system's folder, and the clean name within it.
func splitFSPath(full string) (dir, name string) {
	number, name, _ := strings.Cut(strings.TrimPrefix(full, fsDirPrefix), "/")
	return fsDirPrefix + number, path.Clean(strings.TrimLeft(name, "/"))
}

// FSHeader finds a header of a checked source's file systems, by a path that need not be clean.
func (s Source) FSHeader(path string) (clean, text string, found bool) {
	dir, name := splitFSPath(path)
	text, found = s.FSHeaders[dir+"/"+name]
	return dir + "/" + name, text, found
}

// withFSHeaders returns s with FSHeaders in place of its file systems.
func (s Source) withFSHeaders() (Source, error) {
	if len(s.fileSystems) == 0 {
		return s, nil
	}
	for _, fsys := range s.fileSystems {
		if fsys == nil {
			return s, errors.New("IncludeFS: the file system is nil; pass one, such as an embed.FS")
		}
	}
	r := fsReader{fileSystems: s.fileSystems, headers: map[string]string{}, tried: map[string]bool{}, room: MaxSourceBytes}
	scan := includeScan{dirs: s.IncludeDirs, scanned: map[string]bool{}, fsHeader: r.header}
	scan.text(s.DefinesHeader()+s.Text, os.DevNull)
	if scan.unsure {
		for _, dir := range s.IncludeDirs {
			if IsInFS(dir) {
				r.readFolder(dir, ".")
			}
		}
	}
	if r.err != nil && scan.unsure {
		return s, fmt.Errorf("IncludeFS: all of the file system is read, since a macro may name an #include: %w", r.err)
	} else if r.err != nil {
		return s, fmt.Errorf("IncludeFS: %w", r.err)
	}
	s.FSHeaders, s.fileSystems = r.headers, nil
	return s, nil
}

// An fsReader copies files. It does nothing after its first failure.
type fsReader struct {
	fileSystems map[string]fs.FS
	headers     map[string]string
	tried       map[string]bool
	room        int64 // for more bytes
	err         error
}

// header acts as [Source.FSHeader], and reads the file when it is first asked for.
func (r *fsReader) header(path string) (clean, text string, found bool) {
	dir, name := splitFSPath(path)
	clean = dir + "/" + name
	if fsys := r.fileSystems[dir]; fsys != nil && fs.ValidPath(name) && !r.tried[clean] && r.try(clean) {
		r.read(fsys, name, clean)
	}
	text, found = r.headers[clean]
	return clean, text, found
}

// try counts a path, and reports whether it may be looked at.
func (r *fsReader) try(path string) bool {
	r.tried[path] = true
	switch {
	case r.err != nil:
	case len(r.tried) > maxFSPaths:
		r.err = fmt.Errorf("there are more than %d paths to look at; pass only the folder of the headers, with fs.Sub", maxFSPaths)
	case strings.Count(path, "/") > maxFSDepth:
		r.err = fmt.Errorf("%.80s... is more than %d folders deep; look for a link that leads in a circle", path, maxFSDepth)
	}
	return r.err == nil
}

func (r *fsReader) read(fsys fs.FS, name, clean string) {
	// Opening a named pipe would block.
	info, err := fs.Stat(fsys, name)
	if isAbsent(err) || err == nil && !info.Mode().IsRegular() {
		return
	}
	var content []byte
	if err == nil {
		content, err = readAtMost(fsys, name, r.room+1)
	}
	switch r.room -= int64(len(content)); {
	case err != nil:
		r.err = fmt.Errorf("read %s: %w", name, err)
	case r.room < 0:
		r.err = fmt.Errorf("with %s, the headers have more than %d MiB; pass tables as slices", name, MaxSourceBytes>>20)
	default:
		r.headers[clean] = string(content)
	}
}

// isAbsent reports whether an error says that no file has the name. The scan also tries names from comments.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) ||
		errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func readAtMost(fsys fs.FS, name string, limit int64) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// readFolder reads all files in and below a folder of the file system at dir.
func (r *fsReader) readFolder(dir, folder string) {
	if !r.try(dir + "/" + folder + "/") {
		return
	}
	entries, err := fs.ReadDir(r.fileSystems[dir], folder)
	if err != nil {
		r.err = fmt.Errorf("list %s: %w", folder, err)
	}
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name()); {
		case r.err != nil:
			return
		case entry.IsDir():
			r.readFolder(dir, name)
		default:
			r.header(dir + "/" + name)
		}
	}
}
