package micro

import (
	"testing"

	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

func TestBaselinesOnStandIn(t *testing.T) {
	bounds := map[string]map[string]float64{
		"batch": {
			batchAnew + " / " + bareOneByOne: 0.5, batchAgain + " / " + graphAgain: 1.10, chainsInABatch + " / " + chainsOnAStream: 0,
		},
		"turn": {turnOnUnimem + " / " + turnByHand: 0.95, turnWithSync + " / " + turnByHand: 0},
		"requests": {
			"one request on a quiet GPU: unimem / bare driver": 1.3,
			"median answer: unimem / bare driver":              1.5,
			"last answer: unimem / bare driver":                1.5,
		},
		"long-kernel":     {"3 streams, bare driver: added to the median": 0},
		"one-element":     {"moved to read one element": blockBytes, "time to read one element": 0.5e-3},
		"host-limit-read": {"ReadFull of 40 MiB / two pinned buffers": 1.05},
		"faults":          {"write fault, scalar": 10e-6},
		"round-trip":      {"8 goroutines: Rolling / best pipelined": 1.10},
	}
	if testmode.Long() { // it makes 40,000 launches
		bounds["launch"] = map[string]float64{"Launch in a chain, above bare": 1e-6, "Launch on 1 MiB, above bare": 0}
	}
	benchtest.OnStandIn(t, []string{kernelSource}, func(setup *harness.Setup) {
		for _, c := range Cases {
			if bounds[c.Name] == nil {
				continue
			}
			setup := *setup
			if c.Name == "round-trip" || c.Name == "host-limit-read" {
				setup.SliceBytes = 5 * harness.MiB // one goroutine downloads three pieces
			}
			r := c.Run(&setup, nil)
			benchtest.WantFigures(t, r, bounds[c.Name])
			if c.Name == "batch" {
				benchtest.WantCount(t, r, batchAnew+": graphs", 1)
				benchtest.WantCount(t, r, batchAgain+": graphs", 1)
				benchtest.WantCount(t, r, chainsInABatch+": graphs with branches", 1)
			}
		}
	})
}
