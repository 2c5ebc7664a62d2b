package api

import (
	_ "embed"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/image/imagetest"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

//go:embed testdata/grids.cu
var gridsSource string

func cooperative(blocks, threads int) unimem.Grid {
	return unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}, Cooperative: true}
}

func occupancy(r *Rig, k *unimem.Kernel, threads, sharedBytes int) int {
	r.T.Helper()
	blocks, err := k.Occupancy(r.Devices()[0], threads, sharedBytes)
	must.Succeed(r.T, err)
	return blocks
}

func rotated(blocks, times int) func(uint32) uint32 {
	return func(i uint32) uint32 { return (i + uint32(times)) % uint32(blocks) }
}

func TestACooperativeGridRunsAtOnce(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		const threads = 512
		m := r.MustCompile(gridsSource)
		rotate, meet := r.KernelOf(m, "rotate_blocks"), r.KernelOf(m, "meet_by_hand")
		most := occupancy(r, rotate, threads, 0)
		x := r.Filled(most, 0)

		tooMany := cooperative(most, threads)
		tooMany.Blocks[1] = 2
		refused := r.During(func() {
			must.Fail(t, r.Launch(rotate, tooMany, x), nil, fmt.Sprintf("has %d blocks", 2*most), fmt.Sprintf("only %d ", most))
			must.Fail(t, newBatch(r).Launch(rotate, cooperative(most+1, threads), x), nil, fmt.Sprintf("has %d blocks", most+1))
		})
		must.Equal(t, "launches, bytes moved and bytes placed", [3]int64{refused.Launches, refused.BytesToDevice, refused.DeviceBytes}, [3]int64{})
		must.Succeed(t, r.Launch(rotate, cooperative(0, threads), x))
		must.Succeed(t, r.Launch(rotate, cooperative(most, threads), x))
		WantEach(t, x, rotated(most, 1))

		counts := r.Make(2)
		must.Succeed(t, r.Launch(meet, cooperative(occupancy(r, meet, threads, 0), threads), counts[:1], counts[1:]))
		must.Equal(t, "blocks that waited in vain", counts[1], 0)
	})
}

func TestACooperativeGridWhileCheckedTracedAndShortOfMemory(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	path, runs := traceToFile(t), 0 // the devices' Runtimes share the trace
	On(t, Discrete, unimem.Options{MemoryLimit: BlockBytes}, func(t *testing.T, r *Rig) {
		const blocks = 12
		runs++
		x := r.Make(2 * Block)
		HostFill(x[:blocks], 0)
		must.Succeed(t, r.Launch(r.KernelOf(r.MustCompile(gridsSource), "rotate_blocks"), cooperative(blocks, 40), x))
		WantEach(t, x[:blocks], rotated(blocks, 1))
		must.Succeed(t, r.Close())
		must.Equal(t, "kernels in the trace", len(readTimeline(t, path).of("kernel")), runs)
	})
}

func plainPTX(t *testing.T, target string) []byte {
	built, err := unimem.Build(gridsSource, []string{target})
	must.Succeed(t, err)
	im, err := image.Read(built)
	must.Succeed(t, err)
	return im.Programs[target].Code
}

func TestAGridBarrierNeedsACooperativeLaunch(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		info := r.Devices()[0].Info()
		built, err := unimem.Build(gridsSource, []string{info.Arch})
		must.Succeed(t, err)
		images := [][]byte{built}
		if info.Kind == "cuda" && testmode.Long() { // NVRTC takes seconds for each target of this source
			images = append(images, plainPTX(t, strings.Replace(info.Arch, "sm_", "compute_", 1)))
		}
		modules := []*unimem.Module{r.MustCompile(gridsSource)}
		for _, data := range images {
			m, err := r.Load(data)
			must.Succeed(t, err)
			modules = append(modules, m)
		}

		const blocks, threads = 4, 32
		plain := unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}
		for _, m := range modules {
			rotate, x := r.KernelOf(m, "rotate_blocks"), r.Filled(blocks, 0)
			must.Fail(t, r.Launch(rotate, plain, x), nil, "synchronises its whole grid", "Cooperative")
			must.Fail(t, newBatch(r).Launch(rotate, plain, x), nil, "synchronises its whole grid")
			must.Succeed(t, r.Launch(rotate, cooperative(blocks, threads), x))
			WantEach(t, x, rotated(blocks, 1))

			ranks := r.Make(blocks * threads)
			must.Succeed(t, r.Launch(r.KernelOf(m, "count_from_end"), plain, ranks, r.Make(1)))
			WantEach(t, ranks, func(i uint32) uint32 { return blocks*threads - i })
		}
	})
}

