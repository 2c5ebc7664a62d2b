//go:build linux && amd64 && cgo

package engine_test

import (
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/image/imagetest"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

// The hold is released too late for the pager to hear of it, and before the launch has found it.
func TestCloseBesideALaunchThatMeetsAHold(t *testing.T) {
	IsolatedOn(t, Discrete, func(t *testing.T, r *Rig) {
		release := r.Hold(r.Computed(10, 1))
		closed := make(chan error)

		// These are the steps of a Launch that Close overtakes.
		rt := (*engine.Runtime)(r.Runtime)
		stream := rt.Devices()[0].Stream()
		must.Succeed(t, rt.Enter())
		go func() { closed <- r.Close() }()
		must.Equal(t, "Close has begun", testproc.Eventually(rt.IsClosing), true)
		release()
		err := stream.SubmitOverEverything()
		rt.Leave()
		must.Fail(t, err, unimem.ErrClosed)
		must.Succeed(t, <-closed)
	})
}

func TestARuntimeForgetsTheKernelsOfAClosedModule(t *testing.T) {
	On(t, []string{"sim", "cpu"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		rt := (*engine.Runtime)(r.Runtime)
		before := rt.KernelCount()
		for range 3 {
			CheckVersion1(t, r.Runtime, imagetest.Version1)
		}
		must.Equal(t, "kernels", rt.KernelCount(), before)
	})
}
