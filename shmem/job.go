//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/internal/symmetric/cluster"
)

// A job is one Run in this process. Run goes through these steps, each of which notes in undo how to take it back:
//
//  1. prepare checks the options, and takes the Runtime and its devices.
//  2. cluster.Join finds the other processes.
//  3. start gives each PE a device and a stream, and maps the heap together with the other processes.
//  4. runPEs calls the PEs' functions, while one goroutine watches for failed kernels and another for a deadlock.
//  5. leave waits for the other processes, and release undoes the rest.
type job struct {
	rt        *unimem.Runtime
	heap      *heap.Heap
	pass      gate.Pass // any kernel of a PE may wait for the host
	groups    []deviceGroup
	kind      string // of the devices, as other processes and errors name it
	inPlace   bool   // the devices use the host's memory, so there are no views to exchange
	heapBytes int64
	timeout   time.Duration
	pes       []*PE

	cluster    *cluster.Cluster
	memory     *symmetric.Memory
	localRanks []uint8 // by rank; symmetric.Remote for a PE that is not local

	running     sync.WaitGroup // the PEs' functions
	stuck       bool           // a kernel has outlasted a failure, and some PEs have not returned
	undo        symmetric.UndoList
	keepsMemory bool // MPI may still write to the heap

	compiling    invariant.Mutex[invariant.JobCompiling] // held by the PE whose turn it is; comes after its collectiveMu
	launches     launches
	serving      sync.RWMutex // read-locked while an operation is done for a kernel or a remote PE
	memoryClosed bool         // guarded by serving: the memory is gone

	raceOrder     raceOrder
	waiters       waiters
	detector      *detector
	ownGoroutines sync.Map // has the goroutines.ID of each that serves the run

}

// prepare does what needs no other process.
func (j *job) prepare(options Options) (err error) {
	if options.PEs < 0 || options.PEs > cluster.MaxLocalPEs {
		return fmt.Errorf("the process is to host %d PEs, and may host 1 to %d", options.PEs, cluster.MaxLocalPEs)
	}
	for range max(options.PEs, 1) {
		j.pes = append(j.pes, &PE{job: j})
	}
	if j.heapBytes, err = options.heapBytes(); err != nil {
		return err
	}
	if j.timeout, err = cluster.Timeout(); err != nil {
		return err
	}
	j.rt = options.Runtime
	if j.rt == nil {
		if j.rt, err = unimem.Open(unimem.Options{}); err != nil {
			return err
		}
		j.undo.Add(unlessLost(j.rt.Close))
	}
	rt := (*engine.Runtime)(j.rt)
	if rt.RunsGo() {
		return fmt.Errorf("%w: the go device has no symmetric heap; use a GPU, or install a C++ compiler and use cpu or sim", errors.ErrUnsupported)
	}
	leave, err := rt.Occupy()
	if err != nil {
		return err
	}
	j.undo.AddSure(leave)
	j.heap = rt.Heap()
	j.pass = j.heap.EnterGates()
	j.undo.AddSure(j.pass.Leave)
	if j.groups, j.kind, err = groupDevices(j.rt); err != nil {
		return err
	}
	j.inPlace = !j.capabilities().Discrete
	return nil
}

// unlessLost keeps the loss of a device, which has been the run's failure, from being reported again.
func unlessLost(undo func() error) func() error {
	return func() error {
		if err := undo(); !errors.Is(err, unimem.ErrDeviceLost) {
			return err
		}
		return nil
	}
}

// release undoes prepare and start.
func (j *job) release() error { return j.undo.Back(0) }
