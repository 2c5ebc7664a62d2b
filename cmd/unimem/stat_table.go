//go:build linux && amd64 && cgo

package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/unimem/unimem/internal/bytesize"
	"github.com/unimem/unimem/internal/printable"
)

// statColumns are the headings of the counters. A row's name follows them, so that a name which is long or has
// wide characters moves no other column.
const statColumns = "on device\tto device\tto host\tr faults\tw faults\tlaunches\tevictions\t"

func (r statReport) table() string {
	var b strings.Builder
	fmt.Fprintf(&b, "process %d (%s) at %s\n", r.PID, printable.Text(r.Command), r.Time.Format(time.TimeOnly))
	if len(r.Runtimes) == 0 {
		b.WriteString("\nno open Runtime\n")
	}
	for i, rt := range r.Runtimes {
		fmt.Fprintf(&b, "\nRuntime %d: %s on the host, allocations: %d\n", i+1, bytesize.Format(rt.HostBytes), rt.LiveAllocations)
		if rt.HostLimit != 0 {
			fmt.Fprintf(&b, "host limit: %s\n", bytesize.Format(rt.HostLimit))
		}
		if rt.CachedBytes != 0 {
			fmt.Fprintf(&b, "cached: %s that only devices have room for, with a cache of %s on the host\n", bytesize.Format(rt.CachedBytes), bytesize.Format(rt.CacheBytes))
		}
		if rt.DMAGetBytes != 0 || rt.DMAPutBytes != 0 {
			fmt.Fprintf(&b, "DMA: %s into scratchpads, %s out of them\n", bytesize.Format(rt.DMAGetBytes), bytesize.Format(rt.DMAPutBytes))
		}
		w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
		row := func(size string, c statCounters, name string) {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%d\t%d\t%d\t  %s\n", size, bytesize.Format(c.DeviceBytes), bytesize.Format(c.BytesToDevice),
				bytesize.Format(c.BytesToHost), c.ReadFaults, c.WriteFaults, c.Launches, c.Evictions, printable.Text(name))
		}
		fmt.Fprintf(w, "limit\t%s  device\n", statColumns)
		for _, d := range rt.Devices {
			limit := "none"
			if d.Limit > 0 {
				limit = bytesize.Format(d.Limit)
			}
			row(limit, d.statCounters, d.Name)
		}
		row("", rt.statCounters, "total")
		if len(rt.Allocations) > 0 {
			fmt.Fprintf(w, "size\t%s  allocation\n", statColumns)
		}
		for _, a := range rt.Allocations {
			row(bytesize.Format(a.Bytes), a.statCounters, cmp.Or(a.Name, fmt.Sprintf("#%d", a.Serial)))
		}
		_ = w.Flush()
		if hidden := rt.LiveAllocations - len(rt.Allocations); hidden > 0 {
			fmt.Fprintf(&b, "  and %d more; --all shows them\n", hidden)
		}
	}
	return b.String()
}
