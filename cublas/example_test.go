package cublas_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/cublas"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// gonum multiplies two matrices, on the GPU if there is one.
func Example() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()

	b, err := cublas.New(rt.Devices()[0].Stream())
	check(err)
	defer func() { check(b.Close()) }()
	blas64.Use(b)

	const n = 200
	newMatrix := func() *mat.Dense {
		data, err := unimem.Make[float64](rt, n*n)
		check(err)
		return mat.NewDense(n, n, data)
	}
	a, product := newMatrix(), newMatrix()
	for i := range n {
		for j := range n {
			a.Set(i, j, float64(i+j))
		}
	}

	product.Mul(a, a.T())
	fmt.Println(product.At(0, 1))
	// Output: 2.6666e+06
}

// Package mat has only float64. For float32, which many GPUs compute much faster, there is package blas32.
func ExampleBLAS_Sgemm() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	b, err := cublas.New(rt.Devices()[0].Stream())
	check(err)
	defer func() { check(b.Close()) }()

	const n = 200
	data, err := unimem.Make[float32](rt, 2*n*n)
	check(err)
	a := blas32.General{Rows: n, Cols: n, Stride: n, Data: data[:n*n]}
	product := blas32.General{Rows: n, Cols: n, Stride: n, Data: data[n*n:]}
	for i := range a.Data {
		a.Data[i] = 0.5
	}

	blas32.Use(b)
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, a, a, 0, product)
	fmt.Println(product.Data[0])
	// Output: 50
}
