package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/sysmem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testio"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

// onEachInChild runs f in a child for each device, once that has been seen to work.
func onEachInChild(t *testing.T, devices []string, f func(t *testing.T, try func() error)) {
	IsolatedOn(t, devices, func(t *testing.T, r *Rig) {
		must.Succeed(t, r.Close())
		f(t, func() error { return TryOut(t, r.Devices()[0].String(), CompileKernels) })
	})
}

func setLimit(t *testing.T, resource int, value uint64) (restore func()) {
	var before unix.Rlimit
	must.Succeed(t, unix.Getrlimit(resource, &before))
	must.Succeed(t, unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: before.Max}))
	return func() { must.Succeed(t, unix.Setrlimit(resource, &before)) }
}

func TestWithNoHugePages(t *testing.T) {
	onEachInChild(t, EveryDevice, func(t *testing.T, try func() error) {
		WithoutHugePages(t)
		must.Succeed(t, try())
	})
}

func TestASmallLimitOnFilesOrAddressesIsNamed(t *testing.T) {
	onEachInChild(t, EveryDevice, func(t *testing.T, try func() error) {
		must.Succeed(t, try())
		checkLeaks := WatchForLeaks(t)
		var pages uint64
		statm, err := os.ReadFile("/proc/self/statm")
		must.Succeed(t, errors.Join(err, ErrorOf(fmt.Sscan(string(statm), &pages))))
		for _, c := range []struct {
			resource int
			value    uint64
			remedy   string
		}{
			{unix.RLIMIT_FSIZE, 1 << 30, "ulimit -f"},
			{unix.RLIMIT_AS, pages*4096 + 16<<30, "ulimit -v"},
			{unix.RLIMIT_AS, pages*4096 + 300<<30, "ulimit -v"}, // enough for one view of the least that a Runtime takes
		} {
			restore := setLimit(t, c.resource, c.value)
			err := try()
			restore()
			must.Fail(t, err, nil, c.remedy)
			checkLeaks()
		}
		must.Succeed(t, try())
	})
}

// Each call that opens a file gets its turn to fail.
func TestRunningOutOfDescriptorsIsNamed(t *testing.T) {
	onEachInChild(t, EveryDevice, func(t *testing.T, try func() error) {
		must.Succeed(t, try())
		checkLeaks := WatchForLeaks(t)
		open := testproc.HoldingsOf(os.Getpid()).Files - 1
		for spare := range 100 {
			restore := setLimit(t, unix.RLIMIT_NOFILE, uint64(open+spare))
			err := try()
			restore()
			checkLeaks()
			if err == nil {
				return
			}
			if !strings.HasSuffix(t.Name(), "cuda") { // the driver has words of its own
				must.Fail(t, err, nil, "ulimit -n")
			}
			must.Equal(t, "the compiler is blamed", errors.Is(err, unimem.ErrNoCompiler), false)
		}
		t.Error("100 descriptors are not enough")
	})
}

func TestARuntimeWithNoDescriptorLeft(t *testing.T) {
	IsolatedOn(t, []string{"cpu"}, func(t *testing.T, r *Rig) {
		tooMuch := r.Devices()[0].Info().Memory
		temp := t.TempDir()
		t.Setenv("TMPDIR", temp)
		defer func() { must.Succeed(t, os.Remove(temp)) }() // which must be empty
		defer setLimit(t, unix.RLIMIT_NOFILE, 0)()
		must.Fail(t, ErrorOf(r.Compile(KernelSource)), nil, "ulimit -n")
		WantEach(t, r.Computed(Block, 1), From(1))
		must.Fail(t, ErrorOf(unimem.Make[byte](r.Runtime, int(tooMuch))), unimem.ErrOutOfMemory)
		must.Equal(t, "the device's memory", r.Devices()[0].Info().Memory, tooMuch)
	})
}

const oneKernel = `extern "C" __global__ void scramble(unsigned *x, size_t n, unsigned seed) {
	size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
	if (i < n) x[i] = x[i] * 3 + seed;
}`

