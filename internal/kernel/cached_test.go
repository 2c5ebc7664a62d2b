package kernel

import (
	"errors"
	"reflect"
	"testing"
)

func TestCachedKeepsTheWholeProgram(t *testing.T) {
	t.Setenv("UNIMEM_CACHE", t.TempDir())
	var signature Signature
	signature.add(Param{Size: 8, Type: "const Mode*", Pointer: true, Const: true, Value: Value{4, 4, kindSigned, 4, true, nil}}, 8)
	want := &Program{
		Code:      []byte("\n\x00\xffcode\n"),
		Kernels:   []Info{{"ns::add", "_ZN2ns3addEPf", signature, Waits, true, 64}},
		Skipped:   []Skipped{{"odd\nname", reasonUnnamed}},
		Variables: []Variable{{"gain", "gain", signature.Params[0]}},
	}
	failure := errors.New("syntax error")
	fail := func() (*Program, error) { return nil, failure }
	if _, err := new(Source).Cached([]string{"k"}, nil, fail); !errors.Is(err, failure) {
		t.Fatalf("got %v, want the compiler's error", err)
	}
	for _, compile := range []func() (*Program, error){func() (*Program, error) { return want, nil }, fail} {
		if got, err := new(Source).Cached([]string{"k"}, nil, compile); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
}
