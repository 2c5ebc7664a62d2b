//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
)

// FetchAdd adds delta to PE rank's part of a symmetric word, and returns its value before.
func FetchAdd[T Word](pe *PE, word *T, delta T, rank int) (T, error) {
	old, err := pe.update(wordAt(word), symmetric.Add, uint64(delta), 0, rank)
	return T(old), failed("fetch and add", err)
}

// Swap stores value in PE rank's part of a symmetric word, and returns its value before.
func Swap[T Word](pe *PE, word *T, value T, rank int) (T, error) {
	old, err := pe.update(wordAt(word), symmetric.Swap, uint64(value), 0, rank)
	return T(old), failed("swap", err)
}

// CompareAndSwap is [Swap], but stores only if the value before is expected.
func CompareAndSwap[T Word](pe *PE, word *T, expected, value T, rank int) (T, error) {
	old, err := pe.update(wordAt(word), symmetric.CompareSwap, uint64(value), uint64(expected), rank)
	return T(old), failed("compare and swap", err)
}

func wordAt[T Word](word *T) mem.Span {
	return mem.Span{Addr: uintptr(unsafe.Pointer(word)), Bytes: int64(unsafe.Sizeof(*word))}
}

func (pe *PE) findWordLocked(word mem.Span, subject string) (int64, error) {
	offset, err := pe.findOwnLocked(word, subject)
	if err == nil && offset%word.Bytes != 0 {
		err = fmt.Errorf("%s is not aligned to its %d bytes", subject, word.Bytes)
	}
	return offset, err
}

func (pe *PE) update(word mem.Span, op symmetric.Op, value, expected uint64, rank int) (uint64, error) {
	if err := pe.enter(); err != nil {
		return 0, err
	}
	defer pe.leave()
	if err := pe.checkRank(rank); err != nil {
		return 0, err
	}
	offset, err := pe.findWordLocked(word, "the word")
	if err != nil {
		return 0, err
	}
	o := symmetric.Operation{Op: op, Rank: int64(rank), Offset: offset, Bytes: word.Bytes, Value: value, Expected: expected}
	if op != symmetric.Fetch {
		pe.job.raceOrder.beforeStore(rank, offset, word.Bytes)
	}
	var old uint64
	if localRank := int(pe.job.localRanks[rank]); localRank == symmetric.Remote {
		old, err = pe.job.cluster.Do(o, nil, true)
	} else {
		old, err = pe.job.memory.Update(localRank, o)
	}
	if err != nil {
		return 0, pe.explain(err)
	}
	pe.job.raceOrder.afterLoad(rank, offset, word.Bytes)
	return old, pe.exchangeLocked()
}

// PutSignal is [Put], and then sets or adds to PE rank's part of a symmetric word. Whoever sees that
// also sees the data.
func PutSignal[T any](pe *PE, dst, src []T, signal *uint64, value uint64, op SignalOp, rank int) error {
	if len(dst) != len(src) {
		return failed("put with signal", lengthError(len(dst), len(src)))
	}
	return failed("put with signal", pe.putSignal(mem.SpanOf(dst), mem.BytesOf(src), wordAt(signal), value, op, rank))
}

func (pe *PE) putSignal(dst mem.Span, src []byte, signal mem.Span, value uint64, op SignalOp, rank int) error {
	if op != SignalSet && op != SignalAdd {
		return fmt.Errorf("the operation %d is neither SignalSet nor SignalAdd", op)
	}
	if err := pe.enter(); err != nil {
		return err
	}
	_, err := pe.findWordLocked(signal, "the signal")
	pe.leave()
	if err != nil {
		return err
	}
	if err := pe.move(symmetric.Put, dst, src, rank); err != nil {
		return err
	}
	if op == SignalSet {
		return pe.move(symmetric.Put, signal, mem.BytesOf([]uint64{value}), rank)
	}
	_, err = pe.update(signal, symmetric.Add, value, 0, rank)
	return err
}

// WaitUntil waits until this PE's own symmetric word compares so with value, or the run is aborted.
// The run is aborted if all PEs wait, and no kernel or goroutine is left that could store the word.
func WaitUntil[T Word](pe *PE, word *T, cmp Comparison, value T) error {
	if cmp < Equal || cmp > GreaterOrEqual {
		return failed("wait", fmt.Errorf("%d is no Comparison", cmp))
	}
	if pe == nil || pe.job == nil {
		return failed("wait", errNoPE)
	}
	w := wait{pe: pe}
	defer w.end()
	backoff := pe.job.cluster.Backoff()
	for {
		bits, err := pe.update(wordAt(word), symmetric.Fetch, 0, 0, pe.rank)
		seen := T(bits)
		holds := [...]bool{seen == value, seen != value, seen > value, seen <= value, seen < value, seen >= value}
		if err != nil || holds[cmp] {
			return failed("wait", err)
		}
		if backoff.Long() {
			w.goesOn(func() string {
				_, file, line, _ := runtime.Caller(3) // past this function, goesOn and WaitUntil
				operator := [...]string{"==", "!=", ">", "<=", "<", ">="}[cmp]
				return fmt.Sprintf("waits at %s:%d until its word, which is %d, is %s %d", filepath.Base(file), line, seen, operator, value)
			})
		}
		backoff.Yield()
	}
}
