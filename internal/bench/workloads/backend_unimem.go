package workloads

import (
	"errors"
	"io"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

// A unimemBackend uses unimem, and ignores uploads and waits. With hints it has a stream of its own, marks
// outputs with Out, and turns each download into a Prefetch to the host.
type unimemBackend struct {
	firstError
	stream  *unimem.Stream
	kernels map[string]*unimem.Kernel
	hinted  bool
}

func openUnimem(t *harness.Trial, names []string) (*unimem.Runtime, map[string]*unimem.Kernel, error) {
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if err != nil {
		return nil, nil, err
	}
	t.AtEnd(rt.Close)
	module, err := rt.Compile(workloadSource)
	if err != nil {
		return nil, nil, err
	}
	kernels := map[string]*unimem.Kernel{}
	for _, name := range names {
		if kernels[name], err = module.Kernel(name); err != nil {
			return nil, nil, err
		}
	}
	return rt, kernels, nil
}

func openUnimemBackends(t *harness.Trial, names []string, hinted bool) (*unimem.Runtime, backends, error) {
	rt, kernels, err := openUnimem(t, names)
	if err != nil {
		return nil, nil, err
	}
	var bs backends
	for range harness.ManyGoroutines {
		stream := rt.Devices()[0].Stream()
		if hinted {
			if stream, err = stream.Device().NewStream(); err != nil {
				return nil, nil, err
			}
		}
		bs = append(bs, &unimemBackend{stream: stream, kernels: kernels, hinted: hinted})
	}
	return rt, bs, nil
}

func unimemAllocator(rt *unimem.Runtime) *allocator {
	return &allocator{allocate: func(bytes int) (a array[byte], err error) {
		a.host, err = unimem.Make[byte](rt, bytes)
		return a, err
	}}
}

func (b *unimemBackend) launch(kernel string, grid unimem.Grid, args ...operand) {
	values := make([]any, 0, 8)
	for _, arg := range args {
		values = append(values, arg.forUnimem(b.hinted))
	}
	b.note(b.stream.Launch(b.kernels[kernel], grid, values...))
}

func (b *unimemBackend) replay(_ *recording, queue func()) { queue() }

func (b *unimemBackend) upload(array[byte])  {}
func (b *unimemBackend) zero(a array[byte])  { clear(a.host) }
func (b *unimemBackend) mark() (wait func()) { return b.wait }
func (b *unimemBackend) wait()               {}

func (b *unimemBackend) download(a array[byte]) {
	if b.hinted {
		b.note(unimem.Prefetch(a.host, unimem.Host, b.stream))
	}
}

func (b *unimemBackend) keep(dst, src array[byte]) { b.note(unimem.Copy(dst.host, src.host, b.stream)) }

func (b *unimemBackend) read(r io.Reader, a array[byte]) {
	_, err := unimem.ReadFull(r, a.host)
	b.note(err)
}

func (b *unimemBackend) write(w io.Writer, a array[byte]) {
	_, err := unimem.Write(w, a.host)
	b.note(err)
}

func (b *unimemBackend) copies() bool  { return false }
func (b *unimemBackend) finish() error { return errors.Join(b.err, b.stream.Sync()) }