func TestCooperativeLaunchesInABatch(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		const calls, threads = 3, 32
		m, b := r.MustCompile(gridsSource), newBatch(r)
		// The graph is built for the first grid, and updated for the others.
		for _, blocks := range []int{12, 12, 12, 9, 16} {
			x := r.Filled(blocks, 0)
			b.Reset()
			for range calls {
				must.Succeed(t, b.Launch(r.KernelOf(m, "rotate_blocks"), cooperative(blocks, threads), x))
			}
			must.Succeed(t, b.Submit())
			WantEach(t, x, rotated(blocks, calls))
		}
		wantGraphs(r, b, 1, 0)

		// A graph that was built for plain launches must not serve cooperative ones with the same kernel and arguments.
		meet, counts := r.KernelOf(m, "meet_by_hand"), r.Make(2)
		for _, grid := range []unimem.Grid{OneThread, cooperative(16, threads), OneThread} {
			b.Reset()
			for range calls {
				must.Succeed(t, b.Launch(meet, grid, counts[:1], counts[1:]))
			}
			counts[0] = 0
			for range enoughSubmits {
				must.Succeed(t, b.Submit())
			}
			must.Equal(t, "arrivals, and blocks that waited in vain", [2]uint32(counts), [2]uint32{uint32(enoughSubmits * calls * grid.Blocks[0]), 0})
			wantGraphs(r, b, 1, 0)
		}
	})
}

func TestOccupancy(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		m, d := r.MustCompile(gridsSource), r.Devices()[0]
		k, info := r.KernelOf(m, "reverse_in_shared"), d.Info()
		oneEach := occupancy(r, k, 32, 200<<10)
		if info.Kind == "cuda" {
			must.Equal(t, "blocks that each fill a multiprocessor", oneEach, info.Multiprocessors)
		} else if info.Multiprocessors != runtime.NumCPU() || info.Arch != "cpu" || oneEach < 16 || oneEach%info.Multiprocessors != 0 {
			t.Fatalf("%+v runs %d of the largest blocks at once", info, oneEach)
		}
		// These are the figures of an H100.
		for _, c := range []struct{ threads, sharedBytes, each int }{
			{1, 0, 32}, {65, 0, 21}, {256, 0, 8}, {1024, 0, 2}, {32, 56 << 10, 4}, {32, 56<<10 + 1, 3}, {1024, 227 << 10, 1},
		} {
			must.Equal(t, fmt.Sprint("blocks for ", c), occupancy(r, k, c.threads, c.sharedBytes), c.each*oneEach)
		}
		must.Equal(t, "blocks with static shared memory", occupancy(r, r.KernelOf(m, "use_32_kib"), 32, 24<<10), 4*oneEach)

		must.Fail(t, ErrorOf(k.Occupancy(d, 0, 0)), nil, "occupancy of reverse_in_shared", "at least 1 thread")
		must.Fail(t, ErrorOf(k.Occupancy(d, 1025, 0)), nil, "1025 threads")
		must.Fail(t, ErrorOf(k.Occupancy(d, 1, -1)), nil, "-1 shared bytes")
		must.Fail(t, ErrorOf(k.Occupancy(d, 1, MiB)), nil, "shared bytes")
		must.Fail(t, ErrorOf(k.Occupancy(nil, 1, 0)), nil, "the Device is nil")
		must.Fail(t, ErrorOf((*unimem.Kernel)(nil).Occupancy(d, 1, 0)), nil, "the Kernel is nil")
		must.Fail(t, ErrorOf(k.Occupancy(NewRig(t, unimem.Options{Devices: []string{"cpu"}}).Devices()[0], 1, 0)), nil, "another Runtime")
		must.Succeed(t, m.Close())
		must.Fail(t, ErrorOf(k.Occupancy(d, 1, 0)), unimem.ErrClosed)
	})
}

func TestABlockGetsAllOfAnH100sSharedMemory(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		const n = 227 << 10 / 4
		m, b, x := r.MustCompile(gridsSource), newBatch(r), r.Filled(n, 0)
		reverse, grid := r.KernelOf(m, "reverse_in_shared"), unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{64}, SharedBytes: 4 * n}
		reversed := func(i uint32) uint32 { return n - 1 - i }
		must.Succeed(t, r.Launch(reverse, grid, x, n))
		WantEach(t, x, reversed)
		for range 3 {
			must.Succeed(t, b.Launch(reverse, grid, x, n))
		}
		for range enoughSubmits {
			must.Succeed(t, b.Submit())
		}
		WantEach(t, x, From(0))
		wantGraphs(r, b, 1, 0)
		grid.SharedBytes++
		must.Fail(t, r.Launch(reverse, grid, x, n), nil, "232449 shared bytes", "0 to 232448")
	})
}

func TestStaticSharedMemoryCountsAgainstTheLimit(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		k, grid := r.KernelOf(r.MustCompile(gridsSource), "use_32_kib"), OneThread
		grid.SharedBytes = (227 - 32) << 10
		must.Succeed(t, r.Launch(k, grid, r.Make(4)))
		grid.SharedBytes++
		must.Fail(t, r.Launch(k, grid, r.Make(4)), nil, "0 to 199680")
	})
}

func TestOnlyAnOldImageHasLittleSharedMemory(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	grid, x := OneThread, r.Make(1)
	grid.SharedBytes = 48<<10 + 1
	old, err := r.Load(imagetest.Services)
	must.Succeed(t, err)
	must.Fail(t, r.Launch(r.KernelOf(old, "reverse"), grid, x), nil, "0 to 49152", "earlier release")

	built, err := unimem.Build(gridsSource, []string{"cpu"})
	must.Succeed(t, err)
	recent, err := r.Load(built)
	must.Succeed(t, err)
	must.Succeed(t, r.Launch(r.KernelOf(recent, "reverse_in_shared"), grid, x, 1))
	must.Succeed(t, r.Sync())
}
