package micro

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

const (
	burstRequests = 100
	// Generous for one service: its weights, and the input and output of each request.
	serviceBytes = 2 * (weightBytes + burstRequests*2*requestBytes)

	unimemName = "unimem"
	bareName   = "bare driver"
)

// A burst is many requests that arrive at once.
type burst struct {
	latencies    report.Samples // from the arrival, of those whose answers were right
	weightsMoved int64
}

func concurrentRequests(t *harness.Trial) error {
	if err := t.NeedRoom(3*serviceBytes, 3*serviceBytes); err != nil {
		return err
	}
	if err := t.Scope(oneRequest); err != nil {
		return err
	}
	return burstsOfRequests(t)
}

// oneRequest has a single goroutine send one request after another. Each side then reuses one stream.
func oneRequest(t *harness.Trial) error {
	var inputs requestInputs
	timed := func(name string, s service) harness.Variant[float64] {
		return harness.Variant[float64]{Name: name, Run: medianOf(t.Turns/10, func() (time.Duration, error) {
			start := time.Now()
			err := s.request(inputs.next())
			return time.Since(start), err
		})}
	}
	shared, err := openUnimemService(t, 0)
	if err != nil {
		return err
	}
	const what = "one request on a quiet GPU"
	variants := []harness.Variant[float64]{timed(unimemName+": "+what, shared)}
	baselines, err := openDriverServices(t, 1)
	if err != nil {
		return err
	}
	for _, bare := range baselines {
		variants = append(variants, timed(bareName+": "+what, bare))
	}
	times, err := t.Times(variants...)
	if err == nil {
		reportOverBare(t, what, times[unimemName+": "+what], times[bareName+": "+what], report.AtMost(1.3))
	}
	return err
}

// openDriverServices returns one for each kind of pinned memory, or none if there is no GPU.
func openDriverServices(t *harness.Trial, slots int) (services []*driverService, err error) {
	if !t.HasGPU() {
		return nil, nil
	}
	for _, pinning := range harness.Pinnings {
		s, err := openDriverService(t, slots, pinning)
		if err != nil {
			return nil, err
		}
		services = append(services, s)
	}
	return services, nil
}

func reportOverBare(t *harness.Trial, what string, shared, bare report.Samples, target *report.Target) {
	numerator := what + ": " + unimemName
	t.ReportRatioOnGPU(map[string]report.Samples{numerator: shared, bareName: bare}, numerator, bareName, target)
}

func burstsOfRequests(t *harness.Trial) error {
	shared, err := openUnimemService(t, 0)
	if err != nil {
		return err
	}
	var inputs requestInputs
	variants := []harness.Variant[burst]{{Name: unimemName, Run: func() (burst, error) {
		latencies, err := sendBurst(shared, &inputs)
		if err != nil {
			return burst{}, err
		}
		stats, err := unimem.StatsOf(shared.weights)
		return burst{latencies, stats.BytesToDevice + stats.BytesToHost}, err
	}}}
	baselines, err := openDriverServices(t, burstRequests)
	if err != nil {
		return err
	}
	for _, bare := range baselines {
		variants = append(variants, harness.Variant[burst]{Name: bareName, Run: func() (burst, error) {
			latencies, err := sendBurst(bare, &inputs)
			return burst{latencies: latencies}, err
		}})
	}
	bursts, err := harness.Interleave(t, variants...)
	if err != nil {
		return err
	}
	answers := report.Column(bursts[0], func(b burst) float64 { return float64(len(b.latencies)) })
	t.Report("right answers", report.Count, answers, report.AtLeast(burstRequests))
	weightsMoved := report.Column(bursts[0], func(b burst) float64 { return float64(b.weightsMoved) })
	t.Report("weights moved, over all bursts so far", report.Bytes, weightsMoved, report.AtMost(weightBytes))
	reportAnswers(t, "median answer", bursts, func(b burst) float64 { return b.latencies.Median() })
	reportAnswers(t, "last answer", bursts, func(b burst) float64 { return slices.Max(b.latencies) })
	return nil
}

// reportAnswers takes unimem's bursts, and then those of any baselines.
func reportAnswers(t *harness.Trial, what string, bursts [][]burst, latency func(burst) float64) {
	var times []report.Samples
	for _, runs := range bursts {
		times = append(times, report.Column(runs, latency))
	}
	t.Report(unimemName+": "+what, report.Seconds, times[0], nil)
	var bare report.Samples
	if t.HasGPU() {
		bare = report.Least(times[1:]...)
		t.Report(bareName+": "+what, report.Seconds, bare, nil)
	}
	reportOverBare(t, what, times[0], bare, report.AtMost(1.5))
}

// sendBurst lets no request start before all have their goroutines.
func sendBurst(s service, inputs *requestInputs) (latencies report.Samples, err error) {
	var (
		waiting sync.WaitGroup
		mu      sync.Mutex
	)
	waiting.Add(burstRequests)
	arrival := sync.OnceValue(func() time.Time {
		waiting.Wait()
		return time.Now()
	})
	err = harness.InParallel(0, burstRequests, func(int, harness.Span) error {
		waiting.Done()
		start := arrival()
		if err := s.request(inputs.next()); err != nil {
			return err
		}
		elapsed := time.Since(start)
		mu.Lock()
		defer mu.Unlock()
		latencies = append(latencies, elapsed.Seconds())
		return nil
	})
	return latencies, err
}

// requestInputs gives each request a pattern that no recent one had, so that another's answer cannot pass.
type requestInputs struct{ count atomic.Uint32 }

// next stays low enough for exact sums in float32.
func (r *requestInputs) next() harness.Pattern { return harness.Pattern(r.count.Add(1) % (1 << 23)) }
