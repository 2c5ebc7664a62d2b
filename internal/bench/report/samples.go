package report

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// confidence is the level of the intervals. It takes six samples to reach it.
const confidence = 0.95

// Samples holds a value for each run, and is never empty.
type Samples []float64

// Column takes one quantity from each run's observation.
func Column[T any](runs []T, quantity func(T) float64) Samples {
	s := make(Samples, len(runs))
	for i, run := range runs {
		s[i] = quantity(run)
	}
	return s
}

// Median returns the middle sample, or the mean of the two in the middle.
func (s Samples) Median() float64 { return s.summary().Center }

// Least returns the samples that have the least median. Of times, those are the fastest variant's.
func Least[S ~[]float64](all ...S) Samples {
	return Samples(slices.MinFunc(all, func(a, b S) int { return cmp.Compare(Samples(a).Median(), Samples(b).Median()) }))
}

// interval returns the confidence interval of the median, or false if the samples are too few to give one.
func (s Samples) interval() (lo, hi float64, ok bool) {
	summary := s.summary()
	return summary.Lo, summary.Hi, !math.IsInf(summary.Hi-summary.Lo, 0)
}

// summary assumes no distribution, since times are skewed.
func (s Samples) summary() benchmath.Summary {
	// NewSample sorts its argument, and Pair needs the samples in the order of the runs.
	sample := benchmath.NewSample(slices.Clone(s), &benchmath.DefaultThresholds)
	return benchmath.AssumeNothing.Summary(sample, confidence)
}

// Over divides each sample by t's sample of the same run.
func (s Samples) Over(t Samples) Samples {
	return s.Pair(t, func(a, b float64) float64 { return a / b })
}

// Minus subtracts from each sample t's sample of the same run.
func (s Samples) Minus(t Samples) Samples {
	return s.Pair(t, func(a, b float64) float64 { return a - b })
}

// Pair combines the two samples of each run. Comparing within a run cancels a drift in the machine's speed.
func (s Samples) Pair(t Samples, combine func(a, b float64) float64) Samples {
	paired := make(Samples, len(s))
	for i := range s {
		paired[i] = combine(s[i], t[i])
	}
	return paired
}
