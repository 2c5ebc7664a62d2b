//go:build linux && amd64 && cgo

package cublas

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed api.h
var apiHeader string

func TestDeclarationsMatchCUBLAS(t *testing.T) {
	include := os.Getenv("UNIMEM_CUDA_INCLUDE")
	if _, err := os.Stat(filepath.Join(include, "cublas_api.h")); err != nil {
		testneed.Missing(t, "cublas-headers", fmt.Errorf("UNIMEM_CUDA_INCLUDE does not name cuBLAS's headers: %w", err))
	}
	compile := exec.Command("cc", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-isystem", include, "-xc", "-")
	compile.Stdin = strings.NewReader("#include <cublas_v2.h>\n" + apiHeader + `
#define SAME_TYPE(result, name, params) _Static_assert(__builtin_types_compatible_p(__typeof__(name), result params), #name);
UM_CUBLAS_FUNCTIONS(SAME_TYPE)
#define SAME_VALUE(name) _Static_assert((int)name == (int)UM_##name, #name);
SAME_VALUE(CUBLAS_STATUS_NOT_INITIALIZED)
SAME_VALUE(CUBLAS_STATUS_ALLOC_FAILED)
SAME_VALUE(CUBLAS_STATUS_ARCH_MISMATCH)
SAME_VALUE(CUBLAS_STATUS_INVALID_VALUE)
SAME_VALUE(CUBLAS_OP_T)
SAME_VALUE(CUBLAS_SIDE_RIGHT)
SAME_VALUE(CUBLAS_FILL_MODE_UPPER)
SAME_VALUE(CUBLAS_DIAG_UNIT)
SAME_VALUE(CUBLAS_POINTER_MODE_DEVICE)
SAME_VALUE(CUBLAS_DEFAULT_MATH)
_Static_assert(CUBLAS_STATUS_SUCCESS == 0, "success");
_Static_assert(!(CUBLAS_OP_N | CUBLAS_SIDE_LEFT | CUBLAS_FILL_MODE_LOWER | CUBLAS_DIAG_NON_UNIT | CUBLAS_POINTER_MODE_HOST), "false");
`)
	if log, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
}
