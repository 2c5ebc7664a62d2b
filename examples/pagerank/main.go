// Pagerank prints the ten most important nodes of a graph. The host builds the graph in shared
// slices, a kernel iterates, and the host checks for convergence.
//
//	pagerank [-weights=use|ignore] [FILE]
//
// Without FILE it ranks Go's standard packages by their imports. rank.go and kernel.go are all that
// uses unimem. Most of the other files read FILE.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/unimem/unimem"
)

const usage = `usage: pagerank [-weights=use|ignore] [FILE]

Prints the ten nodes with the highest PageRank. Without FILE, the graph is Go's
standard packages and their imports.

FILE has one link on each line: two names, from and to, with a tab, a comma, a
semicolon or spaces between them. Names are text: 7 and 007 are two nodes. A
repeated link counts once. A line that starts with "# " or "% " is a comment.

A header with titles such as "from,to" or "source,target" says which columns
hold the names, and may have a title above it. Make any other header a comment.

Links go both ways if a comment says "# Undirected graph" (SNAP), or "% sym" or
"% bip" (KONECT). In a Matrix Market file, an entry links its row to its column.

Links may carry numbers: in a column with a title such as "weight", in the third
column if there is no header, or as a matrix's values. If these differ, choose:

  -weights=use     a node passes on its rank in proportion to the numbers,
                   and those of a repeated link add up
  -weights=ignore  all links count alike
`

func main() {
	flag.Usage = func() { fmt.Fprint(os.Stderr, usage) }
	var weights weighting
	flag.Func("weights", "use or ignore", weights.set)
	flag.Parse()
	if flag.NArg() > 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Args(), weights, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "pagerank:", err)
		os.Exit(1)
	}
}

func run(args []string, weights weighting, stdout, stderr io.Writer) (err error) {
	var g *graph
	if len(args) == 0 {
		g, err = standardImports()
	} else {
		g, err = readGraph(args[0], weights)
	}
	if err != nil {
		return err
	}

	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	scores, err := pageRank(rt, g)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(stdout, topTen(g.names, scores)); err != nil {
		return err
	}
	stats := rt.Stats()
	_, err = fmt.Fprintf(stderr, "%d nodes and %d links on %s: %d bytes to the device, %d back\n",
		len(g.names), len(g.links), rt.Devices()[0].Info().Name, stats.BytesToDevice, stats.BytesToHost)
	return err
}
