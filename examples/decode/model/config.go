package model

import "fmt"

// HeadSize is the number of floats in an attention head.
const HeadSize = 64

// A Config is the shape of a model.
type Config struct {
	Dim        int // of the vector that stands for a token. The model has Dim / HeadSize heads
	Hidden     int // of the vector inside a layer's feed-forward network
	Layers     int
	Vocabulary int // how many different tokens there are
	Context    int // the most tokens in a text
}

// Standard has 110 million parameters, and Tiny is small enough for a machine with no GPU.
var (
	Standard = Config{Dim: 768, Hidden: 2048, Layers: 12, Vocabulary: 32000, Context: 256}
	Tiny     = Config{Dim: 128, Hidden: 132, Layers: 2, Vocabulary: 101, Context: 16}
)

// Parameters returns the number of weights.
func (c Config) Parameters() int {
	inLayer := 2*c.Dim + 4*c.Dim*c.Dim + 3*c.Dim*c.Hidden
	return c.Vocabulary*c.Dim + c.Layers*inLayer + c.Dim
}

func (c Config) check() error {
	const most = 1 << 18 // so that no product of sizes overflows
	switch {
	case min(c.Dim, c.Hidden, c.Layers, c.Vocabulary, c.Context) < 1 || max(c.Dim, c.Hidden, c.Layers, c.Vocabulary, c.Context) > most:
		return fmt.Errorf("the model's sizes are %+v; each must be from 1 to %d", c, most)
	case c.Dim%HeadSize != 0:
		return fmt.Errorf("the dimension is %d; it must be a multiple of %d, the size of a head", c.Dim, HeadSize)
	case c.Hidden%4 != 0:
		return fmt.Errorf("the hidden dimension is %d; it must be a multiple of 4, since the kernels load four floats at once", c.Hidden)
	}
	return nil
}
