package workloads

import (
	"errors"
	"time"

	"github.com/unimem/unimem/examples/decode/model"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/kernel"
)

// A driverDecoder runs the model through the driver alone. All its versions share its memory.
type driverDecoder struct {
	gpu    *cuda.Direct
	stream cuda.Stream
	logits array[float32] // pinned
	cursor array[uint64]  // pinned

	steps            []step
	direct, indirect []cuda.Launch // one for each step
	moving           []movingArg
}

// A movingArg is an argument of a direct launch that is a word of the cursor.
type movingArg struct{ step, arg, word int }

func openDriverDecoders(t *harness.Trial, d *decoding) ([]version, error) {
	dec, err := openDriverDecoder(t, d.model)
	if err != nil {
		return nil, err
	}
	w := d.newWriter(nil)
	versions := []version{{Variant: w.variant(bareOneByOneFigure, dec.oneByOne), byHand: true, figure: bareOneByOneFigure, fresh: true}}
	// Branches let kernels overlap, but the driver launches a chain faster.
	for _, g := range []struct {
		name     string
		build    func(branches bool) (forward, error)
		branches bool
	}{
		{"a chain, with nodes updated", dec.updatedGraph, false},
		{"branches, with nodes updated", dec.updatedGraph, true},
		{"a chain that copies the position", dec.copyingGraph, false},
		{"branches that copy the position", dec.copyingGraph, true},
	} {
		start := time.Now()
		f, err := g.build(g.branches)
		if err != nil {
			return nil, err
		}
		versions = append(versions, version{Variant: w.variant(g.name, f), byHand: true, fresh: true, preparing: time.Since(start).Seconds()})
	}
	return versions, nil
}

func openDriverDecoder(t *harness.Trial, m *model.Model) (*driverDecoder, error) {
	gpu, err := t.OpenGPU()
	if err != nil {
		return nil, err
	}
	t.AtEnd(gpu.Close)
	d := &driverDecoder{gpu: gpu}
	if d.stream, err = gpu.NewStream(); err != nil {
		return nil, err
	}
	logits, err := t.Pinned(gpu, harness.PinnedHugePages, m.Vocabulary*harness.FloatBytes)
	if err != nil {
		return nil, err
	}
	s := pinnedAllocator(t, gpu, harness.HostAlloc)
	d.logits.host, d.cursor = harness.Cast[float32](logits), newArray[uint64](s, cursorWords)
	if s.err != nil {
		return nil, s.err
	}
	if d.steps, d.logits.device, err = transcribe(m, gpu, d.stream); err != nil {
		return nil, err
	}
	for i, s := range d.steps {
		if word, ok := cursorWordOf[s.kernel]; ok {
			d.moving = append(d.moving, movingArg{i, len(s.args) - 1, word})
		}
	}
	if d.direct, err = d.prepare(model.Source, d.steps); err != nil {
		return nil, err
	}
	d.indirect, err = d.prepare(indirectSource(), indirect(d.steps, d.cursor.device))
	return d, err
}

func (d *driverDecoder) prepare(source string, steps []step) ([]cuda.Launch, error) {
	module, err := d.gpu.Compile(kernel.Source{Text: source})
	if err != nil {
		return nil, err
	}
	launches := make([]cuda.Launch, len(steps))
	for i, s := range steps {
		f, err := module.Function(s.kernel)
		if err != nil {
			return nil, err
		}
		if launches[i], err = d.gpu.Prepare(d.stream, f, s.grid.Blocks[0], s.grid.Threads[0], s.args...); err != nil {
			return nil, err
		}
	}
	return launches, nil
}

func (d *driverDecoder) setCursor(token, position int) {
	d.cursor.host[tokenWord], d.cursor.host[positionWord] = uint64(token), uint64(position)
}

func (d *driverDecoder) oneByOne(token, position int) ([]float32, error) {
	d.setCursor(token, position)
	for _, m := range d.moving {
		d.direct[m.step].SetArg(m.arg, d.cursor.host[m.word])
	}
	defer d.gpu.LockThread()()
	for _, l := range d.direct {
		if err := l.Call(); err != nil {
			return nil, err
		}
	}
	return d.logits.host, errors.Join(d.stream.Download(d.logits.bytes().host, d.logits.device), d.stream.Sync())
}

// addSteps adds the launches and the download of the logits, and returns the launches' nodes. With branches, products
// that follow each other run side by side: in this model they have one input, and different outputs.
func (d *driverDecoder) addSteps(b *cuda.GraphBuilder, launches []cuda.Launch, branches bool, first ...cuda.Node) (nodes []cuda.Node) {
	var before []cuda.Node
	stage := first
	for i, l := range launches {
		isBeside := branches && i > 0 && d.steps[i].kernel == "multiply" && d.steps[i-1].kernel == "multiply"
		if !isBeside {
			before, stage = stage, nil
		}
		nodes = append(nodes, b.Kernel(l, before...))
		stage = append(stage, nodes[i])
	}
	b.Download(d.logits.bytes().host, d.logits.device, stage...)
	return nodes
}

func (d *driverDecoder) run(g cuda.Graph) ([]float32, error) {
	return d.logits.host, errors.Join(d.stream.LaunchGraph(g), d.stream.Sync())
}

// updatedGraph changes the nodes that take a word of the cursor.
func (d *driverDecoder) updatedGraph(branches bool) (forward, error) {
	var nodes []cuda.Node
	g, err := d.gpu.BuildGraph(func(b *cuda.GraphBuilder) { nodes = d.addSteps(b, d.direct, branches) })
	return func(token, position int) ([]float32, error) {
		d.setCursor(token, position)
		for _, m := range d.moving {
			d.direct[m.step].SetArg(m.arg, d.cursor.host[m.word])
			if err := g.Update(nodes[m.step], d.direct[m.step]); err != nil {
				return nil, err
			}
		}
		return d.run(g)
	}, err
}

// copyingGraph never changes. Its first node uploads the cursor.
func (d *driverDecoder) copyingGraph(branches bool) (forward, error) {
	g, err := d.gpu.BuildGraph(func(b *cuda.GraphBuilder) {
		d.addSteps(b, d.indirect, branches, b.Upload(d.cursor.device, d.cursor.bytes().host))
	})
	return func(token, position int) ([]float32, error) {
		d.setCursor(token, position)
		return d.run(g)
	}, err
}