// The user may lock next to no memory, and has a cache of its own, which is ill treated.
func TestAsAnOrdinaryUser(t *testing.T) {
	testmode.OnlyLong(t, "it compiles the worker into an empty cache")
	for _, device := range Discrete {
		t.Run(device, func(t *testing.T) {
			if IsChild(t) {
				setLimit(t, unix.RLIMIT_MEMLOCK, 64<<10)
				err := TryOut(t, device, func(rt *unimem.Runtime) (*unimem.Module, error) { return rt.Compile(oneKernel) })
				if err != nil && (device == "sim" || !strings.Contains(err.Error(), "ulimit -l")) {
					t.Fatal(err)
				}
				return
			}
			must.Succeed(t, NewRig(t, unimem.Options{Devices: []string{device}}).Close())
			home, run := ordinaryUser(t)
			cache := filepath.Join(home, ".cache", "unimem")
			entries := func() (paths []string, newest string) {
				paths, err := filepath.Glob(cache + "/*")
				must.Succeed(t, err)
				var latest os.FileInfo
				for _, path := range paths {
					info, err := os.Stat(path)
					must.Succeed(t, err)
					must.Equal(t, "an entry's mode", info.Mode(), 0o600)
					if latest == nil || info.ModTime().After(latest.ModTime()) {
						latest, newest = info, path
					}
				}
				return paths, newest
			}

			run()
			filled, kernel := entries()
			must.Equal(t, "the cache is used", len(filled) > 0, true)
			sound, err := os.ReadFile(kernel)
			must.Succeed(t, err)
			corrupt := append([]byte{}, sound...)
			corrupt[len(corrupt)/2] ^= 1

			must.Succeed(t, errors.Join(os.WriteFile(kernel, corrupt, 0), os.Chmod(cache, 0o500)))
			run()
			must.Succeed(t, os.Chmod(cache, 0o700))
			var both sync.WaitGroup
			both.Go(run)
			both.Go(run)
			both.Wait()
			after, _ := entries()
			must.Equal(t, "the entries", fmt.Sprint(after), fmt.Sprint(filled))
			repaired, err := os.ReadFile(kernel)
			must.Succeed(t, err)
			must.Equal(t, "the entry is still corrupt", string(repaired) == string(corrupt), false)
		})
	}
}

// ordinaryUser returns an empty home, and a function that runs the test in a child which has that and is not root.
func ordinaryUser(t *testing.T) (home string, run func()) {
	const nobody = 65534
	home = t.TempDir()
	var credential *syscall.Credential
	if os.Geteuid() == 0 {
		credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := errors.Join(os.Chmod(filepath.Dir(home), 0o711), os.Chown(home, nobody, nobody)); err != nil {
			testneed.Missing(t, "user", err)
		}
	}
	return home, func() {
		child := ChildCommand(t.Context(), t, "HOME="+home, "TMPDIR="+home, "XDG_CACHE_HOME=", "UNIMEM_CACHE=")
		child.Path, child.Dir = "/proc/self/exe", home // the user may not see the folders that this process does
		child.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
		if output, err := child.CombinedOutput(); errors.Is(err, os.ErrPermission) {
			testneed.Missing(t, "user", err)
		} else if err != nil {
			t.Errorf("the child failed: %v\n%s", err, output)
		}
	}
}

