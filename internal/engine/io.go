//go:build linux && amd64 && cgo

package engine

import (
	"io"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// ReadFull fills b from r, and uploads each piece while it reads the next.
func ReadFull(r io.Reader, b []byte) (int64, error) {
	n, err := transfer("read", b, pager.Write, func(piece []byte) (int, error) { return io.ReadFull(r, piece) })
	if err == io.EOF && n > 0 { //nolint:errorlint // io.EOF is never wrapped
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Write writes b to w, and fetches the next pieces while it writes one.
func Write(w io.Writer, b []byte) (int64, error) {
	return transfer("write", b, pager.Read, func(piece []byte) (int, error) {
		n, err := w.Write(piece)
		if err == nil && n < len(piece) {
			err = io.ErrShortWrite
		}
		return n, err
	})
}

func transfer(operation string, b []byte, need pager.Need, move func([]byte) (int, error)) (total int64, moveErr error) {
	if len(b) == 0 {
		return 0, nil
	}
	if mem.Symmetric.Contains(mem.SpanOf(b)) { // it moves only as it is touched, so there is nothing to overlap
		n, err := move(b)
		return int64(n), err
	}
	l, err := borrow(mem.SpanOf(b), "the slice", heap.Held)
	if err != nil {
		return 0, Failed(operation, err)
	}
	defer l.end()
	moveOne := func(piece []byte) (n int, _ error) {
		l.pauseCall()
		defer l.resumeCall()
		n, moveErr = move(piece)
		total += int64(n)
		return n, moveErr
	}
	if need == pager.Read {
		err = l.drain(func(piece []byte) error {
			_, err := moveOne(piece)
			return err
		})
	} else {
		l.rt.heap.Expect(l.Span)
		err = l.fill(l.Span, need, moveOne)
	}
	if moveErr != nil {
		return total, moveErr
	}
	return total, Failed(operation, err)
}
