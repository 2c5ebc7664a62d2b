package pager

// #include "pager.h"
import "C"

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/printable"
)

// AlarmsOfDevice is how many alarms a device has. They fill one huge page.
const AlarmsOfDevice = C.UM_ALARMS

// This compiles only if C and Go agree on an alarm's size.
var _ [unsafe.Sizeof(gokernel.Alarm{})]byte = [C.sizeof_struct_um_alarm]byte{}

// An Alarm is a [gokernel.Alarm] that the pager knows of. alarm.c says what stamps and epochs are.
type Alarm struct {
	*gokernel.Alarm
	index   uint64 // in the Space
	settled *atomic.Uint64
}

// Alarms are those of one device.
type Alarms struct {
	c      *C.struct_um_alarms
	device int
}

// OpenAlarms opens the huge page at addr in the user's view, which no region may have, and pins it if the device pins.
// The caller maps it for the device, and later unpins it.
func (s *Space) OpenAlarms(device int, addr uintptr) (*Alarms, error) {
	c := C.um_open_alarms(s.c, C.int(device), C.uintptr_t(addr))
	if c == nil {
		return nil, errs.ErrOutOfMemory
	}
	return &Alarms{c, device}, nil
}

// At returns one of the alarms. It is valid until the Space closes.
func (as *Alarms) At(i int) Alarm {
	all := (*[AlarmsOfDevice]gokernel.Alarm)(unsafe.Pointer(as.c.alarms))
	return Alarm{&all[i], uint64(as.device*AlarmsOfDevice + i), (*atomic.Uint64)(unsafe.Pointer(&as.c.settled[i]))}
}

func (a Alarm) stamp(epoch uint64) uint64 { return epoch*(mem.MaxDevices*AlarmsOfDevice) + a.index }

// Settle says that the work of all epochs up to this one has finished, and that its panic has been taken.
func (a Alarm) Settle(epoch uint64) {
	for stamp := a.stamp(epoch); ; {
		if old := a.settled.Load(); old >= stamp || a.settled.CompareAndSwap(old, stamp) {
			return
		}
	}
}

// Stamp has the results of the queue's further work depend on an alarm, until the epoch is settled. Epochs count from 1.
func (q *Queue) Stamp(a Alarm, epoch uint64) {
	if stamp := a.stamp(epoch); q.stamp.Load() != stamp {
		q.stamp.Store(stamp)
	}
}

// ClearStamp undoes Stamp, for the queue's next owner.
func (q *Queue) ClearStamp() { q.stamp.Store(0) }

// CheckDefined fails if a panic that nobody has taken yet has left some of the span undefined. It waits for no work.
func (s *Space) CheckDefined(span mem.Span) error {
	return s.check(C.um_check_defined(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// PanicIn returns the panic that a raised alarm tells of.
func PanicIn(a *gokernel.Alarm) error {
	text, _, _ := bytes.Cut(a.Text[:], []byte{0})
	return fmt.Errorf("%w: %s", errs.ErrPanicked, printable.WholeRunes(text))
}

func (s *Space) undefined(status C.int) error {
	alarm := (*gokernel.Alarm)(unsafe.Pointer(C.um_alarm_at(s.c, C.size_t(status-C.UM_PANICKED))))
	return fmt.Errorf("the data is undefined, because %w; call Sync to take the panic", PanicIn(alarm))
}
