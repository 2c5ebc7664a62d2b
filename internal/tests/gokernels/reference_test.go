package gokernels

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// panics has the text of each index that panics, as an error is to end with it.
type panics map[int]string

// callInGo is the reference. It shares no code with package gpu.
func callInGo[Args any](k lib.Kernel[Args], n int, args Args) panics {
	found := panics{}
	for i := range n {
		func() {
			defer func() {
				if value := recover(); value != nil {
					text := strings.TrimPrefix(fmt.Sprint(value), "runtime error: ")
					found[i] = fmt.Sprintf("kernel %s, at %s: %s", k.Name, placeOfPanic(), text)
				}
			}()
			k.At(args, i)
		}()
	}
	return found
}

// placeOfPanic returns the innermost line of the kernel. The deferred function calls it.
func placeOfPanic() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.Contains(frame.Function, "/gokernels") && strings.HasSuffix(frame.File, ".go") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return "an unknown place"
}

// wantOneOf checks the error of a Sync. Any of the panics may have been the first.
func (p panics) wantOneOf(t *testing.T, err error) {
	t.Helper()
	if len(p) == 0 {
		must.Succeed(t, err)
		return
	}
	texts := slices.Compact(slices.Sorted(maps.Values(p)))
	if !errors.Is(err, gpu.ErrPanicked) || !slices.ContainsFunc(texts, func(text string) bool { return strings.HasSuffix(err.Error(), text) }) {
		t.Fatalf("got error %v, want one of %d panics, such as %s", err, len(texts), texts[0])
	}
}
