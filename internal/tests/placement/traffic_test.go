package placement

import (
	"errors"
	"slices"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/policy"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestOnlyChangesMove(t *testing.T) {
	for name, protocol := range Protocols {
		t.Run(name, func(t *testing.T) {
			On(t, Discrete, unimem.Options{Protocol: protocol}, func(t *testing.T, r *Rig) {
				const n = 20*Block + 10
				a, b, c := r.Filled(n, 1), r.Filled(n, 2), r.Make(n)
				add := func() { r.Run("add", n, c, a, b, n) }
				r.WantMoved(2*4*n, 0, add) // c is zeroed on the device
				r.WantMoved(0, 0, add)
				r.WantMoved(0, 0, func() { WantEach(t, a, From(1)) })
				firstTouch := map[unimem.Protocol]int64{unimem.Rolling: partlyFetchedBytes, unimem.Lazy: BlockBytes}[protocol]
				r.WantMoved(0, firstTouch, func() { must.Equal(t, "one element", c[7*Block], 3+14*Block) })
				r.WantMoved(0, 40, func() { must.Equal(t, "the last element", c[n-1], 3+2*(n-1)) })
				r.WantMoved(0, 0, add)
				r.WantMoved(BlockBytes, 0, func() { a[3*Block]++; add() })
				r.WantMoved(0, 4*n, func() { must.Equal(t, "the largest element", slices.Max(c), 3+2*(n-1)) })

				// The streaks of that pass must not make a later lone touch look sequential.
				r.Run("fill", n-5*Block, unimem.Out(c[5*Block:]), n-5*Block, 0)
				r.WantMoved(0, BlockBytes, func() { must.Equal(t, "one element", c[5*Block], 0) })
			})
		})
	}
}

func TestMarksSaveTransfers(t *testing.T) {
	On(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, r *Rig) {
		const n = 5 * Block
		s, out := r.Filled(n, 1), r.Make(1)
		r.WantMoved(0, 0, func() { r.Run("fill", n, unimem.Out(s), n, 2) })
		HostFill(s, 3)
		r.WantMoved(2*BlockBytes, 0, func() { r.Run("fill", n-2, unimem.Out(s[1:n-1]), n-2, 4) })
		HostFill(s, 5)
		r.WantMoved(4*n, 4, func() {
			r.Run("peek", 1, out, unimem.In(s), 1)
			must.Equal(t, "seen", out[0], 6)
			WantEach(t, s, From(5))
		})
	})
}

func TestCPUMovesNothing(t *testing.T) {
	On(t, []string{"cpu"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		const n = 20 * Block
		s := r.Filled(n, 1)
		faults := r.During(func() {
			r.Run("scramble", n, s, n, 0)
			WantEach(t, s, func(i uint32) uint32 { return 3 * (1 + i) })
			HostFill(s, 0)
		})
		must.Equal(t, "faults", faults.ReadFaults+faults.WriteFaults, 1)
		total := r.Stats()
		must.Equal(t, "bytes moved or on a device", total.BytesToDevice+total.BytesToHost+total.DeviceBytes, 0)
	})
}

func TestRollingUploadsBehindEachWriter(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		const blocks = 96
		s := r.Resident(blocks * Block)
		for _, writers := range []int{1, 4} {
			fill := r.During(func() { InShares(s, writers, func(share []uint32, offset uint32) { HostFill(share, offset+7) }) })
			launch := r.During(func() { r.Run("scramble", len(s), s, len(s), 0) })
			if most := int64(writers) * 6 * BlockBytes; launch.BytesToDevice > most {
				t.Errorf("%d writers left %d bytes for the launch, want at most %d", writers, launch.BytesToDevice, most)
			}
			// A writer can run into a neighbour that has not begun.
			if total, most := fill.BytesToDevice+launch.BytesToDevice, int64(blocks+6*(writers-1))*BlockBytes; total > most {
				t.Errorf("%d writers uploaded %d bytes, want at most %d", writers, total, most)
			}
			// Runs are shorter at both ends of a share.
			if fill.WriteFaults > int64(blocks/policy.Rolling.WriteRun+10*writers) {
				t.Errorf("%d writers took %d faults for %d blocks", writers, fill.WriteFaults, blocks)
			}
			WantEach(t, s, func(i uint32) uint32 { return 3 * (7 + i) })
		}
	})
}

