//go:build ignore

package binary

type (
	littleEndian struct{}
	bigEndian    struct{}
)

var (
	LittleEndian littleEndian
	BigEndian    bigEndian
)

func (littleEndian) Uint16(b []byte) uint16 { return uint16(get(b, 2, false)) }
func (littleEndian) Uint32(b []byte) uint32 { return uint32(get(b, 4, false)) }
func (littleEndian) Uint64(b []byte) uint64 { return get(b, 8, false) }

func (littleEndian) PutUint16(b []byte, v uint16) { put(b, uint64(v), 2, false) }
func (littleEndian) PutUint32(b []byte, v uint32) { put(b, uint64(v), 4, false) }
func (littleEndian) PutUint64(b []byte, v uint64) { put(b, v, 8, false) }

func (bigEndian) Uint16(b []byte) uint16 { return uint16(get(b, 2, true)) }
func (bigEndian) Uint32(b []byte) uint32 { return uint32(get(b, 4, true)) }
func (bigEndian) Uint64(b []byte) uint64 { return get(b, 8, true) }

func (bigEndian) PutUint16(b []byte, v uint16) { put(b, uint64(v), 2, true) }
func (bigEndian) PutUint32(b []byte, v uint32) { put(b, uint64(v), 4, true) }
func (bigEndian) PutUint64(b []byte, v uint64) { put(b, v, 8, true) }

func get(b []byte, size int, isBig bool) (v uint64) {
	_ = b[size-1] // the index that Go's panic names
	for i := range size {
		v |= uint64(b[i]) << shift(i, size, isBig)
	}
	return v
}

func put(b []byte, v uint64, size int, isBig bool) {
	_ = b[size-1]
	for i := range size {
		b[i] = byte(v >> shift(i, size, isBig))
	}
}

func shift(i, size int, isBig bool) uint {
	if isBig {
		i = size - 1 - i
	}
	return 8 * uint(i)
}
