package kernel

import (
	"fmt"
	"strings"
)

// FileName is what compilers call the user's source in their messages.
const FileName = "kernel.cu"

// SurveyMacro is defined in the passes of a compiler that only find kernels and layouts, and whose code is not used. A source
// can save time by leaving the bodies of its functions out then.
const SurveyMacro = "__UNIMEM_SURVEY"

// A Program is source code compiled for one device.
type Program struct {
	Code      []byte
	FMACode   []byte // in an image's program for cpu, if not nil: the same code for processors with FMA and AVX2
	Kernels   []Info
	Skipped   []Skipped
	Variables []Variable
	// SmallShared marks the cpu code of an image from an earlier release, which has room for only
	// [SmallSharedBytes] of dynamic shared memory.
	SmallShared bool
}

// Info describes a kernel that can be launched.
type Info struct {
	Name      string // as in the source, such as "add", "ns::add" or "scale<float>"
	Symbol    string // what the loader looks up in Code
	Signature Signature
	Traits    Traits
	// Stateless is set if the kernel is known to use no __device__ variable, print nothing and allocate nothing. Only its
	// arguments then connect it with other kernels.
	Stateless bool
	// StaticSharedBytes is the size of the __shared__ variables that the kernel uses, extern ones aside. It is 0 for an
	// image of a release that did not record it.
	StaticSharedBytes int
}

// Skipped describes a kernel that cannot be launched by its name, such as one that is overloaded, or that needs what
// the device lacks.
type Skipped struct {
	Name   string
	Reason string // a sentence fragment that follows the kernel's name, and gives the remedy
}

// Find returns the kernel that the source calls name.
func (p *Program) Find(name string) (*Info, error) {
	canonical := CanonicalName(name)
	for i := range p.Kernels {
		if p.Kernels[i].Name == canonical {
			return &p.Kernels[i], nil
		}
	}
	for _, skipped := range p.Skipped {
		if skipped.Name == name || skipped.Name == canonical {
			return nil, fmt.Errorf("kernel %s %s", name, skipped.Reason)
		}
	}
	has := strings.Join(Names(p.Kernels), ", ")
	if len(p.Kernels) == 0 {
		has = "no __global__ function, templates and overloads aside"
	}
	if isInstance(canonical) {
		has += "; compile it with this name as an Instance"
	}
	return nil, fmt.Errorf("no kernel is named %q: the module has %s", name, has)
}

func (k *Info) params() (params []*Param) {
	for i := range k.Signature.Params {
		params = append(params, &k.Signature.Params[i])
	}
	return params
}

// params returns the parameters of each kernel, and then the type of each variable.
func (p *Program) params() (params []*Param) {
	for i := range p.Kernels {
		params = append(params, p.Kernels[i].params()...)
	}
	for i := range p.Variables {
		params = append(params, &p.Variables[i].Param)
	}
	return params
}

// Symbols returns the symbol of each kernel.
func Symbols(kernels []Info) []string {
	symbols := make([]string, len(kernels))
	for i, k := range kernels {
		symbols[i] = k.Symbol
	}
	return symbols
}

// Names returns the name of each kernel.
func Names(kernels []Info) []string {
	names := make([]string, len(kernels))
	for i := range kernels {
		names[i] = kernels[i].Name
	}
	return names
}

// A Refusal is what a compiler says of a source that it does not accept.
type Refusal string

func (r Refusal) Error() string { return string(r) }
