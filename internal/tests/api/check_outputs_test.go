package api

import (
	"bytes"
	_ "embed"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

//go:embed testdata/outputs.cu
var outputKernels string

func newOutputSuspect(t *testing.T, devices ...string) suspect {
	t.Helper()
	t.Setenv("UNIMEM_CHECK", "1")
	r := NewRig(t, unimem.Options{Devices: append([]string{"sim"}, devices...)})
	return suspect{r, r.MustCompile(outputKernels)}
}

func (s suspect) launch(on unimem.Launcher, kernel string, args ...any) {
	s.T.Helper()
	must.Succeed(s.T, on.Launch(s.KernelOf(s.module, kernel), unimem.Over(64), args...))
}

// run returns how 64 threads of a kernel end.
func (s suspect) run(kernel string, args ...any) error {
	s.T.Helper()
	s.launch(s.Runtime, kernel, args...)
	return s.Sync()
}

// partly returns an allocation "x", of which a kernel is to write only the first elements.
func (s suspect) partly(written, n int, options ...unimem.AllocOption) []uint32 {
	s.T.Helper()
	x := s.named("x", n, options...)
	s.launch(s.Runtime, "fill", unimem.Out(x), written)
	return x
}

func makeOf[T any](s suspect, n int) []T {
	s.T.Helper()
	x, err := unimem.Make[T](s.Runtime, n)
	must.Succeed(s.T, err)
	return x
}

var kept uint32

func readAll(x []uint32) {
	for _, v := range x {
		kept += v
	}
}

func TestCheckFindsAKernelsReadOfUnwrittenElements(t *testing.T) {
	const left = `it read offset 252 of allocation "x" (256 bytes at 0x*), element 63, which kernel fill took as Out and left unwritten, in block (0, 0, 0), thread (63, 0, 0)`
	for name, c := range map[string]struct {
		offend func(s suspect) error
		want   string
	}{
		"its own": {func(s suspect) error { return s.run("increase", unimem.Out(s.named("x", 64)[8:]), 1) },
			`kernel increase failed: it read offset 32 of allocation "x" *, element 8, which is marked Out and is still unwritten, *thread (0, 0, 0)`},
		"by an atomic": {func(s suspect) error { return s.run("count", unimem.Out(s.named("x", 1))) }, "still unwritten"},
		"beyond what another argument reads": {func(s suspect) error {
			x := s.named("x", 64)
			return s.run("increase", unimem.Out(x), 64, unimem.Reaches(unimem.In(x[:63])))
		}, "element 63, which is marked Out"},
		"an earlier kernel's": {func(s suspect) error { return s.run("move", s.Make(64), s.partly(63, 64), 64) }, left},
		"after the host has written others": {func(s suspect) error {
			x := s.partly(62, 64)
			x[0], x[62] = x[1], 0
			return s.run("move", s.Make(64), x, 64)
		}, left},
		"on another device": {func(s suspect) error {
			x := s.partly(63, 64)
			must.Succeed(s.T, unimem.Advise(x, unimem.ReadMostly(true)))
			s.launch(s.Devices()[1].Stream(), "move", s.Make(64), x, 64)
			return s.Sync()
		}, left},
	} {
		t.Run(name, func(t *testing.T) {
			must.Fail(t, c.offend(newOutputSuspect(t, "sim")), unimem.ErrDeviceLost, strings.Split(c.want, "*")...)
		})
	}
}

func TestCheckFindsTheHostsReadOfUnwrittenElements(t *testing.T) {
	if !IsChild(t) {
		output, err := RunChild(t)
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		for _, line := range []string{
			`: element 63 of allocation "x" (256 bytes at 0x`,
			`: element 1000001 of allocation "x" (8388608 bytes at 0x`,
			") is undefined: kernel fill took it as Out and left it unwritten; read only",
		} {
			must.Equal(t, "standard error has "+line, strings.Contains(output, line), true)
		}
		return
	}
	s := newOutputSuspect(t)
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	must.Succeed(t, err)
	defer func() { must.Succeed(t, file.Close()) }()
	for _, c := range []struct {
		written, n int
		options    []unimem.AllocOption
	}{{63, 64, nil}, {1, 3, nil}, {1024, 1030, nil}, {63, 64, []unimem.AllocOption{unimem.OnHost()}}, {1000001, 2 << 20, nil}} {
		x := s.partly(c.written, c.n, c.options...)
		good, bad, plain := x[:c.written], x[:c.written+1], make([]uint32, c.written+1)
		WantPanic(t, func() { kept = x[c.written] })
		WantPanic(t, func() { kept = x[c.n-1] })
		WantPanic(t, func() { x[c.written]++ })
		WantPanic(t, func() { readAll(x) })
		WantPanic(t, func() { copy(plain, bad) })
		must.Fail(t, unimem.Copy(plain, bad, nil), nil, `of allocation "x"`, "kernel fill took it as Out and left it unwritten")
		must.Fail(t, unimem.Copy(s.Make(len(bad)), bad, nil), nil, "left it unwritten")
		must.Fail(t, ErrorOf(unimem.Write(io.Discard, bad)), nil, "left it unwritten")
		must.Fail(t, ErrorOf(file.Write(mem.BytesOf(bad))), nil)

		WantEach(t, good, From(1))
		copy(plain, good)
		must.Succeed(t, unimem.Copy(plain[:c.written], good, nil))
		must.Succeed(t, ErrorOf(unimem.Write(io.Discard, good)))
		must.Succeed(t, ErrorOf(file.Write(mem.BytesOf(good))))
		WantPanic(t, func() { kept = x[c.written] })
	}
}

func TestCheckIsExactAtEveryBoundary(t *testing.T) {
	Isolated(t, func() {
		s := newOutputSuspect(t)
		x, plain := makeOf[byte](s, 2*4096), make([]byte, 2*4096)
		for _, n := range []int{1, 2, 3, 4, 7, 8, 15, 16, 31, 33, 64, 100, 255, 300, 2100, 4095, 4097, 4100} {
			s.launch(s.Runtime, "fill_bytes", unimem.Out(x), n)
			copy(plain, x[:n])
			// These load more than they are given.
			must.Equal(t, "Equal", bytes.Equal(x[:n], plain[:n]), true)
			must.Equal(t, "Compare", bytes.Compare(x[:n], plain[:n]), 0)
			must.Equal(t, "IndexByte", bytes.IndexByte(x[:n], 0), -1)
			must.Equal(t, "Count", bytes.Count(x[:n], []byte{'a'}), (n+25)/26)
			WantPanic(t, func() { copy(plain, x[:n+1]) })
		}
	})
}

type padded struct {
	Tag   int8
	Value float64
}

//go:noinline
func setTag(p *padded) { p.Tag = 2 }

//go:noinline
func addressOfValue(p *padded) *float64 { return &p.Value } // tests p for nil with a load

func TestCheckAllowsReadsOfWhatWasWritten(t *testing.T) {
	s := newOutputSuspect(t, "cpu")
	sim, cpu := s.Both()
	for name, define := range map[string]func(rest []uint32){
		"stores":           func(rest []uint32) { HostFill(rest, 0xa5a5a5a5) },
		"clear":            func(rest []uint32) { clear(rest) },
		"copy":             func(rest []uint32) { copy(rest, slices.Repeat([]uint32{0xa5a5a5a5}, len(rest))) },
		"Copy":             func(rest []uint32) { must.Succeed(t, unimem.Copy(rest, make([]uint32, len(rest)), nil)) },
		"Copy on a stream": func(rest []uint32) { must.Succeed(t, unimem.Copy(rest, s.Computed(len(rest), 1), sim)) },
		"Discard":          func(rest []uint32) { must.Succeed(t, unimem.Discard(rest, nil)) },
		"ReadFull": func(rest []uint32) {
			must.Succeed(t, ErrorOf(unimem.ReadFull(bytes.NewReader(bytes.Repeat([]byte{0xa5}, 4*len(rest))), rest)))
		},
		"a system call": func(rest []uint32) {
			zeros, err := os.Open("/dev/zero")
			must.Succeed(t, err)
			must.Succeed(t, ErrorOf(io.ReadFull(zeros, mem.BytesOf(rest))))
			must.Succeed(t, zeros.Close())
		},
		"Hold": func(rest []uint32) { defer s.Hold(rest)(); HostFill(rest, 0xa5a5a5a5) },
		"Do": func(rest []uint32) {
			must.Succeed(t, sim.Do(func(unimem.Native) error { clear(rest); return nil }, unimem.Out(rest)))
		},
		"a kernel":       func(rest []uint32) { s.launch(sim, "fill", rest, len(rest)) },
		"another device": func(rest []uint32) { s.launch(cpu, "fill", rest, len(rest)) },
	} {
		t.Log(name)
		for _, n := range []int{64, 3000} {
			x := s.partly(n/3, n)
			define(x[n/3:])
			must.Succeed(t, s.run("move", s.Make(n), x, n))
			readAll(x)
			WantEach(t, x[:n/3], From(1))
			must.Succeed(t, unimem.Free(x))
		}
	}

	x := s.partly(10, 64)
	must.Succeed(t, s.run("move", unimem.Out(s.Make(64)), x, 10))
	must.Succeed(t, s.run("increase", unimem.Out(x[:10]), 10, unimem.Reaches(unimem.In(x[:10]))))
	must.Succeed(t, s.run("exchange", unimem.Out(x[63:])))
	must.Succeed(t, s.try("sum_late", unimem.Out(x[62:63]), x[:10], 10, 8))
	must.Equal(t, "the sum", x[62], 21)

	structs, copies := makeOf[padded](s, 64), makeOf[padded](s, 64)
	must.Succeed(t, s.run("fill_padded", unimem.Out(structs), 32))
	setTag(&structs[32])
	*addressOfValue(&structs[33]) = 1
	must.Succeed(t, s.run("move_padded", unimem.Out(copies), structs, 34))
	must.Equal(t, "a struct", slices.Clone(copies[:34])[31], padded{1, 31})

	scratch := makeOf[byte](s, 64*16)
	must.Succeed(t, s.run("fill_in_bytes", unimem.Out(scratch), 64))
	must.Succeed(t, s.run("move_from_bytes", unimem.Out(copies), scratch, 64))
}

// Neither waits for the kernel, which taints its elements only afterwards.
func TestCheckAllowsOverwritingWhatAQueuedKernelLeaves(t *testing.T) {
	s := newOutputSuspect(t)
	poison := slices.Repeat([]uint32{0xa5a5a5a5}, 64)
	resume := s.Stall(s.Devices()[0].Stream())
	x := s.partly(1, 64)
	must.Succeed(t, unimem.Discard(x, nil))
	copy(x, poison)
	resume()
	must.Succeed(t, s.run("move", s.Make(64), x, 64))
	must.Equal(t, "the elements", slices.Equal(x, poison), true)

	release := s.Hold(x)
	must.Succeed(t, s.run("fill", unimem.Out(x), 1))
	copy(x, poison)
	must.Succeed(t, s.run("move", s.Make(64), x, 64))
	release()
}

// The handler does these stores in the program's place, for several threads at once.
func TestCheckKeepsTheHostsStores(t *testing.T) {
	type record struct {
		A    uint8
		B    int16
		C    uint32
		D    int64
		E    float32
		F    float64
		Pair [2]uint64
	}
	s := newOutputSuspect(t)
	words := s.named("x", 3*4096/4)
	must.Succeed(t, s.run("fill", unimem.Out(words), 0))
	got := unsafe.Slice((*record)(unsafe.Pointer(&words[0])), uintptr(4*len(words))/unsafe.Sizeof(record{}))
	want := make([]record, len(got))
	seed := testmode.Seed(t)
	var writers sync.WaitGroup
	for first := range 4 {
		writers.Go(func() {
			for _, records := range [][]record{got, want} {
				random := rand.New(rand.NewPCG(seed, uint64(first)))
				for i := first; i < len(records); i += 4 {
					r, v := &records[i], random.Uint64()
					if v%2 == 0 {
						r.A, r.B, r.C, r.D, r.E, r.F, r.Pair = 0xa5, -2, 3, -4, 5, 6, [2]uint64{}
					} else {
						r.A, r.B, r.C, r.D, r.E, r.F, r.Pair = uint8(v), int16(v), uint32(v), int64(v), float32(v), float64(v), [2]uint64{v, ^v}
					}
				}
			}
		})
	}
	writers.Wait()
	for i := range got {
		if g, w := &got[i], &want[i]; g.A != w.A || g.B != w.B || g.C != w.C || g.D != w.D || g.E != w.E || g.F != w.F || g.Pair != w.Pair {
			t.Fatalf("record %d is not %v", i, *w)
		}
	}
}

func TestCheckGivesUpOnPagesThatAreTouchedOften(t *testing.T) {
	s := newOutputSuspect(t)
	const n = 1 << 20
	x := s.named("x", 2*n)
	for _, step := range []int{2, 4096} {
		must.Succeed(t, s.run("fill_every", unimem.Out(x), 2*n/step, step))
		for i := range 2 * n / step {
			if x[i*step] != uint32(i+1) {
				t.Fatalf("element %d is %d", i*step, x[i*step])
			}
		}
	}
}
