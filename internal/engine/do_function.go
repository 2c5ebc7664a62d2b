package engine

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

var (
	errNoFunction     = errors.New("the function is nil")
	errDoNeedsReaches = errors.New("the arguments hold a Ptr, a Ptr32 or a Window; add a Reaches, which names what the work gets at through pointers")
)

// errNotForDo returns the sentence fragment for an argument that Do does not take.
func errNotForDo(v any) error {
	return fmt.Errorf("has the type %s, but Do takes slices; let the function capture other values", reflect.TypeOf(v))
}

// callRecovering calls the function of a Do, and turns its panic into an error.
func callRecovering(f func(Native) error, native Native) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("the function panicked at %s: %w", panicSite(), value)
		default:
			err = fmt.Errorf("the function panicked at %s: %v", panicSite(), value)
		}
	}()
	return f(native)
}

// panicSite is for the deferred function that recovers.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
