//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/kernel"
)

// Kernels that wait for each other must run at once. A launch that could keep them from it is refused.

func init() { cuda.WantsConnections = true }

// A sharedCapacity is a device's capacity, and how many of the process's PEs share it.
type sharedCapacity struct {
	device.Capacity
	sharers int
}

// shareCapacity divides each device among its PEs. It returns how many streams are left for the host's access to the heap, which needs one.
func (j *job) shareCapacity() (spareStreams int) {
	spareStreams = len(j.pes)
	sharers := map[uintptr]int{}
	for _, pe := range j.pes {
		pe.capacity.Capacity = pe.device.backend.Capacity()
		sharers[pe.capacity.Hardware]++
	}
	for _, pe := range j.pes {
		pe.capacity.sharers = 1
		if pe.capacity.Hardware != 0 {
			pe.capacity.sharers = sharers[pe.capacity.Hardware]
		}
		spareStreams = min(spareStreams, pe.capacity.Streams-pe.capacity.sharers)
	}
	return max(spareStreams, 1)
}

// MaxBlocks returns how many blocks of any size the PE is sure to run at once, beside the other PEs'. That
// limits a kernel that waits and, on cuda and sim with PEs on several machines, one that puts, gets or does
// atomics. On a GPU it is the PE's share of the multiprocessors.
func (pe *PE) MaxBlocks() int { return pe.capacity.Blocks / pe.capacity.sharers }

// checkCapacity refuses a kernel that may wait, unless it is sure to run together with the other PEs' kernels.
func (pe *PE) checkCapacity(work engine.Work) error {
	// A remote operation needs room on its target's device, which must not be full of blocks that wait for theirs.
	forwards := work.Traits&kernel.Forwards != 0 && pe.job.cluster.HasRemote() && !pe.job.inPlace
	reason := "waits for other PEs"
	switch {
	case work.Traits&kernel.Waits != 0:
	case forwards:
		reason = "reaches PEs on other machines"
	case work.Cooperative && pe.capacity.sharers > 1: // it would not start while another PE's kernel waits for it
		reason = "is cooperative and shares its GPU with other PEs"
	default:
		return nil
	}
	switch {
	case pe.capacity.sharers >= pe.capacity.Streams:
		return fmt.Errorf("the kernel %s, but the GPU runs the streams of only %d PEs together, and has %d; $CUDA_DEVICE_MAX_CONNECTIONS, at most 32, must be 4 more than the PEs",
			reason, max(pe.capacity.Streams-1, 0), pe.capacity.sharers)
	case work.Blocks > int64(pe.MaxBlocks()):
		return fmt.Errorf("the kernel %s, so all its %d blocks must run together with theirs, and %s has room for %d; launch at most MaxBlocks, and loop in the kernel",
			reason, work.Blocks, pe.device, pe.MaxBlocks())
	}
	return nil
}
