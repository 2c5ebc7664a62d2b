package bench

import (
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
)

//go:embed workloads.cu
var workloadSource string

// A workload is a whole program, timed from its first write to its last read. The plain version runs with
// pageable copies, with pinned copies, and on unimem with the copies left out. The pipelined versions run on
// both kinds of pinned memory, and one of them on unimem with hints.
type workload struct {
	kernels []string
	// slices is how many times SliceBytes one version takes at most.
	slices        float64
	transferBound bool
	// prepare works out the inputs and the right results, once for all versions.
	prepare func(*trial) (func(*store) program, error)
}

// A program is a workload with arrays of its own. A run takes an input that is not that of the run before.
type program interface {
	plain(c crew, input int) error
	// pipelines lists the ways to overlap the copies by hand. The first is the one that gets hints.
	pipelines() []pipeline
	// check is not timed, and moves none of the program's data.
	check(l lane, input int) error
}

type pipeline struct {
	name string
	run  func(c crew, input int) error
}

// inputCount is how many inputs there are. They alternate, so data left by the last run is wrong.
const inputCount = 2

// An outing is what one run of a version took.
type outing struct {
	seconds float64
	traffic
}

// A runner is a program and what it runs on.
type runner struct {
	program
	crew crew
	rt   *unimem.Runtime // nil for a baseline
	runs int
}

func (r *runner) traffic() traffic {
	if r.rt == nil {
		return traffic{}
	}
	return trafficIn(r.rt.Stats())
}

func (r *runner) version(name string, run func(crew, int) error) variant[outing] {
	return variant[outing]{name, func() (outing, error) { return r.once(run) }}
}

// once times a run on the next input, and checks its results.
func (r *runner) once(run func(crew, int) error) (outing, error) {
	input, before := r.runs%inputCount, r.traffic()
	r.runs++
	start := time.Now()
	err := run(r.crew, input)
	o := outing{time.Since(start).Seconds(), r.traffic().since(before)}
	if err = errors.Join(err, r.crew.finish()); err != nil {
		return o, err
	}
	return o, errors.Join(r.check(r.crew[0], input), r.crew.finish())
}

func (w workload) run(t *trial) error {
	hostCopies, deviceCopies := 2.0, 2.0
	if t.needGPU() == nil {
		hostCopies, deviceCopies = 6, 5
	}
	bytes := w.slices * float64(t.SliceBytes)
	if err := t.needRoom(int(hostCopies*bytes), int(deviceCopies*bytes)); err != nil {
		return err
	}
	newProgram, err := w.prepare(t)
	if err != nil {
		return err
	}
	versions, err := w.sharedVersions(t, newProgram)
	if err == nil && t.needGPU() == nil {
		var baselines []variant[outing]
		baselines, err = w.baselines(t, newProgram)
		versions = append(versions, baselines...)
	}
	if err != nil {
		return err
	}
	outings, err := interleave(t, versions...)
	if err == nil {
		w.report(t, versions, outings)
	}
	return err
}

func (w workload) sharedVersions(t *trial, newProgram func(*store) program) (versions []variant[outing], err error) {
	for _, hinted := range []bool{false, true} {
		r := &runner{}
		if r.rt, r.crew, err = t.openSharedCrew(w.kernels, hinted); err != nil {
			return nil, err
		}
		s := sharedStore(r.rt)
		if r.program = newProgram(s); s.err != nil {
			return nil, s.err
		}
		if hinted {
			versions = append(versions, r.version(hintedFigure, r.pipelines()[0].run))
		} else {
			versions = append(versions, r.version(plainFigure, r.plain))
		}
	}
	return versions, nil
}

func (w workload) baselines(t *trial, newProgram func(*store) program) ([]variant[outing], error) {
	gpu, c, err := t.openBareCrew(w.kernels)
	if err != nil {
		return nil, err
	}
	var runners []*runner
	for _, host := range []func(int) ([]byte, error){pageable, gpu.HostAlloc, t.pinnedHugePages(gpu)} {
		s := bareStore(gpu, host)
		if runners = append(runners, &runner{program: newProgram(s), crew: c}); s.err != nil {
			return nil, s.err
		}
	}
	paged, pinned, huge := runners[0], runners[1], runners[2]
	versions := []variant[outing]{paged.version(pageableFigure, paged.plain), pinned.version(pinnedFigure, pinned.plain)}
	for i, p := range pinned.pipelines() {
		versions = append(versions, pinned.version(p.name, p.run), huge.version(p.name+", huge pages", huge.pipelines()[i].run))
	}
	return versions, nil
}

// compareResults is the check of a workload whose results are exact.
func compareResults[T comparable](what string, got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("wrong result: there are %d %ss, not %d", len(got), what, len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			return fmt.Errorf("wrong result: %s %d is %v, not %v", what, i, got[i], want[i])
		}
	}
	return nil
}

// mix scatters a number's bits, as SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// everyCore runs work that is not timed and cannot fail.
func everyCore(t *trial, n int, work func(s span)) {
	_ = inParallel(n, t.Cores, func(_ int, s span) error {
		work(s)
		return nil
	})
}
