package api

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/image/imagetest"
	"github.com/unimem/unimem/internal/kernel"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// The cpu code of imagetest.Services has an earlier release's unimem_abi.h compiled in. These tests fail if today's
// worker no longer keeps to that.

func storedKernel(r *Rig, name string) *unimem.Kernel {
	r.T.Helper()
	m, err := r.Load(imagetest.Services)
	must.Succeed(r.T, err)
	return r.KernelOf(m, name)
}

func TestAStoredImageGetsItsGridAndSharedMemory(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		const blocks, threads = 7 * 6 * 5, 4 * 3 * 2
		grid := unimem.Grid{Blocks: [3]int{7, 6, 5}, Threads: [3]int{4, 3, 2}, SharedBytes: 4 * threads}
		x := r.Filled(blocks*threads, 0)
		must.Succeed(t, r.Launch(storedKernel(r, "reverse"), grid, x))
		WantEach(t, x, func(i uint32) uint32 { return i/threads*threads + threads - 1 - i%threads })
	})
}

func TestAStoredImageIsScheduledAndChecked(t *testing.T) {
	for _, check := range []string{"0", "1"} {
		t.Setenv("UNIMEM_CHECK", check)
		r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
		m, err := r.Load(imagetest.Scheduled)
		must.Succeed(t, err)
		x := r.Filled(130, 0)
		must.Succeed(t, r.Launch(r.KernelOf(m, "sums"), cooperative(2, 64), x))
		// These are the sum of a block, that of its first warp, a count of 32, and a maximum of 31.
		must.Equal(t, "the sums", [2]uint32(x), [2]uint32{6112 + 2544 + 63, 2016 + 496 + 63})
		must.Succeed(t, r.Launch(r.KernelOf(m, "race"), unimem.Over(1), x))
		if err := r.Sync(); check == "1" {
			must.Fail(t, err, unimem.ErrDeviceLost, "data race", "kernel.cu:21")
		} else {
			must.Succeed(t, err)
		}
	}
}

func TestAStoredImageCallsMathFunctions(t *testing.T) {
	const x, y = 2.5, 0.5
	doubles := []float64{math.Exp(x), math.Log(x), math.Pow(x, 1.5), math.Sin(x), math.Erf(x), math.Mod(x, 0.75)}
	floats := []float64{math.Sqrt(y), math.Tanh(y), math.Atan2(y, 2)}
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		out, err := unimem.Make[float64](r.Runtime, len(doubles)+len(floats))
		must.Succeed(t, err)
		must.Succeed(t, r.Launch(storedKernel(r, "evaluate"), OneThread, out, x, y))
		wantNear := func(got, want []float64, tolerance float64) {
			for i := range want {
				if near := math.Abs(got[i]/want[i]-1) < tolerance; !near {
					t.Errorf("got %v, want %v", got[i], want[i])
				}
			}
		}
		wantNear(out, doubles, 1e-14)
		wantNear(out[len(doubles):], floats, 1e-6)
	})
}

func TestAStoredImagePrints(t *testing.T) {
	IsolatedOn(t, EveryDevice, func(t *testing.T, r *Rig) {
		say := storedKernel(r, "say")
		file, err := os.Create(filepath.Join(t.TempDir(), "output"))
		must.Succeed(t, err)
		stdout, err := syscall.Dup(1)
		must.Succeed(t, errors.Join(err, syscall.Dup2(int(file.Fd()), 1), file.Close()))
		must.Succeed(t, errors.Join(r.Launch(say, OneThread, byte('x'), -1<<40, 0.25), r.Sync(), syscall.Dup2(stdout, 1)))
		printed, err := os.ReadFile(file.Name())
		must.Succeed(t, err)
		must.Equal(t, "output", string(printed), "said x -1099511627776 0.25\n")
	})
}

func TestAStoredImageReportsAFailedAssertion(t *testing.T) {
	IsolatedOn(t, EveryDevice, func(t *testing.T, r *Rig) {
		check, grid := storedKernel(r, "check"), unimem.Grid{Blocks: [3]int{3}, Threads: [3]int{5}}
		x := r.Filled(15, 0)
		must.Succeed(t, errors.Join(r.Launch(check, grid, x, 15), r.Sync()))

		err := errors.Join(r.Launch(check, grid, x, 14), r.Sync())
		if r.Devices()[0].Info().Kind == "cuda" {
			must.Fail(t, err, unimem.ErrDeviceLost, "assert") // the driver prints the rest itself
			return
		}
		must.Fail(t, err, unimem.ErrDeviceLost, "check",
			"kernel.cu:28: assertion `x[blockIdx.x * blockDim.x + threadIdx.x] < limit` failed in block (2, 0, 0), thread (4, 0, 0)")
	})
}

func TestAnImageThatNeedsANewerGlibc(t *testing.T) {
	im, err := image.Read(imagetest.Services)
	must.Succeed(t, err)
	program := *im.Programs["cpu"]
	program.Code = bytes.ReplaceAll(program.Code, []byte("GLIBC_2.2.5\x00"), []byte("GLIBC_2.999\x00"))
	newer, err := image.Write(map[image.Target]*kernel.Program{image.CPU: &program})
	must.Succeed(t, err)
	On(t, []string{"cpu", "sim"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		must.Fail(t, ErrorOf(r.Load(newer)), nil, "it needs GLIBC_2.999, which this machine's lib", ".so.6 lacks; build the image again here")
		CheckVersion1(t, r.Runtime, imagetest.Version1)
	})
}
