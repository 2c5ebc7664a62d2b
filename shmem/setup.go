//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"slices"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/symmetric"
)

// start sets up the heap, together with the other processes.
func (j *job) start() error {
	err := j.setUp()
	if err != nil {
		j.cluster.Fail(err) // a neighbour may be waiting for files
	}
	if err := j.cluster.Agree(err); err != nil {
		return err
	}
	if len(j.cluster.Members) > 1 {
		j.raceOrder.noteOtherProcesses()
	}
	return j.cluster.Serve(&service{job: j}, j.timeout)
}

func (j *job) setUp() error {
	plan := j.plan()
	plan.Devices = j.assignDevices()
	for i, pe := range j.pes {
		if err := pe.setUp(i, plan.FirstOwn); err != nil {
			return err
		}
		plan.Own = append(plan.Own, pe.device.backend)
	}
	var err error
	if plan.Accesses, err = j.loadServiceKernels(j.shareCapacity()); err != nil {
		return err
	}
	if j.memory, err = symmetric.Open(plan); err != nil {
		return err
	}
	for i, pe := range j.pes {
		pe.mailbox = j.memory.Mailboxes[i]
		pe.segment = mem.Span{Addr: j.memory.Address(pe.localRank, 0), Bytes: j.memory.Stride()}
	}
	j.undo.Add(unlessLost(j.closeMemory))
	return nil
}

// setUp numbers the PE that has an index among those of its process, and gives it its stream.
func (pe *PE) setUp(index, firstLocalRank int) error {
	j := pe.job
	pe.rank = j.cluster.FirstRank(j.cluster.Index) + index
	pe.localRank = firstLocalRank + index
	pe.barrierSlot = pe.rank
	if j.cluster.HasRemote() {
		pe.barrierSlot = index
	}
	pe.views = []int{pe.localRank}
	pe.free = j.emptyHeap()
	stream, end, err := (*engine.Device)(pe.device.Device).NewOwnedStream(streamHooks{pe})
	if err != nil {
		return err
	}
	j.undo.AddSure(end)
	pe.stream = (*unimem.Stream)(stream)
	pe.queue = stream.Queue()
	return nil
}

// plan gives all local PEs their local ranks, and lays out the barrier.
func (j *job) plan() symmetric.Plan {
	c := j.cluster
	plan := symmetric.Plan{HeapBytes: j.heapBytes, BarrierSlotCount: c.Size(), SharesBarrier: true}
	j.localRanks = slices.Repeat([]uint8{symmetric.Remote}, c.Size())
	for _, member := range c.Local {
		if member == c.Index {
			plan.FirstOwn = plan.LocalPEs
		}
		for rank := c.FirstRank(member); rank < c.FirstRank(member+1); rank++ {
			j.localRanks[rank] = uint8(plan.LocalPEs)
			plan.LocalPEs++
		}
	}
	if len(c.Local) > 1 {
		plan.ExchangeFiles = c.ExchangeFiles
	}
	if c.HasRemote() {
		plan.BarrierSlotCount = len(j.pes) + 1 // the last slot is that of all other processes
		plan.SharesBarrier = false
	}
	return plan
}

// loadServiceKernels compiles the kernels that shmem itself launches. For discrete devices, it returns that many
// ways for the host to reach their memory.
func (j *job) loadServiceKernels(accessCount int) (accesses []symmetric.DeviceAccess, err error) {
	module, err := (*engine.Stream)(j.pes[0].stream).Compile(symmetric.Library, symmetric.ServiceSource, nil)
	if err != nil {
		return nil, err
	}
	j.undo.Add(unlessLost(module.Close))
	var writeBack, atomic, barrier, warmUp *engine.Kernel
	for name, k := range map[string]**engine.Kernel{"write_back": &writeBack, "atomic": &atomic, "barrier": &barrier, "warm_up": &warmUp} {
		if *k, err = module.Kernel("shmem_" + name); err != nil {
			return nil, err
		}
	}
	for i, pe := range j.pes {
		d := (*engine.Device)(pe.device.Device)
		pe.barrierKernel = barrier.Description(d)
		if j.inPlace {
			continue
		}
		if err := errors.Join(launchOne(pe.queue, warmUp.Description(d), 0), drain(pe.queue)); err != nil {
			return nil, err
		}
		if i < accessCount {
			stream, end, err := d.NewOwnedStream(nil)
			if err != nil {
				return nil, err
			}
			j.undo.AddSure(end)
			accesses = append(accesses, symmetric.DeviceAccess{Queue: stream.Queue(), WriteBack: writeBack.Description(d), Atomic: atomic.Description(d)})
		}
	}
	return accesses, nil
}

// drain waits for the work that a queue has now.
func drain(q *pager.Queue) error {
	tail := q.Tail()
	for {
		if done, err := q.Wait(tail, time.Millisecond); done {
			return err
		}
	}
}

// closeMemory ends the kernels that wait, and frees the heap once all kernels and remote operations have ended.
func (j *job) closeMemory() (err error) {
	for _, pe := range j.pes {
		pe.mailbox.Abort()
	}
	for _, pe := range j.pes {
		_ = drain(pe.queue) // a loss has been the run's failure
	}
	for _, pe := range j.pes {
		for _, module := range pe.modules {
			err = errors.Join(err, module.Close())
		}
	}
	j.serving.Lock()
	defer j.serving.Unlock()
	j.memoryClosed = true
	if j.keepsMemory {
		return err
	}
	return errors.Join(err, j.memory.Close())
}
