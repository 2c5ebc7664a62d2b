//go:build linux && amd64 && cgo

package engine

import "github.com/unimem/unimem/internal/mem"

// Where returns the extents of a span whose elements have size bytes each.
func Where(span mem.Span, size uintptr) (extents []Extent, err error) {
	err = withLoan("where", span, nil, func(l loan) error {
		index := func(addr uintptr) int { return int((addr - l.Addr + size - 1) / size) }
		for _, part := range l.rt.heap.Where(l.allocation, l.Span) {
			e := Extent{
				Start: index(part.Addr), End: index(part.End()), OnHost: part.OnHost,
				ReadMostly: part.ReadMostly, Preferred: l.rt.locationOf(part.Preferred),
			}
			for _, d := range l.rt.devices {
				switch {
				case part.Resident.Has(d.index):
					e.OnDevices = append(e.OnDevices, d)
				case part.InPlace.Has(d.index) || (!d.discrete && d.sees(l.Span)):
					e.InPlace = append(e.InPlace, d)
				case part.Peers.Has(d.index):
					e.Peers = append(e.Peers, d)
				}
			}
			if e.Start < e.End {
				extents = append(extents, e)
			}
		}
		return nil
	})
	return extents, err
}
