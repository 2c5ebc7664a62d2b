package cudac

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/unimem/unimem/internal/translate/ir"
)

var typeNames = [...]string{
	ir.Bool: "bool", ir.I8: "i8", ir.I16: "i16", ir.I32: "i32", ir.I64: "i64", ir.U8: "u8", ir.U16: "u16", ir.U32: "u32",
	ir.U64: "u64", ir.F32: "f32", ir.F64: "f64", ir.Pointer: "ptr", ir.Function: "ptr",
}

var operators = map[ir.Op]string{
	ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^", ir.Shl: "<<", ir.Shr: ">>",
	ir.Equal: "==", ir.Less: "<", ir.LessEqual: "<=",
}

func name(v *ir.Value) string { return fmt.Sprint("v", v.ID) }

func incoming(phi *ir.Value) string { return fmt.Sprint("p", phi.ID) }

// isWrittenInPlace reports whether a value has no variable.
func isWrittenInPlace(v *ir.Value) bool {
	switch v.Op {
	case ir.Const, ir.Index, ir.Fields, ir.Variable, ir.Text, ir.Offset, ir.Within:
		return true
	}
	return false
}

// operand returns an expression that needs no further parentheses.
func (w *writer) operand(v *ir.Value) string {
	switch v.Op {
	case ir.Const:
		return constant(v)
	case ir.Index:
		return "i"
	case ir.Fields:
		return "k"
	case ir.Variable:
		return w.locals[v.Local]
	case ir.Text:
		return "(ptr)" + literal(v.Text)
	case ir.Offset:
		return fmt.Sprintf("(%s + %d)", w.operand(v.Args[0]), v.Int)
	case ir.Within:
		return w.operand(v.Args[0])
	}
	return name(v)
}

func constant(v *ir.Value) string {
	switch {
	case v.Type == ir.Bool:
		return strconv.FormatBool(v.Int != 0)
	case v.Type == ir.F32:
		return "(" + strconv.FormatFloat(math.Float64frombits(uint64(v.Int)), 'x', -1, 32) + "f)"
	case v.Type == ir.F64:
		return "(" + strconv.FormatFloat(math.Float64frombits(uint64(v.Int)), 'x', -1, 64) + ")"
	case v.Int == math.MinInt64:
		return fmt.Sprintf("(%s)(1ull << 63)", typeNames[v.Type])
	}
	return fmt.Sprintf("(%s)%d", typeNames[v.Type], v.Int)
}

// literal quotes any bytes.
func literal(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?`, c) >= 0 {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

func (w *writer) statement(v *ir.Value) string {
	args := make([]string, len(v.Args))
	for i, a := range v.Args {
		args[i] = w.operand(a)
	}
	switch v.Op {
	case ir.Store:
		return fmt.Sprintf("*(%s *)%s = %s;", typeNames[v.Args[1].Type], args[0], args[1])
	case ir.Copy:
		return fmt.Sprintf("copy((%s *)%s, (%[1]s *)%[3]s, %s);", typeNames[v.Word], args[0], args[1], args[2])
	case ir.Clear:
		return fmt.Sprintf("clear((%s *)%s, %s);", typeNames[v.Word], args[0], args[1])
	}
	code := w.expression(v, args) + ";"
	if v.Type != ir.Void {
		code = name(v) + " = " + code
	}
	if v.Op == ir.Intrinsic && v.Builtin.Ordered && w.fences {
		return "__threadfence(); " + code + " __threadfence();"
	}
	return code
}

var placeholder = regexp.MustCompile(`\$\d+`)

// expression relies on the assignment to v's variable to cut the result to its type.
func (w *writer) expression(v *ir.Value, args []string) string {
	// Only unsigned arithmetic wraps around in C++, and types smaller than int are promoted to int.
	wraps := ""
	if v.Type.IsInteger() {
		wraps = fmt.Sprintf("(u%d)", max(32, 8*v.Type.Bytes()))
	}
	switch v.Op {
	case ir.Phi:
		return incoming(v)
	case ir.Load:
		return fmt.Sprintf("*(%s *)%s", typeNames[v.Type], args[0])
	case ir.Element:
		return fmt.Sprintf("%s + (i64)((u64)%s * %d)", args[0], args[1], v.Int)
	case ir.Add, ir.Sub, ir.Mul, ir.Shl:
		return narrowed(v, wraps+args[0]+" "+operators[v.Op]+" "+wraps+args[1])
	case ir.Neg:
		return narrowed(v, "-"+wraps+args[0])
	case ir.Div, ir.Rem:
		if by := v.Args[1]; v.Type.IsSigned() && (by.Op != ir.Const || by.Int <= 0) {
			return fmt.Sprintf("divide(%s, %s).%s", args[0], args[1], map[ir.Op]string{ir.Div: "quotient", ir.Rem: "remainder"}[v.Op])
		}
	case ir.Not:
		return "!" + args[0]
	case ir.Select:
		return args[0] + " ? " + args[1] + " : " + args[2]
	case ir.Convert:
		return "(" + typeNames[v.Type] + ")" + args[0]
	case ir.Unfused:
		return w.unfused(v.Args[0])
	case ir.Intrinsic:
		return placeholder.ReplaceAllStringFunc(v.Builtin.Code, func(p string) string {
			i, _ := strconv.Atoi(p[1:])
			return args[i]
		})
	}
	return args[0] + " " + operators[v.Op] + " " + args[1]
}

func (w *writer) unfused(x *ir.Value) string {
	switch x.Op {
	case ir.Add, ir.Sub: // only a product is ever fused with its user
		return w.operand(x)
	case ir.Mul:
		return fmt.Sprintf("unfused_product(%s, %s)", w.operand(x.Args[0]), w.operand(x.Args[1]))
	}
	return fmt.Sprintf("unfused_product(%s, (%s)1)", w.operand(x), typeNames[x.Type])
}

func narrowed(v *ir.Value, expression string) string {
	if v.Type == ir.I8 || v.Type == ir.I16 {
		return "in_32_bits(" + expression + ")"
	}
	return expression
}
