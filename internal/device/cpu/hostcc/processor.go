package hostcc

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/unimem/unimem/internal/kernel"
)

// Which products a compiler fuses with sums depends on how it vectorises, and so on every flag that describes the
// processor. Compile and an image give the same bits because there are only two sets of such flags: an image has code
// for both, and Compile takes the set that Load would pick.
var (
	// Some distributions' compilers assume a later processor.
	baselineFlags = []string{"-march=x86-64", "-mtune=generic"}
	// These come after baselineFlags, and override them.
	fmaFlags = []string{"-march=haswell", "-mtune=haswell"}
	// fmaFeatures are Linux's names for what fmaFlags let a compiler use.
	fmaFeatures = []string{"fma", "avx2", "f16c", "bmi1", "bmi2", "abm", "movbe"}
)

// hasFMA reports whether this machine runs code that was compiled with fmaFlags.
var hasFMA = sync.OnceValue(func() bool {
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return false
	}
	_, line, _ := strings.Cut(string(info), "\nflags")
	line, _, _ = strings.Cut(line, "\n")
	features := strings.Fields(line)
	return !slices.ContainsFunc(fmaFeatures, func(feature string) bool { return !slices.Contains(features, feature) })
})

// CodeForThisMachine returns the code of a program that this machine's worker should load.
func CodeForThisMachine(program *kernel.Program) []byte {
	if program.FMACode != nil && hasFMA() {
		return program.FMACode
	}
	return program.Code
}

// arithmeticFlags come after buildFlags. FastMath has none: the host's counterparts of a GPU's shortcuts would also
// change doubles, reorder sums or remove tests for NaN, and a GPU does none of that.
func arithmeticFlags(source kernel.Source) []string {
	if source.Unfused {
		// GCC 12 fuses the products of complex numbers if it has the instruction at all.
		return []string{"-ffp-contract=off", "-mno-fma"}
	}
	return nil
}
