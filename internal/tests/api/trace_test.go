package api

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A traced is a slice of a timeline. Times are in microseconds.
type traced struct {
	Ph, Cat, Name string
	Pid           int
	Ts, Dur       float64
	Args          struct {
		Allocation, Cause, State string
		Offset, Bytes            int64
		Reads, Writes            []string
	}
}

func (e traced) end() float64 { return e.Ts + e.Dur }

type timeline []traced

func traceToFile(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("UNIMEM_TRACE", path)
	return path
}

func readTimeline(t *testing.T, path string) timeline {
	t.Helper()
	text, err := os.ReadFile(path)
	must.Succeed(t, err)
	var events timeline
	must.Succeed(t, json.Unmarshal(text, &events))
	must.Equal(t, "marks of dropped events", len(events.of("dropped")), 0)
	return events
}

// record runs f on each device, and then check with what the closed Runtime left behind.
func record(t *testing.T, devices []string, options unimem.Options, f func(*Rig), check func(*testing.T, timeline, unimem.Stats)) {
	for _, device := range devices {
		t.Run(device, func(t *testing.T) {
			path := traceToFile(t)
			options.Devices = []string{device}
			r := NewRig(t, options)
			f(r)
			must.Succeed(t, r.Close())
			events, stats := readTimeline(t, path), r.Stats()
			events.wantStats(t, stats)
			check(t, events, stats)
		})
	}
}

func (l timeline) of(categories ...string) timeline {
	return slices.DeleteFunc(slices.Clone(l), func(e traced) bool { return !slices.Contains(categories, e.Cat) })
}

func (l timeline) bytes() (sum int64) {
	for _, e := range l {
		sum += e.Args.Bytes
	}
	return sum
}

