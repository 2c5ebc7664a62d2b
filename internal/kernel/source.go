package kernel

import (
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel/hostcode"
)

// A Source is CUDA C++ with the user's options. A device's compiler takes it as [Source.Checked] returns it.
type Source struct {
	Text        string
	Defines     []Define
	IncludeDirs []string
	Instances   []string // of kernel templates, such as "scale<float>"
	Library     Library
	// SuitsAnyCompiler is set for text that unimem has written. Its code may come from the cache, whichever compiler made it.
	SuitsAnyCompiler bool

	FastMath bool // the compiler may approximate operations on floats, as with nvcc's --use_fast_math
	Unfused  bool // the compiler may not compute a*b+c with one rounding

	// FSHeaders has the files of [Source.AddIncludeFS] that the source may include, by their clean paths. Checked sets it.
	FSHeaders   map[string]string
	fileSystems map[string]fs.FS // by their names in IncludeDirs, until Checked has read them

	gaps []hostcode.Gap // in a Text that CompileAsPasted has written
}

// A Library is a header that precedes the source and its defines.
type Library struct {
	Text  string
	Names []string // under which the source may include the library, which then does nothing
}

// A Define is a macro without parameters.
type Define struct{ Name, Value string }

// DefinesName is what compilers call the header that [Source.DefinesHeader] returns.
const DefinesName = "unimem_defines.h"

// CUDAHeader stands in for cuda.h.
//
//go:embed cuda.cuh
var CUDAHeader string

// IsSystemDir reports whether an include folder is that of the CUDA toolkit, its libcu++, NVSHMEM or the C library.
// unimem's built-in headers stand in for the headers of those, and so are searched before such a folder.
// For a name in quotes, any other folder is searched before the built-in headers.
func IsSystemDir(dir string) bool {
	return slices.ContainsFunc([]string{"driver_types.h", "nvshmemx.h", "stdc-predef.h", "nv/target"}, func(name string) bool {
		_, err := os.Stat(dir + "/" + name)
		return err == nil
	})
}

// MaxSourceBytes bounds a source with its options. A compiler needs many times as much memory.
const MaxSourceBytes = 64 << 20

func (s Source) size() int {
	size := len(s.Text)
	for _, d := range s.Defines {
		size += len(d.Name) + len(d.Value)
	}
	for _, name := range s.Instances {
		size += len(name)
	}
	return size
}

// Checked validates s. It returns s with its instances in canonical spelling, sorted and without repeats.
func (s Source) Checked() (Source, error) {
	if size := s.size(); size > MaxSourceBytes {
		return s, fmt.Errorf("the source has %d bytes with its defines and instances, and may have %d MiB; split it, and pass tables as slices", size, MaxSourceBytes>>20)
	}
	s.Text = strings.TrimPrefix(s.Text, "\ufeff") // NVRTC takes a byte order mark for code
	if at := strings.IndexByte(s.Text, 0); at >= 0 {
		return s, fmt.Errorf("%s:%d: the source has a NUL byte; it must be text in UTF-8", FileName, 1+strings.Count(s.Text[:at], "\n"))
	}
	for _, d := range s.Defines {
		if err := d.check(); err != nil {
			return s, err
		}
	}
	for _, dir := range s.IncludeDirs {
		if IsInFS(dir) {
			continue
		}
		info, err := os.Stat(dir)
		if err != nil {
			return s, fmt.Errorf("include folder %q: %w", dir, err)
		}
		if !info.IsDir() {
			return s, fmt.Errorf("include folder %q is a file; name the folder that holds it", dir)
		}
	}
	instances := make([]string, len(s.Instances))
	for i, name := range s.Instances {
		instances[i] = CanonicalName(name)
		if !isInstance(instances[i]) {
			return s, fmt.Errorf("instance %q must be a template's name with types or numbers as arguments, such as scale<float, 4>", name)
		}
	}
	slices.Sort(instances)
	s.Instances = slices.Compact(instances)
	return s.withFSHeaders()
}

func (d Define) check() error {
	switch {
	case !identifier.MatchString(d.Name):
		return fmt.Errorf("define %q: the name must be ASCII letters, digits and underscores, with no digit first", d.Name)
	case strings.ContainsAny(d.Value, "\n\r\x00") || strings.HasSuffix(strings.TrimSpace(d.Value), `\`):
		return fmt.Errorf("define %s: the value %q must be one line of text that does not end in a backslash", d.Name, d.Value)
	}
	return nil
}

// DefinesHeader returns the library and the defines as a header. They are not passed as options, so that no text
// of the user's reaches a compiler's command line. Of two defines with one name, the later holds.
func (s Source) DefinesHeader() string {
	var header strings.Builder
	if s.FastMath {
		header.WriteString("#ifndef __USE_FAST_MATH__\n#define __USE_FAST_MATH__ 1\n#endif\n") // as NVRTC does by itself
	}
	header.WriteString(s.Library.Text)
	for _, d := range s.Defines {
		fmt.Fprintf(&header, "#undef %s\n#define %[1]s %s\n", d.Name, d.Value)
	}
	return header.String()
}
