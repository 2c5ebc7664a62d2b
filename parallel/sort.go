package parallel

import (
	"math"
	"reflect"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
)

// Sort sorts s in ascending order, as [slices.Sort] does: NaNs come first, and -0 equals 0. Equal elements keep their order.
// It needs scratch memory of the size of s.
func Sort[T Number](on unimem.Launcher, s []T) error {
	c := begin("Sort", on)
	checkSlice(c, "s", s)
	if len(s) > 0 {
		sortWithWords[T, noValue](c, s, nil)
	}
	return c.end()
}

// SortByKey sorts keys as [Sort] does, and moves each value along with its key. Values with equal keys keep their order. The
// slices must have the same length, and may not overlap. It needs scratch memory of the size of both, and up to 24 more bytes
// for each value that is not one aligned word of 4 or 8 bytes.
func SortByKey[K Number, V any](on unimem.Launcher, keys []K, values []V) error {
	// Any launch may fail. So each kernel that moves the caller's keys also moves the values.
	c, n := begin("SortByKey", on), len(keys)
	checkSlice(c, "keys", keys)
	checkSlice(c, "values", values)
	switch size := sizeOf[V](); {
	case len(values) != n:
		c.refuse("there are %d keys and %d values; give them the same length", n, len(values))
	case mem.SlicesOverlap(keys, values):
		c.refuse("keys and values overlap; to sort one slice, use Sort")
	case n == 0:
	case size == 0:
		sortWithWords[K, noValue](c, keys, nil)
	case size == 4 && wordBytes(values) == size:
		sortWithWords(c, keys, viewAs[uint32](values))
	case size == 8 && wordBytes(values) == size:
		sortWithWords(c, keys, viewAs[uint64](values))
	case uint64(n) <= math.MaxUint32:
		sortWithIndexes[uint32](c, keys, values)
	default:
		sortWithIndexes[uint64](c, keys, values)
	}
	return c.end()
}

func sortWithWords[K Number, V word](c *call, keys []K, values []V) {
	if c.reserve(roomForSort[K, V](c, len(keys))) {
		sortNumbers(c, keys, values)
	}
}

// sortWithIndexes sorts a copy of the keys with the values' indexes, and changes the caller's slices only at the end.
func sortWithIndexes[I word, K Number, V any](c *call, keys []K, values []V) {
	n := len(keys)
	if !c.reserve(roomFor[K](n) + roomFor[I](n) + max(roomForSort[K, I](c, n), roomFor[V](n))) {
		return
	}
	sorted, indexes := take[K](c, n), take[I](c, n)
	copyElements(c, sorted, keys)
	forEach(c, n, countUp[I]{indexes})
	room := c.room
	sortNumbers(c, sorted, indexes)
	c.room = room
	switch sizeOf[K]() {
	case 1:
		permute(c, viewAs[uint8](keys), viewAs[uint8](sorted), values, indexes)
	case 2:
		permute(c, viewAs[uint16](keys), viewAs[uint16](sorted), values, indexes)
	case 4:
		permute(c, viewAs[uint32](keys), viewAs[uint32](sorted), values, indexes)
	default:
		permute(c, viewAs[uint64](keys), viewAs[uint64](sorted), values, indexes)
	}
}

// permute stores the sorted keys, and puts the values in the order of the indexes.
func permute[K, I word, V any](c *call, keys, sorted []K, values []V, indexes []I) {
	old := take[V](c, len(values))
	copyElements(c, old, values)
	switch wordBytes(values) {
	case 1:
		permuteWords(c, keys, sorted, viewAs[uint8](values), viewAs[uint8](old), indexes)
	case 2:
		permuteWords(c, keys, sorted, viewAs[uint16](values), viewAs[uint16](old), indexes)
	case 4:
		permuteWords(c, keys, sorted, viewAs[uint32](values), viewAs[uint32](old), indexes)
	default:
		permuteWords(c, keys, sorted, viewAs[uint64](values), viewAs[uint64](old), indexes)
	}
}

func permuteWords[K, W, I word](c *call, keys, sorted []K, values, old []W, indexes []I) {
	forEach(c, len(values), gather[K, W, I]{keys, sorted, values, old, indexes, len(values) / len(keys)})
}

// copyElements takes two slices of one length.
func copyElements[T any](c *call, dst, src []T) {
	switch size := wordBytes(dst, src); {
	case len(src) == 0:
	case size == 1:
		copyAs[uint8](c, dst, src)
	case size == 2:
		copyAs[uint16](c, dst, src)
	case size == 4:
		copyAs[uint32](c, dst, src)
	default:
		copyAs[uint64](c, dst, src)
	}
}

func copyAs[W word, T any](c *call, dst, src []T) {
	k := copyWords[W]{viewAs[W](dst), viewAs[W](src)}
	forEach(c, len(k.src), k)
}

func sortNumbers[K Number, V word](c *call, keys []K, values []V) {
	signed := isSigned[K]() && !isFloat[K]()
	switch unsignedKind[K]() {
	case reflect.Uint8:
		sortInPasses(c, viewAs[uint8](keys), values, greatestWord[uint8](signed), signed)
	case reflect.Uint16:
		sortInPasses(c, viewAs[uint16](keys), values, greatestWord[uint16](signed), signed)
	case reflect.Uint32:
		sortInPasses(c, viewAs[uint32](keys), values, greatestWord[uint32](signed), signed)
	case reflect.Uint64:
		sortInPasses(c, viewAs[uint64](keys), values, greatestWord[uint64](signed), signed)
	case reflect.Float32:
		sortInPasses(c, viewAs[int32](keys), values, sameBits[int32](float32(math.Inf(1))), false)
	default:
		sortInPasses(c, viewAs[int64](keys), values, sameBits[int64](math.Inf(1)), false)
	}
}

func roomForSort[K Number, V word](c *call, n int) int {
	places := digits * pieces(n, sortRun)
	bytes := roomFor[K](n) + roomFor[uint64](places) + roomForScan[uint64](c, places)
	if c.inWarps {
		bytes += roomFor[[digits]uint16](pieces(n, tileLength))
	}
	if isValue[V]() {
		bytes += roomFor[V](n)
	}
	return bytes
}

// sortInPasses moves the elements to scratch memory in one pass, and back in the next.
func sortInPasses[K key, V word](c *call, keys []K, values []V, greatest K, signed bool) {
	n := len(keys)
	runs, tiles := pieces(n, sortRun), pieces(n, tileLength)
	k := scatter[K, V]{
		pass:   pass[K]{keys: keys, places: take[uint64](c, digits*runs)},
		values: values, toKeys: take[K](c, n), toValues: take[V](c, len(values)), greatest: greatest,
	}
	if c.inWarps {
		k.earlier = take[[digits]uint16](c, tiles)
	} else if runs == 1 {
		onCores(c, 1, sortOnOneCore[K, V]{k, signed})
		return
	}
	if sizeOf[K]() == 1 { // the only pass must be one that moves them back
		copyElements(c, k.toKeys, keys)
		copyElements(c, k.toValues, values)
		k.turn()
	}
	for i := range sizeOf[K]() {
		k.digit = pickerOf[K](i, signed)
		if c.inWarps {
			onBlocks(c, runs, countInBlocks[K]{k.pass})
			scanRuns(c, k.places, k.places, true)
			onBlocks(c, tiles, scatterInBlocks[K, V]{k})
		} else {
			onCores(c, runs, countOnCores[K]{k.pass})
			scanRuns(c, k.places, k.places, true)
			onCores(c, runs, scatterOnCores[K, V]{k})
		}
		k.turn()
	}
}
