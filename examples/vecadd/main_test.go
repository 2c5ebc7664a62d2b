package main

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func encode(t *testing.T, values []float32) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	must.Succeed(t, err)
	return data
}

func TestSumMatchesGo(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, _ *unimem.Runtime) {
		t.Chdir(t.TempDir())
		random := rand.New(rand.NewPCG(1, 2))
		// The first size spans several blocks and ends inside one. Each run replaces a longer output.
		for _, n := range []int{1_300_001, 257, 1, 0} {
			a, b, sum := make([]float32, n), make([]float32, n), make([]float32, n)
			for i := range sum {
				a[i], b[i] = float32(random.NormFloat64()), float32(random.NormFloat64())
				sum[i] = a[i] + b[i]
			}
			must.Succeed(t, os.WriteFile("a", encode(t, a), 0o600))
			must.Succeed(t, os.WriteFile("b", encode(t, b), 0o600))
			must.Succeed(t, run("a", "b", "out"))
			if readFile(t, "out") != string(encode(t, sum)) {
				t.Errorf("%d values: the sum differs from Go's", n)
			}
		}
	})
}

func TestMissingDeviceKeepsTheOldOutput(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "cuda:999")
	t.Chdir(t.TempDir())
	must.Succeed(t, os.WriteFile("a", encode(t, []float32{1}), 0o600))
	must.Succeed(t, os.WriteFile("out", []byte("old"), 0o600))
	if err := run("a", "a", "out"); !errors.Is(err, unimem.ErrNoDevice) {
		t.Errorf("got %v, want ErrNoDevice", err)
	}
	if got := readFile(t, "out"); got != "old" {
		t.Errorf("out holds %q", got)
	}
}
