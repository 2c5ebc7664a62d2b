package unimem

import (
	"io/fs"

	"github.com/unimem/unimem/internal/engine"
)

// Build compiles CUDA C++ into an image for [Runtime.Load], which this and every later release
// reads. It needs the targets' compilers, but no GPU. The same input and compilers give the same bytes.
//
// A target is machine code for GPUs such as "sm_90", PTX for an architecture and all later ones
// such as "compute_80", or "cpu", which serves cpu and sim on any x86-64.
func Build(source string, targets []string, options ...CompileOption) ([]byte, error) {
	return engine.Build(source, targets, unwrapCompileOptions(options))
}

// A CompileOption changes what [Runtime.Compile] and [Build] make of a source. The zero value changes nothing.
type CompileOption engine.CompileOption

func unwrapCompileOptions(options []CompileOption) []engine.CompileOption {
	return convertAll(options, func(o CompileOption) engine.CompileOption { return engine.CompileOption(o) })
}

// Define acts as "#define name value" before the source's first line. The value is one line of C++.
func Define(name, value string) CompileOption { return CompileOption(engine.Define(name, value)) }

// IncludeDir adds a folder to those that #include searches, in the order of the options.
func IncludeDir(path string) CompileOption { return CompileOption(engine.IncludeDir(path)) }

// IncludeFS adds a file system, such as an [embed.FS], to the folders that #include searches. Its root acts as a folder
// of [IncludeDir] does, in the order of the options. Each Compile or Build reads the headers that it needs anew.
func IncludeFS(fsys fs.FS) CompileOption { return CompileOption(engine.IncludeFS(fsys)) }

// FastMath trades accuracy for speed, as nvcc's --use_fast_math does. It is off by default. On a GPU, division, square
// roots and functions such as sinf become approximate, and subnormal floats count as 0. Doubles stay as they are.
// On cpu and sim, the option defines __USE_FAST_MATH__ as it does on a GPU, and the operations stay accurate.
func FastMath(on bool) CompileOption { return CompileOption(engine.FastMath(on)) }

// FusedMultiplyAdd says whether the compiler may compute a*b+c with one rounding, as nvcc's --fmad does. It is on by
// default. When it is off, every product is rounded, also with [FastMath]. A call of fma or fmaf always rounds once.
func FusedMultiplyAdd(on bool) CompileOption { return CompileOption(engine.FusedMultiplyAdd(on)) }

// Instance compiles a __global__ template with some arguments, such as "scale<float>" or
// "ns::tile<int, 32>". [Module.Kernel] then finds it by that name.
func Instance(name string) CompileOption { return CompileOption(engine.Instance(name)) }
