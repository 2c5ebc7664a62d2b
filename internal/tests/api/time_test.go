package api

import (
	"errors"
	"testing"
	"time"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// The bounds in these tests hold however slow the machine is. A kernel that dawdles takes at least its time, and a call
// of Time cannot count the time in which the stream was known to do nothing.

// leastDelay is what Rig.Delay takes on a device whose clock ticks at 3 GHz.
const leastDelay = 10 * time.Millisecond

// timed returns what Time gives, and how long the call took.
func timed(t *testing.T, s *unimem.Stream, f func()) (device, wall time.Duration) {
	t.Helper()
	start := time.Now()
	device, err := s.Time(func() error {
		f()
		return nil
	})
	must.Succeed(t, err)
	return device, time.Since(start)
}

func wantBetween(t *testing.T, what string, got, least, most time.Duration) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("%s took %v, want %v to %v", what, got, least, most)
	}
}

func TestTime(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		const pause = 20 * time.Millisecond
		s, other := r.NewStream(), r.NewStream()
		r.Delay(s)
		nothing, _ := timed(t, s, func() { r.Delay(other) })
		must.Equal(t, "the time of earlier work, and of another stream's", nothing, 0)

		var first, second time.Duration
		both, wall := timed(t, s, func() {
			first, _ = timed(t, s, func() { r.Delay(s) })
			time.Sleep(pause)
			r.Delay(s)
			second, _ = timed(t, s, func() { r.Delay(s) })
		})
		wantBetween(t, "the first inner call", first, leastDelay, both)
		wantBetween(t, "the second inner call", second, leastDelay, both)
		wantBetween(t, "three kernels and a pause", both, first+leastDelay+second, wall-pause)

		resume := r.Stall(s)
		x := r.Filled(Block, 1)
		behind, wall := timed(t, s, func() {
			triple(r, s, x, 1)
			time.Sleep(pause)
			resume()
		})
		wantBetween(t, "a kernel behind earlier work", behind, 1, wall-pause)
		WantEach(t, x, Tripled(1, 1))

		b := s.NewBatch()
		for range 3 {
			r.RunOn(b, "dawdle", 1, 3_000_000)
		}
		for range 3 {
			submitted, wall := timed(t, s, func() { must.Succeed(t, b.Submit()) })
			wantBetween(t, "a Batch", submitted, leastDelay/10, wall)
		}

		// These are more than a queue has fences.
		many, wall := timed(t, s, func() { triple(r, s, x[:1], 1100) })
		wantBetween(t, "many kernels", many, 1, wall)
	})
}

func TestTimeCountsTransfers(t *testing.T) {
	On(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, r *Rig) {
		const leastTransfer = 4 * BlockBytes * time.Second / 1e12 // at a terabyte a second
		s, x := r.NewStream(), r.Filled(4*Block, 0)
		prefetch, wall := timed(t, s, func() { must.Succeed(t, unimem.Prefetch(x, s.Device(), s)) })
		wantBetween(t, "a prefetch", prefetch, leastTransfer, wall)
	})
}

func TestTimeAfterAFailure(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	s, failure := r.NewStream(), errors.New("the function has failed")
	wantNothingLeft := func() {
		t.Helper()
		r.Delay(s)
		nothing, _ := timed(t, s, func() {})
		must.Equal(t, "the time of no work", nothing, 0)
	}
	must.Fail(t, ErrorOf(s.Time(func() error { r.Delay(s); return failure })), failure)
	wantNothingLeft()
	func() {
		defer func() { must.Equal(t, "the panic", recover(), any(failure)) }()
		timed(t, s, func() { r.Delay(s); panic(failure) })
	}()
	wantNothingLeft()

	never := func() error { panic("the function was called") }
	must.Fail(t, ErrorOf(s.Time(nil)), nil, "time: the function is nil")
	must.Fail(t, ErrorOf((*unimem.Stream)(nil).Time(never)), nil, "the Stream is nil")
	must.Fail(t, ErrorOf(s.Time(func() error { r.Delay(s); return s.Close() })), unimem.ErrClosed)
	must.Fail(t, ErrorOf(s.Time(never)), unimem.ErrClosed)

	s, x := r.NewStream(), r.Make(1)
	must.Fail(t, ErrorOf(s.Time(func() error { return s.Launch(r.Kernels["crash"], OneThread, x, x, 8) })), unimem.ErrDeviceLost, "crash")
	must.Fail(t, ErrorOf(s.Time(never)), unimem.ErrDeviceLost)
	closing := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	must.Fail(t, ErrorOf(closing.NewStream().Time(closing.Close)), unimem.ErrClosed)
}
