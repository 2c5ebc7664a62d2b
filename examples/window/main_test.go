//go:build linux && amd64 && cgo

package main

import (
	"io"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestBothDevicesWalkAndTheFilterUsesDMA(t *testing.T) {
	exampletest.On(t, exampletest.Single, func(t *testing.T, rt *unimem.Runtime) {
		var out strings.Builder
		device := exampletest.Kind(rt)
		must.Succeed(t, run(device, 5000, stretch+1, &out))
		uploaded := "80000" // the nodes and the routes
		if device == "cpu" {
			uploaded = "0"
		}
		// 25 tiles in the first stretch and one in the second each get two samples more than they put.
		exampletest.WantLines(t, out.String(),
			"^wasm32: 5000 walks over 5000 nodes, and Go agrees; 0 bytes to the device$",
			"^"+device+": 5000 walks over 5000 nodes, and Go agrees; "+uploaded+" bytes to the device$",
			"^wasm32: 100001 samples filtered, and Go agrees; DMA got 400212 bytes and put 400004$")
	})
}

func TestDefaultDeviceAndLeastSizes(t *testing.T) {
	var out strings.Builder
	must.Succeed(t, run("", 1, 1, &out))
	exampletest.WantLines(t, out.String(), "^(cuda|cpu): 1 walks", "DMA got 12 bytes and put 4$")
}

func TestBadOptions(t *testing.T) {
	exampletest.WantError(t, run("", 0, 1, io.Discard), "must be from 1 to")
	exampletest.WantError(t, run("tpu", 1, 1, io.Discard), "no such device")
	exampletest.WantError(t, run("wasm32", 1, 1, io.Discard), "CUDA C++ needs cuda, cpu or sim")
}
