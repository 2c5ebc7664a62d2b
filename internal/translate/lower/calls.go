package lower

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

// A call is a link in the chain of calls that leads to some code.
type call struct {
	fn      *ssa.Function
	caller  *call
	ofValue bool     // the callee was a function value, and not a name
	site    *ir.Site // in the caller
	name    string   // of fn; empty unless it is in a registered file
}

const (
	// A function that takes a function may occur again within that one, as an iterator does in nested loops.
	mostNested = 8
	mostValues = 1 << 19
)

func (f *frame) lowerCall(c *ssa.CallCommon) []value {
	if c.IsInvoke() {
		f.refuseType(c.Value.Type())
	}
	switch callee := c.Value.(type) {
	case *ssa.Builtin:
		return []value{f.builtin(callee, c.Args)}
	case *ssa.Function:
		return f.inline(&call{fn: callee, caller: f.call}, f.valuesOf(c.Args), nil)
	}
	callee, args := f.needNotNil(f.scalar(c.Value)), f.valuesOf(c.Args)
	if callee.Op == ir.Closure {
		return f.inlineClosure(f.call, callee, args)
	}
	// The arguments of a pending call are the callee, the addresses of its results, and the leaves of its arguments.
	results := c.Signature().Results()
	addresses := f.newResults(results)
	f.New(ir.Call, ir.Void, ir.Detail{Aux: f.call}, slices.Concat(value{callee}, addresses, slices.Concat(args...))...)
	return f.loadResults(addresses, results)
}

// inlinePendingCalls inlines those whose callee the optimiser has found, and reports whether there were any.
func (l *lowerer) inlinePendingCalls() bool {
	clear(l.functions) // the optimiser may have replaced those values
	var found []*ir.Value
	for v := range l.Func.Values {
		if v.Op == ir.Call && v.Args[0].Op == ir.Closure {
			found = append(found, v)
		}
	}
	for _, v := range found {
		callee := v.Args[0]
		signature := callee.Aux.(*ssa.Function).Signature
		addresses, leaves := v.Args[1:1+signature.Results().Len()], v.Args[1+signature.Results().Len():]
		var args []value
		for param := range signature.Params().Variables() {
			args = append(args, l.take(&leaves, param.Type()))
		}
		l.Block, l.Site = v.Block, v.Site
		rest := l.Func.CutAt(v)
		l.storeResults(addresses, signature.Results(), l.inlineClosure(v.Aux.(*call), callee, args))
		l.Block.Jump(rest)
	}
	return len(found) > 0
}

func (l *lowerer) inlineClosure(caller *call, closure *ir.Value, args []value) []value {
	fn, leaves := closure.Aux.(*ssa.Function), closure.Args
	var captured []value
	for _, free := range fn.FreeVars {
		captured = append(captured, l.take(&leaves, free.Type()))
	}
	return l.inline(&call{fn: fn, caller: caller, ofValue: true}, args, captured)
}

func (l *lowerer) callLibrary(importPath, name string, args ...value) []value {
	return l.inline(&call{fn: l.program.Library(importPath, name)}, args, nil)
}

func (l *lowerer) inline(c *call, args, captured []value) (results []value) {
	fn, site := c.fn, l.Site
	if directive := l.program.DirectiveOf(fn); directive != nil {
		return l.follow(directive, fn.Signature.Results(), slices.Concat(args...))
	}
	source.Build(fn)
	c.site = site
	if fn.Syntax() != nil && l.program.IsOwn(fn.Syntax().Pos()) {
		c.name = functionName(fn)
	}
	l.admit(c)
	f := &frame{
		lowerer: l, call: c, values: map[ssa.Value]value{}, tuples: map[ssa.Value][]value{},
		phis: map[*ssa.Phi]*ir.Local{}, variables: map[variable]*ir.Local{},
	}
	for i, param := range fn.Params {
		f.values[param] = args[i]
	}
	for i, free := range fn.FreeVars {
		f.values[free] = captured[i]
	}
	f.moveTo(fn.Pos())
	end, tuple := l.Func.NewBlock(), fn.Signature.Results()
	var addresses value
	if hasOneReturn(fn) { // so a function that it returns is known at once
		f.leave = func(returned []value) {
			results = returned
			l.Block.Jump(end)
		}
	} else {
		addresses = l.newResults(tuple)
		f.leave = func(returned []value) {
			l.storeResults(addresses, tuple, returned)
			l.Block.Jump(end)
		}
	}
	f.lowerBlocks()
	l.Block, l.Site = end, site
	if addresses != nil {
		return l.loadResults(addresses, tuple)
	}
	return results
}

