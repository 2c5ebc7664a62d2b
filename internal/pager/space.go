// Package pager keeps the host's and the devices' copies of shared memory coherent. It is written in
// C, because nothing that a page fault waits for may need the Go scheduler. The top of pager.h tells the
// mechanism and the layers. The Go here only converts types and errors.
//
// An address passed in must stay in a live allocation, or region, until the call returns.
package pager

/*
#cgo CFLAGS: -D_GNU_SOURCE -std=gnu11
#cgo LDFLAGS: -lpthread
#include "pager.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/sysmem"
)

// A Space is one Runtime's addresses, with the devices that use them.
type Space struct {
	c       *C.struct_um_space
	devices []attachedDevice
	shadow  []byte // nil unless it checks
}

type attachedDevice struct {
	device.Device
	name string
}

var setBudgetOnce sync.Once

func installHandler() error {
	// The other half is left to Go's allocator, which dies when it cannot map.
	setBudgetOnce.Do(func() { SetMappingBudget(sysmem.MaxMappings() / 2) })
	switch result, err := C.um_install_handler(); result {
	case C.UM_HANDLER_DISPLACED:
		return errors.New("another SIGSEGV handler has replaced unimem's; install it before the first Open, and unimem will pass its faults on to it")
	case C.UM_HANDLER_FAILED:
		return fmt.Errorf("install the SIGSEGV handler: %w", err)
	}
	return nil
}

// ServeCProgram comes before Open, in a process whose program is not Go's. Its system calls do not pass through
// package syscall, which is left alone, and its own handler of a fault gets the true address.
func ServeCProgram() {
	interceptOnce.Do(func() {})
	C.um_keep_fault_addresses()
}

// ReportLongWait has the first fault that waits for ten seconds say so on the standard error.
func ReportLongWait() { C.um_report_long_wait() }

// SetMappingBudget sets how many memory mappings the protection of blocks may take, in all spaces.
func SetMappingBudget(mappings int64) { C.um_set_mapping_budget(C.long(mappings)) }

// Mappings returns how many it takes now, at most.
func Mappings() int64 { return int64(C.um_mappings()) }

// Open starts to serve the faults in memory, whose two views must allow no access. It counts the
// host memory that has pages in backed, which must not be Go memory. The pager keeps the huge page at spare for itself.
//
// $UNIMEM_PREDICT_OFF names rules of paging to switch off, for measuring what each earns.
func Open(memory device.Memory, spare uintptr, paging policy.Paging, backed *atomic.Int64, traced bool) (*Space, error) {
	rules, err := paging.Rules.Without(os.Getenv("UNIMEM_PREDICT_OFF"))
	if err != nil {
		return nil, fmt.Errorf("$UNIMEM_PREDICT_OFF: %w", err)
	}
	paging.Rules = rules
	if err := installHandler(); err != nil {
		return nil, err
	}
	if err := interceptSystemCalls(); err != nil {
		return nil, err
	}
	c := C.um_space_open(C.uintptr_t(memory.Base), C.size_t(memory.Bytes), C.uintptr_t(spare), C.int(memory.File), *(*cPaging)(unsafe.Pointer(&paging)),
		(*C.int64_t)(unsafe.Pointer(backed)), C.bool(traced))
	if c == nil {
		return nil, errs.ErrOutOfMemory
	}
	return &Space{c: c}, nil
}

// Attach adds a device, which gets the next index. Errors call it name.
func (s *Space) Attach(d device.Device, name string, record *ledger.Record) error {
	s.devices = append(s.devices, attachedDevice{d, name})
	if C.um_space_attach(s.c, (*C.struct_um_device)(unsafe.Pointer(d.Table())), counters(record)) != C.UM_OK {
		return errors.New("cannot make the streams for transfers; the device has failed, or has no memory left")
	}
	return nil
}

func counters(record *ledger.Record) *C.struct_um_counters {
	return (*C.struct_um_counters)(unsafe.Pointer(record))
}

// Stop ends the service of faults and system calls, and waits for those that are being served.
func (s *Space) Stop() { C.um_space_stop(s.c) }

// Close closes every queue. It comes after Stop, and no region may be left.
func (s *Space) Close() {
	C.um_space_close(s.c)
	if s.shadow != nil {
		_ = unix.Munmap(s.shadow)
	}
}

// Host stands in for a device's index where none is meant.
const Host = -1

// UnpinningWaits reports whether some device has work that releasing pinned memory would wait for.
func (s *Space) UnpinningWaits() bool { return bool(C.um_unpinning_waits(s.c)) }

// Loss returns why a device is lost, or nil if no call has found it to be.
func (s *Space) Loss(device int) error {
	if why := C.um_device_loss(s.c, C.int(device)); why != nil {
		return fmt.Errorf("%s: %w: %s", s.devices[device].name, errs.ErrDeviceLost, C.GoString(why))
	}
	return nil
}

// Probe is Loss, but first asks the device.
func (s *Space) Probe(device int) error {
	C.um_probe(s.c, C.int(device))
	return s.Loss(device)
}

// ErrHeld means that nothing was done, because an Implied access or a Retire met a hold,
// or because bytes that the work reads and writes are [Space.WidelyHeld].
var ErrHeld = errors.New("memory is held")

func (s *Space) check(status C.int) error {
	switch {
	case status == C.UM_OK:
		return nil
	case status >= C.UM_PANICKED:
		return s.undefined(status)
	case status >= C.UM_LOST:
		return s.Loss(int(status - C.UM_LOST))
	case status == C.UM_HELD:
		return ErrHeld
	case status == C.UM_NO_ROOM:
		return ErrNoRoom
	case status == C.UM_NO_MAPPINGS:
		return fmt.Errorf("%w mappings; release some holds, or raise vm.max_map_count", errs.ErrOutOfMemory)
	}
	return errs.ErrOutOfMemory
}
