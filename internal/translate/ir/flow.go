package ir

import "slices"

// order drops the blocks that cannot be reached, sorts the others into reverse postorder, and finds their dominators.
// A block dominates another if every path to the other passes through it.
func (f *Func) order() {
	seen := make([]bool, f.blocks)
	var sorted []*Block
	var visit func(*Block)
	visit = func(b *Block) {
		seen[b.ID] = true
		for _, s := range slices.Backward(b.Succs) {
			if !seen[s.ID] {
				visit(s)
			}
		}
		sorted = append(sorted, b)
	}
	visit(f.Blocks[0])
	for _, b := range f.Blocks {
		for !seen[b.ID] && len(b.Succs) > 0 {
			b.removeSucc(0)
		}
	}
	slices.Reverse(sorted)
	f.Blocks = sorted
	f.findDominators()
}

func (b *Block) removeSucc(i int) {
	s := b.Succs[i]
	b.Succs, b.Cond = slices.Delete(b.Succs, i, i+1), nil
	j := slices.Index(s.Preds, b)
	s.Preds = slices.Delete(s.Preds, j, j+1)
	for _, phi := range s.Phis() {
		phi.Args = slices.Delete(phi.Args, j, j+1)
	}
}

// findDominators iterates until nothing changes, as Cooper, Harvey and Kennedy describe.
func (f *Func) findDominators() {
	for i, b := range f.Blocks {
		b.dominator, b.dominated, b.enter = nil, nil, i
	}
	entry := f.Blocks[0]
	entry.dominator = entry
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks[1:] {
			var common *Block
			for _, p := range b.Preds {
				if p.dominator != nil {
					common = commonDominator(common, p)
				}
			}
			changed = changed || common != b.dominator
			b.dominator = common
		}
	}
	for _, b := range f.Blocks[1:] {
		b.dominator.dominated = append(b.dominator.dominated, b)
	}
	entry.number(0)
}

// commonDominator needs enter to hold each block's position. a may be nil.
func commonDominator(a, b *Block) *Block {
	for a != nil && a != b {
		if a.enter > b.enter {
			a = a.dominator
		} else {
			b = b.dominator
		}
	}
	return b
}

func (b *Block) number(time int) int {
	b.enter = time
	for _, d := range b.dominated {
		time = d.number(time + 1)
	}
	b.leave = time
	return time
}

func (b *Block) dominates(other *Block) bool { return b.enter <= other.enter && other.enter <= b.leave }

// mergeBlocks joins each block with its successor, where neither has another such neighbour.
func (f *Func) mergeBlocks() {
	merged := make([]bool, f.blocks)
	for _, b := range f.Blocks {
		for !merged[b.ID] && len(b.Succs) == 1 && len(b.Succs[0].Preds) == 1 {
			next := b.Succs[0]
			phis := next.Phis()
			for _, phi := range phis {
				phi.replacement = phi.Args[0]
			}
			b.takeEnd(next, next.Values[len(phis):])
			merged[next.ID] = true
		}
	}
	f.Blocks = slices.DeleteFunc(f.Blocks, func(b *Block) bool { return merged[b.ID] })
	f.applyReplacements()
}

// after visits what can run after from, up to each place where until runs. A phi's argument counts as used by a value of no
// operation, at the end of the predecessor. So does a block's condition.
func after(from, until *Value, visit func(*Value)) {
	seen := map[*Block]bool{}
	var walk func(*Block, int)
	walk = func(b *Block, start int) {
		for _, v := range b.Values[start:] {
			if v == until {
				return
			}
			if v.Op != Phi {
				visit(v)
			}
		}
		if b.Cond != nil {
			visit(&Value{Args: []*Value{b.Cond}})
		}
		for _, s := range b.Succs {
			for _, phi := range s.Phis() {
				visit(&Value{Args: []*Value{phi.Args[slices.Index(s.Preds, b)]}})
			}
			if !seen[s] {
				seen[s] = true
				walk(s, 0)
			}
		}
	}
	walk(from.Block, slices.Index(from.Block.Values, from)+1)
}
