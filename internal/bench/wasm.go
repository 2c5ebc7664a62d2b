package bench

import (
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
	_ "github.com/unimem/unimem/wasm" // the device
)

//go:embed guest/kernels.wasm
var guestKernels []byte

// A wasmSide has only the kernels that a launcher needs, and raise.
type wasmSide struct {
	sharedSide
	raise    *unimem.Kernel
	inWindow unimem.AllocOption
}

func (t *trial) openWasm() (*wasmSide, error) {
	t.Device, t.Kind = "wasm32", "wasm32"
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if err != nil {
		return nil, err
	}
	t.atEnd(rt.Close)
	window, err := rt.Devices()[0].Window()
	if err != nil {
		return nil, err
	}
	module, err := rt.Load(guestKernels)
	if err != nil {
		return nil, err
	}
	s := &wasmSide{sharedSide: sharedSide{Runtime: rt}, inWindow: unimem.InWindow(window)}
	for name, k := range map[string]**unimem.Kernel{"increase": &s.increase, "copy_first": &s.copyFirst, "raise_tiles": &s.raise} {
		if *k, err = module.Kernel(name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// wasmLaunch times batches of launches until the worker has run them, since it could be slow with a large slice too.
func wasmLaunch(t *trial) error {
	sizes := [2]int{smallSliceBytes, min(t.HugeBytes, 2*gib)}
	side, err := t.openWasm()
	if err == nil {
		err = t.needRoom(sizes[1], 0)
	}
	if err != nil {
		return err
	}
	var variants [2]variant[float64]
	for i, bytes := range sizes {
		l, err := newSharedLauncher(&side.sharedSide, bytes, side.inWindow)
		if err != nil {
			return err
		}
		queue := l.batch
		l.batch = func(amount int) (time.Duration, error) {
			start := time.Now()
			_, err := queue(amount)
			err = errors.Join(err, side.Sync())
			return time.Since(start), err
		}
		variants[i] = variant[float64]{"Launch on " + Bytes.format(float64(bytes)), func() (float64, error) { return l.time(t) }}
	}
	return t.compare("large / small", atMost(1.25), variants)
}

// tileFloats fit in a core's own cache.
const tileFloats = 256 << 10 / floatBytes

func wasmPass(t *trial) error {
	bytes := min(t.CPUSliceBytes, 2*gib)
	side, err := t.openWasm()
	if err == nil {
		err = t.needRoom(5*bytes, 0)
	}
	if err != nil {
		return err
	}
	n := bytes / floatBytes
	shared, err := unimem.Make[float32](side.Runtime, n, side.inWindow)
	if err != nil {
		return err
	}
	plain, err := t.hugeFloats(n)
	if err != nil {
		return err
	}
	// Adding one to a pattern gives the next.
	timed := func(data []float32, pass func([]float32) error) func() (float64, error) {
		return func() (float64, error) {
			in := t.newInputs()
			if err := in.a.fillAll(data); err != nil {
				return 0, err
			}
			start := time.Now()
			if err := pass(data); err != nil {
				return 0, err
			}
			return time.Since(start).Seconds(), in.b.checkAll(data)
		}
	}
	variants := []variant[float64]{{"wasm32 over " + Bytes.format(float64(bytes)), timed(shared, side.pass)}}
	baselines := []struct {
		name             string
		instances, piece int
		target           *Target
	}{
		{"copies, one instance", 1, n, atLeast(2)},
		{fmt.Sprintf("copies, an instance on each of %d cores", t.Cores), t.Cores, n/t.Cores + 1, atLeast(2)},
		{"the same in pieces of 256 KiB", t.Cores, tileFloats, nil},
	}
	for _, b := range baselines {
		copier, err := t.openCopier(b.instances, b.piece)
		if err != nil {
			return err
		}
		variants = append(variants, variant[float64]{b.name, timed(plain, copier.pass)})
	}
	times, err := interleave(t, variants...)
	if err != nil {
		return err
	}
	for i, v := range variants {
		t.report(v.name, Seconds, times[i], nil)
	}
	for i, b := range baselines {
		t.report(b.name+" / wasm32", Ratio, samples(times[1+i]).over(times[0]), b.target)
	}
	return nil
}

// pass includes what it costs the host to get at the result again.
func (s *wasmSide) pass(data []float32) error {
	grid := unimem.Grid{Blocks: [3]int{(len(data) + tileFloats - 1) / tileFloats}, Threads: [3]int{1}}
	if err := s.Launch(s.raise, grid, data, len(data), tileFloats, 1); err != nil {
		return err
	}
	return unimem.Prefetch(data, unimem.Host, nil)
}
