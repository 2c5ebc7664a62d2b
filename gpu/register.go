package gpu

import (
	"bytes"
	"fmt"
	"go/build"
	"io"
	"io/fs"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate"
)

// Register gives unimem the source of the calling package's kernels, and of the functions, types and constants that
// they use. Call it from that package's init:
//
//	//go:embed kernels.go
//	var sources embed.FS
//
//	func init() { gpu.Register(sources) }
//
// Register uses the files at the top of sources. It leaves out the Go files that build constraints exclude, so a pattern
// such as *.go is fine, and a file may also hold code that no kernel uses. A file that ends in .unimem is an image from
// unimem build, with which the kernels need no compiler.
//
// Register only keeps sources. What is wrong with them is reported by the first launch that needs them.
func Register(sources fs.FS) {
	path := callersPackage()
	registry.Lock()
	defer registry.Unlock()
	registry.sources = append(registry.sources, registration{path, sources})
	registry.translator = nil
}

type registration struct {
	importPath string
	files      fs.FS
}

// callersPackage returns the import path of the function that has called Register.
func callersPackage() string {
	var callers [1]uintptr
	frame, _ := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])]).Next()
	return declarationOf(frame.Function).Package
}

// read returns the Go files that are a part of this program, by the import paths of their packages.
func read(all []registration) (map[string][]translate.File, error) {
	context := buildContext()
	packages, seen := map[string][]translate.File{}, map[[2]string]bool{}
	for _, r := range all {
		files, err := r.read("*.go")
		if err != nil {
			return nil, fmt.Errorf("read what package %s has registered: %w", r.importPath, err)
		}
		for _, file := range files {
			if key := [2]string{r.importPath, file.Name}; !seen[key] && isCompiled(context, file) {
				packages[r.importPath], seen[key] = append(packages[r.importPath], file), true
			}
		}
	}
	return packages, nil
}

func (r registration) read(pattern string) (files []translate.File, err error) {
	if r.files == nil {
		return nil, fs.ErrInvalid
	}
	names, err := fs.Glob(r.files, pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := fs.ReadFile(r.files, name)
		if err != nil {
			return nil, err
		}
		files = append(files, translate.File{Name: name, Text: text})
	}
	return files, nil
}

// images returns those of all packages, since a generic kernel may be built with another package than its own.
func images() (all [][]byte) {
	registry.Lock()
	defer registry.Unlock()
	for _, r := range registry.sources {
		files, _ := r.read("*" + gokernel.ImageSuffix) // the kernel is then compiled, as with a damaged image
		for _, file := range files {
			all = append(all, file.Text)
		}
	}
	return all
}

func isCompiled(context build.Context, file translate.File) bool {
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file.Text)), nil }
	matches, err := context.MatchFile("", file.Name)
	return matches || err != nil // the parser will say what is wrong
}

// buildContext is that of this program, and not that of the environment in which it runs.
func buildContext() build.Context {
	context := build.Context{
		GOOS: runtime.GOOS, GOARCH: runtime.GOARCH, Compiler: runtime.Compiler,
		ReleaseTags: build.Default.ReleaseTags, ToolTags: build.Default.ToolTags,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "CGO_ENABLED":
				context.CgoEnabled = setting.Value == "1"
			case "-tags":
				context.BuildTags = append(context.BuildTags, strings.Split(setting.Value, ",")...)
			case "-race", "-asan", "-msan":
				context.BuildTags = append(context.BuildTags, setting.Key[1:])
			}
		}
	}
	return context
}
