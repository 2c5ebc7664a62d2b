package godevice

import (
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// Advice changes nothing on this device. It is kept so that Where can tell it, as it does on the others.

// A Part is some bytes whose advice is the same.
type Part struct {
	mem.Span
	policy.Advice
}

// chunksOf returns the first and the last chunk that a span of the allocation touches.
func (a *Allocation) chunksOf(span mem.Span) (first, last int64) {
	offset := int64(span.Addr - a.span.Addr)
	return offset / mem.ChunkBytes, (offset + span.Bytes - 1) / mem.ChunkBytes
}

// Advise changes the advice of each chunk that a checked span touches.
func (a *Allocation) Advise(span mem.Span, change func(*policy.Advice)) {
	a.adviceMu.Lock()
	defer a.adviceMu.Unlock()
	if a.advice == nil {
		a.advice = map[int64]policy.Advice{}
	}
	for chunk, last := a.chunksOf(span); chunk <= last; chunk++ {
		advice := a.advice[chunk]
		change(&advice)
		a.advice[chunk] = advice
	}
}

// ByAdvice cuts a checked span where its advice changes.
func (a *Allocation) ByAdvice(span mem.Span) (parts []Part) {
	a.adviceMu.Lock()
	defer a.adviceMu.Unlock()
	for chunk, last := a.chunksOf(span); chunk <= last; chunk++ {
		whole := mem.Span{Addr: a.span.Addr + uintptr(chunk*mem.ChunkBytes), Bytes: mem.ChunkBytes}
		part := Part{span.Within(whole), a.advice[chunk]}
		if n := len(parts); n > 0 && parts[n-1].Advice == part.Advice {
			parts[n-1].Bytes += part.Bytes
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}
