//go:build linux && amd64 && cgo

package wasm

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
)

// delay makes later work on s start some milliseconds late, so that a missing wait shows.
func (r *rig) delay(s *unimem.Stream) {
	g := r.gate()
	must.Succeed(r.t, s.Launch(r.kernel("wait_for_flag"), one, g.arg()))
	opened := make(chan struct{})
	time.AfterFunc(30*time.Millisecond, func() { g.open(); close(opened) })
	r.t.Cleanup(func() { <-opened })
}

func TestHostWaitsOnlyForWhatConflicts(t *testing.T) {
	r := newRig(t)
	g, read, written, other := r.gate(), r.words(1), r.words(1), r.words(1)
	read[0] = 5
	r.run("hold_up", one, g.arg(), read, written)
	g.awaitThreads(1)
	other[0] = read[0] // the parameter is const
	g.open()
	read[0] = 6
	must.Equal(t, "what the kernel read", written[0], 5)
}

func TestStreamsOverlapUnlessTheyConflict(t *testing.T) {
	r := newRig(t)
	const n = 1000
	g, a, b := r.gate(), r.words(n), r.words(n)
	first, second := r.stream(), r.stream()
	must.Succeed(t, first.Launch(r.kernel("wait_for_flag"), one, g.arg()))
	must.Succeed(t, first.Launch(r.kernel("fill"), unimem.Over(n), a, n, 10))
	must.Succeed(t, second.Launch(r.kernel("fill"), unimem.Over(n), b, n, 20))
	must.Succeed(t, second.Wait(patience(t)))
	must.Succeed(t, second.Launch(r.kernel("add"), unimem.Over(n), b, a, n))
	time.Sleep(20 * time.Millisecond)
	g.open()
	wantSteps(t, b, 30, 2)
}

func TestPointersWithoutReachesClaimTheWindowAlone(t *testing.T) {
	r := newRig(t)
	head, unnamed := r.newList(2), r.words(1)
	outside, err := unimem.Make[uint32](r.Runtime, 1)
	must.Succeed(t, err)
	sum, last := r.words(1), inWindow[unimem.Ptr32[node]](r, 1)
	tail := head.Get(r.window).next.Get(r.window)
	r.run("fill", unimem.Over(4*mib), nil, 0, 0) // takes a while. A gate's flags would be claimed too
	r.run("walk", one, sum, last, head)
	must.Equal(t, "a node that the launch did not name", tail.value, 3)
	r.run("walk", one, sum, last, unimem.PtrTo(tail))
	r.run("walk", one, sum, last, nil, unimem.Reaches())
	for launches, s := range map[int64][]uint32{0: outside, 2: unnamed, 3: sum} {
		stats, err := unimem.StatsOf(s)
		must.Succeed(t, err)
		must.Equal(t, "launches that used a slice", stats.Launches, launches)
	}
}

func TestCallsOnStreams(t *testing.T) {
	r := newRig(t)
	const n = mib + 1000
	s, a, b := r.stream(), r.words(n), r.words(n)
	outside, err := unimem.Make[uint32](r.Runtime, n)
	must.Succeed(t, err)
	r.delay(s)
	must.Succeed(t, s.Launch(r.kernel("fill"), unimem.Over(n), a, n, 1))
	must.Succeed(t, errors.Join(unimem.Copy(b, a, s), unimem.Discard(a[1:], s), unimem.Copy(outside, b, s)))
	wantSteps(t, outside, 1, 1)
	wantSteps(t, a[1:], 0, 0)
	must.Succeed(t, errors.Join(unimem.Copy(a, outside, s), unimem.Discard(outside[:10], s), unimem.Prefetch(outside, r.device, s)))
	wantSteps(t, outside[:10], 0, 0)

	r.delay(s)
	must.Succeed(t, s.Launch(r.kernel("add"), unimem.Over(n), a, b, n))
	must.Succeed(t, unimem.Free(b))
	must.Succeed(t, s.Do(func(unimem.Native) error { wantSteps(t, a, 2, 2); return nil }, unimem.In(a)))

	for inPlace, x := range [][]uint32{outside, a} {
		extents, err := unimem.Where(x)
		must.Succeed(t, err)
		must.Equal(t, "devices that use it in place", len(extents[0].InPlace), inPlace)
	}
}

