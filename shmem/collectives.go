//go:build linux && amd64 && cgo

package shmem

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
)

// Broadcast, AllGather and AllReduce pass their data through two buffers in each PE's segment, a piece at a time, with
// barriers in between. So their slices may be any memory. The first barrier finds a disagreement before any of that
// memory has changed.

// A bufferedCall is one PE's part in such a call. After a problem it moves no more data, but it still comes to the next
// barrier, where the other PEs wait for it and learn of the problem.
type bufferedCall struct {
	pe      *PE
	call    call
	problem error
}

func (pe *PE) newBufferedCall(described call, elem reflect.Type, dst, src mem.Span) *bufferedCall {
	pe.mu.RLock()
	defer pe.mu.RUnlock()
	return &bufferedCall{pe, described, cmp.Or(checkElement(elem), pe.checkLocalLocked(dst, "the destination"), pe.checkLocalLocked(src, "the source"))}
}

func (c *bufferedCall) require(ok bool, problem func() error) {
	if !ok && c.problem == nil {
		c.problem = problem()
	}
}

func (c *bufferedCall) move(op symmetric.Op, rank int, offset int64, local []byte) {
	if c.problem == nil && len(local) > 0 {
		c.problem = c.pe.job.transfer(op, rank, offset, local, true)
	}
}

func (c *bufferedCall) agree() error { return c.pe.agree(c.call, c.problem) }

// eachPiece calls f at least once, with ranges of elements that fit a buffer.
func eachPiece(n, size int, f func(lo, hi int) error) error {
	step := symmetric.BufferBytes / size
	for lo := 0; lo == 0 || lo < n; lo += step {
		if err := f(lo, min(lo+step, n)); err != nil {
			return err
		}
	}
	return nil
}

// Broadcast is collective, and gives every PE's s the elements of PE root's. s may be any memory.
func Broadcast[T any](pe *PE, s []T, root int) error {
	elem := reflect.TypeFor[T]()
	data := mem.BytesOf(s)
	return failed("broadcast", pe.collective(func() error {
		c := pe.newBufferedCall(call{inBroadcast, [3]int64{int64(len(s)), int64(elem.Size()), int64(root)}}, elem, mem.SpanOf(s), mem.Span{})
		c.problem = cmp.Or(c.problem, pe.checkRank(root))
		return eachPiece(len(data), 1, func(lo, hi int) error {
			if pe.rank == root {
				c.move(symmetric.Put, root, symmetric.InBuffer, data[lo:hi])
			}
			if err := c.agree(); err != nil {
				return err
			}
			if pe.rank != root {
				c.move(symmetric.Get, root, symmetric.InBuffer, data[lo:hi])
			}
			return c.agree()
		})
	}))
}

// AllGather is collective, and fills every PE's dst with all PEs' src, in the order of their ranks. Each may
// be any memory, and src may be its own part of dst.
func AllGather[T any](pe *PE, dst, src []T) error {
	elem := reflect.TypeFor[T]()
	all, own := mem.BytesOf(dst), mem.BytesOf(src)
	return failed("all-gather", pe.collective(func() error {
		to, from := mem.SpanOf(dst), mem.SpanOf(src)
		c := pe.newBufferedCall(call{inAllGather, [3]int64{int64(len(src)), int64(elem.Size())}}, elem, to, from)
		c.require(len(dst) == pe.Size()*len(src), func() error {
			return fmt.Errorf("the destination has %d elements, and needs %d from each of %d PEs", len(dst), len(src), pe.Size())
		})
		c.require(!to.Overlaps(from) || from.Addr == to.Addr+uintptr(pe.rank*len(own)), func() error {
			return errors.New("the source overlaps the destination, and is not this PE's part of it")
		})
		return eachPiece(len(own), 1, func(lo, hi int) error {
			c.move(symmetric.Put, pe.rank, symmetric.InBuffer, own[lo:hi])
			if err := c.agree(); err != nil {
				return err
			}
			for i := range pe.Size() {
				rank := (pe.rank + i) % pe.Size() // so that not all ask the same PE at once
				c.move(symmetric.Get, rank, symmetric.InBuffer, all[rank*len(own):][lo:hi])
			}
			return c.agree()
		})
	}))
}

func (op Op) name() string { return [...]string{"Sum", "Product", "Min", "Max"}[op] }

func combine[T Number](op Op, result, next []T) {
	for i, x := range next {
		switch op {
		case Sum:
			result[i] += x
		case Product:
			result[i] *= x
		case Min:
			result[i] = min(result[i], x)
		case Max:
			result[i] = max(result[i], x)
		}
	}
}

// AllReduce is collective, and gives each element of every PE's dst the combination of that element of all
// PEs' src. It combines in the order of the ranks, so every PE gets the same bits, in every run. Each slice
// may be any memory, and they may be the same.
func AllReduce[T Number](pe *PE, dst, src []T, op Op) error {
	elem := reflect.TypeFor[T]()
	return failed("all-reduce", pe.collective(func() error {
		to, from := mem.SpanOf(dst), mem.SpanOf(src)
		c := pe.newBufferedCall(call{inAllReduce, [3]int64{int64(len(src)), int64(elem.Kind()), int64(op)}}, elem, to, from)
		c.require(len(dst) == len(src), func() error { return lengthError(len(dst), len(src)) })
		c.require(op >= Sum && op <= Max, func() error { return fmt.Errorf("%d is no Op", op) })
		c.require(!to.Overlaps(from) || to == from, func() error {
			return errors.New("the source overlaps the destination, and is not the same")
		})
		if c.problem != nil {
			return c.agree()
		}
		return eachPiece(len(src), int(elem.Size()), func(lo, hi int) error { return reducePiece(c, dst[lo:hi], src[lo:hi], op) })
	}))
}

// reducePiece has each PE combine one share, and all get the shares. A short piece has few.
func reducePiece[T Number](c *bufferedCall, dst, src []T, op Op) error {
	const leastShareBytes = 4096 // a smaller share would cost more in gets than it saves in arithmetic
	pe := c.pe
	size := int(unsafe.Sizeof(src[0]))
	share := max((len(src)+pe.Size()-1)/pe.Size(), leastShareBytes/size)
	shareOf := func(rank int) (lo, hi int) { return min(rank*share, len(src)), min((rank+1)*share, len(src)) }

	c.move(symmetric.Put, pe.rank, symmetric.InBuffer, mem.BytesOf(src))
	if err := c.agree(); err != nil {
		return err
	}
	lo, hi := shareOf(pe.rank)
	result, next := make([]T, hi-lo), make([]T, hi-lo)
	c.move(symmetric.Get, 0, symmetric.InBuffer+int64(lo*size), mem.BytesOf(result))
	for rank := 1; rank < pe.Size(); rank++ {
		c.move(symmetric.Get, rank, symmetric.InBuffer+int64(lo*size), mem.BytesOf(next))
		combine(op, result, next)
	}
	c.move(symmetric.Put, pe.rank, symmetric.OutBuffer, mem.BytesOf(result))
	if err := c.agree(); err != nil {
		return err
	}
	for rank := range pe.Size() {
		lo, hi := shareOf(rank)
		c.move(symmetric.Get, rank, symmetric.OutBuffer, mem.BytesOf(dst[lo:hi]))
	}
	return c.agree()
}
