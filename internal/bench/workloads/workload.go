package workloads

import (
	_ "embed"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

//go:embed workloads.cu
var workloadSource string

// A workload is a whole program, timed from its first write to its last read. The plain version runs with
// pageable copies, with pinned copies, and on unimem with the copies left out. One pipelined version also runs on unimem,
// with hints. Pageable memory has huge pages, and whatever needs pinned memory runs on both kinds.
type workload struct {
	name, summary string
	kernels       []string
	// slices is how many times SliceBytes one version takes at most.
	slices        float64
	transferBound bool
	// noTarget is for a plain version that no memory system could bring near the best by hand.
	noTarget bool
	// prepare works out the inputs and the right results, once for all versions.
	prepare func(*harness.Trial) (func(*allocator) program, error)
}

// A program is a workload with arrays of its own. A run takes an input that is not that of the run before.
type program interface {
	plain(bs backends, input int) error
	// pipelines lists the ways to overlap the copies by hand, with graphs or without. The first is the one that gets
	// hints, and the one that runs on fresh memory.
	pipelines() []pipeline
	// check is not timed, and moves none of the program's data.
	check(b backend, input int) error
}

type pipeline struct {
	name string
	run  func(bs backends, input int) error
}

// inputCount is how many inputs there are. They alternate, so data left by the last run is wrong.
const inputCount = 2

func (w workload) run(t *harness.Trial) error {
	hostCopies, deviceCopies := 2.0, 2.0
	if t.HasGPU() {
		hostCopies, deviceCopies = 6, 5
	}
	bytes := w.slices * float64(t.SliceBytes)
	if err := t.NeedRoom(int(hostCopies*bytes), int(deviceCopies*bytes)); err != nil {
		return err
	}
	newProgram, err := w.prepare(t)
	if err != nil {
		return err
	}
	versions, err := w.unimemVersions(t, newProgram)
	if err == nil && t.HasGPU() {
		var baselines []version
		baselines, err = w.baselines(t, newProgram)
		versions = append(versions, baselines...)
	}
	if err != nil {
		return err
	}
	return compare(t, versions, w.ratios()...)
}

func (w workload) ratios() []ratio {
	overBest, speedUp := ratio{plainFigure, bestFigure, usualTarget}, ratio{pageableFigure, plainFigure, nil}
	if w.noTarget {
		overBest.target = nil
	}
	if w.transferBound {
		speedUp.target = report.AtLeast(3)
	}
	return []ratio{overBest, {hintedFigure, bestFigure, nil}, speedUp}
}

func (w workload) unimemVersions(t *harness.Trial, newProgram func(*allocator) program) (versions []version, err error) {
	for _, hinted := range []bool{false, true} {
		rt, bs, err := openUnimemBackends(t, w.kernels, hinted)
		if err != nil {
			return nil, err
		}
		r, err := newRunner(newProgram, unimemAllocator(rt), bs, rt)
		if err != nil {
			return nil, err
		}
		if hinted {
			versions = append(versions, r.version(hintedFigure, hintedFigure, r.pipelines()[0].run))
		} else {
			versions = append(versions, r.version(plainFigure, plainFigure, r.plain))
		}
	}
	return versions, nil
}

func (w workload) baselines(t *harness.Trial, newProgram func(*allocator) program) ([]version, error) {
	gpu, bs, err := openDriverBackends(t, w.kernels)
	if err != nil {
		return nil, err
	}
	paged, err := newRunner(newProgram, driverAllocator(gpu, t.HugePages), bs, nil)
	if err != nil {
		return nil, err
	}
	versions := []version{paged.version(pageableFigure, pageableFigure, paged.plain)}
	for _, pinning := range harness.Pinnings {
		r, err := newRunner(newProgram, pinnedAllocator(t, gpu, pinning), bs, nil)
		if err != nil {
			return nil, err
		}
		for _, p := range r.pipelines() {
			versions = append(versions, r.version(pinning.Name(p.name), "", p.run))
		}
		versions = append(versions, r.version(pinning.Name(pinnedFigure), pinnedFigure, r.plain))
	}
	return versions, nil
}
