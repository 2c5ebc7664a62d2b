package worker

/*
#cgo CFLAGS: -D_GNU_SOURCE -std=gnu11
#include "protocol.h"
*/
import "C"

import (
	"embed"
	"encoding/binary"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/printable"
)

// Header holds protocol.h and shadow.h, for a worker that is compiled at run time.
//
//go:embed protocol.h shadow.h
var Header embed.FS

// A Request is an um_request_kind. protocol.h gives the arguments and the answer of each.
type Request uint64

// The requests. A worker refuses those that its device has no use for.
const (
	AttachInPlace  Request = C.UM_ATTACH_IN_PLACE
	AttachDiscrete Request = C.UM_ATTACH_DISCRETE
	Back           Request = C.UM_BACK
	Unback         Request = C.UM_UNBACK
	MapInPlace     Request = C.UM_MAP_IN_PLACE
	MapPeer        Request = C.UM_MAP_PEER
	Unmap          Request = C.UM_UNMAP
	Load           Request = C.UM_LOAD
	Function       Request = C.UM_FUNCTION
	Variable       Request = C.UM_VARIABLE
	Set            Request = C.UM_SET
	Unload         Request = C.UM_UNLOAD
	Made           Request = C.UM_MADE
	Freed          Request = C.UM_FREED_AT
	Import         Request = C.UM_IMPORT
	Release        Request = C.UM_RELEASE
	Shadow         Request = C.UM_SHADOW
)

// A Refusal is a worker's own words for why it did not do what it was asked.
type Refusal string

func (r Refusal) Error() string { return printable.Text(string(r)) }

// A WorkKind is an um_work_kind.
type WorkKind uint32

// The kinds of work that a worker is sent unless it checks its kernels.
const (
	Copy       WorkKind = C.UM_COPY
	Zero       WorkKind = C.UM_ZERO
	Launch     WorkKind = C.UM_LAUNCH
	Fence      WorkKind = C.UM_FENCE
	Follow     WorkKind = C.UM_FOLLOW
	CloseQueue WorkKind = C.UM_CLOSE_QUEUE

	StartStopwatch WorkKind = C.UM_START_STOPWATCH
	StopStopwatch  WorkKind = C.UM_STOP_STOPWATCH
)

// Work is an um_work.
type Work struct {
	Kind            WorkKind
	Queue, Other    int
	Timed           bool
	Dst, Src        uintptr
	Bytes           int64
	Seq             uint64
	Kernel          uintptr
	Blocks, Threads [3]uint32
	SharedBytes     uint32
}

// AppendGrants appends an um_grants to a launch's parameters, and then an um_grant for each grant.
func AppendGrants(params []byte, grants []device.Grant, time uint64) []byte {
	params = appendWords(params, time, uint64(len(grants)))
	for _, g := range grants {
		var writable uint64
		if g.Writable {
			writable = 1
		}
		params = appendWords(params, uint64(g.Addr), uint64(g.Bytes), uint64(g.Shift), writable, uint64(g.ElementBytes), g.Launch)
	}
	return params
}

func appendWords(message []byte, words ...uint64) []byte {
	for _, word := range words {
		message = binary.NativeEndian.AppendUint64(message, word)
	}
	return message
}
