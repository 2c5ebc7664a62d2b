package kernel

import "slices"

// A CallGraph lists the symbols that each function or variable of a module mentions.
type CallGraph map[string][]string

// Reachable returns a symbol and all that it leads to.
func (g CallGraph) Reachable(symbol string) map[string]bool {
	seen := map[string]bool{symbol: true}
	for queue := []string{symbol}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g[queue[0]] {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return seen
}

// ReachesAny reports whether a symbol leads to any of some others.
func (g CallGraph) ReachesAny(symbol string, others []string) bool {
	reachable := g.Reachable(symbol)
	return slices.ContainsFunc(others, func(other string) bool { return reachable[other] })
}

// Describe sets the Variables of each kernel's Signature. symbols has each kernel's symbol in the
// graph. variables are the program's [Program.PointerVariables]. indirect has the symbols that mark a call through
// a pointer, after which a kernel may use any variable.
func (g CallGraph) Describe(kernels []Info, symbols []string, variables []Variable, indirect []string) {
	// A kernel may copy a pointer from one variable that it uses to another. So the variables that it uses join
	// one group, and a kernel that uses any variable of a group may follow the pointers of all.
	groups := make([]int, len(variables))
	for i := range groups {
		groups[i] = i
	}
	used := make([][]int, len(kernels))
	for k, symbol := range symbols {
		reachable := g.Reachable(symbol)
		callsAnything := slices.ContainsFunc(indirect, func(symbol string) bool { return reachable[symbol] })
		for i, v := range variables {
			if callsAnything || reachable[v.Symbol] {
				used[k] = append(used[k], i)
				mergeGroups(groups, groups[used[k][0]], groups[i])
			}
		}
	}
	for k := range kernels {
		names := []string{}
		for i, v := range variables {
			if len(used[k]) > 0 && groups[i] == groups[used[k][0]] {
				names = append(names, v.Name)
			}
		}
		kernels[k].Signature.Variables = names
	}
}

// mergeGroups moves the members of one group into another.
func mergeGroups(groups []int, into, from int) {
	for i := range groups {
		if groups[i] == from {
			groups[i] = into
		}
	}
}

// BytesReached adds up the sizes of the variables that a symbol leads to.
func (g CallGraph) BytesReached(symbol string, sizes map[string]int) (bytes int) {
	if len(sizes) == 0 {
		return 0
	}
	for reached := range g.Reachable(symbol) {
		bytes += sizes[reached]
	}
	return bytes
}
