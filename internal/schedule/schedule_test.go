package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

func access(lo, hi int, mode mem.Mode) mem.Access {
	return mem.Access{Span: mem.Span{Addr: uintptr(lo), Bytes: int64(hi - lo)}, Mode: mode}
}

func read(lo, hi int) mem.Access      { return access(lo, hi, mem.Reads) }
func overwrite(lo, hi int) mem.Access { return access(lo, hi, mem.Writes) }
func update(lo, hi int) mem.Access    { return access(lo, hi, mem.ReadsAndWrites) }
func step(all ...mem.Access) Step     { return Step{Accesses: all} }

func TestExamples(t *testing.T) {
	for name, c := range map[string]struct {
		steps []Step
		after []Predecessors
		union []mem.Access
	}{
		"a chain": {
			[]Step{step(update(0, 8)), step(update(0, 8)), step(read(0, 8))},
			[]Predecessors{{}, {1}, {2}}, []mem.Access{update(0, 8)},
		},
		"a diamond": {
			[]Step{step(overwrite(0, 8)), step(read(0, 8), overwrite(8, 16)), step(read(0, 8), update(16, 24)), step(read(8, 16), read(16, 24), update(0, 8))},
			[]Predecessors{{}, {1}, {1}, {2, 3}}, []mem.Access{overwrite(0, 8), overwrite(8, 16), update(16, 24)},
		},
		"more than there are lanes": {
			slices.Repeat([]Step{step(read(0, 8))}, Lanes+2),
			[]Predecessors{{}, {}, {}, {}, {1}, {2}}, []mem.Access{read(0, 8)},
		},
		"a step that runs alone": {
			[]Step{step(), step(), {Alone: true}, step(), step()},
			[]Predecessors{{}, {}, {1, 2}, {3}, {3}}, nil,
		},
		"an output that is also an input": {
			[]Step{step(overwrite(0, 8), read(4, 12))},
			[]Predecessors{{}}, []mem.Access{overwrite(0, 4), update(4, 8), read(8, 12)},
		},
	} {
		var s Schedule
		if s.Make(c.steps); !slices.Equal(s.After, c.after) || !slices.Equal(s.Union, c.union) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, s.After, s.Union, c.after, c.union)
		}
	}
}

func conflict(a, b Step) bool {
	return a.Alone || b.Alone || slices.ContainsFunc(a.Accesses, func(x mem.Access) bool {
		return slices.ContainsFunc(b.Accesses, func(y mem.Access) bool { return x.Overlaps(y.Span) && (x.Mode|y.Mode)&mem.Writes != 0 })
	})
}

// modeAt returns how some accesses use one byte.
func modeAt(addr int, accesses []mem.Access) (mode mem.Mode) {
	for _, a := range accesses {
		if a.Overlaps(read(addr, addr+1).Span) {
			mode |= a.Mode
		}
	}
	return mode
}

func TestRandomSteps(t *testing.T) {
	const bytes = 40
	random := rand.New(rand.NewPCG(testmode.Seed(t), 0))
	var s Schedule
	for range 500 {
		steps := make([]Step, 1+random.IntN(40))
		for i := range steps {
			steps[i].Alone = random.IntN(20) == 0
			for range random.IntN(4) {
				lo := random.IntN(bytes - 4)
				steps[i].Accesses = append(steps[i].Accesses, access(lo, lo+1+random.IntN(4), mem.Mode(1+random.IntN(3))))
			}
		}
		s.Make(steps)

		waitsFor := make([]uint64, len(steps))
		for i := range steps {
			for _, earlier := range s.After[i][:s.After[i].Len()] {
				waitsFor[i] |= 1<<(earlier-1) | waitsFor[earlier-1]
			}
			for earlier := range i {
				if waits := waitsFor[i]>>earlier&1 != 0; !waits && (s.IsChain() || conflict(steps[earlier], steps[i])) {
					t.Fatalf("step %d does not wait for step %d of %v", i, earlier, steps)
				}
			}
		}
		for addr := range bytes {
			var want mem.Mode
			for _, step := range steps {
				if mode := modeAt(addr, step.Accesses); want == 0 {
					want = mode
				} else {
					want |= mode & mem.Writes
				}
			}
			if got := modeAt(addr, s.Union); got != want {
				t.Fatalf("byte %d has the mode %d, not %d, after %v", addr, got, want, steps)
			}
		}
	}
}
