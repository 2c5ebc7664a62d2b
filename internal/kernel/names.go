package kernel

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	reasonOverloaded = "is overloaded; give each __global__ function a name of its own"
	reasonTemplate   = "is a template; compile it with an Instance, and name it with its arguments"
	reasonIncomplete = "was left out: "
	reasonUnnamed    = "has a name that cannot be looked up; use ASCII letters, digits and underscores, outside any class"
)

// SourceNames turns the symbols of a module's kernels, plain or mangled, into the names that the source uses.
// A symbol that its name does not identify is returned in skipped. Both lists are ordered by name, and signatures
// are left empty. The names in kernels are identifiers joined by "::", so they are safe to put in generated code.
func SourceNames(symbols []string) (kernels []Info, skipped []Skipped) {
	byName := make(map[string][]string)
	reasons := make(map[string]string)
	for _, symbol := range symbols {
		name, template, ok := parseSymbol(symbol)
		switch {
		case !ok:
			name = symbol
			reasons[name] = reasonUnnamed
		case template:
			reasons[name] = reasonTemplate
		}
		if !slices.Contains(byName[name], symbol) {
			byName[name] = append(byName[name], symbol)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch {
		case reasons[name] != "":
			skipped = append(skipped, Skipped{name, reasons[name]})
		case len(byName[name]) > 1:
			skipped = append(skipped, Skipped{name, reasonOverloaded})
		default:
			kernels = append(kernels, Info{Name: name, Symbol: byName[name][0]})
		}
	}
	return kernels, skipped
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// parseSymbol reads as much of the Itanium C++ ABI's mangling as names a function in a namespace:
// "_Z" and one component, or "_ZN", several components and "E". An "I" opens template arguments.
func parseSymbol(symbol string) (name string, template, ok bool) {
	rest, mangled := strings.CutPrefix(symbol, "_Z")
	if !mangled {
		return symbol, false, identifier.MatchString(symbol)
	}
	rest, nested := strings.CutPrefix(rest, "N")
	var path []string
	for {
		var component string
		if component, rest, ok = cutComponent(rest); !ok {
			return "", false, false
		}
		// The members of an anonymous namespace are found through the namespace around it. NVRTC puts
		// static variables in one of its own.
		anonymous := strings.HasPrefix(component, "_GLOBAL__N") || strings.HasPrefix(component, "_INTERNAL_")
		if !anonymous {
			path = append(path, component)
		}
		template = strings.HasPrefix(rest, "I")
		if !nested || template || strings.HasPrefix(rest, "E") {
			return strings.Join(path, "::"), template, !anonymous
		}
	}
}

// cutComponent reads a name, with the mark of internal linkage before it and the ABI tags after it.
func cutComponent(s string) (name, rest string, ok bool) {
	name, rest, ok = cutIdentifier(strings.TrimPrefix(s, "L"))
	for ok && strings.HasPrefix(rest, "B") {
		_, rest, ok = cutIdentifier(rest[1:])
	}
	return name, rest, ok
}

// cutIdentifier reads a decimal length and an identifier of that length.
func cutIdentifier(s string) (name, rest string, ok bool) {
	rest = strings.TrimLeft(s, "0123456789")
	length, err := strconv.Atoi(s[:len(s)-len(rest)])
	if err != nil || length > len(rest) {
		return "", "", false
	}
	return rest[:length], rest[length:], identifier.MatchString(rest[:length])
}

// FindSymbol looks a kernel up among the symbols of a module that has no signatures. name is the kernel's symbol,
// or its name in the source.
func FindSymbol(symbols []string, name string) (string, error) {
	if slices.Contains(symbols, name) {
		return name, nil
	}
	kernels, skipped := SourceNames(symbols)
	if i := slices.IndexFunc(kernels, func(k Info) bool { return k.Name == name }); i >= 0 {
		return kernels[i].Symbol, nil
	}
	has := Names(kernels)
	named := map[string]bool{}
	for _, k := range kernels {
		named[k.Symbol] = true
	}
	for _, symbol := range symbols {
		if !named[symbol] {
			has = append(has, symbol)
		}
	}
	switch {
	case len(has) == 0:
		return "", fmt.Errorf("no kernel is named %q: the module has none", name)
	case len(skipped) > 0:
		return "", fmt.Errorf("no kernel is named %q: the module has %s; a template or an overload goes by its symbol", name, strings.Join(has, ", "))
	}
	return "", fmt.Errorf("no kernel is named %q: the module has %s", name, strings.Join(has, ", "))
}
