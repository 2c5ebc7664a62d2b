//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// A scenario runs on every PE of a run of any size, and fails by a panic.
type scenario func(r *rig)

// A rig is a PE with the test kernels.
type rig struct {
	*PE
	module *unimem.Module
}

var (
	devices = []string{"cpu", "sim", "cuda"}
	single  = unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}
	source  = sync.OnceValue(func() string { return string(must1(os.ReadFile("testdata/kernels.cu"))) })
)

const (
	testHeap    = 64 << 20
	runDeadline = 60 * time.Second
)

func open(t *testing.T, names string) *unimem.Runtime {
	t.Helper()
	rt, err := unimem.Open(unimem.Options{Devices: strings.Split(names, ",")})
	if strings.Contains(names, "cuda") && errors.Is(err, unimem.ErrNoDevice) {
		testneed.Missing(t, "cuda", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := rt.Close(); err != nil && !errors.Is(err, unimem.ErrDeviceLost) {
			t.Error(err)
		}
	})
	return rt
}

func on(t *testing.T, lists []string, test func(*testing.T, *unimem.Runtime)) {
	for _, names := range lists {
		t.Run(names, func(t *testing.T) { test(t, open(t, names)) })
	}
}

// run aborts at a deadline, which ends the kernels that wait.
func run(options Options, f func(*rig) error) error {
	if options.HeapBytes == 0 {
		options.HeapBytes = testHeap
	}
	var (
		arming   sync.Once
		deadline *time.Timer
	)
	err := Run(options, func(pe *PE) error {
		arming.Do(func() {
			deadline = time.AfterFunc(runDeadline, func() { pe.job.cluster.Fail(errors.New("the test has run out of time")) })
		})
		return f(&rig{PE: pe})
	})
	if deadline != nil {
		deadline.Stop()
	}
	return err
}

func (r *rig) kernel(name string) *unimem.Kernel {
	if r.module == nil {
		panic("the scenario has not called compile")
	}
	return must1(r.module.Kernel(name))
}

func (r *rig) compile() {
	if r.module == nil {
		r.module = must1(r.Compile(source(), unimem.Instance("wait_in_template<int>")))
	}
}

func (r *rig) launch(name string, g unimem.Grid, args ...any) {
	must(r.Launch(r.kernel(name), g, args...))
}

func (r *rig) next() int     { return (r.Rank() + 1) % r.Size() }
func (r *rig) previous() int { return (r.Rank() + r.Size() - 1) % r.Size() }
func (r *rig) barrier()      { must(r.Barrier()) }

func grid(blocks, threads int) unimem.Grid {
	return unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}
}

func newSlice[T any](r *rig, n int) []T { return must1(Make[T](r.PE, n)) }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func must1[T any](value T, err error) T {
	must(err)
	return value
}

func want[T comparable](what string, got, wanted T) {
	if got != wanted {
		panic(fmt.Sprintf("%s is %v, want %v", what, got, wanted))
	}
}

func wantSlice[T comparable](what string, got []T, wanted ...T) {
	if !slices.Equal(got, wanted) {
		panic(fmt.Sprintf("%s is %v, want %v", what, got, wanted))
	}
}

// checkError returns nil if err wraps target, which may be nil, and has all parts.
func checkError(err, target error, parts ...string) error {
	if err == nil || (target != nil && !errors.Is(err, target)) ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		return fmt.Errorf("got %v, want an error that is %v and says %q", err, target, parts)
	}
	return nil
}

func wantError(err, target error, parts ...string) { must(checkError(err, target, parts...)) }

func errorOf[T any](_ T, err error) error { return err }

// The race detector would make these loops the longest part of the tests.
//
//go:norace
//go:noinline
func fill(s []byte, seed int) []byte {
	for i := range s {
		s[i] = byte(i + i>>8 + i>>16 + seed*37)
	}
	return s
}

//go:norace
//go:noinline
func wantFilled(what string, s []byte, seed int) {
	for i, got := range s {
		if wanted := byte(i + i>>8 + i>>16 + seed*37); got != wanted {
			panic(fmt.Sprintf("byte %d of %d of %s is %d, want %d", i, len(s), what, got, wanted))
		}
	}
}

//go:norace
//go:noinline
func wantZeros(what string, s []byte) {
	for i, got := range s {
		if got != 0 {
			panic(fmt.Sprintf("byte %d of %s is %d, want 0", i, what, got))
		}
	}
}
