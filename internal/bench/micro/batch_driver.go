package micro

import (
	"errors"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
)

// amountArg is the place of the amount among the arguments of pass_on.
const amountArg = 2

// A driverChain has its launches prepared, so that a run pays for the driver's calls alone.
type driverChain struct {
	*driverSide
	launches [chainLaunches]cuda.Launch
}

// driverChains returns the baselines of the batch case.
func driverChains(t *harness.Trial) ([]harness.Variant[float64], error) {
	side, err := openDriver(t)
	if err != nil {
		return nil, err
	}
	var count [2]cuda.Address
	for i := range count {
		if count[i], err = side.newCounter(8); err != nil {
			return nil, err
		}
	}
	d := &driverChain{driverSide: side}
	for i := range d.launches {
		if d.launches[i], err = side.prepare("pass_on", oneThread, uint64(count[1-i%2]), uint64(count[i%2]), steadyAmount); err != nil {
			return nil, err
		}
	}
	steady, _, err := d.newGraph()
	if err != nil {
		return nil, err
	}
	changing, nodes, err := d.newGraph()
	c := &chain{read: func() (uint64, error) { return side.readCounter(count[0]) }}
	return []harness.Variant[float64]{
		c.variant(t, bareOneByOne, func(amount int) (int, error) { return chainTotal(amount), d.oneByOne(amount) }),
		c.variant(t, graphAgain, func(int) (int, error) { return chainTotal(steadyAmount), d.run(steady) }),
		c.variant(t, graphUpdated, func(amount int) (int, error) { return chainTotal(amount), d.updateAndRun(changing, nodes, amount) }),
	}, err
}

func (d *driverChain) newGraph() (g cuda.Graph, nodes []cuda.Node, err error) {
	g, err = d.BuildGraph(func(b *cuda.GraphBuilder) {
		for i, l := range d.launches {
			nodes = append(nodes, b.Kernel(l, nodes[max(i-1, 0):]...))
		}
	})
	return g, nodes, err
}

func (d *driverChain) oneByOne(amount int) error {
	defer d.LockThread()()
	for i, l := range d.launches {
		l.SetArg(amountArg, uint64(amountAt(i, amount)))
		if err := l.Call(); err != nil {
			return err
		}
	}
	return d.stream.Sync()
}

func (d *driverChain) run(g cuda.Graph) error {
	return errors.Join(d.stream.LaunchGraph(g), d.stream.Sync())
}

func (d *driverChain) updateAndRun(g cuda.Graph, nodes []cuda.Node, amount int) error {
	for i := 0; i < chainLaunches; i += changeEvery {
		d.launches[i].SetArg(amountArg, uint64(amount))
		if err := g.Update(nodes[i], d.launches[i]); err != nil {
			return err
		}
	}
	return d.run(g)
}
