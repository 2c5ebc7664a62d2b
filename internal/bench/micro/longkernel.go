package micro

import (
	"fmt"
	"slices"
	"time"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// Few, so that no request waits for a core.
const clients = 3

// The driver spreads streams over $CUDA_DEVICE_MAX_CONNECTIONS hardware queues, 8 by default and 32
// at most, and work can wait for unrelated work in its queue. With a stream for each client, the long
// kernel's and a Runtime's own three there are enough queues. With those of a burst there never are.
var streamCounts = []int{clients, burstRequests}

// A disturbance is the latencies of requests on a quiet device, and then beside the long kernel.
type disturbance struct{ quiet, beside report.Samples }

func longKernel(t *harness.Trial) error {
	if err := t.NeedRoom(4*serviceBytes, 4*serviceBytes); err != nil {
		return err
	}
	var (
		inputs   requestInputs
		variants []harness.Variant[disturbance]
		targets  []*report.Target
	)
	add := func(name string, streams int, s service, target *report.Target) {
		run := func() (disturbance, error) { return disturb(s, &inputs, t.LongKernel) }
		variants = append(variants, harness.Variant[disturbance]{Name: fmt.Sprintf("%d streams, %s", streams, name), Run: run})
		targets = append(targets, target)
	}
	for _, streams := range streamCounts {
		shared, err := openUnimemService(t, streams)
		if err != nil {
			return err
		}
		add("unimem", streams, shared, t.OnGPU(report.AtMost(10e-3)))
		if t.HasGPU() {
			bare, err := openDriverService(t, streams, harness.PinnedHugePages)
			if err != nil {
				return err
			}
			add("bare driver", streams, bare, nil)
		}
	}
	runs, err := harness.Interleave(t, variants...)
	if err != nil {
		return err
	}
	for i, v := range variants {
		reportDisturbance(t, v.Name, runs[i], targets[i])
	}
	return nil
}

func reportDisturbance(t *harness.Trial, name string, runs []disturbance, target *report.Target) {
	for _, statistic := range []struct {
		name string
		of   func(report.Samples) float64
	}{{"median", report.Samples.Median}, {"worst", slices.Max[report.Samples]}} {
		quiet := report.Column(runs, func(d disturbance) float64 { return statistic.of(d.quiet) })
		beside := report.Column(runs, func(d disturbance) float64 { return statistic.of(d.beside) })
		t.Report(name+": added to the "+statistic.name, report.Seconds, beside.Minus(quiet), target)
		t.ReportDetail(name+": "+statistic.name+", quiet", report.Seconds, quiet)
		t.ReportDetail(name+": "+statistic.name+", beside it", report.Seconds, beside)
	}
	t.ReportDetail(name+": requests beside it", report.Count, report.Column(runs, func(d disturbance) float64 { return float64(len(d.beside)) }))
}

func disturb(s service, inputs *requestInputs, duration time.Duration) (d disturbance, err error) {
	before, err := s.lingered()
	if err != nil {
		return d, err
	}
	// A shorter time tends to have a better worst case, so this can only count against the target.
	if d.quiet, err = sendFor(s, inputs, duration/4); err != nil {
		return d, err
	}
	if err := s.linger(duration); err != nil {
		return d, err
	}
	if d.beside, err = sendFor(s, inputs, duration); err != nil {
		return d, err
	}
	after, err := s.lingered()
	if err == nil && after-before < duration {
		err = fmt.Errorf("wrong result: the long kernel ran for %v, not %v", after-before, duration)
	}
	return d, err
}

// sendFor has each client send one request after another. One that starts in time counts to its end.
func sendFor(s service, inputs *requestInputs, duration time.Duration) (report.Samples, error) {
	latencies, end := make([]report.Samples, clients), time.Now().Add(duration)
	err := harness.InParallel(0, clients, func(client int, _ harness.Span) error {
		for {
			start := time.Now()
			if err := s.request(inputs.next()); err != nil {
				return err
			}
			now := time.Now()
			latencies[client] = append(latencies[client], now.Sub(start).Seconds())
			if now.After(end) {
				return nil
			}
		}
	})
	return slices.Concat(latencies...), err
}
