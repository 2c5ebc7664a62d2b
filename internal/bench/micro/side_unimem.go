package micro

import (
	_ "embed"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

//go:embed kernels.cu
var kernelSource string

// A unimemSide is unimem's side of a comparison: a Runtime with the kernels loaded.
type unimemSide struct {
	*unimem.Runtime
	add, generate, countRight, increase, passOn, copyFirst, scan, takeTurn, weigh, linger *unimem.Kernel
	copyTwice, passOnSlowly                                                               *unimem.Kernel
}

func openUnimem(t *harness.Trial, protocol unimem.Protocol) (*unimemSide, error) {
	return openUnimemWith(t, unimem.Options{Protocol: protocol})
}

func openLimited(t *harness.Trial, protocol unimem.Protocol) (*unimemSide, error) {
	return openUnimemWith(t, unimem.Options{Protocol: protocol, MemoryLimit: int64(t.LimitBytes)})
}

func openUnimemWith(t *harness.Trial, options unimem.Options) (*unimemSide, error) {
	if options.Devices == nil {
		options.Devices = []string{t.Device}
	}
	rt, err := unimem.Open(options)
	if err != nil {
		return nil, err
	}
	t.AtEnd(rt.Close)
	module, err := rt.Compile(kernelSource)
	if err != nil {
		return nil, err
	}
	s := &unimemSide{Runtime: rt}
	for name, k := range map[string]**unimem.Kernel{
		"add": &s.add, "generate": &s.generate, "count_right": &s.countRight, "increase": &s.increase, "copy_first": &s.copyFirst,
		"scan": &s.scan, "take_turn": &s.takeTurn, "weigh": &s.weigh, "linger": &s.linger, "pass_on": &s.passOn,
		"copy_twice": &s.copyTwice, "pass_on_slowly": &s.passOnSlowly,
	} {
		if *k, err = module.Kernel(name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// openUnimemVectors also makes the slices of a vector add.
func openUnimemVectors(t *harness.Trial, protocol unimem.Protocol, n int) (*unimemSide, vectors, error) {
	s, err := openUnimem(t, protocol)
	if err != nil {
		return nil, vectors{}, err
	}
	v, err := newVectors(n, s.floats)
	return s, v, err
}

func (s *unimemSide) floats(n int) ([]float32, error) { return unimem.Make[float32](s.Runtime, n) }

// launchAdd gives no hints.
func (s *unimemSide) launchAdd(v vectors) error {
	return s.Launch(s.add, unimem.Over(len(v.c)), v.c, v.a, v.b, len(v.c))
}

func (s *unimemSide) launchGenerate(v vectors, in harness.Inputs) error {
	return s.Launch(s.generate, unimem.Over(len(v.a)), v.a, v.b, len(v.a), int(in.A), int(in.B))
}

// launchPattern writes p to one slice.
func (s *unimemSide) launchPattern(data []float32, p harness.Pattern) error {
	return s.launchGenerate(vectors{a: data, b: data}, harness.Inputs{A: p, B: p})
}

// waitFor takes the result of a call that has queued work on the default stream, and waits for that stream.
func (s *unimemSide) waitFor(queued error) error {
	if queued != nil {
		return queued
	}
	return s.Devices()[0].Stream().Sync()
}

func (s *unimemSide) traffic() harness.Traffic { return harness.TrafficIn(s.Stats()) }

var oneThread = unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}
