package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

// randomGraph has hubs, loops and repeated links, and a tenth of its nodes link nowhere.
func randomGraph(t *testing.T, nodes, links int) *graph {
	random := rand.New(rand.NewPCG(1, 2))
	g := newGraph()
	for i := range nodes {
		g.node(strconv.Itoa(i))
	}
	for range links {
		must.Succeed(t, g.link(g.names[random.IntN(nodes-nodes/10)], g.names[random.IntN(1+random.IntN(nodes))], 1))
	}
	return g
}

// textbookRank is the power method, with the rank of dangling nodes spread at every step.
func textbookRank(g *graph) []float64 {
	n := len(g.names)
	targets := make([][]int32, n)
	for _, l := range g.links {
		if !slices.Contains(targets[l.from], l.to) {
			targets[l.from] = append(targets[l.from], l.to)
		}
	}
	rank := slices.Repeat([]float64{1 / float64(n)}, n)
	for range 200 {
		next, dangling := make([]float64, n), 0.0
		for from, r := range rank {
			if len(targets[from]) == 0 {
				dangling += r
			}
			for _, to := range targets[from] {
				next[to] += 0.85 * r / float64(len(targets[from]))
			}
		}
		for i := range next {
			next[i] += (0.15 + 0.85*dangling) / float64(n)
		}
		rank = next
	}
	return rank
}

func TestRankMatchesTheTextbook(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, rt *unimem.Runtime) {
		for _, size := range [][2]int{{1, 1}, {3, 0}, {20, 100}, {1000, 900}, {3001, 30_000}} {
			g := randomGraph(t, size[0], size[1])
			want := textbookRank(g)
			got, err := pageRank(rt, g)
			must.Succeed(t, err)
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-11 }) {
				t.Errorf("%d nodes and %d links: got\n%swant\n%s", size[0], size[1], topTen(g.names, got), topTen(g.names, want))
			}
			again, err := pageRank(rt, g)
			must.Succeed(t, err)
			if !slices.Equal(got, again) {
				t.Errorf("%d nodes and %d links: a second run gave other bits", size[0], size[1])
			}
		}
	})
}

func TestGraphIsUploadedOnce(t *testing.T) {
	exampletest.On(t, exampletest.Discrete, func(t *testing.T, rt *unimem.Runtime) {
		g := randomGraph(t, 100_000, 1_000_000)
		_, err := pageRank(rt, g)
		must.Succeed(t, err)
		// The margins allow for rounding to blocks, but not for a second transfer of the graph,
		// nor for fetching the ranks at each of some 150 steps.
		graphBytes, rankBytes := int64(8*len(g.names)+12*len(g.links)), int64(8*len(g.names))
		stats := rt.Stats()
		if stats.BytesToDevice < graphBytes || stats.BytesToDevice > graphBytes*3/2 {
			t.Errorf("uploaded %d bytes for a graph of %d", stats.BytesToDevice, graphBytes)
		}
		if stats.BytesToHost < rankBytes || stats.BytesToHost > 3*rankBytes {
			t.Errorf("fetched %d bytes for ranks of %d", stats.BytesToHost, rankBytes)
		}
	})
}

func TestCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "links.csv")
	must.Succeed(t, os.WriteFile(path, []byte("from,to\nc,hub\nb,hub\nb,hub\n"), 0o600))
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, rt *unimem.Runtime) {
		var stdout, stderr strings.Builder
		must.Succeed(t, run([]string{path}, askAboutWeights, &stdout, &stderr))
		// The scores are as 1 + 2*0.85 to 1 to 1.
		if want := "hub\t0.574468085\nb\t0.212765957\nc\t0.212765957\n"; stdout.String() != want {
			t.Errorf("got\n%swant\n%s", &stdout, want)
		}
		if want := fmt.Sprintf("3 nodes and 2 links on %s: ", rt.Devices()[0].Info().Name); !strings.HasPrefix(stderr.String(), want) {
			t.Errorf("got %q, want it to start with %q", &stderr, want)
		}
	})
}

func TestWeightsShareOutARank(t *testing.T) {
	g, err := parseGraph([]byte("from,to,weight\na,b,1\na,c,2.5\na,c,0.5\nb,c,0\n"), useWeights)
	must.Succeed(t, err)
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, rt *unimem.Runtime) {
		scores, err := pageRank(rt, g)
		must.Succeed(t, err)
		// The scores are as 1 + 0.85*3/4 to 1 + 0.85/4 to 1.
		if got, want := topTen(g.names, scores), "c\t0.425324675\nb\t0.314935065\na\t0.259740260\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}
