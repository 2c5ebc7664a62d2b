package heap

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/unimem/unimem/internal/invariant"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/sysmem"
)

// Arenas lie between Go's heap and the system's mappings, where a worker process finds the same addresses free.
// That range is cut into equal parts, and an arena's index says which part it has. A part holds the user's view,
// and after it the transfer view.
const (
	firstArena    = 0x4800_0000_0000
	arenasEnd     = 0x7000_0000_0000
	minArenaBytes = 256 << 30

	// MaxArenas bounds the Heaps of a process.
	MaxArenas = (arenasEnd - firstArena) / (2 * minArenaBytes)
)

// Twice the machine's memory leaves room for gaps between allocations.
var arenaBytes = sync.OnceValue(func() uintptr {
	memory := uint64(min(sysmem.Read().Total, 4<<40))
	return max(minArenaBytes, uintptr(1)<<bits.Len64(2*memory-1))
})

func arenaCount() int { return int((arenasEnd - firstArena) / (2 * arenaBytes())) }

// ArenaIndex returns the index of the arena whose user's view would hold addr.
func ArenaIndex(addr uintptr) (int, bool) {
	view := (addr - firstArena) / arenaBytes()
	if addr < firstArena || view%2 == 1 || view/2 >= uintptr(arenaCount()) {
		return 0, false
	}
	return int(view / 2), true
}

// An arena is one sparse file, mapped twice. The program uses the user's view, whose protection follows the state of
// each block. The pager moves data through the transfer view, and can thus fill a block that the program cannot touch yet.
type arena struct {
	device.Memory
	reserver device.Reserver // nil unless a driver has to reserve the user's view
}

var (
	arenasMu invariant.Mutex[invariant.ArenasMu]
	// The indexes are used in turn, so that a slice of a closed Runtime does not soon point into a new one.
	nextArenaIndex int
)

// CheckLimits reports a limit of the process that no Heap fits in. It comes before any device is opened:
// a driver would fail without saying why, and a file that is too long is a fatal signal to a C program.
func CheckLimits() error {
	switch bytes := uint64(arenaBytes()); {
	case limitOf(unix.RLIMIT_AS) < 2*bytes:
		return errNoAddresses()
	case limitOf(unix.RLIMIT_FSIZE) < bytes:
		return fmt.Errorf("shared memory is a sparse file of %d GiB; lift ulimit -f", bytes>>30)
	}
	return nil
}

func limitOf(resource int) uint64 {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(resource, &limit)
	return limit.Cur
}

func errNoAddresses() error {
	return fmt.Errorf("%w: cannot reserve %d GiB of addresses; lift ulimit -v", errs.ErrOutOfMemory, 2*arenaBytes()>>30)
}

// bytesIn returns how much of a sparse file has pages.
func bytesIn(file int) int64 {
	var stat unix.Stat_t
	_ = unix.Fstat(file, &stat)
	return 512 * stat.Blocks
}

func mapArena(reserver device.Reserver) (a arena, err error) {
	a = arena{device.Memory{Bytes: int64(arenaBytes())}, reserver}
	a.File, err = sysmem.SparseFile("unimem", a.Bytes)
	if err != nil {
		return arena{}, err
	}
	a.SimFile, err = sysmem.SparseFile("unimem-sim", a.Bytes)
	if err != nil {
		_ = unix.Close(a.File)
		return arena{}, err
	}
	if err := a.takeAddresses(); err != nil {
		a.closeFiles()
		return arena{}, err
	}
	return a, nil
}

// With ulimit -s unlimited, Linux grows the main stack down to any address that has no mapping above it. A touch of a
// closed Runtime's slice would then read zeros, and take the addresses of every higher arena. One mapping above the arenas prevents that.
// If the address is taken already, that mapping serves as well.
var fenceOffTheStack = sync.OnceFunc(func() {
	_, _ = unix.MmapPtr(-1, 0, unsafe.Add(nil, arenasEnd), 1, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_FIXED_NOREPLACE)
})

