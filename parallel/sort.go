package parallel

import (
	"math"
	"reflect"

	"github.com/unimem/unimem"
)

// Sort sorts s in ascending order, as [slices.Sort] does: NaNs come first, and -0 equals 0. Equal elements keep their order.
// It needs scratch memory of the size of s.
func Sort[T Number](on unimem.Launcher, s []T) error {
	c := begin("Sort", on)
	if len(s) > 0 {
		sortWithWords[T, noValue](c, s, nil)
	}
	return c.end()
}

// SortByKey sorts keys as [Sort] does, and moves each value along with its key. Values with equal keys keep their order. The
// slices must have the same length, and may not overlap. It needs scratch memory of the size of both, and up to 16 more bytes
// for each value that is not one aligned word of 4 or 8 bytes.
func SortByKey[K Number, V any](on unimem.Launcher, keys []K, values []V) error {
	c, n := begin("SortByKey", on), len(keys)
	switch size := sizeOf[V](); {
	case len(values) != n:
		c.refuse("there are %d keys and %d values; give them the same length", n, len(values))
	case overlap(keys, values):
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

// sortWithIndexes sorts the values' indexes, and moves the values only at the end.
func sortWithIndexes[I word, K Number, V any](c *call, keys []K, values []V) {
	n := len(keys)
	if !c.reserve(roomFor[I](n) + roomFor[V](n) + roomForSort[K, I](c, n)) {
		return
	}
	indexes, old := take[I](c, n), take[V](c, n)
	sortIndexes := func() {
		forEach(c, n, countUp[I]{indexes})
		sortNumbers(c, keys, indexes)
	}
	switch wordBytes(values) {
	case 1:
		permute(c, viewAs[uint8](values), viewAs[uint8](old), indexes, sortIndexes)
	case 2:
		permute(c, viewAs[uint16](values), viewAs[uint16](old), indexes, sortIndexes)
	case 4:
		permute(c, viewAs[uint32](values), viewAs[uint32](old), indexes, sortIndexes)
	default:
		permute(c, viewAs[uint64](values), viewAs[uint64](old), indexes, sortIndexes)
	}
}

// permute copies the values before it sorts, so that values which are not shared fail the call while the keys are untouched.
func permute[W, I word](c *call, values, old []W, indexes []I, sortIndexes func()) {
	forEach(c, len(values), copyWords[W]{old, values})
	sortIndexes()
	forEach(c, len(values), gather[W, I]{values, old, indexes, len(values) / len(indexes)})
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
	if sizeOf[K]() == 1 {
		forEach(c, n, copyWords[uint8]{viewAs[uint8](keys), viewAs[uint8](k.keys)})
		if isValue[V]() {
			forEach(c, n, copyWords[V]{values, k.values})
		}
	}
}
