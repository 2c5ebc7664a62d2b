//go:build linux && amd64 && cgo && race

package shmem

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem"
)

// A handOver has PE 0 send after it has written a Go variable, and PE 1 receive before it reads that.
// x is four symmetric words that are zero.
type handOver struct {
	send, receive func(r *rig, x []uint64)
}

func (h handOver) run(rt *unimem.Runtime) error {
	variable := 0
	return run(Options{PEs: 2, Runtime: rt}, func(r *rig) error {
		x := newSlice[uint64](r, 4)
		if r.Rank() == 0 {
			variable = 1
			h.send(r, x)
		} else {
			h.receive(r, x)
			want("the variable", variable, 1)
		}
		return nil
	})
}

func TestTheRaceDetectorKnowsWhatOrdersPEs(t *testing.T) {
	barrier := func(r *rig, _ []uint64) { r.barrier() }
	barrierAsync := func(r *rig, _ []uint64) {
		must(r.BarrierAsync())
		must(r.Stream().Sync())
	}
	put := func(r *rig, x []uint64) { must(Put(r.PE, x[:1], []uint64{1}, 1)) }
	waitUntil := func(r *rig, x []uint64) { must(WaitUntil(r.PE, &x[0], Equal, 1)) }
	on(t, []string{"cpu", "sim"}, func(t *testing.T, rt *unimem.Runtime) {
		for name, h := range map[string]handOver{
			"barriers":           {barrier, barrier},
			"a barrier queued":   {barrierAsync, barrier},
			"a barrier awaited":  {barrier, barrierAsync},
			"a put and its wait": {put, waitUntil},
			"a signal": {func(r *rig, x []uint64) {
				must(PutSignal(r.PE, x[1:], []uint64{1, 2, 3}, &x[0], 1, SignalAdd, 1))
			}, waitUntil},
			"a put and a get": {put, func(r *rig, x []uint64) {
				for got := []uint64{0}; got[0] == 0; {
					must(Get(r.PE, got, x[:1], 1))
				}
			}},
			"atomics": {func(r *rig, x []uint64) { must1(Swap(r.PE, &x[0], 1, 0)) }, func(r *rig, x []uint64) {
				for must1(CompareAndSwap(r.PE, &x[0], 1, 2, 0)) == 0 {
				}
			}},
		} {
			t.Run(name, func(t *testing.T) {
				if err := h.run(rt); err != nil {
					t.Error(err)
				}
			})
		}
	})
}

func TestTheRaceDetectorKnowsThatKernelsPassAnOrderOn(t *testing.T) {
	const relay = `extern "C" __global__ void relay(uint64_t *x) {
		nvshmem_uint64_wait_until(&x[0], NVSHMEM_CMP_EQ, 1);
		nvshmem_uint64_p(&x[1], 1, 1);
	}`
	variable := 0
	err := run(Options{PEs: 2, Runtime: open(t, "cpu")}, func(r *rig) error {
		x := newSlice[uint64](r, 2)
		r.module = must1(r.Compile(relay))
		if r.Rank() == 0 {
			r.launch("relay", single, x)
			variable = 1
			return Put(r.PE, x[:1], []uint64{1}, 0)
		}
		must(WaitUntil(r.PE, &x[1], Equal, 1))
		want("the variable", variable, 1)
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

// The PEs take turns by a plain store, which orders nothing, and make calls that have nothing to do with each other.
var unordered = handOver{
	send: func(r *rig, x []uint64) {
		must(Put(r.PE, x[:1], []uint64{1}, 1))
		must1(FetchAdd(r.PE, &x[0], 1, 1))
		must(r.Quiet())
		must1(Peer(r.PE, x, 1))[3] = 1
	},
	receive: func(r *rig, x []uint64) {
		for x[3] == 0 {
			must(r.Quiet())
		}
		must1(FetchAdd(r.PE, &x[1], 1, 1))
		must(Get(r.PE, []uint64{0}, x[:1], 0))
	},
}

func TestTheRaceDetectorFindsARaceBetweenPEs(t *testing.T) {
	const inChild = "SHMEM_TEST_RACE"
	if os.Getenv(inChild) != "" {
		must(unordered.run(open(t, "cpu")))
		return
	}
	child := exec.Command(must1(os.Executable()), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1", "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "DATA RACE") || !strings.Contains(string(output), "handOver.run") {
		t.Errorf("the detector missed the race: %v\n%s", err, output)
	}
}
