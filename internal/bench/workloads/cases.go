// Package workloads has the benchmark cases that are whole programs, such as PageRank and k-means.
//
// Most workloads are written once, against the backend interface, with every copy and wait that the CUDA
// driver needs. The driver's backend carries those out. unimem's backend ignores them, which leaves the
// program that a user of unimem would write. Both sides therefore run the same host code and the same
// kernels, from workloads.cu. Every run's result is checked against one that plain Go has computed.
//
// The decode and service workloads have a version for unimem and others for the driver, since their programs differ
// by more than copies.
package workloads

import (
	"slices"

	"github.com/unimem/unimem/internal/bench/harness"
)

// all has the workloads that are written against a backend. The geometric means are of these.
var all = []workload{vectorAdd, blackScholes, jacobi, pageRank, breadthFirst, kMeans, fileToFile, sparseUpdates}

// Cases returns a case for each workload.
func Cases() []harness.Case {
	var cases []harness.Case
	add := func(name, summary string, measure func(*harness.Trial) error) {
		cases = append(cases, harness.Case{Name: name, Summary: "workload: " + summary, Measure: measure})
	}
	for _, w := range all {
		add(w.name, w.summary, w.run)
	}
	add("decode", "a transformer's many short kernels for each token, which the host samples", decode)
	add("service", "16 clients send requests of 4 KiB to 1 MiB", service)
	return cases
}

// Includes reports whether c is one of the cases that [Chart] shows.
func Includes(c harness.Case) bool {
	return slices.ContainsFunc(Cases(), func(w harness.Case) bool { return w.Name == c.Name })
}