func TestRollingFetchesAheadOfAReader(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		const blocks, read = 48, 10
		s := r.Resident(blocks * Block)
		r.Run("fill", len(s), s, len(s), 1)
		fetched := r.During(func() { WantEach(t, s[:read*Block], From(1)) }).BytesToHost / BlockBytes
		if window := int64(policy.Rolling.ReadRun + policy.Rolling.FetchAhead); fetched <= read || fetched > read+window {
			t.Errorf("reading %d blocks fetched %d", read, fetched)
		}
		r.WantMoved(0, (blocks-fetched)*BlockBytes, func() { WantEach(t, s, From(1)) })
	})
}

func TestLazyMovesNothingEarly(t *testing.T) {
	On(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, r *Rig) {
		s := r.Resident(16 * Block)
		r.WantMoved(0, 0, func() { HostFill(s[:10*Block], 1) })
		r.WantMoved(10*BlockBytes, 0, func() { r.Run("fill", len(s), s, len(s), 2) })
		r.WantMoved(0, 10*BlockBytes, func() { WantEach(t, s[:10*Block], From(2)) })
	})
}

func TestRollingBacksOffAndRecovers(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		const n = 24 * Block
		s := r.Resident(n)
		passes := r.During(func() {
			for pass := range uint32(10) {
				HostFill(s, pass)
			}
			must.Equal(t, "seen", r.Peek(s, n/2), 9+n/2)
		})
		if most := int64(policy.Rolling.MaxWasted+1) * 4 * n; passes.BytesToDevice > most {
			t.Errorf("ten passes uploaded %d bytes, want at most %d", passes.BytesToDevice, most)
		}
		source := make([]uint32, n)
		for range 4 {
			if early := r.During(func() { copy(s, source) }).BytesToDevice; early < 4*n/2 {
				t.Fatalf("a copy uploaded only %d of %d bytes early", early, 4*n)
			}
			r.Peek(s, 0)
		}
	})
}

func TestEachSideIsBackedAtFirstUse(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		backed := func() [2]int64 { s := r.Stats(); return [2]int64{s.HostBytes, s.DeviceBytes} }
		s := r.Make(4 * Chunk)
		must.Equal(t, "host and device bytes after Make", backed(), [2]int64{0, 0})
		s[0] = 1
		must.Equal(t, "after a touch", backed(), [2]int64{BlockBytes, 0})
		r.Run("fill", 10, s[2*Chunk:][:10], 10, 0)
		must.Equal(t, "after a launch on one chunk", backed(), [2]int64{BlockBytes, 4 * Chunk})
	})
}

func TestThePoolIsReusedAndBounded(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "0") // the checker keeps freed addresses out of use
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		use := func(n int) []uint32 {
			s := r.Computed(n, 1)
			must.Equal(t, "last element", s[n-1], uint32(n))
			return s
		}
		for range 20 {
			must.Succeed(t, errors.Join(unimem.Free(use(3*Block)), unimem.Free(use(5)), r.Sync()))
		}
		must.Equal(t, "device bytes after a loop of Make and Free", r.Stats().DeviceBytes, 4*BlockBytes)

		var all [][]uint32
		for i := range 4 {
			all = append(all, use((3+2*i)*Chunk))
		}
		for _, s := range all {
			must.Succeed(t, unimem.Free(s))
		}
		must.Succeed(t, r.Sync())
		if s := r.Stats(); s.DeviceBytes > policy.PoolBytes || s.HostBytes > policy.PoolBytes {
			t.Errorf("with everything freed, %d device and %d host bytes are backed", s.DeviceBytes, s.HostBytes)
		}
	})
}
