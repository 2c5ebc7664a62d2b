// Decode generates a text with a Llama-style transformer, one token after another. Each token takes about 150 short
// kernels, and then the host picks the next token from their result. Launching such kernels takes longer than running
// them, so the program records each token's launches in a Batch, and submits them together.
//
//	decode [-tokens N] [-batch=false] [-dim N] [-hidden N] [-layers N] [-vocabulary N]
//
// The weights are random, so the tokens mean nothing, and are printed as numbers. The default model has 110 million
// parameters. With no GPU, try a smaller one: decode -dim 128 -hidden 256 -layers 2 -vocabulary 1000.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/decode/model"
)

const seed = 1

func main() {
	c := model.Standard
	flag.IntVar(&c.Context, "tokens", 64, "tokens to generate")
	flag.IntVar(&c.Dim, "dim", c.Dim, "`floats` that stand for a token: a multiple of 64")
	flag.IntVar(&c.Hidden, "hidden", c.Hidden, "`floats` inside a feed-forward network: a multiple of 4")
	flag.IntVar(&c.Layers, "layers", c.Layers, "layers of the model")
	flag.IntVar(&c.Vocabulary, "vocabulary", c.Vocabulary, "different `tokens` that the model knows")
	batched := flag.Bool("batch", true, "submit each token's launches as one Batch")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(c, *batched, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "decode:", err)
		os.Exit(1)
	}
}

func run(c model.Config, batched bool, out io.Writer) (err error) {
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	m, err := model.New(rt, c, seed)
	if err != nil {
		return err
	}
	device := rt.Devices()[0]
	stream := device.Stream()
	// The first launches would upload the weights anyway. This only keeps that out of the time.
	if err := errors.Join(unimem.Prefetch(m.Weights, device, stream), stream.Sync()); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d parameters on %s\n", c.Parameters(), device)

	forward := func(token, position int) error { return m.Forward(stream, token, position) }
	if batched {
		forward = inBatch(m, stream.NewBatch())
	}
	sampler, token := model.NewSampler(seed), 0
	start := time.Now()
	for position := range c.Context {
		if err := forward(token, position); err != nil {
			return err
		}
		token = sampler.Sample(m.Logits) // reading the logits waits for the kernels
		fmt.Fprint(out, token, " ")
	}
	fmt.Fprintf(out, "\n%d tokens, %v each\n", c.Context, (time.Since(start) / time.Duration(c.Context)).Round(time.Microsecond))
	return nil
}

// inBatch records each token's launches anew. That is cheap, since the same kernels come in the same order each time,
// and only a few arguments change.
func inBatch(m *model.Model, batch *unimem.Batch) func(token, position int) error {
	return func(token, position int) error {
		batch.Reset()
		if err := m.Forward(batch, token, position); err != nil {
			return err
		}
		return batch.Submit()
	}
}
