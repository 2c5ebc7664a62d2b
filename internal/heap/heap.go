package heap

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/sysmem"
)

// A Device is an open device and the name that errors call it by.
type Device struct {
	device.Device
	Name string
}

// A Heap is one Runtime's memory.
type Heap struct {
	Space *pager.Space
	// StartDevice, if it is set, readies a device for its first use and calls Start. It is called with no lock held.
	StartDevice func(index int) error

	arena      arena
	ledger     *ledger.Ledger
	now        func() time.Duration
	devices    []*deviceState
	gates      gate.Set // its own, and those of the drivers of its devices that pin
	replicates bool     // there are several discrete devices
	host       hostRoom
	frees      atomic.Int64 // rises, under mu, whenever an allocation can no longer be found
	untrack    func()       // ends sysmem's calls of Promised

	// mu guards the fields below, and all that can be reached through them.
	mu          invariant.Mutex[invariant.HeapMu]
	changed     sync.Cond           // a claim has ended or changed, or a loan that Free waits for has ended
	gaps        []mem.Gaps          // the free addresses, by Zone
	regions     []*region           // by address
	vacant      map[class][]*region // the regions that have a free slot
	pool        pool
	quarantine  quarantine
	claims      claims
	tick        policy.Tick // counts the claims that have used a discrete device
	plans       int64       // counts the plans, which gives each its id
	launches    int64       // counts the claims that have ended with a kernel queued
	lastImplied lastImplied
	lastList    lastList
	deferred    deferredWork
	held        int  // how many loans are Held
	closed      bool // all is released but the views
	checks      invariantChecks
}

// Options are what a Heap needs to be told.
type Options struct {
	Paging          policy.Paging
	MemoryLimit     int64 // of each device; 0 leaves it to the device
	HostMemoryLimit int64 // 0 leaves it to the machine
	Traced          bool
	Clock           func() time.Duration // nil for the real one
}

// Open attaches the devices, which the Heap then owns, also if it fails.
func Open(devices []Device, options Options) (*Heap, error) {
	h := &Heap{vacant: map[class][]*region{}, gates: gate.New(), now: options.Clock}
	h.changed.L = &h.mu
	if h.now == nil {
		start := time.Now()
		h.now = func() time.Duration { return time.Since(start) }
	}
	// All devices that must reserve their addresses have one driver, so any of them can do it for all.
	var reserver device.Reserver
	for i, d := range devices {
		h.addDevice(devices, i, options.MemoryLimit)
		if r, ok := d.Device.(device.Reserver); ok {
			reserver = r
		}
	}
	h.host.limit = options.HostMemoryLimit
	if slices.ContainsFunc(h.devices, h.mayKeep) {
		h.host.reserve = policy.HostReserve(h.host.limit)
	}
	var err error
	h.arena, err = mapArena(reserver)
	if err != nil {
		return nil, errors.Join(err, h.closeDevices())
	}
	h.layOutZones()
	if err := h.attach(options); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.untrack = sysmem.Track(h)
	if invariant.Enabled {
		h.startChecks()
	}
	return h, nil
}

// attach opens the ledger and the pager, and gives them the devices.
func (h *Heap) attach(options Options) (err error) {
	h.ledger, err = ledger.Open()
	if err != nil {
		return err
	}
	h.Space, err = pager.Open(h.arena.Memory, h.addressesOf(NoWindow).End(), options.Paging, h.ledger.HostBytes(), options.Traced)
	if err != nil {
		return err
	}
	h.ledger.SetHostLimit(h.host.limit)
	if err := h.Space.OpenCache(h.cacheAddresses(), h.host.limit > 0); err != nil {
		return err
	}
	for _, d := range h.devices {
		d.record = h.ledger.AddDevice(d.index, d.name, d.budget.Limit)
		err = h.attachDevice(d)
		if err == nil {
			d.itemises = options.Traced || d.Checker() != nil
			err = h.Space.Attach(d.Device, d.name, d.record)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	return nil
}

// Close waits for the work on all memory and releases everything, but for the blocks that are held.
// Those stay usable on the host until the last hold ends. No call but Return may be in progress, or follow.
func (h *Heap) Close() error {
	if opened := h.untrack != nil; opened {
		if invariant.Enabled {
			h.stopChecks()
		}
		h.untrack()
	}
	h.gates.ForgetKernels()
	if h.Space != nil {
		h.Space.Stop()
	}
	for _, r := range h.regions {
		h.destroy(r)
	}
	h.regions = nil
	h.vacant = nil
	h.pool = pool{}
	h.deferred = deferredWork{}
	h.closeAlarms()
	if h.Space != nil {
		h.Space.Close()
	}
	if h.ledger != nil {
		h.ledger.Close()
	}
	err := h.closeDevices()
	h.arena.closeFiles()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.unmapIfUnusedLocked()
	return err
}

// unmapIfUnusedLocked gives up the last addresses of a closed Heap, once the program holds none of its memory.
func (h *Heap) unmapIfUnusedLocked() {
	if h.closed && h.held == 0 {
		pager.Unmap(h.Addresses(), h.arena.unmapViews)
	}
}

func (h *Heap) closeDevices() (err error) {
	for _, d := range h.devices {
		err = errors.Join(err, d.Close())
	}
	return err
}

// Addresses returns the range in which all of the Heap's memory lies.
func (h *Heap) Addresses() mem.Span { return mem.Span{Addr: h.arena.Base, Bytes: h.arena.Bytes} }

// Spans reports whether addr is one of the Heap's, allocated or not.
func (h *Heap) Spans(addr uintptr) bool { return addr-h.arena.Base < uintptr(h.arena.Bytes) }

// Promised returns how much of the Heap's memory, and of its simulated devices' memory, has no pages on the host yet.
// It asks the system, because a block that gets no huge page takes its small pages only as they are touched.
func (h *Heap) Promised() int64 {
	var simulated int64
	for _, d := range h.devices {
		if d.fromHost {
			simulated += d.record.DeviceBytes.Load()
		}
	}
	promised := h.host.toChunks.Load() + h.host.toCache.Load()
	if h.host.cached.Load() > 0 {
		promised += pager.CacheAllowance
	}
	ofRegions := promised - min(h.HostBytes(), bytesIn(h.arena.File))
	ofDevices := simulated - bytesIn(h.arena.SimFile)
	return max(ofRegions, 0) + max(ofDevices, 0)
}

// HostBytes returns how much of its memory the host has begun to use.
func (h *Heap) HostBytes() int64 { return h.ledger.HostBytes().Load() }

// SetDMA puts the totals of DMA, which the Heap does not count itself, where the command unimem stat finds them.
func (h *Heap) SetDMA(got, put int64) { h.ledger.SetDMA(got, put) }

// Counters returns a device's counters.
func (h *Heap) Counters(device int) ledger.Counters { return h.devices[device].record.Load() }
