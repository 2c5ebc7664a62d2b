// Package exampletest holds what the examples' tests have in common.
package exampletest

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// Lists of devices to test on, each element as in $UNIMEM_DEVICES.
var (
	Single   = []string{"sim", "cpu", "cuda"}
	WithGo   = []string{"go", "sim", "cpu", "cuda"} // for kernels that are written in Go
	Discrete = []string{"sim", "cuda"}              // with memory of their own
	Several  = []string{"sim,sim", "cuda,cuda", "cuda,sim"}
)

// Open makes devices the default and opens them until the test ends, if this machine and this build have them.
func Open(t *testing.T, devices string) *unimem.Runtime {
	t.Helper()
	t.Setenv("UNIMEM_DEVICES", devices)
	rt, err := unimem.Open(unimem.Options{})
	if err == nil {
		t.Cleanup(func() { must.Succeed(t, rt.Close()) })
		if devices != "go" {
			_, err = rt.Compile(`extern "C" __global__ void probe() {}`)
		}
	}
	if err != nil && strings.Contains(err.Error(), errs.NativeNeeds) {
		t.Skip(err)
	}
	if strings.Contains(devices, "cuda") && (errors.Is(err, unimem.ErrNoDevice) || errors.Is(err, unimem.ErrNoCompiler)) {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	return rt
}

// On runs a subtest after each [Open].
func On(t *testing.T, devices []string, test func(*testing.T, *unimem.Runtime)) {
	for _, names := range devices {
		t.Run(names, func(t *testing.T) { test(t, Open(t, names)) })
	}
}

// Kind returns that of the first device.
func Kind(rt *unimem.Runtime) string { return rt.Devices()[0].Info().Kind }

// WantLines checks that each regular expression matches in some line of the output.
func WantLines(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			t.Errorf("no line matches %s in\n%s", pattern, output)
		}
	}
}

// WantError checks that there is an error, and that it says text.
func WantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
