package parallel

import "github.com/unimem/unimem"

// Fill sets each element of s to v.
func Fill[T any](on unimem.Launcher, s []T, v T) error {
	c, value := begin("Fill", on), []T{v}
	checkSlice(c, "s", s)
	switch wordBytes(s, value) {
	case 1:
		fill(c, viewAs[uint8](s), viewAs[uint8](value))
	case 2:
		fill(c, viewAs[uint16](s), viewAs[uint16](value))
	case 4:
		fill(c, viewAs[uint32](s), viewAs[uint32](value))
	default:
		fill(c, viewAs[uint64](s), viewAs[uint64](value))
	}
	return c.end()
}

func fill[W word](c *call, s, value []W) {
	if !c.inWarps && len(s) > coreRun && rowWords%len(value) == 0 {
		k := fillRows[W]{rows: viewAs[[rowWords]W](s)}
		for i := range k.row {
			k.row[i] = value[i%len(value)]
		}
		forEach(c, len(k.rows), k)
		s = s[len(k.rows)*rowWords:]
	}
	switch {
	case len(s) == 0:
	case len(value) <= patternWords:
		k := fillWords[W]{s: s, width: len(value)}
		copy(k.pattern[:], value)
		forEach(c, len(s), k)
	default:
		for first := 0; first < len(value); first += patternWords {
			k := fillParts[W]{s: s, width: len(value), first: first}
			k.count = copy(k.pattern[:], value[first:])
			forEach(c, len(s)/k.width*k.count, k)
		}
	}
}
