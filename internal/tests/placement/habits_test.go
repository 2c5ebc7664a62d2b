package placement

import (
	"errors"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image/imagetest"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

const (
	pageBytes          = 4096
	page               = pageBytes / 4 // elements
	partlyFetchedBytes = 64 << 10
)

// scattering returns a resident slice whose writes the Runtime expects to be scattered.
func scattering(r *Rig) []uint32 {
	s := r.Filled(8*Block, 0)
	must.Succeed(r.T, unimem.Advise(s, unimem.Prefer(r.Devices()[0]))) // or it would count as thrashing
	for range 10 {
		r.Run("peek", 1, r.Make(1), unimem.In(s), 0)
		s[Block+5], s[5*Block+5] = Block+5, 5*Block+5
	}
	r.Peek(s, 0)
	return s
}

// wantUploaded checks what a kernel that reads all of s is sent, and that it then has what the host has.
func wantUploaded(r *Rig, s []uint32, bytes int64) {
	r.T.Helper()
	seen := r.Make(len(s))
	r.WantMoved(bytes, 0, func() { r.Run("add", len(s), unimem.Out(seen), unimem.In(s), unimem.In(r.Make(len(s))), len(s)) })
	WantEach(r.T, seen, func(i uint32) uint32 { return s[i] })
}

func scatterWrites(t *testing.T, r *Rig) {
	s := scattering(r)
	s[3], s[4], s[2*Block+page], s[2*Block+9*page], s[len(s)-1] = 1, 2, 3, 4, 5
	wantUploaded(r, s, 4*pageBytes)

	// Enough blocks for a device to gather, behind a kernel that still reads them.
	r.Delay(r.Devices()[0].Stream())
	before := r.Make(1)
	r.Run("peek", 1, before, unimem.In(s), 77)
	for i := range 16 {
		s[i*Block/2+77] = 6
	}
	wantUploaded(r, s, 16*pageBytes)
	must.Equal(t, "what the earlier kernel saw", before[0], 77)

	for i := range 5 {
		s[3*Block+i*7*page] = 9
	}
	wantUploaded(r, s, BlockBytes)
}

func TestScatteredWritesUploadPages(t *testing.T) { On(t, Discrete, unimem.Options{}, scatterWrites) }

// The kernel that gathers pages is PTX, which a driver may be unable to compile.
func TestPagesGoOneByOneWithoutTheDriversCompiler(t *testing.T) {
	Isolated(t, func() {
		r := NewRig(t, unimem.Options{Devices: []string{"cuda"}})
		must.Fail(t, ErrorOf(r.Load(imagetest.PlainPTX)), nil, "JIT")
		scatterWrites(t, r)
	}, "CUDA_DISABLE_PTX_JIT=1", "CUDA_CACHE_DISABLE=1")
}

func TestPagesAreNotAllThatANewHomeLacks(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := scattering(r)
		s[3] = 1
		must.Succeed(t, unimem.Advise(s, unimem.Prefer(unimem.Host)))
		r.Peek(s, 0)
		must.Succeed(t, unimem.Advise(s, unimem.NoPreference()))
		must.Succeed(t, unimem.Prefetch(s, r.Devices()[0], nil))
		must.Equal(t, "written", r.Peek(s, 3), 1)
		must.Equal(t, "the rest of its block", r.Peek(s, 3*page), 3*page)
	})
}

func TestKernelInPlaceEndsAPatch(t *testing.T) {
	On(t, []string{"sim,cpu", "cuda,cpu"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := scattering(r)
		s[3] = 1
		r.RunOn(r.Devices()[1].Stream(), "fill", 1, s[9*page:][:1], 1, 77)
		must.Equal(t, "the host's write", r.Peek(s, 3), 1)
		must.Equal(t, "the cpu's", r.Peek(s, 9*page), 77)
	})
}

func TestSequentialWriterEndsTheHabitOfPages(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := scattering(r)
		HostFill(s, 9)
		r.Peek(s, 0)
		s[3] = 1
		wantUploaded(r, s, BlockBytes)
	})
}

