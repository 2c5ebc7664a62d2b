package portable

import (
	"testing"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func max(a, b int32) int32 { return a * b }

func (k ownOf) of(i int) int32            { return 3 * k.x[i] }
func (k *ownAdd) add(i int)               { k.x[i] -= int32(i) }
func (k ownGeneric[T, U]) of(i int) int32 { return 5 * k.x[i] }
func (mixin) of(i int) int32              { return int32(i) * 11 }
func (k ownName) name() string            { return "own " + k.doubler.name() }
func (k ownAt) At(i int)                  { k.x[i] = 7 }

//unimem:ignore
func TestAKernelThatUsesAnUnregisteredMeaningIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, y := r.shared(1, 2), r.shared(0, 0)
		d := doubler{x}
		for name, err := range map[string]error{
			"max":           gpu.For(r.Runtime, 2, callsOwnMax{x}),
			"ownOf.of":      gpu.For(r.Runtime, 2, callsOf[ownOf]{ownOf{d}, y}),
			"ownAdd.add":    gpu.For(r.Runtime, 2, callsOwnAdd{ownAdd{d}}),
			"ownGeneric.of": gpu.For(r.Runtime, 2, callsOf[ownGeneric[int, bool]]{ownGeneric[int, bool]{d}, y}),
			"mixin.of":      gpu.For(r.Runtime, 2, callsOf[mixed]{mixed{plain: plain{d}}, y}),
			"ownAt.At":      gpu.For(r.Runtime, 2, ownAt{d}),
		} {
			must.Fail(t, err, nil, "uses "+name+" of package", "not registered")
		}
		want(t, x, 1, 2)
		want(t, y, 0, 0)
	})
}

func TestUnregisteredMeaningsThatAKernelDoesNotUseAreHarmless(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, y := r.shared(1, 2), r.shared(0, 0)
		p := plainGeneric[int]{plain{doubler{x}}}
		must.Succeed(t, gpu.For(r.Runtime, 2, p))
		must.Succeed(t, gpu.For(r.Runtime, 2, p.plain))
		must.Succeed(t, gpu.For(r.Runtime, 2, ownOf{p.doubler})) // the At of doubler calls the of of doubler
		want(t, x, 8, 16)
		must.Succeed(t, gpu.For(r.Runtime, 2, callsOf[plainGeneric[int]]{p, y}))
		want(t, y, 16, 32)
		must.Succeed(t, gpu.For(r.Runtime, 2, callsPlain{p}))
		want(t, x, 48, 97)
		named := ownName{p.doubler}
		must.Succeed(t, gpu.For(r.Runtime, 2, callsOf[ownName]{named, y}))
		want(t, y, 96, 194)
		must.Equal(t, "the name on the host", named.name(), "own doubler")
	})
}
