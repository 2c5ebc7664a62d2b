package engine

// These calls of a Stream or a Batch change which Scratches are needed, in both implementations.

// CloseStream closes a stream of either implementation, and frees its Scratches.
func CloseStream(s *Stream) error {
	err := s.Calls().Close()
	if err == nil {
		Target{Stream: s}.orphanScratch()
	}
	return err
}

// CloseBatch is like [CloseStream].
func CloseBatch(b *Batch) error {
	err := b.Calls().Close()
	if err == nil {
		Target{Batch: b}.orphanScratch()
	}
	return err
}

// SubmitBatch keeps the Batch's Scratches until it returns, even if another goroutine resets the Batch meanwhile.
func SubmitBatch(b *Batch) error {
	if b != nil {
		b.submitting.Add(1)
		defer b.submitting.Add(-1)
	}
	return b.Calls().Submit()
}

// ResetBatch resets a Batch, which keeps its Scratches as a stream does.
func ResetBatch(b *Batch) {
	t := Target{Batch: b}
	if d := t.Device(); !d.isNil() {
		// Under the lock, no call that is recorded after the Reset can give its Scratch back in between.
		d.rt.scratch.mu.Lock()
		defer d.rt.scratch.mu.Unlock()
		for _, s := range d.rt.scratch.all {
			s.recorded = s.recorded && s.owner != t
		}
	}
	b.Calls().Reset()
}

// orphanScratch frees the Scratches of a Stream or a Batch that has closed.
func (t Target) orphanScratch() {
	d := t.Device()
	if d.isNil() {
		return
	}
	d.rt.scratch.mu.Lock()
	for _, s := range d.rt.scratch.all {
		s.orphaned = s.orphaned || s.owner == t
	}
	d.rt.scratch.mu.Unlock()
	d.rt.freeScratch(func(s *Scratch) bool { return s.orphaned })
}
