package micro

import (
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bytesize"
	_ "github.com/unimem/unimem/wasm" // the device
)

//go:embed guest/kernels.wasm
var guestKernels []byte

// A wasmSide has only the kernels that a launcher needs, and raise.
type wasmSide struct {
	unimemSide
	raise    *unimem.Kernel
	inWindow unimem.AllocOption
}

func openWasm(t *harness.Trial) (*wasmSide, error) {
	t.Device, t.Kind = "wasm32", "wasm32"
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if err != nil {
		return nil, err
	}
	t.AtEnd(rt.Close)
	window, err := rt.Devices()[0].Window()
	if err != nil {
		return nil, err
	}
	module, err := rt.Load(guestKernels)
	if err != nil {
		return nil, err
	}
	s := &wasmSide{unimemSide: unimemSide{Runtime: rt}, inWindow: unimem.InWindow(window)}
	for name, k := range map[string]**unimem.Kernel{"increase": &s.increase, "copy_first": &s.copyFirst, "raise_tiles": &s.raise} {
		if *k, err = module.Kernel(name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// wasmLaunch times batches of launches until the worker has run them, since it could be slow with a large slice too.
func wasmLaunch(t *harness.Trial) error {
	sizes := [2]int{smallSliceBytes, min(t.HugeBytes, 2*harness.GiB)}
	side, err := openWasm(t)
	if err == nil {
		err = t.NeedRoom(sizes[1], 0)
	}
	if err != nil {
		return err
	}
	var variants [2]harness.Variant[float64]
	for i, bytes := range sizes {
		l, err := newUnimemLauncher(&side.unimemSide, bytes, side.inWindow)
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
		variants[i] = harness.Variant[float64]{Name: "Launch on " + bytesize.Format(bytes), Run: func() (float64, error) { return l.time(t) }}
	}
	return t.Compare("large / small", report.AtMost(1.25), variants)
}

// tileFloats fit in a core's own cache.
const tileFloats = 256 << 10 / harness.FloatBytes

func wasmPass(t *harness.Trial) error {
	bytes := min(t.CPUSliceBytes, 2*harness.GiB)
	side, err := openWasm(t)
	if err == nil {
		err = t.NeedRoom(5*bytes, 0)
	}
	if err != nil {
		return err
	}
	n := bytes / harness.FloatBytes
	shared, err := unimem.Make[float32](side.Runtime, n, side.inWindow)
	if err != nil {
		return err
	}
	plain, err := t.HugeFloats(n)
	if err != nil {
		return err
	}
	// Adding one to a pattern gives the next.
	timed := func(data []float32, pass func([]float32) error) func() (float64, error) {
		return func() (float64, error) {
			in := t.NewInputs()
			if err := in.A.FillAll(data); err != nil {
				return 0, err
			}
			start := time.Now()
			if err := pass(data); err != nil {
				return 0, err
			}
			return time.Since(start).Seconds(), in.B.CheckAll(data)
		}
	}
	variants := []harness.Variant[float64]{{Name: "wasm32 over " + bytesize.Format(bytes), Run: timed(shared, side.pass)}}
	baselines := []struct {
		name             string
		instances, piece int
		target           *report.Target
	}{
		{"copies, one instance", 1, n, nil},
		{fmt.Sprintf("copies, an instance on each of %d cores", t.Cores), t.Cores, n/t.Cores + 1, report.AtLeast(2)},
		{"the same in pieces of 256 KiB", t.Cores, tileFloats, nil},
	}
	for _, b := range baselines {
		copier, err := openCopier(t, b.instances, b.piece)
		if err != nil {
			return err
		}
		variants = append(variants, harness.Variant[float64]{Name: b.name, Run: timed(plain, copier.pass)})
	}
	times, err := harness.Interleave(t, variants...)
	if err != nil {
		return err
	}
	for i, v := range variants {
		t.Report(v.Name, report.Seconds, times[i], nil)
	}
	for i, b := range baselines {
		t.Report(b.name+" / wasm32", report.Ratio, report.Samples(times[1+i]).Over(times[0]), b.target)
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
