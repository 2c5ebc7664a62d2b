package micro

import (
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

const faultsPerRun = 200

// A faultTimer times single touches of shared memory.
type faultTimer struct {
	*unimemSide
	large, scalar, first []uint64
	want                 uint64 // of scalar
}

func faultLatency(t *harness.Trial) error {
	if err := t.NeedDeviceMemory(); err != nil {
		return err
	}
	p, err := openFaultTimer(t, unimem.Rolling)
	if err != nil {
		return err
	}
	// Rolling may leave a small input writable, and there would then be no fault to time.
	lazy, err := openFaultTimer(t, unimem.Lazy)
	if err != nil {
		return err
	}
	variants := []harness.Variant[float64]{
		{Name: "write fault, large slice", Run: medianOf(faultsPerRun, func() (time.Duration, error) { return p.writeFault(p.large) })},
		{Name: "write fault, scalar", Run: medianOf(faultsPerRun, func() (time.Duration, error) { return lazy.writeFault(lazy.scalar) })},
		{Name: "scalar result, after Sync", Run: medianOf(faultsPerRun, p.resultAfterSync)},
		{Name: "Launch and Sync", Run: medianOf(faultsPerRun, func() (time.Duration, error) { return p.launchAnd(p.Sync) })},
		{Name: "Launch and read a scalar", Run: medianOf(faultsPerRun, func() (time.Duration, error) { return p.launchAnd(p.checkScalar) })},
	}
	times, err := harness.Interleave(t, variants...)
	if err != nil {
		return err
	}
	for i, target := range []*report.Target{report.AtMost(10e-6), report.AtMost(10e-6), report.AtMost(25e-6), nil, nil} {
		t.Report(variants[i].Name, report.Seconds, times[i], t.OnGPU(target))
	}
	return nil
}

func openFaultTimer(t *harness.Trial, protocol unimem.Protocol) (*faultTimer, error) {
	side, err := openUnimem(t, protocol)
	if err != nil {
		return nil, err
	}
	p := &faultTimer{unimemSide: side}
	for s, bytes := range map[*[]uint64]int{&p.large: harness.ChunkBytes, &p.scalar: 8, &p.first: 8} {
		if *s, err = unimem.Make[uint64](side.Runtime, bytes/8); err != nil {
			return nil, err
		}
	}
	// Or the turns would count as thrashing, and the faults would be on memory that is mapped in place.
	return p, unimem.Advise(p.large, unimem.Prefer(side.Devices()[0]))
}

// writeFault times the first write to a slice that kernels have read. There are two of those, so that the slice is
// not one that the host rewrites before every launch.
func (p *faultTimer) writeFault(s []uint64) (time.Duration, error) {
	read := func() error { return p.Launch(p.copyFirst, oneThread, p.first, s) }
	if err := errors.Join(read(), read(), p.Sync()); err != nil {
		return 0, err
	}
	value := p.first[0]
	if value != s[0] {
		return 0, fmt.Errorf("wrong result: the kernel read %d, not %d", value, s[0])
	}
	before := p.traffic()
	start := time.Now()
	s[0] = value + 1
	elapsed := time.Since(start)
	if faults := p.traffic().Since(before).WriteFaults; faults != 1 {
		return 0, fmt.Errorf("the write took %d faults, not 1", faults)
	}
	return elapsed, nil
}

func (p *faultTimer) increaseScalar() error {
	p.want += 3
	return p.Launch(p.increase, oneThread, p.scalar, 3)
}

func (p *faultTimer) checkScalar() error { return checkCount(p.scalar[0], p.want) }

// resultAfterSync is the slowest case: nothing has been started while the kernel ran.
func (p *faultTimer) resultAfterSync() (time.Duration, error) {
	if err := errors.Join(p.increaseScalar(), p.Sync()); err != nil {
		return 0, err
	}
	start := time.Now()
	err := p.checkScalar()
	return time.Since(start), err
}

func (p *faultTimer) launchAnd(wait func() error) (time.Duration, error) {
	start := time.Now()
	err := errors.Join(p.increaseScalar(), wait())
	return time.Since(start), errors.Join(err, p.checkScalar())
}
