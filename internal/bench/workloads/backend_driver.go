package workloads

import (
	"errors"
	"io"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/kernel"
)

// A driverBackend uses the CUDA driver alone, and carries out every copy and wait.
type driverBackend struct {
	firstError
	gpu       *cuda.Direct
	stream    cuda.Stream
	functions map[string]uintptr
	events    [maxMarks]cuda.Event
	marks     int
}

func openDriver(t *harness.Trial, kernels []string) (*cuda.Direct, map[string]uintptr, error) {
	gpu, err := t.OpenGPU()
	if err != nil {
		return nil, nil, err
	}
	t.AtEnd(gpu.Close)
	module, err := gpu.Compile(kernel.Source{Text: workloadSource})
	if err != nil {
		return nil, nil, err
	}
	functions := map[string]uintptr{}
	for _, name := range kernels {
		f, err := module.Function(name)
		if err != nil {
			return nil, nil, err
		}
		functions[name] = f.Handle
	}
	return gpu, functions, nil
}

func openDriverBackends(t *harness.Trial, kernels []string) (*cuda.Direct, backends, error) {
	gpu, functions, err := openDriver(t, kernels)
	if err != nil {
		return nil, nil, err
	}
	var bs backends
	for range harness.ManyGoroutines {
		b := &driverBackend{gpu: gpu, functions: functions}
		b.stream, err = gpu.NewStream()
		for i := 0; i < maxMarks && err == nil; i++ {
			b.events[i], err = gpu.NewEvent()
		}
		if err != nil {
			return nil, nil, err
		}
		bs = append(bs, b)
	}
	return gpu, bs, nil
}

// driverAllocator makes arrays of device memory and of the host memory that host gives.
func driverAllocator(gpu *cuda.Direct, host func(bytes int) ([]byte, error)) *allocator {
	return &allocator{allocate: func(bytes int) (a array[byte], err error) {
		if a.device, err = gpu.Alloc(bytes); err != nil {
			return a, err
		}
		a.host, err = host(bytes)
		return a, err
	}}
}

func pinnedAllocator(t *harness.Trial, gpu *cuda.Direct, p harness.Pinning) *allocator {
	return driverAllocator(gpu, func(bytes int) ([]byte, error) { return t.Pinned(gpu, p, bytes) })
}

func (b *driverBackend) launch(kernel string, grid unimem.Grid, args ...operand) {
	var words [cuda.MaxArgs]uint64
	for i, arg := range args {
		words[i] = arg.forDriver()
	}
	b.note(b.stream.Launch(b.functions[kernel], grid.Blocks[0], grid.Threads[0], &words))
}

func (b *driverBackend) replay(r *recording, queue func()) {
	if !r.captured && !b.failed() {
		graph, err := b.gpu.CaptureGraph(b.stream, func() error {
			queue()
			return b.err
		})
		b.note(err)
		*r = recording{graph, err == nil}
	}
	if r.captured {
		b.note(b.stream.LaunchGraph(r.graph))
	}
}

func (b *driverBackend) upload(a array[byte])      { b.note(b.stream.Upload(a.device, a.host)) }
func (b *driverBackend) zero(a array[byte])        { b.note(b.stream.Zero(a.device, len(a.host))) }
func (b *driverBackend) download(a array[byte])    { b.keep(a, a) }
func (b *driverBackend) keep(dst, src array[byte]) { b.note(b.stream.Download(dst.host, src.device)) }
func (b *driverBackend) wait()                     { b.note(b.stream.Sync()) }

func (b *driverBackend) mark() (wait func()) {
	event := b.events[b.marks%maxMarks]
	b.marks++
	b.note(b.stream.Record(event))
	return func() { b.note(event.Sync()) }
}

func (b *driverBackend) read(r io.Reader, a array[byte]) {
	_, err := io.ReadFull(r, a.host)
	b.note(err)
}

func (b *driverBackend) write(w io.Writer, a array[byte]) {
	_, err := w.Write(a.host)
	b.note(err)
}

func (b *driverBackend) copies() bool  { return true }
func (b *driverBackend) finish() error { return errors.Join(b.err, b.stream.Sync()) }
