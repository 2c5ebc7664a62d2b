package placement

import (
	"errors"
	"io"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/sysmem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A launch copies its bytes of a held block on its own stream, which may get there long after the release.
func TestAFrameOutlastsTheCopiesOfAHeldBlock(t *testing.T) {
	On(t, Discrete, withHostBlocks(4), func(t *testing.T, r *Rig) {
		s, other, out := r.Filled(5*Block, 1), r.Make(8*Block), r.MakeWith(1, unimem.OnHost())
		r.Run("peek", 1, unimem.Out(out), unimem.In(s), 0)
		must.Succeed(t, r.Sync())
		stalled, release := r.NewStream(), r.Hold(s[:Block])
		resume := r.Stall(stalled)
		before := r.Stats().Launches
		launch := Start(func() error {
			return stalled.Launch(r.Kernels["peek"], OneThread, unimem.Out(out), unimem.In(s[:Block]), 7)
		})
		for r.Stats().Launches == before {
			time.Sleep(time.Millisecond)
		}
		release()
		r.RunOn(r.NewStream(), "fill", Block, unimem.Out(s[:Block]), Block, 100)
		HostFill(other, 1000)
		resume()
		must.Succeed(t, launch.Wait())
		must.Equal(t, "what the first kernel has read", out[0], 8)
		WantEach(t, s[:Block], From(100))
		WantEach(t, other, From(1000))
	})
}

// The host has room for only one chunk on its way.
func TestDevicesThatAreNoPeersTakeTurnsWithCachedMemory(t *testing.T) {
	On(t, []string{"sim-apart,sim-apart", "cuda-apart,cuda-apart"}, withHostBlocks(24), func(t *testing.T, r *Rig) {
		s := r.Filled(2*Chunk, 1)
		var all sync.WaitGroup
		for _, d := range r.Devices() {
			out := r.MakeWith(1, unimem.OnHost())
			all.Go(func() {
				for !t.Failed() && r.Stats().BytesToHost < 6*ChunkBytes {
					err := d.Stream().Launch(r.Kernels["peek"], OneThread, unimem.Out(out), unimem.In(s), Chunk)
					if err != nil || out[0] != Chunk+1 {
						t.Errorf("a kernel has read %d, with the error %v", out[0], err)
					}
				}
			})
		}
		all.Wait()
	})
}

func TestOnlyWritersWaitForADoThatReadsCachedMemory(t *testing.T) {
	On(t, []string{"sim"}, withHostBlocks(4), func(t *testing.T, r *Rig) {
		s := r.Computed(5*Block, 1)
		var writer *Call
		must.Succeed(t, r.NewStream().Do(func(unimem.Native) error {
			err := Start(func() error { return ErrorOf(unimem.Write(io.Discard, s)) }).Wait()
			writer = Start(func() error { return r.Launch(r.Kernels["fill"], OneThread, unimem.Out(s[:1]), 1, 9) })
			if !writer.Blocks() || s[0] != 1 {
				return errors.New("a kernel has overtaken the function")
			}
			return err
		}, unimem.In(s)))
		must.Succeed(t, writer.Wait())
		must.Equal(t, "the first element", s[0], 9)
	})
}

func TestMakeTakesRoomFromMemoryThatNoDoIsUsing(t *testing.T) {
	On(t, []string{"sim", "sim-exposed", "cuda"}, withHostBlocks(24), func(t *testing.T, r *Rig) {
		idle, used := r.Computed(6*Block, 1), r.Computed(6*Block, 2)
		must.Succeed(t, r.NewStream().Do(func(unimem.Native) error {
			return Start(func() error { return ErrorOf(unimem.Make[uint32](r.Runtime, 12*Block, unimem.OnHost())) }).Wait()
		}, unimem.In(used)))
		WantEach(t, idle, From(1))
	})
}

func TestMakeWaitsForTheKernelsThatKeepTheCacheFull(t *testing.T) {
	On(t, Discrete, withHostBlocks(12), func(t *testing.T, r *Rig) {
		s, out := r.Filled(13*Block, 1), r.MakeWith(1, unimem.OnHost())
		for range 8 {
			r.Delay(r.Devices()[0].Stream())
		}
		r.Run("peek", 1, unimem.Out(out), unimem.In(s), 12*Block)
		HostFill(s[5*Block:], 2)
		r.MakeWith(8*Block, unimem.OnHost())
		must.Equal(t, "what the kernel has read", out[0], 1+12*Block)
		WantEach(t, s[5*Block:], From(2))
	})
}

func TestMakesShareTheRoomOfAFullCache(t *testing.T) {
	On(t, Discrete, withHostBlocks(40), func(t *testing.T, r *Rig) {
		s := r.Filled(41*Block, 1)
		var calls []*Call
		for range 8 {
			calls = append(calls, Start(func() error { return ErrorOf(unimem.Make[uint32](r.Runtime, 4*Block, unimem.OnHost())) }))
		}
		for _, call := range calls {
			must.Succeed(t, call.Wait())
		}
		WantEach(t, s, From(1))
	})
}

func TestMakeTakesAllOfTheCacheBesideFaults(t *testing.T) {
	On(t, Discrete, withHostBlocks(6), func(t *testing.T, r *Rig) {
		s, block := r.Computed(8*Block, 1), 0
		defer Meanwhile(t, func() error {
			block = (block + 3) % 8
			s[block*Block]++
			return nil
		})()
		for r.Stats().HostBytes < 4*BlockBytes {
			time.Sleep(time.Millisecond)
		}
		r.MakeWith(6*Block, unimem.OnHost())
	})
}

func TestALostDeviceKeepsNoNewMemory(t *testing.T) {
	IsolatedOn(t, []string{"sim,sim"}, func(t *testing.T, r *Rig) {
		const n = 6 * Block
		freed, small := r.Make(n), r.Make(1)
		must.Succeed(t, unimem.Free(freed))
		r.Run("crash", 1, small, small, 8)
		must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "crash")
		neighbour, large := r.Filled(1, 2), r.Filled(n, 1)
		WantEach(t, large, From(1))
		WantEach(t, neighbour, From(2))
	}, "UNIMEM_HOST_MEMORY_LIMIT=8MiB")
}

