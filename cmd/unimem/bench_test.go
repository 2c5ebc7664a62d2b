//go:build linux && amd64 && cgo

package main

import (
	"encoding/json"
	"testing"

	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

const smallBench = noDriver + "unimem bench --runs 3 --slice-mib 8 "

func TestBenchTable(t *testing.T) {
	o := shell(t, smallBench+"--case one-element,launch")
	// A lone read may fetch only 64 KiB of its block.
	o.expect(t, 0, `^sim \(`, "^no GPU: .*UNIMEM_LIBCUDA", "moved to read one element +(64 KiB|2 MiB) +(64 KiB|2 MiB) to (64 KiB|2 MiB) +<= 2 MiB +met$", "^  not run: needs a GPU")
	if o.stderr != "" {
		t.Errorf("stderr is no terminal, yet has %q", o.stderr)
	}
}

func TestBenchJSON(t *testing.T) {
	o := shell(t, smallBench+"--case relaunch,relaunch --json --verbose")
	o.expect(t, 0, "^relaunch on sim")
	var output benchOutput
	if err := json.Unmarshal([]byte(o.stdout), &output); err != nil {
		t.Fatalf("%v in:\n%s", err, o.stdout)
	}
	if output.Setup.SliceBytes != 8<<20 || len(output.Results) != 1 || len(output.Results[0].Figures) != 1 {
		t.Fatalf("got:\n%s", o.stdout)
	}
	if f := output.Results[0].Figures[0]; f.Verdict != report.Met || f.Max != 0 || len(f.Samples) != 3 {
		t.Errorf("got %+v", f)
	}
}

func TestBenchRefusesAChartBeforeMeasuring(t *testing.T) {
	for flags, message := range map[string]string{
		"--chart missing/speed.svg":       "cannot write missing/speed.svg: no such file",
		"--chart .":                       "cannot write .: is a directory",
		"--chart speed.svg --case launch": "--case names none",
		"--chart speed.svg":               "needs the baselines, and so a GPU",
	} {
		o := shell(t, smallBench+flags)
		o.expect(t, 1, "^Error: --chart .*"+message)
		if o.stdout != "" {
			t.Errorf("%s printed %q", flags, o.stdout)
		}
	}
}

func TestBenchGoesOnAfterAFailedCase(t *testing.T) {
	testmode.OnlyLong(t, "it compiles the worker into an empty cache")
	// This compiler builds the worker, but no source with the benchmark's kernels in it.
	const script = `printf '#!/bin/sh\ngrep -rqs "count_[r]ight" . && exit 1\nexec g++ "$@"\n' >cxx; chmod +x cxx; `
	shell(t, script+"UNIMEM_CXX=./cxx UNIMEM_CACHE=cache "+smallBench+"--case relaunch,launch").expect(t, 1,
		"^  FAILED: ", "^launch on sim", "^Error: failed: relaunch$")
}
