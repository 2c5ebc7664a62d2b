package hostcc

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/kernel/hostcode"
)

// unsupported recognises the parts of CUDA that the headers leave out. Spotting them in errors,
// rather than declaring them in order to refuse them, leaves their names free for a kernel's own use.
var unsupported = []struct {
	feature string
	pattern *regexp.Regexp
}{
	{"textures and surfaces", regexp.MustCompile(`\b(tex([123]D|Cubemap)\w*|surf([123]D|Cubemap)\w*)\b|\b(texture|surface) *<`)},
	{"wmma's types of fewer than 8 bits", regexp.MustCompile(`\b(bmma_sync|precision::([su]4|b1)|wmma::experimental)\b`)},
	{"some forms of inline PTX", regexp.MustCompile(`\b(asm|__asm|__asm__)\b`)},
	{"dynamic parallelism and other calls of the CUDA runtime", regexp.MustCompile(`<<<|\bcuda(Launch|Device|Stream|Event|Malloc|Free|Mem|Get)\w*`)},
	{"managed variables", regexp.MustCompile(`\b__managed__\b`)},
	{"thread block clusters", regexp.MustCompile(`\b(__cluster\w+|this_cluster|cluster_group)`)},
	{"the barriers of cuda_awbarrier.h", regexp.MustCompile(`\b(cuda_awbarrier|__mbarrier_|__pipeline_arrive_on)\w*`)},
	{"CUB's device-wide algorithms and iterators", regexp.MustCompile(`\bcub(/(device|iterator|agent|grid)/|::(Device[A-Z]|\w+Iterator\b))`)},
	{"cuRAND's Mersenne Twister and discrete distributions", regexp.MustCompile(`\bcurand\w*([mM]tgp|[dD]iscrete)`)},
	{"Thrust and some parts of libcu++", regexp.MustCompile(`[<" ](cuda|thrust)/\w|\bthrust::`)},
	{"floating-point types of fewer than 8 bits", regexp.MustCompile(`\b(cuda|__nv)_fp[46]\w*`)},
	{"address space functions for __grid_constant__", regexp.MustCompile(`\b(__isGridConstant|__cvta_\w*grid_constant\w*)\b`)},
	{"warp functions without _sync", regexp.MustCompile(`\b__(shfl(_up|_down|_xor)?|ballot|any|all)\b`)},
}

const notSupported = " are not supported on cpu and sim"

// lacks returns the same features, for leaving out the kernels that use them.
func lacks() (features []hostcode.Feature) {
	for _, u := range unsupported {
		features = append(features, hostcode.Feature{Problem: u.feature + notSupported, Pattern: u.pattern})
	}
	return features
}

var (
	errorInSource = regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(kernel.FileName) + `:(\d+):\d+: (?:fatal )?error: .*`)
	firstError    = regexp.MustCompile(`(?m)^.*: (?:fatal )?error: `)
	errorInAdded  = regexp.MustCompile(`(?m)^unimem-(signatures|entries):\d+:\d+: error: `)
	// The first is the wording of GNU ld and gold, and the second that of lld and mold.
	undefinedSymbol = regexp.MustCompile("(?m)undefined reference to [`'](.*)'$|undefined (?:hidden )?symbol: (.*)$")
)

// explain rewrites a compiler's diagnostics in terms of the user's source. Other errors pass through.
func explain(err error, source kernel.Source) error {
	var log diagnostics
	if !errors.As(err, &log) {
		return err
	}
	for i, dir := range source.IncludeDirs {
		dir = strings.TrimPrefix(dir, os.DevNull+"/") // where a file system lies
		log = diagnostics(strings.ReplaceAll(string(log), includeLink(i)+"/", strings.TrimSuffix(dir, "/")+"/"))
	}
	if strings.HasPrefix(firstError.FindString(string(log)), "unimem-instances:") {
		return fmt.Errorf("%s\n%w", kernel.BadInstance, log)
	}
	if lines := undefinedSymbols(string(log)); len(lines) > 0 {
		return kernel.Refusal(strings.Join(lines, "\n"))
	}
	if errorInAdded.MatchString(string(log)) {
		return fmt.Errorf(`a kernel cannot be found by its name: make it return void, keep extern "C" kernels out of namespaces, `+
			"and give no template, macro or other void function a kernel's name\n%w", kernel.Refusal(log))
	}
	return kernel.Refusal(strings.Join(append(unsupportedFeatures(string(log), source.Text), string(log)), "\n"))
}

// undefinedSymbols stands in for the linker's messages, which name temporary files.
func undefinedSymbols(log string) []string {
	var lines []string
	for _, match := range undefinedSymbol.FindAllStringSubmatch(log, -1) {
		lines = append(lines, fmt.Sprintf("%s: error: %s is used but never defined", kernel.FileName, match[1]+match[2]))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// unsupportedFeatures names each feature that appears in an error or on a line that has one.
func unsupportedFeatures(log, source string) []string {
	sourceLines := strings.Split(source, "\n")
	errorLines := errorInSource.FindAllStringSubmatch(log, -1)
	var lines []string
	for _, u := range unsupported {
		searched := map[int]bool{} // a generated source may be one long line, with many errors
		for _, match := range errorLines {
			text := match[0]
			if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(sourceLines) && !searched[n] {
				text += "\n" + sourceLines[n-1]
				searched[n] = true
			}
			if u.pattern.MatchString(text) {
				lines = append(lines, fmt.Sprintf("%s:%s: %s", kernel.FileName, match[1], u.feature+notSupported))
				break
			}
		}
	}
	return lines
}