func TestAPeerRefusesOnDeviceMemoryOfALostDevice(t *testing.T) {
	IsolatedOn(t, []string{"sim,sim"}, func(t *testing.T, r *Rig) {
		s, out := r.MakeWith(1, unimem.OnDevice(r.Devices()[0])), r.MakeWith(1, unimem.OnHost())
		_, peer := r.Both()
		r.RunOn(peer, "peek", 1, unimem.Out(out), unimem.In(s), 0)
		must.Succeed(t, r.Sync())
		r.Run("crash", 1, r.Make(1), r.Make(1), 8)
		must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "crash")
		err := peer.Launch(r.Kernels["peek"], OneThread, unimem.Out(out), unimem.In(s), 0)
		must.Fail(t, err, unimem.ErrDeviceLost, "is OnDevice memory")
	})
}

func TestAFaultThatLacksMappingsForTheCacheFails(t *testing.T) {
	if Sanitized() || sysmem.MaxMappings() > 1<<20 {
		t.Skip("a sanitizer needs mappings of its own, and so many would take too long to use up")
	}
	IsolatedOn(t, []string{"sim"}, func(t *testing.T, r *Rig) {
		s := r.Computed(8*Block, 1)
		WantEach(t, s, From(1))
		pages := make([]unsafe.Pointer, 0, sysmem.MaxMappings())
		err := FaultIn(func() {
			for {
				page, err := unix.MmapPtr(-1, 0, nil, 1, len(pages)%2*unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
				if err != nil {
					break
				}
				pages = append(pages, page)
			}
			Sink = s[0]
		})
		for _, page := range pages {
			must.Succeed(t, unix.MunmapPtr(page, 1))
		}
		must.Fail(t, err, nil, "invalid memory address")
		WantEach(t, s, From(1))
	}, "UNIMEM_HOST_MEMORY_LIMIT=8MiB")
}
