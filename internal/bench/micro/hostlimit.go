package micro

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bytesize"
)

// The cases with a host limit have several times that limit of data.

// hostLimitSizes returns the limit, and how many times it the data is.
func hostLimitSizes(t *harness.Trial) (limit, times int) {
	if t.HasGPU() {
		return t.SliceBytes, 8
	}
	return t.SliceBytes, 2 // kernels run on the host's cores
}

func openHostLimited(t *harness.Trial) (*unimemSide, error) {
	limit, _ := hostLimitSizes(t)
	return openUnimemWith(t, unimem.Options{HostMemoryLimit: int64(limit)})
}

// hostLimitTouch has goroutines fill the data, a kernel double it, and goroutines sum the result.
func hostLimitTouch(t *harness.Trial) error {
	limit, times := hostLimitSizes(t)
	if err := cmp.Or(t.NeedDeviceMemory(), t.NeedRoom((times+1)*limit, 2*times*limit)); err != nil {
		return err
	}
	free, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return err
	}
	limited, err := openHostLimited(t)
	if err != nil {
		return err
	}
	n := times * limit / harness.FloatBytes
	totals := harness.NewTotals(n)
	variant := func(name string, side *unimemSide) harness.Variant[[2]touchTimes] {
		return harness.Variant[[2]touchTimes]{Name: name, Run: func() (passes [2]touchTimes, err error) {
			data, err := side.floats(n)
			for i := 0; i < len(passes) && err == nil; i++ {
				passes[i], err = side.fillAndScan(data, t.NewInputs().A, totals)
			}
			return passes, errors.Join(err, unimem.Free(data))
		}}
	}
	runs, err := harness.Interleave(t, variant("no limit", free), variant("host limit", limited))
	if err != nil {
		return err
	}
	for pass, name := range []string{"a new slice", "the same slice again"} {
		var both [2]report.Samples
		for i, side := range []string{"no limit", "host limit"} {
			fill := report.Column(runs[i], func(p [2]touchTimes) float64 { return p[pass].fill })
			scan := report.Column(runs[i], func(p [2]touchTimes) float64 { return p[pass].scan })
			both[i] = fill.Pair(scan, func(a, b float64) float64 { return a + b })
			t.ReportDetail(fmt.Sprintf("%s, %s: fill", name, side), report.Seconds, fill)
			t.ReportDetail(fmt.Sprintf("%s, %s: scan", name, side), report.Seconds, scan)
			t.Report(fmt.Sprintf("%s, %s", name, side), report.Seconds, both[i], nil)
		}
		t.Report(name+": host limit / no limit", report.Ratio, both[1].Over(both[0]), t.OnGPU(report.AtMost(1.5)))
	}
	hostBytes := report.Column(runs[1], func(p [2]touchTimes) float64 { return float64(max(p[0].hostBytes, p[1].hostBytes)) })
	t.Report("on the host, of "+bytesize.Format(times*limit), report.Bytes, hostBytes, report.AtMost(float64(limit)))
	return nil
}

// touchTimes are in seconds. The fill includes the kernel, which waits for the last uploads.
type touchTimes struct {
	fill, scan float64
	hostBytes  int64
}

func (s *unimemSide) fillAndScan(data []float32, p harness.Pattern, totals harness.Totals) (touchTimes, error) {
	start := time.Now()
	err := harness.InParallel(len(data), harness.ManyGoroutines, func(_ int, share harness.Span) error {
		harness.Fill(data[share.Lo:share.Hi], share.Lo, p)
		return nil
	})
	v := vectors{data, data, data}
	if err := errors.Join(err, s.launchAdd(v), s.Sync()); err != nil {
		return touchTimes{}, err
	}
	filled := time.Now()
	sum, err := v.sum(harness.ManyGoroutines)
	times := touchTimes{filled.Sub(start).Seconds(), time.Since(filled).Seconds(), s.Stats().HostBytes}
	return times, errors.Join(err, totals.Check(sum, harness.Inputs{A: p, B: p}))
}

// hostLimitKernel is residentKernel on data that the host has no room for.
func hostLimitKernel(t *harness.Trial) error {
	limit, times := hostLimitSizes(t)
	if err := cmp.Or(t.NeedDeviceMemory(), t.NeedRoom(limit, 2*times*limit)); err != nil {
		return err
	}
	n := times * limit / 3 / harness.FloatBytes
	side, err := openHostLimited(t)
	if err != nil {
		return err
	}
	shared, err := side.newResidentAdd(n)
	if err != nil {
		return err
	}
	var moved report.Samples
	add, total := shared.add, 0.0
	shared.add = func() error {
		before := side.traffic()
		defer func() { total += side.traffic().Since(before).Bytes() }()
		return add()
	}
	const onUnimem, onDriver = "add under a host limit", "add on cuMemAlloc memory"
	variants := []harness.Variant[float64]{{Name: onUnimem, Run: func() (float64, error) {
		total = 0
		defer func() { moved = append(moved, total) }()
		return shared.time(t.NewInputs(), n)
	}}}
	if t.HasGPU() {
		bare, err := openDriverAdd(t, n)
		if err != nil {
			return err
		}
		variants = append(variants, harness.Variant[float64]{Name: onDriver, Run: func() (float64, error) { return bare.time(t.NewInputs(), n) }})
	}
	seconds, err := t.Times(variants...)
	if err != nil {
		return err
	}
	t.ReportRatioOnGPU(seconds, onUnimem, onDriver, report.AtMost(1.02))
	t.Report("moved by the adds", report.Bytes, moved[1:], report.AtMost(0))
	return nil
}
