package unimem

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/backstage"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/pager"
)

// Launch queues k on the stream. The program gets the result that it would get had the kernel
// finished inside the call. A launch that fails its checks has changed nothing.
//
// A pointer parameter takes a slice from [Make], or a part of one, plain or marked with [In], [Out] or
// [Concurrent], or a [Ptr]. The element type must match, but []uint16 serves half types, slices of scalars
// serve vector types, any slice serves void*, and nil or an empty slice is NULL. [Reaches] takes no parameter.
//
// Any other parameter takes a Go value of its kind and size. An int also goes to any numeric
// parameter that it fits, a float64 to float, and a struct to a struct of its size.
// [Window] and [Ptr32] say which parameters take those.
func (s *Stream) Launch(k *Kernel, g Grid, args ...any) error {
	if k == nil || k.rt == nil {
		return failed("launch", errors.New("the Kernel is nil; get one from a Module"))
	}
	if err := s.launch(k, &g, args, nil); err != nil {
		return failed("launch "+k.name, err)
	}
	return nil
}

// launch takes the arguments from raw instead, unless that is nil.
func (s *Stream) launch(k *Kernel, g *Grid, args []any, raw *backstage.RawArgs) error {
	rt, err := s.enter()
	if err != nil {
		return err
	}
	defer rt.leave()
	if k.rt != rt {
		return errors.New("the Kernel belongs to another Runtime")
	}
	if only := k.module.stream; only != nil && only != s {
		return errors.New("the Kernel was compiled by a PE, and runs only on that PE's stream")
	}
	if err := k.module.enter(); err != nil {
		return err
	}
	defer k.module.leave()
	if !k.module.suits(s.device) {
		return k.module.unsuited(s.device)
	}
	f := &k.functions[s.device.index]
	if f.Handle == 0 { // the device was lost before the kernel could be loaded
		return rt.reported(rt.heap.Space.Loss(s.device.index))
	}
	grid, err := g.check(&f.Function)
	if err != nil {
		return err
	}
	c := newCall(s)
	defer calls.Put(c)
	if raw != nil {
		err = c.packRaw(s.device, &f.Signature, raw)
	} else {
		err = c.pack(rt, &f.Signature, args)
	}
	if err != nil || g.Blocks[0] == 0 {
		return err
	}
	if err := c.checkSeen(s.device); err != nil {
		return err
	}

	c.claim.Threads = grid.Size()
	if c.guest == nil {
		return c.launch(s, f, grid)
	}
	work := backstage.Work{Kernel: k.name, Traits: f.Traits, Blocks: grid.BlockCount()}
	return c.launchAsGuest(work, s, f, grid)
}

// launchAsGuest is apart, so that its closure costs other launches no allocation.
func (c *call) launchAsGuest(work backstage.Work, s *Stream, f *function, grid pager.Grid) error {
	return c.submitAsGuest(work, func() error { return c.launch(s, f, grid) })
}

func (c *call) launch(s *Stream, f *function, grid pager.Grid) error {
	return c.submit(s, func() error {
		for i, from := range c.origins {
			if from.slot != reached {
				binary.NativeEndian.PutUint64(c.params[from.slot:], uint64(c.claim.Address(i)))
			}
		}
		if s.device.checker != nil {
			c.appendGrants(s.device, f.Signature.Size)
		}
		return s.queue.Launch(f.described, &grid, c.params, c.claim.Granted)
	})
}

func reachOf(v any) *reach {
	a, _ := v.(Arg)
	return a.reach
}

// pack gives pointers the host's addresses, until it is known where the device finds their targets.
func (c *call) pack(rt *Runtime, signature *kernel.Signature, args []any) (err error) {
	given := 0
	for _, v := range args {
		if reachOf(v) == nil {
			given++
		}
	}
	if given != len(signature.Params) {
		return countError(signature, given)
	}
	c.params = slices.Grow(c.params[:0], signature.Size)[:signature.Size]
	params := signature.Params
	for i := 0; i < len(args) && err == nil; i++ {
		if r := reachOf(args[i]); r != nil {
			err = c.wantReached(rt, r, i)
		} else {
			err, params = c.packOne(rt, &params[0], i, args[i]), params[1:]
		}
	}
	return err
}

func (c *call) packOne(rt *Runtime, p *kernel.Param, position int, v any) error {
	arg, ok := sliceArg(v)
	if !ok {
		if packed, err := c.packForWindow(rt, p, v); packed {
			return argumentError(position, err)
		}
		c.holdsPointers = c.holdsPointers || (v != nil && kernel.HoldsAddresses(reflect.TypeOf(v)))
		if arg, ok = pointerArg(v); !ok || !p.IsPointer() {
			return argumentError(position, p.PackScalar(c.params, v))
		}
	}
	access, err := arg.access(p)
	if err != nil {
		return argumentError(position, err)
	}
	c.noteElements(arg.elem, access)
	binary.NativeEndian.PutUint64(c.params[p.Offset:], uint64(access.Addr))
	return c.want(rt, access, origin{position, p.Offset})
}

func countError(signature *kernel.Signature, given int) error {
	types := make([]string, len(signature.Params))
	for i := range signature.Params {
		types[i] = signature.Params[i].String()
	}
	noun := "arguments"
	if given == 1 {
		noun = "argument"
	}
	return fmt.Errorf("got %d %s, but the kernel takes %d: (%s)", given, noun, len(types), strings.Join(types, ", "))
}
