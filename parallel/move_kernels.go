package parallel

// patternWords is how much of an element one kernel of [Fill] carries.
const patternWords = 32

// fillWords repeats the first width words of a pattern. It writes all of s, which therefore is not uploaded.
type fillWords[W word] struct {
	s       []W
	width   int
	pattern [patternWords]W
}

func (k fillWords[W]) At(i int) {
	if k.width == 1 {
		k.s[i] = k.pattern[0]
	} else {
		k.s[i] = k.pattern[i%k.width]
	}
}

const rowWords = 8

// fillRows is fillWords for a core, which would spend most of its time in calling At for each word.
type fillRows[W word] struct {
	rows [][rowWords]W
	row  [rowWords]W
}

func (k fillRows[W]) At(i int) { k.rows[i] = k.row }

// fillParts sets count words of each element, from its word first on. An element has width words.
type fillParts[W word] struct {
	s                   []W
	width, first, count int
	pattern             [patternWords]W
}

func (k fillParts[W]) At(i int) { k.s[i/k.count*k.width+k.first+i%k.count] = k.pattern[i%k.count] }

type copyWords[W any] struct{ dst, src []W }

func (k copyWords[W]) At(i int) { k.dst[i] = k.src[i] }

// countUp sets each element to its index.
type countUp[I word] struct{ s []I }

func (k countUp[I]) At(i int) { k.s[i] = I(i) }

// gather sets keys to sorted, and element i of values to element from[i] of old. An element has width words, and At moves one word.
type gather[K, W, I word] struct {
	keys, sorted []K
	values, old  []W
	from         []I
	width        int
}

func (k gather[K, W, I]) At(i int) {
	k.values[i] = k.old[int(k.from[i/k.width])*k.width+i%k.width]
	if i < len(k.keys) {
		k.keys[i] = k.sorted[i]
	}
}
