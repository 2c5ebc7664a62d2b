//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestNothingMovesBetweenStages(t *testing.T) {
	exampletest.On(t, slices.Concat(exampletest.Single, exampletest.Several), func(t *testing.T, rt *unimem.Runtime) {
		// More than the pipeline holds, so that later frames get the memory of earlier ones.
		const frames = 9
		bytes := width * height
		if exampletest.Kind(rt) == "cpu" {
			bytes = 0
		}
		var out strings.Builder
		must.Succeed(t, run(frames, &out))
		for number := range frames {
			exampletest.WantLines(t, out.String(), fmt.Sprintf(`^ +%d +%d +%d +0 +%[3]d$`, number, number%len(rt.Devices()), bytes))
		}
		exampletest.WantLines(t, out.String(), "^Go agrees")
	})
}

func TestEachDeviceDoesItsFrames(t *testing.T) {
	exampletest.On(t, exampletest.Several, func(t *testing.T, rt *unimem.Runtime) {
		finished, err := start(rt, 4)
		must.Succeed(t, err)
		var frames []*frame
		for f := range finished {
			frames = append(frames, f)
		}
		for i, d := range rt.Devices() {
			if got := d.Stats(); got.Launches != 2*3 || got.BytesToDevice != 2*width*height || got.BytesToHost != 0 {
				t.Errorf("before any frame is read, device %d has %+v", i, got)
			}
		}
		must.Succeed(t, frames[3].check())
		frames[3].pixels[77]++
		exampletest.WantError(t, frames[3].check(), "pixel 77 is")
	})
}

func TestFailureEndsThePipeline(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "sim")
	t.Setenv("UNIMEM_MEMORY_LIMIT", "2M")
	exampletest.WantError(t, run(1<<30, io.Discard), "frame 0: unimem: make")
}

func TestBadCount(t *testing.T) {
	exampletest.WantError(t, run(0, io.Discard), "must be at least 1")
}
