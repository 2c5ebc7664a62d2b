// Go's sanitizers add nothing to a program that is built apart.

//go:build !race && !asan

package pager

import (
	"cmp"
	"flag"
	"strconv"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/testc"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

var seeds = flag.Int("seeds", 0, "how many random programs ThreadSanitizer watches in each configuration; by default 1, or 2 in the long form")

// Go's race detector does not see C, so testdata/threads drives the pager with no Go at all.
func TestUnderThreadSanitizer(t *testing.T) {
	sources := testc.Sources(t, "*.c", "*.S", "testdata/threads/*.c")
	program := testc.BuildSanitized(t, sources...)
	for _, options := range []string{"rolling", "lazy traced", "cramped traced", "failing", "mixed", "caching traced"} {
		t.Run(options, func(t *testing.T) {
			first := int(testmode.Seed(t))
			for seed := first; seed < first+cmp.Or(*seeds, testmode.Pick(1, 2)); seed++ {
				args := append([]string{strconv.Itoa(seed), testmode.Pick("60", "250")}, strings.Fields(options)...)
				if output, err := testc.RunSanitized(t, program, args...); err != nil {
					t.Fatalf("seed %d: %v\n%s", seed, err, output)
				}
			}
		})
	}
}
