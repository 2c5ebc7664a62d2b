package engine

// NewDraft returns a private Batch of b's stream, in which a library records the launches of one of its calls.
func NewDraft(b *Batch) *Batch { return b.stream.Calls().NewBatch() }

// AdoptDraft adds a draft's launches to b as one call. So no failure, and no other goroutine's Submit or Reset, leaves
// b with only some of them. The draft needs no Close.
func AdoptDraft(b, draft *Batch) error { return Failed("record", b.Calls().adopt(draft)) }
