package ir

import "slices"

// Optimise keeps in values all variables that can be, and simplifies what that allows.
func (f *Func) Optimise() {
	f.simplify()
	for f.promote() || f.readFieldsInPlace() {
		f.simplify()
	}
}

// simplify folds constants and branches, and removes what is repeated or unused.
func (f *Func) simplify() {
	for changed := true; changed; {
		f.removeUnused()
		f.order()
		f.mergeBlocks()
		f.order()
		s := simplifier{computed: map[computation]*Value{}, known: map[*Value]bool{}}
		s.visit(f.Blocks[0])
		f.applyReplacements()
		changed = s.changed || f.anyValue(func(v *Value) bool { return v.Op == Phi && onlyArg(v) != nil })
	}
	f.removeUnused()
}

// A computation is what two pure values must have in common to be equal.
type computation struct {
	op     Op
	typ    Type
	args   [3]*Value
	detail Detail
}

// A simplifier walks the tree of dominators. Its maps describe the blocks that dominate the present one.
type simplifier struct {
	computed map[computation]*Value
	known    map[*Value]bool // conditions that a branch or a check has decided
	undo     []func()
	changed  bool // some block has lost a successor
}

func (s *simplifier) visit(b *Block) {
	mark := len(s.undo)
	if len(b.Preds) == 1 && b.Preds[0].Cond != nil {
		s.learn(b.Preds[0].Cond, b.Preds[0].Succs[0] == b)
	}
	s.simplifyValues(b)
	s.simplifyBranch(b)
	for _, d := range b.dominated {
		s.visit(d)
	}
	for _, undo := range s.undo[mark:] {
		undo()
	}
	s.undo = s.undo[:mark]
}

func (s *simplifier) learn(cond *Value, truth bool) {
	if cond.Op == Not {
		cond, truth = cond.Args[0], !truth
	}
	if _, known := s.known[cond]; !known {
		s.known[cond] = truth
		s.undo = append(s.undo, func() { delete(s.known, cond) })
	}
}

func (s *simplifier) decide(cond *Value) (truth, known bool) {
	switch cond.Op {
	case Const:
		return cond.Int != 0, true
	case Not:
		truth, known = s.decide(cond.Args[0])
		return !truth, known
	}
	truth, known = s.known[cond]
	return truth, known
}

func (s *simplifier) simplifyValues(b *Block) {
	kept := b.Values[:0]
	for _, v := range b.Values {
		v.updateArgs()
		if v.Op == Check {
			if truth, known := s.decide(v.Args[0]); known && truth {
				continue
			}
			s.learn(v.Args[0], true)
		}
		// A value that is replaced stays until the walk has ended, since a block's phis must come first.
		v.replacement = s.equalOf(v)
		kept = append(kept, v)
	}
	b.Values = kept
	if last := slices.IndexFunc(b.Values, (*Value).alwaysFails); last >= 0 && len(b.Succs) > 0 {
		for len(b.Succs) > 0 {
			b.removeSucc(0)
		}
		b.Values, s.changed = b.Values[:last+1], true
	} else if last >= 0 {
		b.Values = b.Values[:last+1]
	}
}

// equalOf returns an earlier value that can replace v, or nil.
func (s *simplifier) equalOf(v *Value) *Value {
	if v.Op == Phi {
		// If a loop has just lost its entry, what is left of a phi is computed from the phi itself.
		if only := onlyArg(v); only != nil && (!s.changed || !v.Block.dominates(only.Block) && only.Block.dominates(v.Block)) {
			return only
		}
		return nil
	}
	if same := fold(v); same != nil {
		return same
	}
	key := computation{op: v.Op, typ: v.Type, detail: v.Detail}
	if len(v.Args) > len(key.args) || (!v.IsPure() && !v.loadsField()) {
		return nil
	}
	copy(key.args[:], v.Args)
	if same := s.computed[key]; same != nil {
		return same
	}
	s.computed[key] = v
	s.undo = append(s.undo, func() { delete(s.computed, key) })
	return nil
}

// onlyArg returns nil unless a phi has just one argument besides itself.
func onlyArg(phi *Value) (only *Value) {
	for _, a := range phi.Args {
		if a != phi && a != only {
			if only != nil {
				return nil
			}
			only = a
		}
	}
	return only
}

func (s *simplifier) simplifyBranch(b *Block) {
	if b.Cond == nil {
		return
	}
	b.Cond = b.Cond.current()
	if b.Cond.Op == Not {
		b.Cond = b.Cond.Args[0]
		slices.Reverse(b.Succs)
	}
	if truth, known := s.decide(b.Cond); known && truth {
		b.removeSucc(1)
		s.changed = true
	} else if known {
		b.removeSucc(0)
		s.changed = true
	}
}

func (f *Func) removeUnused() {
	used := make([]bool, f.values+1)
	inMemory := map[*Local]bool{}
	var use func(*Value)
	use = func(v *Value) {
		if used[v.ID] {
			return
		}
		used[v.ID] = true
		if v.Op == Variable {
			inMemory[v.Local] = true
		}
		for _, a := range v.Args {
			use(a)
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.hasEffect() && v.Op != Declare {
				use(v)
			}
		}
		if b.Cond != nil {
			use(b.Cond)
		}
	}
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool { return !used[v.ID] && (v.Op != Declare || !inMemory[v.Local]) })
	}
}
