package hostcc

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A tree is the contents of files, by slash-separated path.
type tree map[string]string

func readTree(files fs.FS) (tree, error) {
	t := make(tree)
	return t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		t[path] = string(data)
		return err
	})
}

// key returns the tree as part of a cache key.
func (t tree) key() []string {
	var key []string
	for _, path := range slices.Sorted(maps.Keys(t)) {
		key = append(key, path, t[path])
	}
	return key
}

// A workspace is a temporary folder in which a compiler runs. Giving the compiler relative paths
// keeps the folder's name out of its messages and its output.
type workspace struct {
	compiler *Compiler
	dir      string
	cleaner  cleaner
}

// depth is how many empty folders lie above a workspace. A compiler looks for "../x.h" beside the source
// before it tries the user's folders, and must not find what anyone has left in the temporary folder.
const depth = 16

// inWorkspace calls build with a new workspace that holds files.
func inWorkspace[T any](c *Compiler, files tree, build func(workspace) (T, error)) (result T, err error) {
	dir := filepath.Join(os.TempDir(), "unimem-"+rand.Text())
	cleaner, err := startCleaner(dir)
	if err != nil {
		return result, fmt.Errorf("run %s: %w", c.Path, err)
	}
	defer cleaner.stop()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return result, fmt.Errorf("make a folder to compile in (set TMPDIR to move it): %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	w := workspace{c, dir + strings.Repeat("/_", depth), cleaner}
	for path, content := range files {
		if err := w.write(path, content); err != nil {
			return result, err
		}
	}
	return build(w)
}

// anonymousFlags keep the folder's name out of debugging information, which would differ each time.
func (w workspace) anonymousFlags() []string {
	dir, err := filepath.EvalSymlinks(w.dir)
	if err != nil {
		dir = w.dir
	}
	return []string{"-fdebug-prefix-map=" + dir + "=.", "-fdebug-prefix-map=" + w.dir + "=."}
}

func (w workspace) write(path, content string) error {
	path = filepath.Join(w.dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// diagnostics is what a compiler printed when it rejected its input.
type diagnostics string

func (d diagnostics) Error() string { return string(d) }

var errNoOutput = errors.New("wrote no output")

// run runs the compiler and returns the file that it wrote.
func (w workspace) run(args ...[]string) ([]byte, error) { return w.runInto("unimem.out", args...) }

// runInto is run with a name for that file, so that several compilers can run at once.
func (w workspace) runInto(output string, args ...[]string) ([]byte, error) {
	cmd := exec.Command(w.compiler.Path, append(slices.Concat(args...), "-o", output)...)
	cmd.Dir = w.dir
	w.cleaner.adopt(cmd)
	// Include paths from the environment are not in the cache key, and messages are parsed in English.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "CPATH=") || strings.HasPrefix(v, "CPLUS_INCLUDE_PATH=")
	})
	cmd.Env = append(cmd.Env, "LC_ALL=C", "TMPDIR=.")
	outputPath := filepath.Join(w.dir, output)
	_ = os.Remove(outputPath) // an earlier run's
	printed, err := cmd.CombinedOutput()
	code, unread := os.ReadFile(outputPath)
	exit, exited := errors.AsType[*exec.ExitError](err)
	rejected := exited && exit.Exited() || statusIsGone(err) && unread != nil
	switch {
	case rejected && len(printed) > 0:
		return nil, diagnostics(strings.TrimSpace(string(printed)))
	case err != nil && !statusIsGone(err):
		return nil, fmt.Errorf("run %s: %w", w.compiler.Path, err)
	case errors.Is(unread, fs.ErrNotExist):
		return nil, fmt.Errorf("%s %w; set UNIMEM_CXX to g++ or clang++", w.compiler.Path, errNoOutput)
	}
	return code, unread
}
