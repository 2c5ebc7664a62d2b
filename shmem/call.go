//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/symmetric"
)

// A callKind tells the collective calls apart. Returning from the PE's function counts as one.
type callKind int64

const (
	inBarrier callKind = iota + 1
	inMake
	inFree
	inFreeAll
	inCompile
	inBroadcast
	inAllReduce
	inAllGather
	returning
)

// A call is what the PEs must agree on at a barrier.
type call struct {
	kind callKind
	args [3]int64
}

func callOf(c *symmetric.Call) call { return call{callKind(c.Kind), c.Args} }

// String returns a sentence fragment, of which a PE is the subject.
func (c call) String() string {
	a := c.args
	if a[0] == refused {
		return "has made a call that failed"
	}
	switch c.kind {
	case inBarrier:
		return "is in a barrier"
	case inMake:
		return fmt.Sprintf("makes %d elements of %d bytes", a[0], a[1])
	case inFree:
		return fmt.Sprintf("frees the %d bytes at offset %d", a[0], a[1])
	case inFreeAll:
		return "frees everything"
	case inCompile:
		return "compiles"
	case inBroadcast:
		return fmt.Sprintf("broadcasts %d elements of %d bytes from PE %d", a[0], a[1], a[2])
	case inAllReduce:
		return fmt.Sprintf("reduces %d elements of %s by %s", a[0], reflect.Kind(a[1]), Op(a[2]).name())
	case inAllGather:
		return fmt.Sprintf("gathers %d elements of %d bytes from each", a[0], a[1])
	}
	return "has returned"
}

// A PE whose call has failed still comes to the barrier, with refused as the first argument, which no valid call has.
// The second is then the index in sharedErrors of the value that its error wraps, or -1.
const refused = -1

var sharedErrors = []error{unimem.ErrOutOfMemory, unimem.ErrNotShared, unimem.ErrDeviceLost, unimem.ErrNoCompiler}

func (c call) refusedFor(problem error) call {
	c.args = [3]int64{refused, -1}
	for i, shared := range sharedErrors {
		if errors.Is(problem, shared) {
			c.args[1] = int64(i)
		}
	}
	return c
}

func disagreement(rank int, c call, different symmetric.Call) error {
	return fmt.Errorf("%w: PE %d %s, but PE %d %s", ErrMismatch, rank, c, different.Rank, callOf(&different))
}

// moreDifferent returns whichever of the two differs more from own, or else the first.
func moreDifferent(own *symmetric.Call, first symmetric.Call, second *symmetric.Call) symmetric.Call {
	distance := func(c *symmetric.Call) int {
		switch {
		case c.Kind != own.Kind:
			return 3
		case c.Args == own.Args:
			return 0
		case c.Args[0] == refused:
			return 2
		}
		return 1
	}
	if distance(second) > distance(&first) {
		return *second
	}
	return first
}
