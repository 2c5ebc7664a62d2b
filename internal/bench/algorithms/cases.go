// Package algorithms has the benchmark cases of package parallel.
package algorithms

import (
	"embed"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
)

// Cases has one case for the device that the user has chosen, and one for cpu and go.
var Cases = []harness.Case{
	{Name: "parallel", Measure: againstCUB, Summary: "Sum, Scan, Filter, Histogram and the sorts of package parallel, against CUB"},
	{Name: "parallel-host", Measure: againstGo, Summary: "Sum and Sort on go and cpu, against a loop and slices.Sort"},
}

//go:embed kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }
