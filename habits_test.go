package unimem

import "testing"

const (
	pageBytes    = 4096
	page         = pageBytes / 4 // elements
	glimpseBytes = 64 << 10
)

// scattering returns a resident slice whose writes the Runtime expects to be scattered.
func (r *rig) scattering() []uint32 {
	s := r.filled(8*block, 0)
	must(r.t, Advise(s, Prefer(r.Devices()[0]))) // or it would count as thrashing
	for range 10 {
		r.run("peek", 1, r.make(1), In(s), 0)
		s[block+5], s[5*block+5] = block+5, 5*block+5
	}
	r.peek(s, 0)
	return s
}

// wantUploaded checks what a kernel that reads all of s is sent, and that it then has what the host has.
func (r *rig) wantUploaded(s []uint32, bytes int64) {
	r.t.Helper()
	seen := r.make(len(s))
	r.wantMoved(bytes, 0, func() { r.run("add", len(s), Out(seen), In(s), In(r.make(len(s))), len(s)) })
	wantEach(r.t, seen, func(i uint32) uint32 { return s[i] })
}

func scatterWrites(t *testing.T, r *rig) {
	s := r.scattering()
	s[3], s[4], s[2*block+page], s[2*block+9*page], s[len(s)-1] = 1, 2, 3, 4, 5
	r.wantUploaded(s, 4*pageBytes)

	// Enough blocks for a device to gather, behind a kernel that still reads them.
	r.delay(r.Devices()[0].Stream())
	before := r.make(1)
	r.run("peek", 1, before, In(s), 77)
	for i := range 16 {
		s[i*block/2+77] = 6
	}
	r.wantUploaded(s, 16*pageBytes)
	want(t, "what the earlier kernel saw", before[0], 77)

	for i := range 5 {
		s[3*block+i*7*page] = 9
	}
	r.wantUploaded(s, blockBytes)
}

func TestScatteredWritesUploadPages(t *testing.T) { on(t, discrete, Options{}, scatterWrites) }

// The kernel that gathers pages is PTX, which a driver may be unable to compile.
func TestPagesGoOneByOneWithoutTheDriversCompiler(t *testing.T) {
	isolated(t, func() {
		r := newRig(t, Options{Devices: []string{"cuda"}})
		wantError(t, errorOf(r.Load(plainPTX)), nil, "JIT")
		scatterWrites(t, r)
	}, "CUDA_DISABLE_PTX_JIT=1", "CUDA_CACHE_DISABLE=1")
}

func TestPagesAreNotAllThatANewHomeLacks(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s := r.scattering()
		s[3] = 1
		must(t, Advise(s, Prefer(Host)))
		r.peek(s, 0)
		must(t, Advise(s, NoPreference()))
		must(t, Prefetch(s, r.Devices()[0], nil))
		want(t, "written", r.peek(s, 3), 1)
		want(t, "the rest of its block", r.peek(s, 3*page), 3*page)
	})
}

func TestKernelInPlaceEndsAPatch(t *testing.T) {
	on(t, []string{"sim,cpu", "cuda,cpu"}, Options{}, func(t *testing.T, r *rig) {
		s := r.scattering()
		s[3] = 1
		r.runOn(r.Devices()[1].Stream(), "fill", 1, s[9*page:][:1], 1, 77)
		want(t, "the host's write", r.peek(s, 3), 1)
		want(t, "the cpu's", r.peek(s, 9*page), 77)
	})
}

func TestSequentialWriterEndsTheHabitOfPages(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s := r.scattering()
		hostFill(s, 9)
		r.peek(s, 0)
		s[3] = 1
		r.wantUploaded(s, blockBytes)
	})
}

func TestLoneReadsFetchPages(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s := r.make(4 * block)
		const at = block + 100*page
		sample := func(seed uint32, bytes int64) {
			t.Helper()
			r.run("fill", len(s), Out(s), len(s), seed)
			r.wantMoved(0, bytes, func() { wantEach(t, s[at:at+2*page], from(seed+at)) })
		}
		for seed, bytes := range []int64{blockBytes, blockBytes, glimpseBytes, glimpseBytes} {
			sample(uint32(seed), bytes)
		}
		wantEach(t, s, from(3))

		// A reader that goes on, time after time, gets whole blocks again.
		for seed := range uint32(4) {
			r.run("fill", len(s), Out(s), len(s), seed)
			wantEach(t, s[block:], from(seed+block))
		}
		sample(9, blockBytes)
	})
}

func TestASliceGoesWhileTheNextIsFilled(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		a, b := r.resident(block), r.resident(block)
		r.wantMoved(blockBytes, 0, func() {
			hostFill(a, 1)
			hostFill(b, 2)
		})
		r.wantUploaded(a, 0)
		r.wantUploaded(b, blockBytes)

		// Slices that are filled side by side lose one upload by that, and then no more.
		sideBySide := func() {
			for i := range a {
				a[i], b[i] = b[i], a[i]
			}
			r.run("add", block, r.make(block), In(a), In(b), block)
		}
		r.wantMoved(3*blockBytes, 0, sideBySide)
		r.wantMoved(2*blockBytes, 0, sideBySide)
		r.wantUploaded(a, 0)
	})
}

func TestAWriterThatLooksBackKeepsItsLastBlock(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s := r.resident(4 * block)
		r.wantMoved(3*blockBytes, 0, func() { hostFill(s, 1) })
		r.wantUploaded(s, blockBytes)

		lookBack := func() {
			for b := range 4 {
				hostFill(s[b*block:][:block], 2)
				s[max(b*block-1, 0)] = 3
			}
			r.peek(s, 0)
		}
		lookBack()
		want(t, "uploaded", r.during(lookBack).BytesToDevice, 4*blockBytes)
		r.wantUploaded(s, 0)
	})
}

func TestLazyLearnsNothing(t *testing.T) {
	on(t, discrete, Options{Protocol: Lazy}, func(t *testing.T, r *rig) {
		s := r.scattering()
		s[3] = 1
		r.wantUploaded(s, blockBytes)
		for seed := range uint32(4) {
			r.run("fill", len(s), Out(s), len(s), seed)
			r.wantMoved(0, blockBytes, func() { want(t, "element", s[0], seed) })
		}
	})
}

func TestResultThatIsRewrittenTakesOneFault(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s := r.make(1)
		cycles := func(n int, rewrite bool) Stats {
			return r.during(func() {
				for range n {
					before := s[0]
					if rewrite {
						before++
						s[0] = before
					}
					r.run("scramble", 1, s, 1, 1)
					want(t, "result", s[0], 3*before+1)
				}
			})
		}
		cycles(4, true)
		stats := cycles(17, true)
		want(t, "read and write faults", [2]int64{stats.ReadFaults, stats.WriteFaults}, [2]int64{17, 1})
		cycles(18, false)
		want(t, "uploaded once the writes have stopped", cycles(5, false).BytesToDevice, 0)
	})
}

func TestNoRewriteIsGuessedWhileAKernelReads(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s, seen, st := r.make(1), r.make(1), r.stream()
		for range 4 {
			r.run("fill", 1, s, 1, 5)
			want(t, "result", s[0], 5)
			s[0] = 0
		}
		r.run("fill", 1, s, 1, 7)
		resume := r.stall(st)
		r.runOn(st, "peek", 1, Out(seen), In(s), 0)
		want(t, "result", s[0], 7)
		want(t, "on another stream", r.peek(s, 0), 7)
		resume()
	})
}

func TestPagesWaitForNoReaderOfOtherBlocks(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s, reader, seen, other := r.scattering(), r.stream(), r.computed(1, 0), r.computed(1, 0)
		must(t, r.Sync())
		resume := r.stall(reader)
		r.runOn(reader, "peek", 1, other, In(s[3*block:][:1]), 0)
		for _, b := range []int{0, 2, 4, 6} {
			s[b*block] = 7
		}
		r.wantMoved(4*pageBytes, 0, func() { r.run("peek", 1, seen, In(s), 6*block) })
		s[0] = 8
		want(t, "what the kernel saw", seen[0], 7)
		resume()
	})
}

func TestAReadWaitsForNoUploadOfOtherBlocks(t *testing.T) {
	on(t, discrete, Options{}, func(t *testing.T, r *rig) {
		s, st, seen := r.computed(3*block, 0), r.stream(), r.computed(2, 0)
		s[0], s[2*block] = 1, 1
		r.peek(s, 0)
		resume := r.stall(st)
		r.runOn(st, "peek", 1, seen, In(s), 0)
		s[0], s[2*block] = 2, 2
		r.runOn(st, "peek", 1, seen[1:], In(s), 0)
		want(t, "the block between two that wait to go", s[block], block)
		resume()
		wantEach(t, seen, from(1))
	})
}

func TestBlocksMoveWholeDuringDo(t *testing.T) {
	on(t, exposing, Options{}, func(t *testing.T, r *rig) {
		s, st := r.make(block), r.stream()
		for seed := range uint32(3) {
			r.run("fill", len(s), Out(s), len(s), seed)
			want(t, "element", s[page], seed+page)
		}
		r.run("fill", len(s), Out(s), len(s), 3)
		r.wantMoved(0, blockBytes, func() {
			must(t, st.Do(func(native Native) error {
				elsewhere(func() { sink = s[page] })
				return r.scrambleAt(st, native, 1, 0)
			}, s[:1]))
		})
		want(t, "what the work wrote", s[0], 9)
	})
}

func TestPagesOfALostDevice(t *testing.T) {
	isolatedOn(t, []string{"sim,sim", "sim-gpu,sim-gpu", "cuda,sim"}, func(t *testing.T, r *rig) {
		patched, glimpsed := r.scattering(), r.make(block)
		for seed := range uint32(3) {
			r.run("fill", block, Out(glimpsed), block, seed)
			want(t, "element", glimpsed[0], seed)
		}
		patched[3] = 1
		r.run("crash", 1, r.make(1), r.make(1), 8)
		wantError(t, r.Devices()[0].Stream().Sync(), ErrDeviceLost)

		wantEach(t, glimpsed[:page], from(2))
		wantError(t, faultIn(func() { sink = glimpsed[block-1] }), nil, "invalid memory address")
		patched[9*page] = 2
		seen := r.make(block)
		r.runOn(r.Devices()[1].Stream(), "add", block, Out(seen), In(patched), In(r.make(block)), block)
		wantEach(t, seen, func(i uint32) uint32 { return patched[i] })
		want(t, "what the host wrote", [2]uint32{seen[3], seen[9*page]}, [2]uint32{1, 2})
	})
}
