package vet

import (
	"go/types"
	"slices"

	"github.com/unimem/unimem/internal/translate/lower"
)

// declaredKernels returns the types of the registered files that are not generic, and have a kernel's method. Another
// package may launch them. Those that may be something else are doubtful.
func (p *program) declaredKernels(info *types.Info, launches []launch) (kernels []launch) {
	called := map[types.Object]bool{}
	for _, object := range info.Uses {
		called[object] = true
	}
	for _, name := range p.pkg.Scope().Names() {
		object, isType := p.pkg.Scope().Lookup(name).(*types.TypeName)
		if !isType {
			continue
		}
		t, isNamed := object.Type().(*types.Named)
		place := p.fset.Position(object.Pos())
		if !isNamed || t.TypeParams().Len() > 0 || types.IsInterface(t) || !p.own.Registration.has(place.Filename) {
			continue
		}
		for _, methodName := range kernelMethods(t) {
			k := launch{Type: nameOf(t), Method: methodName, Place: place, Kind: declared}
			method, path, _ := types.LookupFieldOrMethod(t, false, nil, methodName)
			isPromoted := len(path) > 1
			// Only kernels have a *gpu.Thread, but any type may have a method At.
			isPlain := !isPromoted && !called[method] && (methodName == "Run" || looksLikeArguments(t))
			k.Doubtful = !isPlain || slices.ContainsFunc(launches, func(l launch) bool { return l.Doubtful && l.id() == k.id() })
			kernels = append(kernels, k)
		}
	}
	return kernels
}

// looksLikeArguments reports whether t is a struct that has a slice, and no field that only the host could use.
func looksLikeArguments(t types.Type) (hasSlice bool) {
	fields, ok := t.Underlying().(*types.Struct)
	if !ok {
		return false
	}
	for field := range fields.Fields() {
		part := field.Type()
		switch outer := part.Underlying().(type) {
		case *types.Slice:
			part, hasSlice = outer.Elem(), true
		case *types.Pointer:
			part = outer.Elem()
		}
		if lower.HasPointers(part) && !looksLikeArguments(field.Type()) {
			return false
		}
	}
	return hasSlice
}
