//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/workloads"
)

// checkChart refuses now what drawChart would refuse after minutes of measuring.
func (f *benchFlags) checkChart(cases []harness.Case) error {
	if f.chart == "" {
		return nil
	}
	if !slices.ContainsFunc(cases, workloads.Includes) {
		return errors.New("--chart draws the workloads, and --case names none; see unimem bench --help")
	}
	if err := canReplace(f.chart); err != nil {
		return fmt.Errorf("--chart cannot write %s: %w", f.chart, err)
	}
	return nil
}

func (f *benchFlags) drawChart(output benchOutput) error {
	if f.chart == "" {
		return nil
	}
	chart, err := workloads.Chart(output.Setup, output.Results)
	if err == nil {
		err = replaceFile(f.chart, chart)
	}
	if err != nil {
		return fmt.Errorf("draw %s: %w", f.chart, err)
	}
	return nil
}
