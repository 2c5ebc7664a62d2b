//go:build linux && amd64 && cgo

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem/internal/bench"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bench/workloads"
)

type benchFlags struct {
	harness.Options
	cases         []string
	chart         string
	json, verbose bool
}

// A benchOutput is the output of --json.
type benchOutput struct {
	Setup   *harness.Setup  `json:"setup"`
	Results []report.Result `json:"results"`
	Summary *report.Result  `json:"summary,omitempty"`
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure unimem against its targets and against hand-written copies",
		Long:  benchHelp(),
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd.OutOrStdout(), cmd.ErrOrStderr()) },
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.cases, "case", "c", nil, "run only these `cases`, separated by commas")
	flags.StringVarP(&f.Device, "device", "d", "", "cuda, cuda:N, sim or cpu (default: cuda if there is a GPU, else sim)")
	flags.IntVarP(&f.Runs, "runs", "n", harness.DefaultRuns, "timed runs of each variant")
	flags.IntVar(&f.SliceMiB, "slice-mib", 0, "size of each slice in MiB (default: 1024 on a GPU, else 128; 256 for the cases on cpu); a memory limit is twice that")
	flags.StringVar(&f.chart, "chart", "", "draw the workloads' times into this SVG `file`")
	flags.BoolVar(&f.json, "json", false, "print every figure and sample as JSON")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "add phases, faults and bytes moved to the table; with --json, print it to stderr")
	return cmd
}

func benchHelp() string {
	var b strings.Builder
	b.WriteString(`Measure unimem against its targets, beside baselines that use the CUDA driver alone.

Variants take turns after a warm-up, and every result is checked. A ratio or a difference
is taken within each run. A time meets its target by its median, bytes and counts
in every run. The exit status is 1 if a case fails; a missed target is only reported.

Beside a median is its 95% confidence interval, as [low, high], and it has only the digits
that this supports. Bytes, counts and figures of fewer than six runs show their range instead.

Cases:`)
	for _, c := range bench.Cases() {
		fmt.Fprintf(&b, "\n  %-16s %s", c.Name, c.Summary)
	}
	return b.String()
}

func (f *benchFlags) run(stdout, stderr io.Writer) error {
	cases, err := bench.Select(f.cases)
	if err != nil {
		return err
	}
	if err := f.checkChart(cases); err != nil {
		return err
	}
	setup, err := harness.NewSetup(f.Options)
	if err != nil {
		return err
	}
	if f.chart != "" && setup.NoGPU != "" {
		return fmt.Errorf("--chart needs the baselines, and so a GPU: %s", setup.NoGPU)
	}
	output, err := f.measure(setup, cases, f.tableWriter(stdout, stderr), stderr)
	if err != nil {
		return err
	}
	if f.json {
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(output); err != nil {
			return err
		}
	}
	if failed := output.failedCases(); len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return f.drawChart(output)
}

// tableWriter keeps the table out of the standard output when that is JSON.
func (f *benchFlags) tableWriter(stdout, stderr io.Writer) io.Writer {
	switch {
	case !f.json:
		return stdout
	case f.verbose:
		return stderr
	}
	return io.Discard
}

// measure runs the cases, and writes each one's part of the table as soon as it has ended.
// A case that fails is no error here: its result says so.
func (f *benchFlags) measure(setup *harness.Setup, cases []harness.Case, table, stderr io.Writer) (benchOutput, error) {
	output := benchOutput{Setup: setup}
	if _, err := io.WriteString(table, setup.Heading()); err != nil {
		return output, err
	}
	for i, c := range cases {
		progress, erase := showProgress(stderr, fmt.Sprintf("%s (%d of %d)", c.Name, i+1, len(cases)))
		result := c.Run(setup, progress)
		erase()
		output.Results = append(output.Results, result)
		if _, err := io.WriteString(table, result.Table(f.verbose)); err != nil {
			return output, err
		}
	}
	summary, ok := workloads.Summarise(output.Results)
	if !ok {
		return output, nil
	}
	output.Summary = &summary
	_, err := io.WriteString(table, summary.Table(f.verbose))
	return output, err
}

func (o benchOutput) failedCases() (names []string) {
	for _, result := range o.Results {
		if result.Error != "" {
			names = append(names, result.Case)
		}
	}
	return names
}