// admit refuses a call that cannot be inlined.
func (l *lowerer) admit(c *call) {
	if c.fn.Blocks == nil {
		r := l.program.RefusalOf(c.fn)
		l.Site = &ir.Site{Pos: r.Pos, Function: functionName(c.fn), Caller: l.Site}
		l.refuse(r.Problem, r.Remedy)
	}
	if l.Func.Size() > mostValues {
		l.refuse("the kernel is too large, since each call becomes a copy of its function",
			"call large functions from fewer places, such as once in a loop")
	}
	nested, byName := 0, !c.ofValue
	for outer := c.caller; outer != nil; outer = outer.caller {
		if outer.fn == c.fn {
			if nested++; byName || nested == mostNested {
				l.refuse(fmt.Sprintf("a kernel cannot call %s recursively", functionName(c.fn)), "use a loop, with a stack in a local array")
			}
		}
		byName = byName && !outer.ofValue
	}
}

func functionName(fn *ssa.Function) string {
	switch {
	case fn.Parent() != nil:
		return functionName(fn.Parent())
	case fn.Signature.Recv() != nil:
		receiver := fn.Signature.Recv().Type()
		if p, ok := receiver.(*types.Pointer); ok {
			receiver = p.Elem()
		}
		return TypeName(receiver) + "." + fn.Object().Name()
	}
	return fn.Object().Name()
}

func hasOneReturn(fn *ssa.Function) bool {
	returns := 0
	for _, b := range fn.Blocks {
		if _, ok := b.Instrs[len(b.Instrs)-1].(*ssa.Return); ok {
			returns++
		}
	}
	return returns == 1
}

func (l *lowerer) newResults(results *types.Tuple) (addresses value) {
	for result := range results.Variables() {
		addresses = append(addresses, l.newLocal("a result", result.Type()))
	}
	return addresses
}

func (l *lowerer) storeResults(addresses value, results *types.Tuple, values []value) {
	for i, address := range addresses {
		l.store(address, results.At(i).Type(), values[i])
	}
}

func (l *lowerer) loadResults(addresses value, results *types.Tuple) (values []value) {
	for i, address := range addresses {
		values = append(values, l.loadUnchanging(address, results.At(i).Type()))
	}
	return values
}

var effects = map[string]ir.Effect{
	"pure": ir.Pure, "loads": ir.Reads, "updates": ir.Updates, "publishes": ir.Updates, "cooperates": ir.Cooperates,
}

// follow emits a function of the library that has a directive.
func (l *lowerer) follow(d *source.Directive, results *types.Tuple, args value) []value {
	t := ir.Void
	if results.Len() > 0 {
		t = l.leavesOf(results.At(0).Type())[0].typ
	}
	builtin := &ir.Builtin{Code: d.Code, Effect: effects[d.Kind], Ordered: d.Kind == "loads" || d.Kind == "publishes"}
	switch d.Kind {
	case "convert":
		return []value{{l.Convert(args[0], t)}}
	case "shared":
		return []value{{l.shared(results.At(0).Type().(*types.Pointer).Elem())}}
	case "libm":
		params := [...]string{1: "($0)", 2: "($0, $1)"}[len(args)]
		builtin.Code, builtin.Narrow = d.Code+params, d.Code+"f"+params
	}
	if builtin.Effect == ir.Reads || builtin.Effect == ir.Updates {
		l.needNotNil(args[0])
	}
	return []value{{l.New(ir.Intrinsic, t, ir.Detail{Builtin: builtin}, args...)}}[:results.Len()]
}

func (l *lowerer) shared(t types.Type) *ir.Value {
	if HasPointers(t) {
		l.refuse(fmt.Sprintf("gpu.Shared cannot hold a %s, which has pointers", TypeName(t)), "keep indexes there")
	}
	local := localOf("shared", t)
	local.Shared = true
	return l.declare(local)
}
