package workloads

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/decode/model"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
)

// A step is one of the launches for a token, as the driver takes it.
type step struct {
	kernel string
	grid   unimem.Grid
	args   []uint64
}

// The words of a cursor, which is all that changes from one token's launches to the next's.
const (
	tokenWord = iota
	positionWord
	cursorWords
)

// cursorWordOf says which word a kernel takes as its last argument, if any.
var cursorWordOf = map[string]int{"embed": tokenWord, "remember": positionWord, "attend": positionWord}

// indirectSuffix ends the name of a kernel that reads its word of the cursor from device memory.
const indirectSuffix = "_indirect"

// indirectSource returns the model's source, with such a kernel in place of each of cursorWordOf.
func indirectSource() string {
	source := model.Source
	for name := range cursorWordOf {
		source = strings.Replace(source, `extern "C" __global__ void `+name+"(", "__device__ __forceinline__ void "+name+"(", 1)
	}
	return source + `
extern "C" __global__ void embed_indirect(float *x, const float *table, size_t dim, const size_t *token) { embed(x, table, dim, *token); }

extern "C" __global__ void remember_indirect(float2 *keys, float2 *values, float2 *query, const float2 *key, const float2 *value, size_t dim,
                                             const size_t *position) {
    remember(keys, values, query, key, value, dim, *position);
}

extern "C" __global__ void attend_indirect(float2 *out, const float2 *query, const float2 *keys, const float2 *values, size_t dim,
                                           const size_t *position) {
    attend(out, query, keys, values, dim, *position);
}
`
}

// indirect returns the steps for that source, with the cursor at an address.
func indirect(steps []step, cursor cuda.Address) []step {
	steps = slices.Clone(steps)
	for i, s := range steps {
		if word, ok := cursorWordOf[s.kernel]; ok {
			steps[i].kernel += indirectSuffix
			steps[i].args = append(slices.Clone(s.args[:len(s.args)-1]), uint64(cursor)+8*uint64(word))
		}
	}
	return steps
}

// An indirectRecorder records the launches of the model's own Forward, with the kernels of indirectSource.
type indirectRecorder struct {
	*unimem.Batch

	names  map[*unimem.Kernel]string
	module *unimem.Module
	cursor []uint64
}

// recordOnce returns a forward that always submits the same Batch, and passes the cursor in a shared slice.
func recordOnce(rt *unimem.Runtime, m *model.Model) (f forward, err error) {
	r := &indirectRecorder{Batch: rt.Devices()[0].Stream().NewBatch(), names: kernelNames(m)}
	if r.module, err = rt.Compile(indirectSource()); err != nil {
		return nil, err
	}
	if r.cursor, err = unimem.Make[uint64](rt, cursorWords); err != nil {
		return nil, err
	}
	return func(token, position int) ([]float32, error) {
		r.cursor[tokenWord], r.cursor[positionWord] = uint64(token), uint64(position)
		return m.Logits, r.Submit()
	}, m.Forward(r, 0, 0)
}

func (r *indirectRecorder) Launch(k *unimem.Kernel, grid unimem.Grid, args ...any) error {
	name := r.names[k]
	if word, ok := cursorWordOf[name]; ok {
		name += indirectSuffix
		args[len(args)-1] = r.cursor[word : word+1]
	}
	k, err := r.module.Kernel(name)
	if err != nil {
		return err
	}
	return r.Batch.Launch(k, grid, args...)
}

func kernelNames(m *model.Model) map[*unimem.Kernel]string {
	names := map[*unimem.Kernel]string{}
	for name, k := range m.Kernels {
		names[k] = name
	}
	return names
}

// A transcriber takes the launches of the model's own Forward, so that the baselines run exactly those. It gives each
// slice a copy in the driver's memory. The model never passes two different slices that overlap.
type transcriber struct {
	unimem.Launcher // nil: it supplies only the interface's unexported method

	names   map[*unimem.Kernel]string
	gpu     *cuda.Direct
	stream  cuda.Stream
	staging []byte
	copies  map[*float32]cuda.Address
	steps   []step
}

// transcribe returns the steps for a token, and where they leave the logits.
func transcribe(m *model.Model, gpu *cuda.Direct, stream cuda.Stream) (steps []step, logits cuda.Address, err error) {
	t := &transcriber{names: kernelNames(m), gpu: gpu, stream: stream, copies: map[*float32]cuda.Address{}}
	if t.staging, err = gpu.HostAlloc(8 * harness.MiB); err != nil {
		return nil, 0, err
	}
	err = m.Forward(t, 0, 0)
	return t.steps, t.copies[&m.Logits[0]], err
}

func (t *transcriber) Launch(k *unimem.Kernel, grid unimem.Grid, args ...any) error {
	s := step{kernel: t.names[k], grid: grid}
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			s.args = append(s.args, uint64(arg))
		case []float32:
			addr, err := t.copyOf(arg)
			if err != nil {
				return err
			}
			s.args = append(s.args, uint64(addr))
		default:
			return fmt.Errorf("the baselines cannot pass a %T to %s", arg, s.kernel)
		}
	}
	t.steps = append(t.steps, s)
	return nil
}

// copyOf goes through a buffer, since the driver would take a shared slice's address for one in device memory.
func (t *transcriber) copyOf(s []float32) (cuda.Address, error) {
	if addr, ok := t.copies[&s[0]]; ok {
		return addr, nil
	}
	bytes := harness.Cast[byte](s)
	addr, err := t.gpu.Alloc(len(bytes))
	for at := 0; at < len(bytes) && err == nil; at += len(t.staging) {
		n := copy(t.staging, bytes[at:])
		err = errors.Join(t.stream.Upload(addr+cuda.Address(at), t.staging[:n]), t.stream.Sync())
	}
	t.copies[&s[0]] = addr
	return addr, err
}
