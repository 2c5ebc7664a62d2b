package api

import (
	_ "embed"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image/imagetest"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed testdata/offences.cu
var offences string

// A suspect is a checked Runtime with the kernels of offences.cu. An offence ends it.
type suspect struct {
	*Rig
	module *unimem.Module
}

func newSuspect(t *testing.T, devices ...string) suspect {
	t.Helper()
	t.Setenv("UNIMEM_CHECK", "1")
	r := NewRig(t, unimem.Options{Devices: append([]string{"sim"}, devices...)})
	return suspect{r, r.MustCompile(offences)}
}

func (s suspect) named(name string, n int, options ...unimem.AllocOption) []uint32 {
	s.T.Helper()
	x, err := unimem.Make[uint32](s.Runtime, n, append(options, unimem.Name(name))...)
	must.Succeed(s.T, err)
	return x
}

// try returns how one thread of a kernel ends.
func (s suspect) try(kernel string, args ...any) error {
	s.T.Helper()
	must.Succeed(s.T, s.Launch(s.KernelOf(s.module, kernel), OneThread, args...))
	return s.Sync()
}

func TestCheckSeesEveryWayToTouchMemory(t *testing.T) {
	reads := map[string]int{"load": 4, "load_const": 4, "load_volatile": 4, "load_struct": 400, "pass_struct": 400, "copy_from": 40}
	writes := map[string]int{
		"store": 4, "store_same": 4, "store_byte": 1, "store_bits": 4, "store_vector": 16, "store_struct": 400, "clear_struct": 400,
		"return_struct": 12, "increase": 4, "store_after_barrier": 4, "store_in_loop": 40, "copy_to": 40, "copy_fixed": 24, "set_bytes": 40,
		"builtin_copy": 40, "atomic_add": 4, "atomic_add_float": 4, "atomic_swap": 4, "atomic_exchange": 4, "atomic_max": 4, "math_result": 4,
	}
	for _, compiler := range []string{"g++", "clang++"} {
		t.Run(compiler, func(t *testing.T) {
			if _, err := exec.LookPath(compiler); err != nil {
				testneed.Missing(t, compiler, err)
			}
			if compiler != "g++" {
				testmode.OnlyLong(t, "it repeats every case with another compiler")
			}
			t.Setenv("UNIMEM_CXX", compiler)
			for _, ways := range []map[string]int{reads, writes} {
				for way, bytes := range ways {
					t.Run(way, func(t *testing.T) {
						s, n := newSuspect(t), (bytes+3)/4
						x := s.named("x", 1000)
						must.Succeed(t, s.try(way, x[4:4+n], 0, bytes))
						// The last word that it touches is one too many.
						must.Fail(t, s.try(way, x[:3+n], 4, bytes), unimem.ErrDeviceLost,
							"kernel "+way+" failed", fmt.Sprintf(`offset %d of allocation "x" (4000 bytes`, 4*(3+n)), "which it was not given")

						s = newSuspect(t)
						err := s.try(way, unimem.In(s.named("x", 1000)), 4, bytes)
						if _, read := reads[way]; read {
							must.Succeed(t, err)
						} else {
							must.Fail(t, err, unimem.ErrDeviceLost, "kernel "+way+" failed", "it wrote offset", `of allocation "x"`, "which it may only read")
						}
					})
				}
			}
		})
	}
}

func TestCheckNamesThePlace(t *testing.T) {
	address := func(s []uint32, i int) uint64 { return uint64(mem.SpanOf(s[i:]).Addr) }
	for name, c := range map[string]struct {
		offend func(s suspect) error
		want   string
	}{
		"past the end": {func(s suspect) error { return s.try("read_const", s.named("x", 10), 10) },
			`it read offset 40 of allocation "x" (40 bytes at 0x*), which is out of bounds, in block (0, 0, 0), thread (0, 0, 0)`},
		"before the slice": {func(s suspect) error { return s.try("read_const", s.named("x", 10)[5:], -1) },
			`it read offset 16 of allocation "x" *, which it was not given`},
		"before the allocation": {func(s suspect) error { return s.try("read_const", s.named("x", 10), -1) },
			`it read offset -4 of allocation "x" *, which is out of bounds`},
		"const cast away": {func(s suspect) error { return s.try("write_const", s.Make(10), 3) },
			`it wrote offset 12 of the allocation (40 bytes at 0x*), which it may only read`},
		"an earlier launch's": {func(s suspect) error {
			x := s.named("x", 10)
			must.Succeed(s.T, s.try("store", x, 0, 4))
			return s.try("write_address", address(x, 2))
		}, `it wrote offset 8 of allocation "x" *, which it was not given`},
		"on the host": {func(s suspect) error { return s.try("store", s.named("x", 10, unimem.OnHost())[:2], 2, 4) },
			`it wrote offset 8 of allocation "x" *, which it was not given`},
		"freed": {func(s suspect) error {
			x := s.named("x", 10)
			at := address(x, 1)
			must.Succeed(s.T, unimem.Free(x))
			return s.try("write_address", at)
		}, `it wrote offset 4 of allocation "x" *, which had been freed`},
		"freed after the launch": {func(s suspect) error {
			x := s.named("x", Chunk)
			resume := s.NewStream()
			s.RunOn(s.Devices()[0].Stream(), "wait_at_gate", 1, 1)
			must.Succeed(s.T, s.Launch(s.KernelOf(s.module, "write_address"), OneThread, address(x, 1)))
			must.Succeed(s.T, unimem.Free(x))
			s.named("successor", Chunk)
			s.RunOn(resume, "open_gate", 1, 1)
			return s.Sync()
		}, `it wrote offset 4 of allocation "x" *, which it was not given`},
		"nowhere": {func(s suspect) error { return s.try("write_address", address(s.Make(1), 0)+1<<30) },
			`it wrote address 0x*, which is in no allocation`},
		"beyond Reaches": {func(s suspect) error {
			x, where := s.named("x", 10), pointerCell(s)
			where[0] = unimem.PtrTo(&x[5])
			must.Succeed(s.T, s.try("write_through", where))
			must.Succeed(s.T, s.try("write_through", where, unimem.Reaches(x[5:6])))
			return s.try("write_through", where, unimem.Reaches(x[:5], unimem.In(x[5:])))
		}, `it wrote offset 20 of allocation "x" *, which it may only read`},
		"one thread of many": {func(s suspect) error {
			must.Succeed(s.T, s.Launch(s.KernelOf(s.module, "write_in_thread"), unimem.Over(1024), s.named("x", 1023)))
			return s.Sync()
		}, `it wrote offset 4092 of allocation "x" *, which is out of bounds, in block (3, 0, 0), thread (255, 0, 0)`},
	} {
		t.Run(name, func(t *testing.T) {
			must.Fail(t, c.offend(newSuspect(t)), unimem.ErrDeviceLost, strings.Split(c.want, "*")...)
		})
	}
}

func pointerCell(s suspect) []unimem.Ptr[uint32] {
	where, err := unimem.Make[unimem.Ptr[uint32]](s.Runtime, 1)
	must.Succeed(s.T, err)
	return where
}

func TestCheckAllowsAllThatWasGiven(t *testing.T) {
	s := newSuspect(t)
	x := s.Make(200)
	must.Succeed(t, s.try("store", unimem.Out(x[:1]), 0, 4))
	must.Succeed(t, s.try("increase", unimem.Concurrent(s.named("signal", 1, unimem.OnHost())), 0, 4))
	must.Succeed(t, s.try("write_first", x[:10], x, 9))
	must.Succeed(t, s.try("write_first", unimem.In(x[:10]), nil, 150, unimem.Reaches(x[150:])))
	must.Succeed(t, s.try("store_struct", x[:50], 0, 400, unimem.Reaches(x[50:100])))

	// A Ptr gives all memory, which takes more than one packet to list.
	where := pointerCell(s)
	var all [][]uint32
	for range 2500 {
		all = append(all, s.Make(1))
	}
	for _, target := range [][]uint32{all[0], all[1250], all[2499]} {
		where[0] = unimem.PtrTo(&target[0])
		must.Succeed(t, s.try("write_through", where))
		must.Equal(t, "the target", target[0], 1)
	}
}

func TestCheckFollowsAReplica(t *testing.T) {
	for _, c := range []struct {
		kernel string
		at     int
		want   string
	}{
		{"write_const", 3, `it wrote offset 12 of allocation "weights"`},
		{"read_const", 100, `it read offset 400 of allocation "weights"`},
	} {
		s := newSuspect(t, "sim")
		weights := s.named("weights", 100)
		seen, err := unimem.Make[uint64](s.Runtime, 1)
		must.Succeed(t, err)
		must.Succeed(t, unimem.Advise(weights, unimem.ReadMostly(true)))
		s.Run("address_of", 1, seen, weights)
		must.Equal(t, "the kernel reads a replica", seen[0] != uint64(mem.SpanOf(weights).Addr), true)
		must.Succeed(t, s.try("read_const", weights, 99))
		must.Fail(t, s.try(c.kernel, weights, c.at), unimem.ErrDeviceLost, c.want)
	}
}

func TestCheckedKernelsRunTogether(t *testing.T) {
	s := newSuspect(t)
	first, x, y := s.NewStream(), s.named("x", 1), s.named("y", 1)
	resume := s.Stall(first)
	s.RunOn(first, "fill", 1, x, 1, 7)
	s.Run("fill", 1, y, 1, 8)
	must.Equal(t, "the other stream's result", y[0], 8)
	resume()
	must.Equal(t, "the stalled stream's result", x[0], 7)

	// What a running kernel was given is not another's.
	box, rounds := s.named("box", 2, unimem.OnHost()), s.Filled(1, 1)
	s.RunOn(first, "rally", 1, unimem.Concurrent(box), 1, rounds)
	must.Succeed(t, s.Launch(s.KernelOf(s.module, "write_address"), OneThread, uint64(mem.SpanOf(box).Addr)))
	must.Fail(t, s.Sync(), unimem.ErrDeviceLost, "kernel write_address failed", `"box"`)
}

func TestWhatCheckDoesNotCover(t *testing.T) {
	t.Run("an image", func(t *testing.T) {
		if IsChild(t) {
			s := newSuspect(t)
			CheckVersion1(t, s.Runtime, imagetest.Version1)
			CheckVersion1(t, s.Runtime, imagetest.Version1)
			return
		}
		output, err := RunChild(t)
		must.Succeed(t, err)
		must.Equal(t, "warnings", strings.Count(output, "UNIMEM_CHECK does not cover kernels from Load"), 1)
	})
	for value, device := range map[string]string{"1": "cpu", "0": "sim"} {
		t.Run(device+" with "+value, func(t *testing.T) {
			t.Setenv("UNIMEM_CHECK", value)
			r := NewRig(t, unimem.Options{Devices: []string{device}})
			must.Succeed(t, suspect{r, r.MustCompile(offences)}.try("store", r.Make(2)[:1], 1, 4))
		})
	}
	t.Setenv("UNIMEM_CHECK", "yes")
	must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Devices: []string{"sim"}})), nil, `$UNIMEM_CHECK is "yes"; set it to 1 or 0`)
}

func TestAWorkersErrorEscapesNames(t *testing.T) {
	s := newSuspect(t)
	must.Fail(t, s.try("read_const", s.named("é\"\x1b[2J\n\u009b\u202e\xff", 10), 10), unimem.ErrDeviceLost,
		`of allocation "é\"\x1b[2J\n\u009b\u202e\xff" (40 bytes`)

	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	module := r.MustCompile(`__global__ void k() {
#line 7 "é\033[2J\n\302\233\342\200\256.cu"
		assert(false);
	}`)
	must.Succeed(t, r.Launch(r.KernelOf(module, "k"), OneThread))
	must.Fail(t, r.Sync(), unimem.ErrDeviceLost, `é\x1b[2J\x0a\xc2\x9b\xe2\x80\xae.cu`)
}