func TestLoneReadsFetchPages(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := r.Resident(4 * Block)
		const at = Block + 100*page
		sample := func(seed uint32, bytes int64) {
			t.Helper()
			r.Run("fill", len(s), unimem.Out(s), len(s), seed)
			r.WantMoved(0, bytes, func() { WantEach(t, s[at:at+2*page], From(seed+at)) })
		}
		for seed, bytes := range []int64{BlockBytes, BlockBytes, partlyFetchedBytes, partlyFetchedBytes} {
			sample(uint32(seed), bytes)
		}
		WantEach(t, s, From(3))

		// A reader that goes on, time after time, gets whole blocks again.
		for seed := range uint32(4) {
			r.Run("fill", len(s), unimem.Out(s), len(s), seed)
			WantEach(t, s[Block:], From(seed+Block))
		}
		sample(9, BlockBytes)
	})
}

func TestFetchedPagesEndWithTheirBlock(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := r.Computed(Chunk, 1)
		const pagesBehind = 4
		r.WantMoved(0, (pagesBehind+1)*pageBytes, func() { must.Equal(t, "a block's last element", s[Block-1], Block) })
		WantEach(t, s, From(1))
	})
}

func TestAFirstTouchFetchesPagesAndBacksNoChunk(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := r.Computed(Chunk, 1)
		r.WantMoved(0, 2*partlyFetchedBytes, func() {
			must.Equal(t, "two elements", [2]uint32{s[9], s[7*Block+100*page]}, [2]uint32{10, 7*Block + 100*page + 1})
		})
		must.Equal(t, "the host's memory", r.Stats().HostBytes, 2*BlockBytes)
		r.WantMoved(0, ChunkBytes-2*partlyFetchedBytes, func() { WantEach(t, s, From(1)) })

		// What a first touch has left on the host is gone for the next owner, and after a Discard.
		other := r.Computed(3*Block, 5)
		must.Equal(t, "an element", other[Block], Block+5)
		must.Succeed(t, errors.Join(unimem.Discard(other, nil), r.Sync()))
		must.Equal(t, "the host's memory after a Discard", r.Stats().HostBytes, ChunkBytes)
		WantEach(t, other, Zero)
	})
}

func TestASliceGoesWhileTheNextIsFilled(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		a, b := r.Resident(Block), r.Resident(Block)
		r.WantMoved(BlockBytes, 0, func() {
			HostFill(a, 1)
			HostFill(b, 2)
		})
		wantUploaded(r, a, 0)
		wantUploaded(r, b, BlockBytes)

		// Slices that are filled side by side lose one upload by that, and then no more.
		sideBySide := func() {
			for i := range a {
				a[i], b[i] = b[i], a[i]
			}
			r.Run("add", Block, r.Make(Block), unimem.In(a), unimem.In(b), Block)
			must.Succeed(t, r.Sync())
		}
		r.WantMoved(3*BlockBytes, 0, sideBySide)
		r.WantMoved(2*BlockBytes, 0, sideBySide)
		wantUploaded(r, a, 0)
	})
}

func TestAWriterThatLooksBackKeepsItsLastBlock(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := r.Resident(4 * Block)
		r.WantMoved(3*BlockBytes, 0, func() { HostFill(s, 1) })
		wantUploaded(r, s, BlockBytes)

		lookBack := func() {
			for b := range 4 {
				HostFill(s[b*Block:][:Block], 2)
				s[max(b*Block-1, 0)] = 3
			}
			r.Peek(s, 0)
		}
		lookBack()
		must.Equal(t, "uploaded", r.During(lookBack).BytesToDevice, 4*BlockBytes)
		wantUploaded(r, s, 0)
	})
}

func TestLazyLearnsNothing(t *testing.T) {
	On(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, r *Rig) {
		s := scattering(r)
		s[3] = 1
		wantUploaded(r, s, BlockBytes)
		for seed := range uint32(4) {
			r.Run("fill", len(s), unimem.Out(s), len(s), seed)
			r.WantMoved(0, BlockBytes, func() { must.Equal(t, "element", s[0], seed) })
		}
	})
}

func TestResultThatIsRewrittenTakesOneFault(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s := r.Make(1)
		cycles := func(n int, rewrite bool) unimem.Stats {
			return r.During(func() {
				for range n {
					before := s[0]
					if rewrite {
						before++
						s[0] = before
					}
					r.Run("scramble", 1, s, 1, 1)
					must.Equal(t, "result", s[0], 3*before+1)
				}
			})
		}
		cycles(4, true)
		stats := cycles(17, true)
		must.Equal(t, "read and write faults", [2]int64{stats.ReadFaults, stats.WriteFaults}, [2]int64{17, 1})
		cycles(18, false)
		must.Equal(t, "uploaded once the writes have stopped", cycles(5, false).BytesToDevice, 0)
	})
}