// The system would kill a process that was promised more than its group may have. A GPU adds its own memory.
func TestUnderACgroupMemoryLimit(t *testing.T) {
	const limit, piece = 256 * MiB, 4 * Block
	for _, name := range []string{"sim", "sim/small_pages", "cpu/small_pages", "cuda"} {
		device, pages, _ := strings.Cut(name, "/")
		t.Run(strings.ReplaceAll(name, "/", "-"), func(t *testing.T) {
			if !IsChild(t) {
				must.Succeed(t, NewRig(t, unimem.Options{Devices: []string{device}}).Close())
				Isolated(t, nil, "CGROUP="+newMemoryGroup(t, limit))
				return
			}
			if pages != "" {
				WithoutHugePages(t)
			}
			onGPU, members := 0, []testproc.Process{{ID: os.Getpid()}}
			if device == "cuda" {
				onGPU = 2 * limit
			}
			r := NewRig(t, unimem.Options{Devices: []string{device}, MemoryLimit: int64(onGPU)})
			if onGPU == 0 {
				members = append(members, testproc.Descendants(os.Getpid())...)
			}
			for _, p := range members {
				must.Succeed(t, os.WriteFile(os.Getenv("CGROUP")+"/cgroup.procs", fmt.Append(nil, p.ID), 0))
			}
			must.Equal(t, "the machine's memory, as far as the process can tell", sysmem.Read().Total, limit)

			// Each block is barely touched at first, which without huge pages takes next to no memory.
			var all [][]uint32
			for {
				s, err := unimem.Make[uint32](r.Runtime, piece)
				if err != nil {
					must.Fail(t, err, unimem.ErrOutOfMemory, "to spare")
					break
				}
				for i := 0; i < piece; i += Block {
					s[i] = 1
				}
				r.Run("fill", 1, unimem.Out(s), 1, 0)
				all = append(all, s)
				must.Equal(t, "Make has stayed within the limit", len(all)*piece*4 <= limit+onGPU, true)
			}
			must.Equal(t, "Make has given a third of the limit", len(all)*piece*4 >= limit/3+onGPU, true)
			for _, s := range all {
				HostFill(s, 1)
				r.Run("scramble", piece, s, piece, 0)
			}
			for _, s := range all {
				must.Equal(t, "the last element", s[piece-1], 3*piece)
			}
		})
	}
}

// newMemoryGroup makes a control group below this process's own, which it leaves as it is.
func newMemoryGroup(t *testing.T, limit int) string {
	groups, err := os.ReadFile("/proc/self/cgroup")
	must.Succeed(t, err)
	parent, file := "", ""
	for line := range strings.Lines(string(groups)) {
		if _, own, ok := strings.Cut(strings.TrimSpace(line), ":memory:"); ok {
			parent, file = "/sys/fs/cgroup/memory"+own, "memory.limit_in_bytes"
		} else if own, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok && parent == "" {
			parent, file = "/sys/fs/cgroup"+own, "memory.max"
		}
	}
	group := fmt.Sprintf("%s/unimem-test-%d", parent, os.Getpid())
	if _, err = os.Stat(parent + "/cgroup.procs"); err == nil {
		if err = os.Mkdir(group, 0o755); err == nil {
			t.Cleanup(func() {
				must.Equal(t, "the group is removed", testproc.Eventually(func() bool { return os.Remove(group) == nil }), true)
			})
			err = os.WriteFile(filepath.Join(group, file), fmt.Append(nil, limit), 0)
		}
	}
	if err != nil {
		testneed.Missing(t, "cgroup", err)
	}
	return group
}

// gVisor does not tell a fault's handler whether the access was a write.
func TestInGVisor(t *testing.T) {
	testmode.OnlyLong(t, "the sandbox is slow")
	if IsChild(t) {
		for _, device := range []string{"sim", "cpu"} {
			must.Succeed(t, TryOut(t, device, CompileKernels))
		}
		r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
		carry(r, testio.Routes[0])
		wantFreshZeros(r)
		s := r.Computed(2*Block, 1)
		uploaded := r.During(func() { must.Equal(t, "an element", r.Peek(s, int(s[0])), 2) }).BytesToDevice
		must.Equal(t, "bytes uploaded after a read", uploaded, 0)
		r.Run("crash", 1, s, s, 8)
		must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "crash")
		return
	}
	if Sanitized() {
		t.Skip("gVisor cannot map a sanitizer's shadow memory in good time")
	}
	sandbox := []string{"runsc", "--root", t.TempDir(), "--network=none", "--ignore-cgroups", "do"}
	if output, err := exec.CommandContext(t.Context(), sandbox[0], append(sandbox[1:], "true")...).CombinedOutput(); err != nil {
		testneed.Missing(t, "gvisor", fmt.Errorf("%w: %s", err, output))
	}
	must.Succeed(t, NewRig(t, unimem.Options{Devices: []string{"sim"}}).Close()) // so that the kernels are in the cache
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	inside := ChildCommand(ctx, t)
	child := exec.CommandContext(ctx, sandbox[0], append(sandbox[1:], inside.Args...)...)
	child.Env, child.WaitDelay = inside.Env, inside.WaitDelay
	if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("the child failed: %v\n%s", err, output)
	}
}
