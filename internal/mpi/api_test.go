package mpi

import (
	_ "embed"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/mpi/mpitest"
)

//go:embed api.h
var apiHeader string

const withTheirTypes = `
#include <mpi.h>
#define UM_HANDLE(kind) MPI_##kind
#define UM_STATUS MPI_Status
`

const apiChecks = `
#define SAME_FUNCTION(name, params, args) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(MPI_##name), int params), #name " has another type");
UM_MPI_FUNCTIONS(SAME_FUNCTION)

#ifdef OPEN_MPI
#define SAME_HANDLE(name, symbol, value) _Static_assert((void *)MPI_##name == (void *)&symbol, #name " has another symbol");
#define SAME_CONSTANT(name, open_mpi, mpich) _Static_assert(MPI_##name == open_mpi, #name " has another value");
#else
#define SAME_HANDLE(name, symbol, value) _Static_assert(MPI_##name == value, #name " has another value");
#define SAME_CONSTANT(name, open_mpi, mpich) _Static_assert(MPI_##name == mpich, #name " has another value");
#endif
UM_MPI_HANDLES(SAME_HANDLE)
UM_MPI_CONSTANTS(SAME_CONSTANT)
_Static_assert(sizeof(MPI_Status) <= UM_MPI_STATUS_BYTES && MPI_MAX_ERROR_STRING <= UM_MPI_ERROR_BYTES, "a buffer is short");
`

func TestDeclarationsMatchMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		check := func(header string) ([]byte, error) {
			compile := exec.Command(m.Compiler(t), "-fsyntax-only", "-xc", "/dev/stdin")
			compile.Stdin = strings.NewReader(withTheirTypes + header + apiChecks)
			return compile.CombinedOutput()
		}
		if log, err := check(apiHeader); err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
		wrong := strings.NewReplacer("X(ANY_SOURCE, -1, -2)", "X(ANY_SOURCE, -2, -1)", "X(Finalized, (int *a)", "X(Finalized, (long *a)")
		if log, _ := check(wrong.Replace(apiHeader)); !strings.Contains(string(log), "ANY_SOURCE has") || !strings.Contains(string(log), "Finalized has") {
			t.Errorf("wrong declarations were not caught:\n%s", log)
		}
	})
}
