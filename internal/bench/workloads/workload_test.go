package workloads

import (
	"io"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A copyingBackend stands in for the driver: the host's arrays are Go memory, and the device's are shared slices.
// Its downloads land only when they are waited for.
type copyingBackend struct {
	*unimemBackend
	arriving        []func()
	dropsUploads    bool
	landed, started int
}

func onDevice[T harness.Element](a array[T]) []T {
	return unsafe.Slice((*T)(unsafe.Add(nil, a.device)), len(a.host))
}

func (a array[T]) deviceSide() operand { return array[T]{host: onDevice(a)} }

func (b *copyingBackend) launch(kernel string, grid unimem.Grid, args ...operand) {
	args = slices.Clone(args)
	for i, arg := range args {
		if a, ok := arg.(interface{ deviceSide() operand }); ok {
			args[i] = a.deviceSide()
		}
	}
	b.unimemBackend.launch(kernel, grid, args...)
}

func (b *copyingBackend) upload(a array[byte]) {
	if !b.dropsUploads {
		copy(onDevice(a), a.host)
	}
}

func (b *copyingBackend) keep(dst, src array[byte]) {
	data := slices.Clone(onDevice(src))
	b.arriving = append(b.arriving, func() { copy(dst.host, data) })
	b.started++
}

func (b *copyingBackend) mark() (wait func()) {
	until := b.started
	return func() {
		for ; b.landed < until; b.landed++ {
			b.arriving[b.landed]()
		}
	}
}

func (b *copyingBackend) wait()                  { b.mark()() }
func (b *copyingBackend) zero(a array[byte])     { clear(onDevice(a)) }
func (b *copyingBackend) download(a array[byte]) { b.keep(a, a) }
func (b *copyingBackend) copies() bool           { return true }

func (b *copyingBackend) finish() error {
	b.wait()
	return b.unimemBackend.finish()
}

func (b *copyingBackend) read(r io.Reader, a array[byte]) {
	_, err := io.ReadFull(r, a.host)
	b.note(err)
}

func (b *copyingBackend) write(w io.Writer, a array[byte]) {
	_, err := w.Write(a.host)
	b.note(err)
}

func TestBaselinesCopyWhatTheyUse(t *testing.T) {
	for _, w := range all {
		t.Run(w.name, func(t *testing.T) {
			trial := benchtest.Trial(t, "cpu")
			trial.SliceBytes = harness.MiB
			newProgram, err := w.prepare(trial)
			must.Succeed(t, err)
			rt, bs, err := openUnimemBackends(trial, w.kernels, false)
			must.Succeed(t, err)
			for i, b := range bs {
				bs[i] = &copyingBackend{unimemBackend: b.(*unimemBackend)}
			}
			s := &allocator{allocate: func(bytes int) (array[byte], error) {
				device, err := unimem.Make[byte](rt, bytes)
				return array[byte]{make([]byte, bytes), cuda.Address(uintptr(unsafe.Pointer(&device[0])))}, err
			}}
			r := &runner{program: newProgram(s), backends: bs}
			must.Succeed(t, s.err)
			for _, p := range append(r.pipelines(), pipeline{"plain", r.plain}) {
				for range inputCount {
					if _, err := r.once(p.run); err != nil {
						t.Fatalf("%s: %v", p.name, err)
					}
				}
			}
			// These two keep their large arrays on the device.
			bs[0].(*copyingBackend).dropsUploads = w.name == "bfs" || w.name == "sparse"
			bs[0] = lossyBackend{bs[0].(*copyingBackend)}
			if _, err := r.once(r.plain); err == nil || !strings.Contains(err.Error(), "wrong result") {
				t.Errorf("a run with some of the last run's data got %v", err)
			}
		})
	}
}

// A lossyBackend leaves a page at the start of each large upload as the last run left it.
type lossyBackend struct{ *copyingBackend }

func (b lossyBackend) upload(a array[byte]) {
	if len(a.host) > harness.MiB/16 {
		a = a.part(harness.Span{Lo: 4096, Hi: len(a.host)})
	}
	b.copyingBackend.upload(a)
}
