package process

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

func (s standIn) graphs(t *testing.T) {
	s.on(t, "whose calls fail", machineOf(cudatest.Idle), func(t *testing.T) {
		const outOfMemory = 2
		r := NewRig(t, unimem.Options{})
		for _, function := range []string{"cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams", "cuGraphLaunch"} {
			cudatest.Fail(cudatest.Failure{Function: function, Error: outOfMemory})
			b, x := r.NewStream().NewBatch(), r.Make(1)
			var want uint32
			for seed := range uint32(10) {
				b.Reset()
				for range 3 {
					r.RunOn(b, "scramble", 1, x, 1, seed)
					want = 3*want + seed
				}
				must.Succeed(t, b.Submit())
			}
			must.Equal(t, "the result after a failure of "+function, x[0], want)
			must.Equal(t, "calls that have not failed", cudatest.CancelFailures(), 0)
			must.Equal(t, "graphs", cudatest.Used().Graphs, 1)
			if function != "cuGraphLaunch" {
				must.Succeed(t, b.Close())
			}
		}
		must.Succeed(t, r.Close())
		must.Equal(t, "graphs after Close", cudatest.Used().Graphs, 0)
	})
	s.on(t, "beside a kernel that waits", machineOf(cudatest.Idle), func(t *testing.T) {
		r := NewRig(t, unimem.Options{})
		box, err := unimem.Make[atomic.Uint32](r.Runtime, 2, unimem.OnHost())
		must.Succeed(t, err)
		rounds, x, st := r.Filled(1, 1), r.Computed(10, 0), r.NewStream()
		submitTwice := func() *unimem.Batch {
			b := st.NewBatch()
			for range 3 {
				r.RunOn(b, "scramble", 10, x, 10, 0)
			}
			must.Succeed(t, errors.Join(b.Submit(), b.Submit()))
			return b
		}
		earlier := submitTwice()
		r.RunOn(r.NewStream(), "rally", 1, unimem.Concurrent(box), 1, rounds)
		must.Succeed(t, errors.Join(earlier.Close(), submitTwice().Close(), submitTwice().Close()))
		must.Equal(t, "graphs beside the kernel", cudatest.Used().Graphs, 1)
		box[0].Store(1)
		must.Succeed(t, r.Sync())
		must.Equal(t, "graphs after Sync", cudatest.Used().Graphs, 0)
	})
}

func TestAKernelOfABatchFails(t *testing.T) {
	for _, device := range Discrete {
		t.Run(device, func(t *testing.T) {
			Isolated(t, func() {
				r := NewRig(t, unimem.Options{Devices: []string{device}})
				b, written, read := r.NewStream().NewBatch(), r.Make(2), r.Filled(5, 7)
				step := func(address uintptr) {
					b.Reset()
					r.RunOn(b, "scramble", 1, written, 1, 0)
					r.RunOn(b, "crash", 1, written, read, uint64(address))
					r.RunOn(b, "scramble", 1, written, 1, 0)
					_ = b.Submit() // which may see the failure already
				}
				for range 3 {
					step(mem.SpanOf(written[1:]).Addr)
					must.Equal(t, "the result", written[0], 21)
				}
				step(8)
				must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "crash")
				must.Fail(t, b.Submit(), unimem.ErrDeviceLost)
				must.Fail(t, unimem.Copy(make([]uint32, 2), written, nil), unimem.ErrDeviceLost)
				WantEach(t, read, From(7))
				must.Succeed(t, errors.Join(b.Close(), r.Close()))
			})
		})
	}
}
