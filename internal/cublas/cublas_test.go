//go:build linux && amd64 && cgo

package cublas_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestStatusBecomesAnError(t *testing.T) {
	_, err := cublastest.StandIn(t, "FAIL_CREATE").NewHandle()
	must.Fail(t, err, nil, "cublasCreate: the stand-in refuses (cuBLAS status 1)", "the driver or the GPU is too old for /")
}

func TestOverride(t *testing.T) {
	folder, empty := filepath.Dir(cublastest.Build(t)), t.TempDir()
	t.Setenv("UNIMEM_CUBLAS", folder)
	_, err := cublas.Load()
	must.Succeed(t, err)

	t.Setenv("UNIMEM_CUBLAS", empty)
	_, err = cublas.Load()
	must.Fail(t, err, nil, "$UNIMEM_CUBLAS does not name cuBLAS", empty+" holds no libcublas.so.13 or libcublas.so.12")
}

func TestLibraryThatLacksAFunction(t *testing.T) {
	t.Setenv("UNIMEM_CUBLAS", cublastest.Build(t, "cublasSetStream_v2=other"))
	_, err := cublas.Load()
	must.Fail(t, err, nil, "does not name cuBLAS", "undefined symbol: cublasSetStream_v2")
}

func TestTheChosenLibrarySuitsTheMachine(t *testing.T) {
	standIn, root := cublastest.Build(t), t.TempDir()
	install := func(name string) string {
		path := filepath.Join(root, name)
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must.Succeed(t, os.Link(standIn, path))
		return path
	}
	t.Setenv("UNIMEM_CUBLAS", "")
	t.Setenv("CUDA_HOME", filepath.Join(root, "home"))
	t.Setenv("CUDA_PATH", filepath.Join(root, "other"))
	v13, v12 := install("home/lib64/libcublas.so.13"), install("other/lib/libcublas.so.12")
	wantChoice := func(want string, driver int, archs ...int) {
		t.Helper()
		library, err := cublas.LoadFor(driver, archs...)
		must.Succeed(t, err)
		if library.Path != want {
			t.Errorf("driver %d and GPUs %v: got %s, want %s", driver, archs, library.Path, want)
		}
	}
	wantChoice(v13, 13000, 75, 90)
	wantChoice(v12, 12080, 90)
	wantChoice(v12, 13000, 90, 70)

	t.Setenv("UNIMEM_CUBLAS", filepath.Dir(v13))
	wantChoice(v13, 13000, 90, 70)
	wantChoice(install("home/lib64/libcublas.so.12"), 13000, 90, 70)
}
