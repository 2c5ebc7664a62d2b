//go:build !(linux && amd64 && cgo)

package shmem

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/errs"
)

// This file stands in for the package where no device has a symmetric heap. The native build has the documentation.

// Run fails with [errors.ErrUnsupported], since a symmetric heap needs Linux on x86-64 and cgo.
func Run(options Options, f func(*PE) error) error {
	return failed("run", fmt.Errorf("%w: a symmetric heap needs %s", errors.ErrUnsupported, errs.NativeNeeds))
}

// A PE is one processing element. This build never has one, so all calls that need one fail.
type PE struct{ _ byte }

func (pe *PE) Rank() int                { return 0 }
func (pe *PE) Size() int                { return 0 }
func (pe *PE) MaxBlocks() int           { return 0 }
func (pe *PE) Runtime() *unimem.Runtime { return nil }
func (pe *PE) Stream() *unimem.Stream   { return nil }
func (pe *PE) Barrier() error           { return failed("barrier", errNoPE) }
func (pe *PE) BarrierAsync() error      { return failed("barrier", errNoPE) }
func (pe *PE) Quiet() error             { return failed("quiet", errNoPE) }
func (pe *PE) FreeAll() error           { return failed("free all", errNoPE) }

func (pe *PE) Compile(source string, options ...unimem.CompileOption) (*unimem.Module, error) {
	return nil, failed("compile", errNoPE)
}

func (pe *PE) Launch(k *unimem.Kernel, g unimem.Grid, args ...any) error {
	return failed("launch", errNoPE)
}

func Make[T any](pe *PE, n int) ([]T, error)           { return nil, failed("make", errNoPE) }
func Free[T any](pe *PE, s []T) error                  { return failed("free", errNoPE) }
func Peer[T any](pe *PE, s []T, rank int) ([]T, error) { return nil, failed("peer", errNoPE) }
func Get[T any](pe *PE, dst, src []T, rank int) error  { return failed("get", errNoPE) }
func Put[T any](pe *PE, dst, src []T, rank int) error  { return failed("put", errNoPE) }

func PutSignal[T any](pe *PE, dst, src []T, signal *uint64, value uint64, op SignalOp, rank int) error {
	return failed("put with signal", errNoPE)
}

func AllGather[T any](pe *PE, dst, src []T) error           { return failed("all-gather", errNoPE) }
func AllReduce[T Number](pe *PE, dst, src []T, op Op) error { return failed("all-reduce", errNoPE) }
func Broadcast[T any](pe *PE, s []T, root int) error        { return failed("broadcast", errNoPE) }

func CompareAndSwap[T Word](pe *PE, word *T, expected, value T, rank int) (T, error) {
	return 0, failed("compare and swap", errNoPE)
}

func FetchAdd[T Word](pe *PE, word *T, delta T, rank int) (T, error) {
	return 0, failed("fetch and add", errNoPE)
}

func Swap[T Word](pe *PE, word *T, value T, rank int) (T, error) { return 0, failed("swap", errNoPE) }

func WaitUntil[T Word](pe *PE, word *T, cmp Comparison, value T) error {
	return failed("wait", errNoPE)
}
