package nvrtc

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/kernel/hostcode"
)

// Compile compiles CUDA C++17 for a GPU's architecture, 90 for sm_90, or finds it in the cache. The
// program's code is a cubin or, for an architecture newer than this NVRTC, PTX that ends in NUL.
func (c *Compiler) Compile(source kernel.Source, arch int) (*kernel.Program, error) {
	known, err := c.target(arch)
	if err != nil {
		return nil, err
	}
	return c.Build(source, image.Target{Arch: known, PTX: known != arch})
}

// lacks has what nvcc compiles for a GPU, or once did, and unimem does not.
var lacks = []hostcode.Feature{
	{
		Problem: "dynamic parallelism and other calls of the CUDA runtime are not supported; launch each kernel from Go",
		Pattern: regexp.MustCompile(`<<<|\bcuda(Launch|Device|Stream|Event|Malloc|Free|Mem|Get)\w*`),
	},
	{Problem: "Thrust's algorithms are not supported; use CUB, or a loop", Pattern: regexp.MustCompile(`\bthrust::`)},
	{Problem: "CUDA 12 has dropped texture and surface references; read a slice instead", Pattern: regexp.MustCompile(`\b(texture|surface) <`)},
}

const firstSpecificArch = 90

// Build is Compile for exactly one target.
func (c *Compiler) Build(source kernel.Source, target image.Target) (*kernel.Program, error) {
	source, err := source.Checked()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(c.archs, target.Arch) {
		return nil, fmt.Errorf("NVRTC %d.%d has only the architectures %s; set UNIMEM_NVRTC to one that has %d",
			c.major, c.minor, strings.Trim(fmt.Sprint(c.archs), "[]"), target.Arch)
	}
	if target.Specific && target.Arch < firstSpecificArch {
		return nil, fmt.Errorf("only architectures from %d on have targets that end in a; leave it out", firstSpecificArch)
	}
	headers := c.headers(source)
	key := slices.Concat([]string{c.identity, target.String()}, c.options(source, target), headers.names, headers.contents)
	dialect := kernel.Dialect{IsBuiltIn: func(name string) bool { return slices.Contains(headers.names, name) }, Lacks: lacks}
	return source.Cached(key, c.includeDirs, func() (*kernel.Program, error) {
		return source.CompileAsPasted(dialect, func(s kernel.Source) (*kernel.Program, error) { return c.compile(s, target) })
	})
}

// target returns the newest architecture that this NVRTC knows and whose PTX runs on arch.
func (c *Compiler) target(arch int) (int, error) {
	for _, known := range slices.Backward(c.archs) {
		if known <= arch {
			return known, nil
		}
	}
	return 0, fmt.Errorf("NVRTC %d.%d compiles for sm_%d and later, not for sm_%d; set UNIMEM_NVRTC to an older one",
		c.major, c.minor, c.archs[0], arch)
}

// options returns NVRTC's options. It takes each whole, whatever spaces or commas a folder's name has.
func (c *Compiler) options(source kernel.Source, target image.Target) []string {
	options := []string{
		"--gpu-architecture=" + target.String(),
		"--std=c++17",
		// A function with no __device__ compiles on the CPU devices, so it should here too.
		"--device-as-default-execution-space",
		"--pre-include=" + preludeName,
		"--pre-include=" + kernel.DefinesName,
		// The log is shown only on failure, where warnings would bury the errors.
		"--disable-warnings",
		// nvcc only warns of narrowing in braces, as in dim3 d = {n, n}.
		"--diag-suppress=2361",
	}
	if source.FastMath {
		options = append(options, "--use_fast_math")
	}
	if source.Unfused {
		options = append(options, "--fmad=false")
	}
	for _, dir := range slices.Concat(source.IncludeDirs, c.includeDirs) {
		options = append(options, "--include-path="+includePath(dir))
	}
	return options
}

// includePath keeps a relative folder relative, or an assert would put the machine's folders in an image.
func includePath(dir string) string {
	if filepath.IsAbs(dir) {
		return dir
	}
	return "./" + dir
}

var (
	ptxEntry    = regexp.MustCompile(`(?m)^\s*(?:\.\w+\s+)*\.entry\s+([^\s(]+)`)
	ptxVariable = regexp.MustCompile(`(?m)^(?:\.visible |\.weak )?\.(?:global|const) \.align \d+ \.\w+ (\w+)[\[; ]`)
	// NVRTC 12 numbers calls in comments, and counts on from one compilation to the next.
	ptxCallCount = regexp.MustCompile(`(?m) // callseq [\d, ]+$`)
	// A call through a pointer comes with one of these directives.
	ptxIndirectCall = []string{"callprototype", "calltargets"}
)

