package api

import (
	"bytes"
	_ "embed"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed testdata/races.cu
var races string

// racesLine returns how a message names the line of races.cu that has a comment.
func racesLine(t *testing.T, comment string) string {
	t.Helper()
	before, _, found := strings.Cut(races, "// "+comment+"\n")
	if !found {
		t.Fatalf("races.cu has no comment %q", comment)
	}
	return fmt.Sprint("at kernel.cu:", 1+strings.Count(before, "\n"))
}

func TestCheckFindsRacesAndMisalignment(t *testing.T) {
	at := func(comment string) string { return racesLine(t, comment) }
	mistakes := map[string][]string{
		"histogram": {"data race on offset 0 of __shared__ bins: block (", "thread (0, 0, 0) wrote it " + at("histogram") + ", and",
			"thread (4, 0, 0) read it " + at("histogram") + ";"},
		"no_barrier":              {"of the dynamic __shared__ memory", "wrote it " + at("no_barrier 1"), "thread (32, 0, 0) read it " + at("no_barrier 2")},
		"no_second_barrier":       {"read it " + at("no_second_barrier 1"), "wrote it " + at("no_second_barrier 2"), "put a barrier between them"},
		"shuffles_order_one_warp": {"read it " + at("shuffles_order_one_warp 1"), "thread (0, 0, 0) wrote it " + at("shuffles_order_one_warp 2")},
		"half_a_warp":             {"thread (16, 0, 0) wrote it " + at("half_a_warp 1"), "read it " + at("half_a_warp 2"), "or a warp function"},
		"sum_read_early":          {"thread (63, 0, 0) read it " + at("sum_read_early 2"), "added to it " + at("sum_read_early 1")},
		"sum_started_late":        {"wrote it " + at("sum_started_late 1"), "added to it " + at("sum_started_late 2")},
		"between_blocks":          {`data race on offset 12 of allocation "x"`, at("between_blocks"), "use two launches"},
		"on_a_variable":           {"offset 0 of variable counter", at("on_a_variable")},
		"byte_in_a_word":          {`offset 6 of allocation "x"`, at("byte_in_a_word 1"), "thread (40, 0, 0) wrote it " + at("byte_in_a_word 2")},
		"flag_without_fence":      {`offset 4 of allocation "x"`, at("flag_without_fence 1"), at("flag_without_fence 2"), "__threadfence"},
		"misaligned":              {`offset 4 of allocation "x"`, "aligned to 16 bytes", "misaligned", at("misaligned")},
		"misaligned_shared":       {"offset 4 of __shared__ bytes", "aligned to 8 bytes", at("misaligned_shared")},
		"too_little_shared":       {"wrote offset 256 of the dynamic", "only 256 bytes", "thread (63, 0, 0), " + at("too_little_shared")},
	}
	// Each of these leaves a known value in x[1].
	right := map[string]int32{
		"neighbouring_bytes": 0x38393a3b, "same_value": 1, "halves_then_whole": 16, "compare_and_swap": 255, "last_block_sums": 20, "locked": 256,
		"constructed": 62, "locked_by_exchange": 256, "shortest_paths": 1, "aligned_by_chance": 70, "unset_in_shuffle": 256,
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
			run := func(t *testing.T, kernel string) ([]int32, error) {
				s := newSuspect(t)
				x, err := unimem.Make[int32](s.Runtime, 256, unimem.Name("x"))
				must.Succeed(t, err)
				grid := unimem.Grid{Blocks: [3]int{4}, Threads: [3]int{64}, SharedBytes: 256}
				must.Succeed(t, s.Launch(s.KernelOf(s.MustCompile(races), kernel), grid, x))
				return x, s.Sync()
			}
			for kernel, want := range mistakes {
				if kernel == "misaligned" && compiler == "clang++" {
					continue // clang 14 does not check the alignment of a struct that is copied whole
				}
				t.Run(kernel, func(t *testing.T) {
					_, err := run(t, kernel)
					must.Fail(t, err, unimem.ErrDeviceLost, append(want, "kernel "+kernel+" failed")...)
				})
			}
			for kernel, want := range right {
				t.Run(kernel, func(t *testing.T) {
					x, err := run(t, kernel)
					if must.Succeed(t, err); x[1] != want {
						t.Errorf("x[1] is %d, want %d", x[1], want)
					}
				})
			}
		})
	}
}

func TestAnImageWithTheCheckedTargetIsChecked(t *testing.T) {
	const source = "__global__ void k(unsigned *x) {\n x[0] += 1; }"
	build := func() []byte {
		t.Setenv("UNIMEM_CACHE", t.TempDir())
		data, err := unimem.Build(source, []string{"checked", "cpu"})
		must.Succeed(t, err)
		return data
	}
	s := newSuspect(t)
	t.Setenv("UNIMEM_CHECK", "0")
	unchecked := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	data := build()
	if !bytes.Equal(data, build()) {
		t.Error("two builds give different bytes")
	}
	run := func(r *Rig) error {
		module, err := r.Load(data)
		must.Succeed(t, err)
		must.Succeed(t, r.Launch(r.KernelOf(module, "k"), unimem.Over(1), r.Make(1)))
		return r.Sync()
	}
	must.Fail(t, run(s.Rig), unimem.ErrDeviceLost, "data race", "thread (0, 0, 0) wrote it at kernel.cu:2")
	must.Succeed(t, run(unchecked))
}
