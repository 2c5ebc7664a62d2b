package ir

import "slices"

// GroupChecks moves loads behind the checks that follow them. A GPU starts several loads at once, and waits only when it
// needs a result. It cannot start one before that load's check, so checks between loads would have it wait for each in turn.
func (f *Func) GroupChecks() {
	isLate := make([]bool, f.values+1)
	for _, b := range f.Blocks {
		var early, late []*Value
		catchUp := func() {
			for _, v := range late {
				isLate[v.ID] = false
			}
			early, late = append(early, late...), late[:0]
		}
		for _, v := range b.Values {
			needsLate := v.Op != Phi && slices.ContainsFunc(v.Args, func(a *Value) bool { return isLate[a.ID] })
			if (v.Op == Load && !v.loadsField()) || (v.IsPure() && needsLate) {
				isLate[v.ID], late = true, append(late, v)
				continue
			}
			if needsLate || (v.hasEffect() && v.Op != Check) {
				catchUp()
			}
			early = append(early, v)
		}
		catchUp()
		b.Values = early
	}
}
