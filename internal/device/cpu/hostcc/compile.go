package hostcc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// generatorVersion must change whenever this package would make another Program from the same
// source, flags and headers.
const generatorVersion = "hostcc 8"

// A Flavor is what code is compiled for.
type Flavor int

const (
	Native          Flavor = iota // this machine's processor
	Portable                      // any x86-64
	Checked                       // as Native, and the worker judges each access to memory
	CheckedPortable               // as Portable, with the same checks
)

// isPortable reports whether the code is for an image.
func (f Flavor) isPortable() bool { return f == Portable || f == CheckedPortable }

func (f Flavor) isChecked() bool { return f == Checked || f == CheckedPortable }

// Compile compiles CUDA C++17, or finds it in the cache. The program's code is a shared object. Each
// kernel's symbol is a unimem_entry that it exports, and each variable's a pointer to the variable.
func (c *Compiler) Compile(source kernel.Source, flavor Flavor) (*kernel.Program, error) {
	source, err := source.Checked()
	if err != nil {
		return nil, err
	}
	files, err := headersFor(source)
	if err != nil {
		return nil, err
	}
	flags := append(c.buildFlags(flavor), arithmeticFlags(source)...)
	key := slices.Concat([]string{generatorVersion, c.Path, c.Version}, languageFlags, quietFlags, flags, files.key())
	return source.Cached(key, nil, func() (*kernel.Program, error) {
		dialect := kernel.Dialect{IsBuiltIn: files.isBuiltIn, Folder: includeLink, Lacks: lacks(), Assemble: translatePTX}
		return source.CompileAsPasted(dialect, func(s kernel.Source) (*kernel.Program, error) {
			if s.Text != source.Text {
				files[kernel.FileName] = source.Text // g++ quotes lines from the file that a #line names
			}
			program, err := inWorkspace(c, files, func(w workspace) (*kernel.Program, error) { return w.compile(s, flavor, flags) })
			return program, explain(err, source)
		})
	})
}

func (w workspace) compile(source kernel.Source, flavor Flavor, buildFlags []string) (*kernel.Program, error) {
	ownHeaders, err := w.compiler.ownHeaderFlags()
	if err != nil {
		return nil, err
	}
	userFlags, err := w.takeOptions(source)
	if err != nil {
		return nil, err
	}
	file, text := kernel.FileName, source.Text
	if strings.Contains(text, `"`+file+`"`) {
		// The source would include itself in place of the user's file of that name.
		text = "#line 1 \"" + file + "\"\n" + text
		file = "unimem-source.cu"
	}
	u := unit{w, file, text, slices.Concat(ownHeaders, userFlags)}

	instances := instanceSource(source.Instances)
	object, err := u.firstPass(instances)
	if flags := preludeFlags(err); len(flags) > 0 {
		u.includes = append(u.includes, flags...)
		object, err = u.firstPass(instances)
	}
	if err != nil {
		return nil, err
	}
	listed, err := list(object)
	if err != nil {
		return nil, err
	}
	program := new(kernel.Program)
	program.Kernels, program.Skipped = kernel.SourceNames(listed.kernels)
	for i, name := range source.Instances {
		program.Kernels = append(program.Kernels, kernel.Info{Name: name, Symbol: instanceSymbol(i)})
	}
	listedKernels, listedVariables := kernel.Symbols(program.Kernels), kernel.VariableNames(listed.variables)
	graph, err := callGraph(object)
	if err != nil {
		return nil, err
	}
	if err := (survey{unit: u, listing: listed, appendix: instances, graph: graph}).refuse(program.Kernels, listedKernels); err != nil {
		return nil, err
	}
	for i := range program.Kernels {
		program.Kernels[i].Symbol = fmt.Sprint("unimem_entry_", i)
	}

	entries := make([]entry, len(program.Kernels))
	for i, k := range program.Kernels {
		entries[i] = entry{k, modeOf(graph, listedKernels[i], source, flavor)}
	}
	buildFlags = slices.Concat(buildFlags, w.compiler.hookFlags(entries, flavor), w.anonymousFlags())

	// The user's source should believe that it is in NVRTC, but the signature tables must not.
	const notNVRTC = "#undef __CUDACC_RTC__"
	tables := notNVRTC + kernel.SignatureSource(kernel.Names(program.Kernels))
	program.Variables, err = kernel.WithVariables(listedVariables, func(appendix string) (_ []byte, err error) {
		program.Code, program.FMACode, err = u.secondPass(tables+appendix+entrySource(entries, listed.dynamicShared), listed, flavor, buildFlags)
		return program.Code, err
	}, func(i int, _ string) string { return kernel.AddressSymbol(i) })
	if err != nil {
		return nil, err
	}
	signatures, err := kernel.ReadSignatures(program.Code, len(program.Kernels))
	if err != nil {
		return nil, err
	}
	for i, signature := range signatures {
		if signature.Size > kernel.MaxParamBytes {
			return nil, fmt.Errorf("%s: kernel %s takes %d bytes of arguments, and may take %d; pass large values in slices",
				kernel.FileName, program.Kernels[i].Name, signature.Size, kernel.MaxParamBytes)
		}
		program.Kernels[i].Signature = signature
	}
	graph.SetTraits(program.Kernels, listedKernels)
	if variables := program.PointerVariables(listedVariables); len(variables) > 0 {
		graph.Describe(program.Kernels, listedKernels, variables, []string{indirectCall})
	}
	program.SkipIncomplete(source, graph, listedKernels)
	return program, program.AddLayouts(func(appendix string) (kernel.DebugInfo, error) {
		object, err := u.pass(notNVRTC+appendix, slices.Concat(surveyFlags, w.compiler.debugFlags()))
		if _, rejected := errors.AsType[diagnostics](err); rejected {
			return kernel.DebugInfo{}, nil // the program does without layouts
		}
		return debugInfo(object), err
	})
}

func instanceSymbol(i int) string { return fmt.Sprint("unimem_instance_", i) }

// instanceSource returns C++ that uses each instance, so that the first pass lists what those declare.
func instanceSource(instances []string) string {
	var source strings.Builder
	for i, name := range instances {
		fmt.Fprintf(&source, "#line 1 \"unimem-instances\"\n__attribute__((used)) auto %s = __unimem::kernel_among(&::%s);\n", instanceSymbol(i), name)
	}
	return source.String()
}
