package kernel

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/unimem/unimem/internal/mem"
)

// CheckDestination reports whether a variable of type p can be read into a Go value of type t, which is no slice.
// It can if [Param.Encode] takes such values.
func (p *Param) CheckDestination(t reflect.Type) error {
	if t.Kind() == reflect.Interface {
		return fmt.Errorf("the value is the interface %s, but the variable is %s", t, p)
	}
	_, err := p.Encode(reflect.Zero(t).Interface())
	return err
}

// Decode undoes [Param.Encode]. It returns the bytes of a Go value of type t, which has passed CheckDestination.
func (p *Param) Decode(t reflect.Type, data []byte) ([]byte, error) {
	switch {
	case p.isUntyped() || p.Value.isAggregate():
	case t == reflect.TypeFor[int]():
		n, err := p.decodeInt(data)
		return mem.BytesOf([]int{n}), err
	case t == reflect.TypeFor[float64]():
		return mem.BytesOf([]float64{decodeFloat(data)}), nil
	}
	return data, nil
}

func decodeFloat(data []byte) float64 {
	if len(data) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data))
}

func (p *Param) decodeInt(data []byte) (int, error) {
	if p.Value.Elem == kindFloat {
		// This is refused whatever the value, so that a program does not begin to fail when its data changes.
		return 0, fmt.Errorf("the value is an int, but the variable is %s; read it into a float64", p)
	}
	var extension byte
	if p.Value.Elem != kindUnsigned && int8(data[len(data)-1]) < 0 {
		extension = 0xff
	}
	n := 0
	for i := range max(len(data), 8) {
		b := extension
		if i < len(data) {
			b = data[i]
		}
		n |= int(b) << (8 * i)
		if (i >= 8 && b != extension) || (i == 7 && (n < 0) != (extension != 0)) {
			return 0, fmt.Errorf("the variable's %s is too large for an int; read it into a value of its own type", p)
		}
	}
	return n, nil
}
