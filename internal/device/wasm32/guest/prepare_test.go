package guest

import (
	"bytes"
	_ "embed"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/unimem/unimem/internal/kernel"
)

//go:embed testdata/instructions.wasm
var instructions []byte

func prepare(t *testing.T) *kernel.Program {
	t.Helper()
	program, err := Prepare(instructions)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestChecksGoOnlyWhereTheStackPointerChanges(t *testing.T) {
	code := prepare(t).Code
	const ownBytes = 2 * PageBytes
	if checks := bytes.Count(code, stackCheck(0, StackLimit(ownBytes))); checks != 2 {
		t.Errorf("there are %d checks, but one function makes a frame and gives it up", checks)
	}
	config := wazero.NewRuntimeConfigInterpreter().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesThreads)
	if _, err := wazero.NewRuntimeWithConfig(t.Context(), config).CompileModule(t.Context(), code); err != nil {
		t.Error(err)
	}
}

// The compiler above emits none of these.
func TestLengthsOfInstructions(t *testing.T) {
	for _, instruction := range []string{
		"\x02\x80\x01", "\x05", "\x1c\x01\x7f", "\x25\x00", "\x26\x00", "\xc4", "\xd0\x70", "\xd1", "\xd2\x81\x00",
		"\xfc\x07", "\xfc\x08\x01\x00", "\xfc\x09\x01", "\xfc\x0c\x01\x00", "\xfc\x0d\x01", "\xfc\x0e\x00\x01", "\xfc\x11\x00",
		"\xfe\x00\x02\x00", "\xfe\x01\x02\x80\x01",
	} {
		r := reader{data: []byte(instruction + "\x0b\x0b"), err: new(error)}
		if r.instruction(); *r.err != nil || r.offset != len(instruction) {
			t.Errorf("%x is taken to have %d bytes: %v", instruction, r.offset, *r.err)
		}
	}
}

func TestSignaturesComeFromDebuggingInformation(t *testing.T) {
	info, err := prepare(t).Find("types")
	if err != nil {
		t.Fatal(err)
	}
	type param struct {
		text       string
		readOnly   bool
		valueBytes int
	}
	var got []param
	for _, p := range info.Signature.Params {
		got = append(got, param{p.String(), p.ReadOnly(), p.Value.Size})
	}
	want := []param{
		{"const volatile char*", true, 1}, {"opaque*", false, 0}, {"point*", false, 8}, {"const int(*)[2][3]", true, 24},
		{"function*", false, 0}, {"const char* const*", true, 4}, {"signed char", false, 1}, {"unsigned long long", false, 8},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestDebuggingInformationThatEndsInsideANumber(t *testing.T) {
	damaged := slices.Clone(instructions)
	m, err := parse(damaged)
	if err != nil {
		t.Fatal(err)
	}
	info := m.custom[".debug_info"]
	info[len(info)-1] = 0x80
	if program, err := Prepare(damaged); err != nil || len(program.Kernels) != 3 {
		t.Errorf("got %v, %v", program, err)
	}
}

// Whatever comes out must be a module that this package can read again, with parameters that can be packed.
func FuzzPrepare(f *testing.F) {
	f.Add(instructions)
	f.Fuzz(func(t *testing.T, data []byte) {
		program, err := Prepare(data)
		if err != nil {
			return
		}
		if _, err := parse(program.Code); err != nil {
			t.Fatal(err)
		}
		for _, k := range program.Kernels {
			params := make([]byte, k.Signature.Size)
			for _, p := range k.Signature.Params {
				_, _, _ = p.PackScalar(params, 1), p.PackScalar(params, 0.5), p.PackScalar(params, nil)
			}
		}
	})
}
