package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/kernel"
)

// PrintingKernel is a source that the stand-in driver can always run, as is [KernelSource].
const PrintingKernel = `extern "C" __global__ void announce(unsigned *x) { printf("the kernel saw %u\n", ++*x); }`

// StandInEnvironment builds the CUDA driver that needs no GPU, and returns the variables that make a child process
// use it. In a child, which has inherited those, it returns nil. The driver can also run the other sources.
func StandInEnvironment(t *testing.T, others ...string) []string {
	if os.Getenv(childVariable) != "" {
		return nil
	}
	sources := []kernel.Source{{Text: KernelSource}, {Text: PrintingKernel}}
	for _, text := range others {
		sources = append(sources, kernel.Source{Text: text})
	}
	return cudatest.Build(t, sources...).Environment()
}

// RerunOnStandIn runs the cases for cuda of some of the calling package's tests, each test in a child with the
// environment from [StandInEnvironment]. It fails for a name that no test of the package has.
func RerunOnStandIn(t *testing.T, environment []string, tests ...string) {
	for _, name := range tests {
		t.Run(name, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=3m",
				fmt.Sprintf("-test.run=^%s$/cuda|^%[1]s$/rolling/cuda", name))
			child.Env = append(os.Environ(), environment...)
			output, err := child.CombinedOutput()
			if err != nil || !regexp.MustCompile(`--- PASS: \S*cuda`).Match(output) {
				t.Fatalf("got %v, and want a case for cuda that passes:\n%s", err, output)
			}
		})
	}
}
