//go:build linux && amd64 && cgo

package shmem

import (
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/symmetric"
)

// Compile is [unimem.Runtime.Compile], with NVSHMEM's device calls available in the source. Each PE gets a
// module of its own, with its own variables, which Run closes.
//
// It is collective, because a GPU loads code only while no kernel runs. For that reason a PE must not
// call the Runtime's Compile or Load, or a Module's Close, while a kernel waits for it.
func (pe *PE) Compile(source string, options ...unimem.CompileOption) (*unimem.Module, error) {
	var module *unimem.Module
	err := pe.collective(func() error {
		c := call{kind: inCompile}
		if err := pe.agree(c, nil); err != nil {
			return err
		}
		pe.trimRuntime()
		var problem error
		module, problem = pe.compile(source, options)
		return pe.agree(c, problem)
	})
	if err != nil {
		return nil, failed("compile", err)
	}
	return module, nil
}

// compile takes turns, so that all PEs but the first find the code in the cache.
func (pe *PE) compile(source string, options []unimem.CompileOption) (*unimem.Module, error) {
	j := pe.job
	j.compiling.Lock()
	defer j.compiling.Unlock()
	var converted []engine.CompileOption
	for _, option := range options {
		converted = append(converted, engine.CompileOption(option))
	}
	compiled, err := (*engine.Stream)(pe.stream).Compile(symmetric.Library, source, converted)
	if err != nil {
		return nil, err
	}
	module := (*unimem.Module)(compiled)
	pe.modules = append(pe.modules, module)
	return module, module.SetGlobal(symmetric.SelfName, streamHooks{pe}.Self())
}

// Launch is [unimem.Stream.Launch] on the PE's stream, and also takes symmetric slices. It returns at
// once, and nothing but the stream is ordered by those: wait for the stream, or make a collective call,
// before Go uses what the kernel does.
//
// If the kernel is given a slice from [unimem.Make] that is not marked [unimem.Concurrent], Launch waits
// for it. Kernels that wait for each other must not share a block of such memory that one of them writes.
//
// A kernel that can reach one of NVSHMEM's waits may have at most [PE.MaxBlocks] blocks.
func (pe *PE) Launch(k *unimem.Kernel, g unimem.Grid, args ...any) error {
	if pe == nil || pe.job == nil {
		return failed("launch", errNoPE)
	}
	return pe.stream.Launch(k, g, args...)
}

// launchOne queues one thread of a service kernel.
func launchOne(q *pager.Queue, k pager.Kernel, params ...uint64) error {
	// A device that checks its kernels reads what they were given behind the parameters: nothing.
	return q.Launch(k, &mem.Grid{Blocks: [3]uint32{1, 1, 1}, Threads: [3]uint32{1, 1, 1}}, mem.BytesOf(append(params, 0, 0)), nil, pager.Implied{})
}

// finishKernels waits for the stream, and synchronises if that had work.
func (pe *PE) finishKernels() error {
	tail := pe.queue.Tail()
	if pe.finished.Load() == uint64(tail) {
		return nil
	}
	w := wait{pe: pe}
	defer w.end()
	seen := pe.history.mark()
	for pe.job.cluster.Cause() == nil {
		if done, err := pe.queue.Wait(tail, time.Millisecond); done {
			err = streamHooks{pe}.Waited(err)
			if err == nil {
				pe.finished.Store(uint64(tail))
				pe.history.forget(seen)
			}
			return err
		}
		w.goesOn(waitsForStream)
	}
	return pe.job.aborted()
}