const cudaKernels = `extern "C" __global__ void add(unsigned *to, const unsigned *from, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) to[i] += from[i];
}
__device__ unsigned variable;`

// A random program runs on slices of every kind, with wasm32 and another device, and on plain slices.
func TestContractHoldsBesideAnotherDevice(t *testing.T) {
	for _, name := range []string{"sim", "cpu", "cuda"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			other := r.Devices()[1]
			module, err := r.Compile(cudaKernels)
			must.Succeed(t, err)
			must.Succeed(t, module.SetGlobal("variable", 1))
			otherAdd, err := module.Kernel("add")
			must.Succeed(t, err)
			must.Fail(t, r.Launch(otherAdd, one, nil, nil, 0), nil, "the kernel is CUDA C++, which wasm32 does not run")
			must.Fail(t, other.Stream().Launch(r.kernel("add"), one, nil, nil, 0), nil, "the kernel is WebAssembly, which "+name+" does not run")

			const n = 600_000 // more than a block
			var shared, plain [][]uint32
			for _, kind := range []unimem.AllocOption{{}, {}, unimem.OnHost(), unimem.OnDevice(r.device), unimem.OnDevice(other)} {
				shared, plain = append(shared, inWindow[uint32](r, n, kind)), append(plain, make([]uint32, n))
			}
			streams := []*unimem.Stream{r.stream(), r.stream(), other.Stream()}
			kernels := []*unimem.Kernel{r.kernel("add"), r.kernel("add"), otherAdd}
			places := []unimem.Location{unimem.Host, r.device, other}
			random := rand.New(rand.NewPCG(1, 2))
			for step := range 300 {
				order, length, on := random.Perm(len(shared)), 1+random.IntN(20_000), random.IntN(len(streams))
				at := []int{0, 2*mib/4 - length/2, n - length}[random.IntN(3)]
				to, from := shared[order[0]][at:at+length], shared[order[1]][at:at+length]
				plainTo, plainFrom := plain[order[0]][at:at+length], plain[order[1]][at:at+length]
				switch random.IntN(10) {
				case 0, 1:
					to[length/2], plainTo[length/2] = uint32(step), uint32(step)
				case 2:
					must.Equal(t, "an element", to[length/2], plainTo[length/2])
				case 3:
					must.Succeed(t, unimem.Copy(to, from, streams[on]))
					copy(plainTo, plainFrom)
				case 4:
					must.Succeed(t, unimem.Prefetch(to, places[random.IntN(3)], streams[on]))
				case 5:
					must.Succeed(t, unimem.Advise(to, unimem.ReadMostly(random.IntN(2) == 0), unimem.Prefer(places[random.IntN(3)])))
				default:
					must.Succeed(t, streams[on].Launch(kernels[on], unimem.Over(length), to, from, length))
					for i := range plainTo {
						plainTo[i] += plainFrom[i]
					}
				}
			}
			for i := range shared {
				if !slices.Equal(shared[i], plain[i]) || slices.Max(plain[i]) == 0 {
					t.Errorf("slice %d differs from the plain one, or was never written", i)
				}
			}
		})
	}
}

func TestTraceTimesKernels(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("UNIMEM_TRACE", path)
	r := newRig(t)
	r.run("recurse", one, r.words(1), 5000)
	must.Succeed(t, r.Close())
	text, err := os.ReadFile(path)
	must.Succeed(t, err)
	type event struct {
		Name string
		Dur  float64
	}
	var events []event
	must.Succeed(t, json.Unmarshal(text, &events))
	if !slices.ContainsFunc(events, func(e event) bool { return e.Name == "recurse" && e.Dur > 0 }) {
		t.Errorf("the trace gives the kernel no time:\n%s", text)
	}
}
