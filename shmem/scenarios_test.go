//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

var scenarios = []scenario{
	lastDeviceRunsOut, putAndGet, putRightAfterMake, storesAndPutsShareBlocks, freedMemoryIsZeroAgain, hostAtomics, hostSignals, peers,
	bytesBesideGoPointers, goroutinesShareAPE, randomHistory, broadcast, allGather, allReduce, badCalls, badCollectives, fullHeap,
	kernelRing, kernelElements, kernelBlocks, kernelAtomics, kernelComparisons, kernelPointer, blocksRunTogether,
	hostReleasesKernel, barrierAsync, launchesSynchronise, firstLaunchWaitsForNoKernel, modulesAreApart, gridsThatDoNotFit,
}

func nameOf(s scenario) string {
	name := runtime.FuncForPC(reflect.ValueOf(s).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// Scenarios share one run, so each starts on a heap that others have used.
func runScenarios(options Options) error {
	return run(options, func(r *rig) error {
		r.compile()
		for _, s := range scenarios {
			func() {
				defer func() {
					if value := recover(); value != nil {
						panic(fmt.Sprintf("in %s: %v", nameOf(s), value))
					}
				}()
				s(r)
				must(r.FreeAll())
			}()
		}
		return nil
	})
}

func TestScenarios(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		for _, pes := range testmode.Pick([]int{1, 2}, []int{1, 2, 4, 7}) {
			t.Run(fmt.Sprint(pes, " PEs"), func(t *testing.T) {
				if err := runScenarios(Options{PEs: pes, Runtime: rt}); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
}

func TestScenariosOnSeveralDevices(t *testing.T) {
	on(t, []string{"sim,sim", "cuda:0,cuda:0", "cuda,sim"}, func(t *testing.T, rt *unimem.Runtime) {
		if err := runScenarios(Options{PEs: 3, Runtime: rt}); err != nil {
			t.Fatal(err)
		}
		all := rt.Devices()
		alike := all[0].Info().Kind == all[1].Info().Kind
		if err := run(Options{PEs: 2, Runtime: rt}, func(r *rig) error {
			want("being on the second device", r.Stream().Device() == all[1], alike && r.Rank() == 1)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestScenariosCheckedAndTraced(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	t.Setenv("UNIMEM_TRACE", t.TempDir()+"/trace.json")
	t.Setenv("UNIMEM_DEVICES", "sim")
	if err := runScenarios(Options{PEs: 2}); err != nil {
		t.Fatal(err)
	}
}