// reasons lists each allocation and cause that occurs, as "x: launch".
func (l timeline) reasons() string {
	var all []string
	for _, e := range l {
		all = append(all, e.Args.Allocation+": "+e.Args.Cause)
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

func (l timeline) wantStats(t *testing.T, s unimem.Stats) {
	t.Helper()
	must.Equal(t, "bytes uploaded", l.of("upload").bytes(), s.BytesToDevice)
	must.Equal(t, "bytes fetched", l.of("fetch").bytes(), s.BytesToHost)
	for category, count := range map[string]int64{
		"read fault": s.ReadFaults, "write fault": s.WriteFaults, "kernel": s.Launches, "eviction": s.Evictions,
	} {
		must.Equal(t, "events of kind "+category, int64(len(l.of(category))), count)
	}
	for _, e := range l {
		must.Equal(t, "state of "+e.Name, e.Args.State, "")
		if e.Ph == "X" && e.Cat != "kernel" && (e.Args.Allocation == "" || e.Args.Cause == "") {
			t.Fatalf("%+v has no allocation or no cause", e)
		}
	}
}

func tracedSlice(r *Rig, name string, n int) []uint32 {
	r.T.Helper()
	s, err := unimem.Make[uint32](r.Runtime, n, unimem.Name(name))
	must.Succeed(r.T, err)
	return s
}

func TestTraceOfARoundTrip(t *testing.T) {
	const (
		n = 8 * Block
		// A device's clock is matched to the host's only so well.
		slack = 5.0
	)
	for name, protocol := range Protocols {
		t.Run(name, func(t *testing.T) {
			record(t, EveryDevice, unimem.Options{Protocol: protocol}, func(r *Rig) {
				a, b, c := tracedSlice(r, "a", n), tracedSlice(r, "b \"\n", n), tracedSlice(r, "c", n)
				HostFill(a, 1)
				HostFill(b, 2)
				r.Run("add", n, unimem.Out(c), a, b, n)
				WantEach(r.T, c, func(i uint32) uint32 { return 2*i + 3 })
			}, func(t *testing.T, events timeline, stats unimem.Stats) {
				must.Equal(t, "launches", stats.Launches, 1)
				kernel := events.of("kernel")[0]
				must.Equal(t, "kernel", kernel.Name, "add")
				slices.Sort(kernel.Args.Reads)
				must.Equal(t, "it reads", strings.Join(kernel.Args.Reads, ","), "a,b \"\n")
				must.Equal(t, "it writes", strings.Join(kernel.Args.Writes, ","), "c")
				if strings.HasSuffix(t.Name(), "/cpu") {
					must.Equal(t, "transfers", len(events.of("upload", "fetch")), 0)
					return
				}
				must.Equal(t, "bytes moved", [2]int64{stats.BytesToDevice, stats.BytesToHost}, [2]int64{8 * n, 4 * n})
				for _, e := range events.of("upload") {
					if e.end() > kernel.Ts+slack {
						t.Errorf("%+v ends after the start of %+v", e, kernel)
					}
				}
				for _, e := range events.of("fetch") {
					if e.end() < kernel.end()-slack {
						t.Errorf("%+v ends before %+v", e, kernel)
					}
				}
				must.Equal(t, "read faults", events.of("read fault").reasons(), "c: fault")
				if protocol == unimem.Lazy {
					must.Equal(t, "uploads", events.of("upload").reasons(), "a: launch, b \"\n: launch")
					must.Equal(t, "fetches", events.of("fetch").reasons(), "c: fault")
				} else {
					must.Equal(t, "fetches", events.of("fetch").reasons(), "c: fault, c: rolling")
				}
			})
		})
	}
}

func TestTraceSaysWhereTheHostTouched(t *testing.T) {
	record(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(r *Rig) {
		r.Make(1)
		r.Computed(4*Block, 0)[2*Block+5]++
	}, func(t *testing.T, events timeline, _ unimem.Stats) {
		for _, e := range events.of("read fault", "write fault") {
			must.Equal(t, "offset of the fault", e.Args.Offset, 2*BlockBytes+20)
		}
		must.Equal(t, "write faults", events.of("write fault").reasons(), "#2: fault")
		fetches := events.of("fetch")
		must.Equal(t, "fetches", len(fetches), 1)
		must.Equal(t, "offset and bytes", [2]int64{fetches[0].Args.Offset, fetches[0].Args.Bytes}, [2]int64{2 * BlockBytes, BlockBytes})
	})
}

func TestTraceSaysWhyAChunkMoved(t *testing.T) {
	record(t, Discrete, unimem.Options{Protocol: unimem.Lazy, MemoryLimit: 4 * Chunk}, func(r *Rig) {
		first, second, far := tracedSlice(r, "first", Chunk), tracedSlice(r, "second", Chunk), tracedSlice(r, "far", Chunk)
		r.Run("fill", Chunk, unimem.Out(first), Chunk, 1)
		HostFill(second, 2)
		must.Succeed(r.T, unimem.Prefetch(second, r.Devices()[0], nil))
		must.Succeed(r.T, unimem.Advise(far, unimem.Prefer(unimem.Host)))
		r.Run("fill", Chunk, unimem.Out(far), Chunk, 3)
		WantEach(r.T, first, From(1))
	}, func(t *testing.T, events timeline, _ unimem.Stats) {
		must.Equal(t, "evictions", events.of("eviction").reasons(), "first: limit")
		must.Equal(t, "bytes evicted", events.of("eviction").bytes(), 4*Chunk)
		must.Equal(t, "fetches", events.of("fetch").reasons(), "first: evicted")
		must.Equal(t, "uploads", events.of("upload").reasons(), "second: prefetch")
		must.Equal(t, "mappings in place", events.of("map in place").reasons(), "far: advice")
	})
}

func TestTraceShowsWhatLeavesTheHost(t *testing.T) {
	record(t, Discrete, unimem.Options{Protocol: unimem.Lazy, HostMemoryLimit: 4 * BlockBytes}, func(r *Rig) {
		HostFill(tracedSlice(r, "wide", 6*Block), 1)
	}, func(t *testing.T, events timeline, _ unimem.Stats) {
		must.Equal(t, "bytes that have left", events.of("host eviction").bytes(), 2*BlockBytes)
		must.Equal(t, "evictions", events.of("host eviction").reasons(), "wide: host limit")
		must.Equal(t, "uploads", events.of("upload").reasons(), "wide: host limit")
	})
}

func TestTraceTimesMoreKernelsThanADeviceHasFences(t *testing.T) {
	const launches = 5000
	record(t, EveryDevice, unimem.Options{}, func(r *Rig) {
		x, streams := r.Make(1), []*unimem.Stream{r.Devices()[0].Stream(), r.NewStream()}
		for i := range launches {
			r.RunOn(streams[i*len(streams)/launches], "scramble", 1, x, 1, i)
		}
	}, func(t *testing.T, events timeline, _ unimem.Stats) {
		must.Equal(t, "kernels", len(events.of("kernel")), launches)
	})
}

func TestRuntimesShareATrace(t *testing.T) {
	path := traceToFile(t)
	for range 2 {
		r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
		r.Computed(1, 0)
		must.Succeed(t, r.Close())
	}
	if kernels := readTimeline(t, path).of("kernel"); len(kernels) != 2 || kernels[0].Pid == kernels[1].Pid {
		t.Errorf("the kernels are %+v", kernels)
	}
}

func TestTraceShowsTheKernelThatFailed(t *testing.T) {
	for _, device := range EveryDevice {
		t.Run(device, func(t *testing.T) {
			Isolated(t, func() {
				path := traceToFile(t)
				r := NewRig(t, unimem.Options{Devices: []string{device}})
				s := tracedSlice(r, "s", 10)
				r.Run("crash", 1, s, s, 8)
				must.Fail(t, r.Sync(), unimem.ErrDeviceLost)
				must.Succeed(t, r.Close())
				if kernels := readTimeline(t, path).of("kernel"); len(kernels) != 1 || kernels[0].Name != "crash" || kernels[0].Args.State != "unfinished" {
					t.Errorf("the kernels are %+v", kernels)
				}
			})
		})
	}
}

func TestOpenReportsATraceThatCannotBeWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "trace.json")
	t.Setenv("UNIMEM_TRACE", path)
	_, err := unimem.Open(unimem.Options{Devices: []string{"sim"}})
	must.Fail(t, err, os.ErrNotExist, "trace", path)
}
