//go:build linux && amd64 && cgo

package engine

import "github.com/unimem/unimem/internal/mem"

// Advise applies each advice in turn to the chunks that a span touches.
func Advise(span mem.Span, advice []Advice) error {
	return withLoan("advise", span, nil, func(l loan) error {
		change, err := l.rt.changeOf(advice)
		if err == nil {
			l.rt.heap.Advise(l.allocation, l.Span, change)
		}
		return err
	})
}
