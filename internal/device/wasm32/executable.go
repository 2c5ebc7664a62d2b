package wasm32

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
)

// executable is this program's, also once its file has been replaced or removed.
const executable = "/proc/self/exe"

// Worker is a program that links this package, to start instead. A library sets it, since it cannot be started.
var Worker = executable

var errLibrary = errors.New("wasm32 starts the program again as its worker, so it must be linked into a Go executable, and not into a library or a plug-in")

// checkExecutable makes sure that starting the executable initialises package worker before any main runs.
func checkExecutable() error {
	if Worker != executable {
		if _, err := os.Stat(Worker); err != nil {
			return fmt.Errorf("wasm32 needs the unimem command beside the library, as its worker: %w", err)
		}
		return nil
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-buildmode", Value: "c-archive"}) {
		return errLibrary
	}
	path, err := os.Readlink(executable)
	if err != nil {
		return fmt.Errorf("wasm32 needs /proc: %w", err)
	}
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return fmt.Errorf("wasm32 needs /proc: %w", err)
	}
	code := reflect.ValueOf(checkExecutable).Pointer()
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil && start <= code && code < end && strings.HasSuffix(line, " "+path+"\n") {
			return nil
		}
	}
	return errLibrary
}
