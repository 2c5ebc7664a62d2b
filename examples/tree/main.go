// Tree builds a linked search tree in Go, and looks keys up in it with a kernel.
//
//	tree [-keys N] [-queries N]
//
// The links are Ptr values, which the kernel follows as plain pointers. A node has the same address
// on both sides, so the tree is never flattened or translated. A second batch of queries finds it
// on the device already.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"github.com/unimem/unimem"
)

const maxCount = 100_000_000

func main() {
	keys := flag.Int("keys", 500_000, "`number` of random keys to insert")
	queries := flag.Int("queries", 1_000_000, "`number` of keys to look up in a batch")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*keys, *queries, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "tree:", err)
		os.Exit(1)
	}
}

func run(keys, queries int, out io.Writer) (err error) {
	if min(keys, queries) < 1 || max(keys, queries) > maxCount {
		return fmt.Errorf("there are %d keys and %d queries; each must be from 1 to %d", keys, queries, maxCount)
	}
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	t := &tree{rt: rt}

	// In this range some keys repeat, and some queries miss.
	random := rand.New(rand.NewPCG(1, 2))
	randomKey := func() uint32 { return random.Uint32N(2 * uint32(keys)) }
	inGo := map[uint32]int32{}
	for value := range int32(keys) {
		key := randomKey()
		inGo[key] = value
		if err := t.set(key, value); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%d nodes in %d allocations, searched on %s\n", t.size, len(t.slabs), rt.Devices()[0].Info().Name)

	wanted, err := unimem.Make[uint32](rt, queries)
	if err != nil {
		return err
	}
	values, err := unimem.Make[int32](rt, queries)
	if err != nil {
		return err
	}
	for batch := 1; batch <= 2; batch++ {
		before := rt.Stats()
		for i := range wanted {
			wanted[i] = randomKey()
		}
		if err := t.lookUp(values, wanted); err != nil {
			return err
		}
		found, err := check(values, wanted, inGo) // waits for the kernel
		if err != nil {
			return err
		}
		after := rt.Stats()
		fmt.Fprintf(out, "batch %d: %d of %d keys found, and Go agrees; %d bytes to the device, %d back\n",
			batch, found, queries, after.BytesToDevice-before.BytesToDevice, after.BytesToHost-before.BytesToHost)
	}
	return nil
}

func check(values []int32, keys []uint32, inGo map[uint32]int32) (found int, err error) {
	for i, key := range keys {
		want, ok := inGo[key]
		if ok {
			found++
		} else {
			want = absent
		}
		if values[i] != want {
			return 0, fmt.Errorf("the kernel finds %d for key %d, but Go finds %d", values[i], key, want)
		}
	}
	return found, nil
}
