// Package bench lists the cases of "unimem bench", which measures unimem against its targets and beside
// baselines that use the CUDA driver alone.
//
// A case is one experiment. It runs several variants of the same work in turn, checks every result, and
// reports figures. The packages below this one each have one job, and each imports only those after it:
//
//   - micro has the cases that measure one mechanism, such as a launch or a fault.
//   - gokernels has the cases of package gpu.
//   - algorithms has the cases of package parallel.
//   - openshmem has the cases of package shmem.
//   - workloads has whole programs, with their geometric mean and their chart.
//   - harness runs a case, and has the inputs and checks that the cases share.
//   - report turns samples into figures, verdicts and tables.
//
// To add a case, write a func(*harness.Trial) error in a file of its own, and list it in its package's Cases.
// Results of different builds are compared by the names of cases and figures, so keep those as they are.
package bench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/bench/algorithms"
	"github.com/unimem/unimem/internal/bench/gokernels"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/micro"
	"github.com/unimem/unimem/internal/bench/openshmem"
	"github.com/unimem/unimem/internal/bench/workloads"
)

// Cases returns every case, in the order in which they run.
func Cases() []harness.Case {
	return slices.Concat(workloads.Cases(), micro.Cases, gokernels.Cases, algorithms.Cases, openshmem.Cases, micro.WasmCases)
}

// Select returns the named cases, each once, or all of them if there are no names.
func Select(names []string) ([]harness.Case, error) {
	all := Cases()
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, c := range all {
		known = append(known, c.Name)
	}
	var chosen []harness.Case
	for at, name := range names {
		if slices.Contains(names[:at], name) {
			continue
		}
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no case is named %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