// takeAddresses maps both views at the next free arena index.
func (a *arena) takeAddresses() error {
	fenceOffTheStack()
	arenasMu.Lock()
	defer arenasMu.Unlock()
	for range arenaCount() {
		a.Base = firstArena + uintptr(nextArenaIndex)*2*arenaBytes()
		nextArenaIndex = (nextArenaIndex + 1) % arenaCount()
		switch err := a.mapViews(); {
		case errors.Is(err, unix.ENOMEM), errors.Is(err, errs.ErrOutOfMemory):
			return errNoAddresses()
		case errors.Is(err, unix.EAGAIN):
			return fmt.Errorf("%w: mlockall(MCL_FUTURE) counts %d GiB of reserved addresses as locked; lift ulimit -l, or call it later", errs.ErrOutOfMemory, 2*a.Bytes>>30)
		case !errors.Is(err, unix.EEXIST):
			return err
		}
	}
	if limitOf(unix.RLIMIT_AS) != unix.RLIM_INFINITY { // a driver does not say why it cannot reserve
		return fmt.Errorf("%w, or close another Runtime", errNoAddresses())
	}
	return fmt.Errorf("%w: no address range is free; close another Runtime, or release the holds on one that is closed", errs.ErrOutOfMemory)
}

func (a *arena) transferView() uintptr { return a.Base + uintptr(a.Bytes) }

// mapViews returns EEXIST if the addresses are taken.
func (a *arena) mapViews() error {
	if err := a.mapView(a.transferView(), unix.MAP_FIXED_NOREPLACE); err != nil {
		return err
	}
	err := a.mapUserView()
	if err != nil {
		a.unmapView(a.transferView())
	}
	return err
}

func (a *arena) mapUserView() error {
	if a.reserver == nil {
		return a.mapView(a.Base, unix.MAP_FIXED_NOREPLACE)
	}
	reserved, err := a.reserver.Reserve(a.Base, a.Bytes)
	if err != nil {
		return err
	}
	if !reserved {
		return unix.EEXIST
	}
	err = a.mapView(a.Base, unix.MAP_FIXED)
	if err != nil {
		a.reserver.Unreserve(a.Base, a.Bytes)
	}
	return err
}

// mapView maps the file with no access allowed. The pager opens the parts that are in use.
func (a *arena) mapView(addr uintptr, flags int) error {
	got, err := a.mmap(addr, flags|unix.MAP_SHARED, a.File)
	if err != nil {
		return err
	}
	if got != addr { // Linux before 4.17 takes MAP_FIXED_NOREPLACE for a hint
		a.unmapView(got)
		return unix.EEXIST
	}
	// No advice is needed for right results, and not every kernel knows each. Without MADV_DONTDUMP, a core dump
	// would give pages to all of the file.
	view := unsafe.Slice((*byte)(unsafe.Add(nil, addr)), a.Bytes)
	for _, advice := range []int{unix.MADV_HUGEPAGE, unix.MADV_DONTFORK, unix.MADV_DONTDUMP} {
		_ = unix.Madvise(view, advice)
	}
	return nil
}

func (a *arena) mmap(addr uintptr, flags, file int) (uintptr, error) {
	got, err := unix.MmapPtr(file, 0, unsafe.Add(nil, addr), uintptr(a.Bytes), unix.PROT_NONE, flags|unix.MAP_NORESERVE)
	return uintptr(got), err
}

func (a *arena) unmapView(addr uintptr) { _ = unix.MunmapPtr(unsafe.Add(nil, addr), uintptr(a.Bytes)) }

// closeFiles leaves the views, which keep the arena's index taken and the file's pages alive.
func (a *arena) closeFiles() {
	_ = unix.Close(a.File)
	_ = unix.Close(a.SimFile)
}

func (a *arena) unmapViews() {
	arenasMu.Lock()
	defer arenasMu.Unlock()
	a.unmapView(a.transferView())
	if a.reserver == nil {
		a.unmapView(a.Base)
		return
	}
	// The driver reserved the addresses with an anonymous mapping, and expects to find one there.
	_, _ = a.mmap(a.Base, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, -1)
	a.reserver.Unreserve(a.Base, a.Bytes)
}