func TestNoRewriteIsGuessedWhileAKernelReads(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, seen, st := r.Make(1), r.Make(1), r.NewStream()
		for range 4 {
			r.Run("fill", 1, s, 1, 5)
			must.Equal(t, "result", s[0], 5)
			s[0] = 0
		}
		r.Run("fill", 1, s, 1, 7)
		resume := r.Stall(st)
		r.RunOn(st, "peek", 1, unimem.Out(seen), unimem.In(s), 0)
		must.Equal(t, "result", s[0], 7)
		must.Equal(t, "on another stream", r.Peek(s, 0), 7)
		resume()
	})
}

func TestPagesWaitForNoReaderOfOtherBlocks(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, reader, seen, other := scattering(r), r.NewStream(), r.Computed(1, 0), r.Computed(1, 0)
		must.Succeed(t, r.Sync())
		resume := r.Stall(reader)
		r.RunOn(reader, "peek", 1, other, unimem.In(s[3*Block:][:1]), 0)
		for _, b := range []int{0, 2, 4, 6} {
			s[b*Block] = 7
		}
		r.WantMoved(4*pageBytes, 0, func() { r.Run("peek", 1, seen, unimem.In(s), 6*Block) })
		s[0] = 8
		must.Equal(t, "what the kernel saw", seen[0], 7)
		resume()
	})
}

func TestAReadWaitsForNoUploadOfOtherBlocks(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, st, seen := r.Computed(3*Block, 0), r.NewStream(), r.Computed(2, 0)
		s[0], s[2*Block] = 1, 1
		r.Peek(s, 0)
		resume := r.Stall(st)
		r.RunOn(st, "peek", 1, seen, unimem.In(s), 0)
		s[0], s[2*Block] = 2, 2
		r.RunOn(st, "peek", 1, seen[1:], unimem.In(s), 0)
		must.Equal(t, "the block between two that wait to go", s[Block], Block)
		resume()
		WantEach(t, seen, From(1))
	})
}

func TestBlocksMoveWholeDuringDo(t *testing.T) {
	On(t, Exposing, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, st := r.Make(Block), r.NewStream()
		for seed := range uint32(3) {
			r.Run("fill", len(s), unimem.Out(s), len(s), seed)
			must.Equal(t, "element", s[page], seed+page)
		}
		r.Run("fill", len(s), unimem.Out(s), len(s), 3)
		r.WantMoved(0, BlockBytes, func() {
			must.Succeed(t, st.Do(func(native unimem.Native) error {
				Elsewhere(func() { Sink = s[page] })
				return r.ScrambleAt(st, native, 1, 0)
			}, s[:1]))
		})
		must.Equal(t, "what the work wrote", s[0], 9)
	})
}

func TestPagesOfALostDevice(t *testing.T) {
	IsolatedOn(t, []string{"sim,sim", "sim-gpu,sim-gpu", "cuda,sim"}, func(t *testing.T, r *Rig) {
		partlyDirty, partlyFetched := scattering(r), r.Make(Block)
		for seed := range uint32(3) {
			r.Run("fill", Block, unimem.Out(partlyFetched), Block, seed)
			must.Equal(t, "element", partlyFetched[0], seed)
		}
		partlyDirty[3] = 1
		r.Run("crash", 1, r.Make(1), r.Make(1), 8)
		must.Fail(t, r.Devices()[0].Stream().Sync(), unimem.ErrDeviceLost)

		WantEach(t, partlyFetched[:page], From(2))
		must.Fail(t, FaultIn(func() { Sink = partlyFetched[Block-1] }), nil, "invalid memory address")
		partlyDirty[9*page] = 2
		seen := r.Make(Block)
		r.RunOn(r.Devices()[1].Stream(), "add", Block, unimem.Out(seen), unimem.In(partlyDirty), unimem.In(r.Make(Block)), Block)
		WantEach(t, seen, func(i uint32) uint32 { return partlyDirty[i] })
		must.Equal(t, "what the host wrote", [2]uint32{seen[3], seen[9*page]}, [2]uint32{1, 2})
	})
}