func (c *Compiler) compile(source kernel.Source, target image.Target) (*kernel.Program, error) {
	// A virtual architecture spares the first pass the assembler. The tables are read from a cubin.
	virtual, binary := target, target
	virtual.PTX = true
	binary.PTX = false
	survey := append(c.options(source, virtual), "-D"+kernel.SurveyMacro)
	listing, err := c.run(source, "", survey)
	if err != nil {
		return nil, explainMissingHeader(explainInstances(err))
	}
	if err := image.RefuseManagedPTX(listing.ptx); err != nil {
		return nil, fmt.Errorf("%s: %w", kernel.FileName, err)
	}
	entries := symbols(ptxEntry, listing.ptx)
	listed, _ := kernel.SourceNames(entries)
	names := kernel.Names(listed)
	for i, symbol := range listing.instances {
		if !slices.Contains(entries, symbol) {
			return nil, fmt.Errorf("instance %s is not a __global__ function", source.Instances[i])
		}
	}

	// The symbol of anything in an anonymous namespace may differ between the passes.
	var (
		final           output
		variableSymbols = map[string]string{}
		program         kernel.Program
	)
	tables := kernel.SignatureSource(slices.Concat(names, source.Instances))
	program.Variables, err = kernel.WithVariables(kernel.VariableNames(symbols(ptxVariable, listing.ptx)), func(appendix string) (_ []byte, err error) {
		final, err = c.run(source, tables+appendix, c.options(source, binary))
		for _, v := range kernel.VariableNames(symbols(ptxVariable, final.ptx)) {
			variableSymbols[v.Name] = v.Symbol
		}
		return final.cubin, err
	}, func(_ int, name string) string { return variableSymbols[name] })
	if err != nil {
		return nil, explainSecondPass(err)
	}
	program.Code = final.cubin
	if target.PTX {
		program.Code = ptxCallCount.ReplaceAll(final.ptx, nil)
	}
	program.Kernels, program.Skipped = kernel.SourceNames(symbols(ptxEntry, final.ptx))
	if !slices.Equal(kernel.Names(program.Kernels), names) {
		return nil, fmt.Errorf("NVRTC found the kernels %v and then %v in the same source", names, kernel.Names(program.Kernels))
	}
	for i, name := range source.Instances {
		program.Kernels = append(program.Kernels, kernel.Info{Name: name, Symbol: final.instances[i]})
	}
	signatures, err := kernel.ReadSignatures(final.cubin, len(program.Kernels))
	if err != nil {
		return nil, err
	}
	for i, signature := range signatures {
		program.Kernels[i].Signature = signature
	}
	graph := callGraph(final.ptx)
	shared := sharedSizes(final.ptx)
	for i, k := range program.Kernels {
		program.Kernels[i].StaticSharedBytes = graph.BytesReached(k.Symbol, shared)
		program.Kernels[i].Traits = traitsIn(graph, k.Symbol)
	}
	if variables := program.PointerVariables(program.Variables); len(variables) > 0 {
		graph.Describe(program.Kernels, kernel.Symbols(program.Kernels), variables, ptxIndirectCall)
	}
	if source.Library.Text == "" { // or the kernels signal each other through the symmetric heap
		markStateless(program.Kernels, graph, final.ptx)
	}
	program.SkipIncomplete(source, graph, kernel.Symbols(program.Kernels))
	return &program, program.AddLayouts(func(appendix string) (kernel.DebugInfo, error) {
		described, err := c.run(source, appendix, slices.Concat(survey, debugOptions))
		if _, rejected := errors.AsType[sourceError](err); rejected {
			return kernel.DebugInfo{}, nil // the program does without layouts
		}
		return debugInfo(described.ptx), err
	})
}

// symbols returns those that a pattern finds in ptx.
func symbols(pattern *regexp.Regexp, ptx []byte) []string {
	var found []string
	for _, match := range pattern.FindAllSubmatch(ptx, -1) {
		found = append(found, string(match[1]))
	}
	return found
}

// explainInstances says what an error is about that NVRTC places in a file of its own making.
func explainInstances(err error) error {
	var log sourceError
	if errors.As(err, &log) && strings.HasPrefix(string(log), "__nv_name_map") {
		return fmt.Errorf("%s\n%w", kernel.BadInstance, err)
	}
	return err
}

var toolkitHeader = regexp.MustCompile(`open source file "(cuda_\w+\.h|curand\w*\.h|cuComplex\.h|mma\.h|cooperative_groups[\w/]*\.h|cub/[\w/.]+)"`)

// explainMissingHeader gives the remedy for a header of the toolkit's, without which NVRTC can be installed.
func explainMissingHeader(err error) error {
	if match := toolkitHeader.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s is not among the CUDA toolkit's headers beside NVRTC; install the package that has it, or name its folder with IncludeDir\n%w", match[1], err)
	}
	return err
}

// explainSecondPass gives the likely causes of an error in generated code, which the user cannot see.
func explainSecondPass(err error) error {
	var log sourceError
	if errors.As(err, &log) && strings.Contains(string(log), "unimem_signature") {
		return fmt.Errorf(`a kernel cannot be found by its name: keep extern "C" kernels out of namespaces, `+
			"and give no template, macro or other void function a kernel's name\n%w", err)
	}
	return err
}
