package gpu

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/unimem/unimem"
)

// recoverThread ends a thread's panic, and keeps the run's first as an error. It must itself be the deferred function.
func (r *run) recoverThread() {
	value := recover()
	if value == nil || !r.panicked.CompareAndSwap(false, true) {
		return
	}
	text := fmt.Sprint(value)
	if _, ok := value.(runtime.Error); ok {
		text = strings.TrimPrefix(text, "runtime error: ")
	}
	r.err = fmt.Errorf("%w: kernel %s, at %s: %s", ErrPanicked, r.kernel.Name, placeOfPanic(), text)
}

// libraries has the beginnings of the names of the functions that a kernel can reach, and that are not the user's.
var libraries = []string{
	"runtime.", "internal/runtime/", "math.", "math/bits.", "sync/atomic.", "slices.", "encoding/binary.",
	reflect.TypeFor[unimem.Grid]().PkgPath() + ".", reflect.TypeFor[Thread]().PkgPath() + ".",
}

// placeOfPanic returns the file and the line of the user's innermost code. A deferred function runs on top of the frames
// that panicked, so those are among its callers.
func placeOfPanic() string {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		inLibrary := slices.ContainsFunc(libraries, func(name string) bool { return strings.HasPrefix(frame.Function, name) })
		// Assembly and the compiler's wrappers have no Go file.
		if !inLibrary && strings.HasSuffix(frame.File, ".go") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return "an unknown place"
}
