// Cublas multiplies two matrices with gonum, on a GPU if there is one, and checks the product.
//
//	cublas [-m M] [-n N] [-k K]
//
// Two things differ from any other program that uses gonum: it calls blas64.Use, and the matrices lie in shared slices.
// On a GPU it needs cuBLAS 12 or 13: from the CUDA toolkit, conda or pip, or where $UNIMEM_CUBLAS says.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/cublas"
)

const maxSize = 1 << 14

func main() {
	m := flag.Int("m", 1000, "`rows` of A and of the product")
	n := flag.Int("n", 800, "`columns` of B and of the product")
	k := flag.Int("k", 600, "`columns` of A, and rows of B")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*m, *n, *k, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "cublas:", err)
		os.Exit(1)
	}
}

func run(m, n, k int, out io.Writer) (err error) {
	if min(m, n, k) < 1 || max(m, n, k) > maxSize {
		return fmt.Errorf("m, n and k are %d, %d and %d; each must be from 1 to %d", m, n, k, maxSize)
	}
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	device := rt.Devices()[0]
	blas, err := cublas.New(device.Stream())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, blas.Close()) }()
	blas64.Use(blas)

	a, errA := newMatrix(rt, m, k)
	b, errB := newMatrix(rt, k, n)
	c, errC := newMatrix(rt, m, n) // an empty receiver would take Go memory, and keep the work on the host
	if err := errors.Join(errA, errB, errC); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range [][]float64{a.RawMatrix().Data, b.RawMatrix().Data} {
		for i := range data {
			data[i] = 2*random.Float64() - 1
		}
	}

	c.Mul(a, b)

	if err := check(c, a, b); err != nil {
		return err
	}
	stats := rt.Stats()
	_, err = fmt.Fprintf(out, "%d×%d times %d×%d on %s, and Go agrees; %d bytes to the device, %d back\n",
		m, k, k, n, device, stats.BytesToDevice, stats.BytesToHost)
	return err
}

func newMatrix(rt *unimem.Runtime, rows, columns int) (*mat.Dense, error) {
	data, err := unimem.Make[float64](rt, rows*columns)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(rows, columns, data), nil
}

// check compares c·x with a·(b·x), which takes far fewer steps than the product. The vectors are
// in Go memory, so gonum's own code does this on the host.
func check(c, a, b *mat.Dense) error {
	_, n := c.Dims()
	x := mat.NewVecDense(n, nil)
	for i := range n {
		x.SetVec(i, 1+float64(i)/float64(n))
	}
	var got, bx, want mat.VecDense
	got.MulVec(c, x)
	bx.MulVec(b, x)
	want.MulVec(a, &bx)
	if !mat.EqualApprox(&got, &want, 1e-8) {
		return errors.New("the product differs from what Go finds")
	}
	return nil
}
