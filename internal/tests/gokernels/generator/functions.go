package main

import (
	"fmt"
	"slices"
)

// A function is one whose body is being written.
type function struct {
	results   []*typ
	named     bool // its results have names
	isProgram bool
	targets   []*target // the statements around the current one
}

// program returns a function of a *lib.Case, after the types, methods and functions that it uses.
func (g *generator) program(name string) (text string) {
	g.variables = slices.Clone(caseMemory)
	var variables []variable
	for range g.IntN(3) {
		text += g.declareStruct()
		t := g.types[len(g.types)-1]
		text += g.declareMethod(t)
		variables = append(variables, variable{name: g.name("v"), typ: t})
	}
	var functions []variable
	for range g.IntN(2) {
		f, declaration := g.declareFunction()
		g.add(f)
		functions, text = append(functions, f), text+declaration
	}

	text += "func " + name + "(c *lib.Case) {\n"
	for _, v := range variables {
		text += v.name + " := " + g.compositeLiteral(v.typ, 1, 0) + "\n"
	}
	g.function, g.budget = &function{isProgram: true}, 14
	// So that nothing is declared in vain, the program ends with a call of each function and method.
	return text + g.blockOf(g.budget, func() (calls string) {
		for _, v := range variables {
			method := v.typ.methods[len(v.typ.methods)-1]
			calls += g.callOf(v.name+"."+method.name, method, false) + "\n" + g.observe(v) + "\n"
		}
		for _, f := range functions {
			calls += g.observe(f) + "\n"
		}
		return calls + "return"
	}, variables) + "}\n\n"
}

// signature returns the type of a function. Its results have no pointers, which might point to its variables.
func (g *generator) signature() *typ {
	var params, results []*typ
	for range g.IntN(3) {
		params = append(params, g.anyType())
	}
	for range g.IntN(3) {
		results = append(results, g.plainType())
	}
	return functionOf(params, results)
}

func (g *generator) declareMethod(t *typ) string {
	receiver := variable{name: "r", typ: pick(g, t, pointerTo(t))}
	method := variable{name: g.name("m"), typ: g.signature(), cost: 2}
	g.budget = method.cost
	text := fmt.Sprintf("func (r %s) %s%s\n\n", receiver.typ.name, method.name, g.functionText(method.typ, receiver))
	t.methods = append(t.methods, method)
	return text
}

// declareFunction returns a function that may take another, and may be generic.
func (g *generator) declareFunction() (variable, string) {
	f := variable{name: g.globalName("function"), typ: g.signature(), cost: 4, generic: g.oneIn(2)}
	params, results, typeParams := f.typ.params, f.typ.results, ""
	if g.oneIn(2) {
		params = append(params, g.signature())
	}
	if f.generic {
		g.typeParam, typeParams = anyInteger, "[T lib.Integer]"
		defer func() { g.typeParam = nil }()
		params, results = append(params, anyInteger), append(results, anyInteger)
	}
	f.typ, g.budget = functionOf(params, results), f.cost
	return f, "func " + f.name + typeParams + g.functionText(f.typ) + "\n\n"
}

// functionText returns the parameters, the results and the body of a function.
func (g *generator) functionText(t *typ, variables ...variable) string {
	defer func(outer *function, quiet bool) { g.function, g.quiet = outer, quiet }(g.function, g.quiet)
	g.function, g.quiet = &function{results: t.results, named: g.oneIn(2)}, false
	declare := func(t *typ) string {
		v := variable{name: g.name("p"), typ: t, cost: 1}
		variables = append(variables, v)
		return v.name + " " + t.name
	}
	params, results := list(t.params, declare), list(t.results, func(t *typ) string {
		if g.function.named {
			return declare(t)
		}
		return t.name
	})
	return fmt.Sprintf("(c *lib.Case, %s) (%s) {\n%s}", params, results, g.blockOf(3, g.returnStatement, variables))
}

func (g *generator) returnStatement() string {
	if g.function.named && g.oneIn(2) {
		return "return"
	}
	return "return " + list(g.function.results, func(t *typ) string { return g.operand(t, 1) })
}

// literal returns a function literal, which may use and change the variables around it.
func (g *generator) literal(t *typ, statements int) string {
	rest := g.budget - statements
	g.budget = statements
	defer func() { g.budget = rest }()
	return "func" + g.functionText(t)
}

// closure declares a variable that holds a function literal, or a method with its receiver.
func (g *generator) closure() string {
	f := variable{name: g.name("f"), typ: g.signature(), cost: 2}
	var value string
	if receiver, ok := g.findPlace(hasMethods); ok && g.oneIn(3) {
		method := pick(g, receiver.typ.methods...)
		f.typ, value = method.typ, receiver.text()+"."+method.name
	} else {
		value = g.literal(f.typ, f.cost)
	}
	g.add(f)
	return f.name + " := " + value
}

func hasMethods(p place) bool { return len(p.typ.methods) > 0 }

// functionValue returns an argument for a parameter that is a function.
func (g *generator) functionValue(t *typ) string {
	for _, v := range g.variables {
		if v.typ.name == t.name && !v.generic {
			return v.name
		}
	}
	return g.literal(t, 1)
}

// call calls a method, a function or a function literal, if there is one and the budget has room for it.
func (g *generator) call() string {
	if receiver, ok := g.findPlace(hasMethods); ok && g.budget > 0 && g.oneIn(2) {
		method := pick(g, receiver.typ.methods...)
		return g.callOf(receiver.text()+"."+method.name, method, true)
	}
	functions := slices.DeleteFunc(slices.Clone(g.variables), func(v variable) bool {
		return v.typ.kind != functionKind || v.cost > g.budget+1
	})
	if len(functions) == 0 {
		return ""
	}
	f := pick(g, functions...)
	return g.callOf(f.name, f, true)
}

// callOf returns a statement that calls f by some name. If keep is set, its results become variables of the current
// block. Otherwise they are only noted.
func (g *generator) callOf(name string, f variable, keep bool) string {
	g.budget -= f.cost
	params, results := slices.Clone(f.typ.params), slices.Clone(f.typ.results)
	if f.generic {
		t := g.integerType()
		params[len(params)-1], results[len(results)-1] = t, t
		name += pick(g, "", "["+t.name+"]")
	}
	call := name + "(c, " + list(params, func(t *typ) string { return g.value(t, 1, g.depth) }) + ")"
	if len(results) == 0 {
		return call
	}
	outer := len(g.variables)
	call = g.defineAll(results, call)
	if !keep {
		for _, v := range g.variables[outer:] {
			call += "\n" + g.observe(v)
		}
		g.variables = g.variables[:outer]
	}
	return call
}
