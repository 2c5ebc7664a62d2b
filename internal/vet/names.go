package vet

import (
	"fmt"
	"go/types"
	"regexp"
	"strings"

	"github.com/unimem/unimem/internal/translate/source"
)

// A typeName stands for a type in a summary, which outlives the types of package go/types.
type typeName struct {
	// Text is the name that a launch gives the translator. The Symbol of a kernel depends on it, so it has no aliases, not
	// even byte and rune. A type parameter is a placeholder.
	Text        string
	IsInterface bool
	Methods     []string // which of At and Run the type has, in that order
}

func nameOf(t types.Type) typeName {
	_, isParameter := types.Unalias(t).(*types.TypeParam)
	return typeName{Text: spell(t), IsInterface: !isParameter && types.IsInterface(t), Methods: kernelMethods(t)}
}

// placeholder begins with a byte that no name has.
func placeholder(index int) string { return fmt.Sprintf("\x00%d;", index) }

func (n typeName) isGeneric() bool { return strings.Contains(n.Text, "\x00") }

// with puts type arguments in the place of the type parameters.
func (n typeName) with(arguments []typeName) typeName {
	for i, argument := range arguments {
		if n.Text == placeholder(i) {
			return argument
		}
		n.Text = strings.ReplaceAll(n.Text, placeholder(i), argument.Text)
	}
	return n
}

// localMark follows the name of a type that a function declares, so that it is not taken for a type at the top level.
const localMark = "·0"

var packageInName = regexp.MustCompile(`[\pL\pN_~+./-]+\.|` + localMark)

// String leaves out the packages.
func (n typeName) String() string { return packageInName.ReplaceAllString(n.Text, "") }

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return runtimePath(object.Pkg()) + "." + object.Name()
}

func isLocal(object types.Object) bool {
	return object.Pkg() != nil && object.Pkg().Scope().Lookup(object.Name()) != object
}

func spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].String()
	case *types.TypeParam:
		return placeholder(t.Index())
	case *types.Named:
		return spellNamed(t)
	case *types.Pointer:
		return "*" + spell(t.Elem())
	case *types.Slice:
		return "[]" + spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", spell(t.Key()), spell(t.Elem()))
	case *types.Struct:
		return spellStruct(t)
	default: // a kernel cannot hold a value of any other type, so the spelling matters little
		return types.TypeString(t, runtimePath)
	}
}

func spellNamed(t *types.Named) string {
	if isLocal(t.Obj()) {
		return qualified(t.Obj()) + localMark
	}
	var arguments []string
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, spell(argument))
	}
	if arguments == nil {
		return qualified(t.Obj())
	}
	return qualified(t.Obj()) + "[" + strings.Join(arguments, ",") + "]"
}

func spellStruct(t *types.Struct) string {
	var fields []string
	for i := range t.NumFields() {
		field, text := t.Field(i), spell(t.Field(i).Type())
		switch {
		case field.Embedded():
		case field.Exported():
			text = field.Name() + " " + text
		default:
			text = qualified(field) + " " + text
		}
		if t.Tag(i) != "" {
			text += fmt.Sprintf(" %q", t.Tag(i))
		}
		fields = append(fields, text)
	}
	return "struct { " + strings.Join(fields, "; ") + " }"
}

func kernelMethods(t types.Type) (names []string) {
	for _, want := range [][2]string{{"At", "int"}, {"Run", "*" + source.GPU + ".Thread"}} {
		object, _, _ := types.LookupFieldOrMethod(t, false, nil, want[0])
		method, ok := object.(*types.Func)
		if !ok {
			continue
		}
		if s := method.Signature(); s.Results().Len() == 0 && s.Params().Len() == 1 && spell(s.Params().At(0).Type()) == want[1] {
			names = append(names, want[0])
		}
	}
	return names
}
