package lower

import (
	"go/constant"
	"go/types"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

func (f *frame) builtin(b *ssa.Builtin, operands []ssa.Value) value {
	name, args := b.Name(), f.valuesOf(operands)
	switch name {
	case "len", "cap":
		return value{f.length(name, args[0], operands[0].Type())}
	case "real":
		return args[0][:1]
	case "imag":
		return args[0][1:]
	case "complex":
		return value{args[0][0], args[1][0]}
	case "min", "max":
		result := args[0]
		for _, next := range args[1:] {
			result = f.extreme(name, result, next)
		}
		return result
	case "copy":
		n := f.extreme("min", args[0][1:2], args[1][1:2])
		f.copyElements(args[0][0], args[1][0], operands[0].Type().Underlying().(*types.Slice).Elem(), n[0])
		return n
	case "clear":
		f.clearElements(args[0][0], operands[0].Type().Underlying().(*types.Slice).Elem(), args[0][1])
	case "print", "println":
		f.print(operands, args, name == "println")
	case "Sizeof": // of a type parameter, or it would be a constant
		return value{f.Const(ir.U64, sizeOf(operands[0].Type()))}
	case "Alignof":
		return value{f.Const(ir.U64, source.Sizes.Alignof(operands[0].Type()))}
	case "ssa:wrapnilchk":
		return value{f.needNotNil(args[0][0])}
	case "ssa:deferstack":
		return value{f.Const(ir.Pointer, 0)}
	default:
		f.refuse("a kernel cannot call "+name+" here", "do that before the launch")
	}
	return nil
}

func (l *lowerer) length(name string, v value, t types.Type) *ir.Value {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		t = p.Elem()
	}
	if array, ok := t.Underlying().(*types.Array); ok {
		return l.Int(array.Len())
	}
	if name == "cap" {
		return v[2]
	}
	return v[1]
}

// extreme is min or max.
func (l *lowerer) extreme(name string, x, y value) value {
	if x[0].Type.IsFloat() {
		return value{l.pure(x[0].Type, name+"imum($0, $1)", x[0], y[0])}
	}
	takesFirst := l.order(ir.Less, x, y)
	if name == "max" {
		x, y = y, x
	}
	result := make(value, len(x))
	for i := range x {
		result[i] = l.Select(takesFirst, x[i], y[i])
	}
	return result
}

func isOnlyForPanic(v *ssa.MakeInterface) bool {
	users := *v.Referrers()
	if len(users) != 1 {
		return false
	}
	_, ok := users[0].(*ssa.Panic)
	return ok
}

func (f *frame) panicWith(boxed ssa.Value) {
	never := f.Const(ir.Bool, 0)
	made, ok := boxed.(*ssa.MakeInterface)
	switch v := f.values[boxed]; {
	case ok && is(made.X.Type(), types.IsString):
		f.Check(never, ir.BothAsString, v...)
	case ok && is(made.X.Type(), types.IsUnsigned):
		f.Check(never, ir.FirstUnsigned, v...)
	case ok && is(made.X.Type(), types.IsInteger):
		f.Check(never, ir.FirstSigned, v...)
	default:
		f.refuse("a kernel can panic only with a string or an integer", "give panic a constant string")
	}
}

// The limit of CUDA's printf.
const mostPrinted = 32

// print makes one call of printf, so that the lines of threads do not mix.
func (f *frame) print(operands []ssa.Value, args []value, isLine bool) {
	var parts []string
	var printed value
	var code strings.Builder
	add := func(format, expression string, v *ir.Value) string {
		printed = append(printed, v)
		code.WriteString(", " + strings.ReplaceAll(expression, "$", "$"+strconv.Itoa(len(printed))))
		return format
	}
	for i, operand := range operands {
		var part string
		c, _ := operand.(*ssa.Const)
		switch t, v := operand.Type(), args[i]; {
		case is(t, types.IsString) && c != nil:
			part = strings.NewReplacer("%", "%%", "\x00", "").Replace(constant.StringVal(c.Value))
		case is(t, types.IsBoolean):
			part = add("%s", `$ ? "true" : "false"`, v[0])
		case is(t, types.IsUnsigned):
			part = add("%llu", "(u64)$", v[0])
		case is(t, types.IsInteger):
			part = add("%lld", "(i64)$", v[0])
		case is(t, types.IsFloat):
			part = add(floatFormat("%", v[0].Type), "(f64)$", v[0])
		case is(t, types.IsComplex):
			part = add(floatFormat("(%", v[0].Type), "(f64)$", v[0]) + add(floatFormat("%+", v[1].Type), "(f64)$", v[1]) + "i)"
		default:
			f.refuse("a kernel can print only numbers, bools and constant strings", "print the parts of this "+TypeName(t))
		}
		parts = append(parts, part)
	}
	if len(printed) > mostPrinted {
		f.refuse("a kernel can print at most 32 numbers at once", "print several lines")
	}
	format := strings.Join(parts, "")
	if isLine {
		format = strings.Join(parts, " ") + "\n"
	}
	builtin := &ir.Builtin{Code: "printf($0" + code.String() + ")", Effect: ir.Prints}
	f.New(ir.Intrinsic, ir.Void, ir.Detail{Builtin: builtin}, append(value{f.New(ir.Text, ir.Pointer, ir.Detail{Text: format})}, printed...)...)
}

// floatFormat shows nearly all digits, but not the noise in the last.
func floatFormat(before string, t ir.Type) string {
	if t == ir.F32 {
		return before + ".7g"
	}
	return before + ".15g"
}
