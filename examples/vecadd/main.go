// Vecadd adds two files of raw little-endian float32 values, element by element.
//
//	vecadd A B OUT
//
// The same three slices serve the file system and the kernel, so there is no copy to write.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: vecadd A B OUT\nAdds two files of raw little-endian float32 values.")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "vecadd:", err)
		os.Exit(1)
	}
}

func run(pathA, pathB, pathOut string) (err error) {
	n, err := checkFiles(pathA, pathB, pathOut)
	if err != nil {
		return err
	}
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()

	a, err := load(rt, pathA, n)
	if err != nil {
		return err
	}
	b, err := load(rt, pathB, n)
	if err != nil {
		return err
	}
	sum, err := unimem.Make[float32](rt, n)
	if err != nil {
		return err
	}
	if err := gpu.For(rt, n, add{sum, a, b}); err != nil {
		return err
	}
	return replaceFile(pathOut, func(w io.Writer) error {
		_, err := unimem.Write(w, sum) // waits for the kernel
		return err
	})
}

// load reads n values into a new shared slice.
func load(rt *unimem.Runtime, path string, n int) ([]float32, error) {
	values, err := unimem.Make[float32](rt, n)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	_, err = unimem.ReadFull(file, values)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return values, nil
}
