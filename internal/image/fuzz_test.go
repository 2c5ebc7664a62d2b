package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/fuzzbound"
)

func FuzzParseTarget(f *testing.F) {
	for _, name := range []string{"cpu", "sm_90", "sm_100a", "compute_80", "sm_090", "sm_90\n", "SM_90"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if target, err := ParseTarget(name); err == nil && (target.String() != name || target.IsGPU() && !target.runsOn(target.Arch)) {
			t.Errorf("%q is read as %#v", name, target)
		}
	})
}

// The model is the grammar of what may precede PTX's version.
func FuzzIsPTX(f *testing.F) {
	for _, text := range []string{".version 8.0", "// a\n/* b\n*/ .version\t7", "/* a */ int x; /* b */ .version 7", "/*/ .version 7", "// .version 7"} {
		f.Add([]byte(text))
	}
	model := regexp.MustCompile(`\A(?:\s|//[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*\.version\s`)
	f.Fuzz(func(t *testing.T, text []byte) {
		if got := isPTX(text); got != model.Match(text) {
			t.Errorf("%q: got %v", text, got)
		}
	})
}

// Neither comments nor the layout of a declaration decide whether a variable is managed.
func FuzzManagedPTX(f *testing.F) {
	f.Add("", uint8(0), uint8(0))
	f.Add("a/b", uint8(1), uint8(1))
	f.Add("\n.global .attribute(.managed) .u32 old;\n", uint8(2), uint8(2))
	f.Add(`"`, uint8(3), uint8(3))
	f.Fuzz(func(t *testing.T, comment string, layout, form uint8) {
		if strings.Contains(comment, "*/") {
			t.Skip("the text would end its comment")
		}
		gap := []string{" ", "\n\t", "/*" + comment + " */", " //" + strings.ReplaceAll(comment, "\n", "") + "\r\n"}[layout%4]
		declaration := []string{
			".global .attribute(.managed) .u32 bias;",
			".visible .global .attribute ( .managed ) .align 4 .b8 bias[16] = {1};",
			".global .attribute(.unified(19,95), .managed) .u32 bias[2][3];",
			".global .u32 .attribute(.managed, .unified(19,95)) bias [ 4 ];",
		}[form%4]
		start := ".version 8.0\n.file 1 \"/*.managed\"\n/*" + comment + " */"
		if err := RefuseManagedPTX([]byte(start + ".global .u32 plain;")); err != nil {
			t.Errorf("a comment is refused: %v", err)
		}
		ptx := start + strings.ReplaceAll(declaration, " ", gap)
		if err := RefuseManagedPTX([]byte(ptx)); err == nil || !strings.Contains(err.Error(), "variable bias is") {
			t.Errorf("%q: got %v", ptx, err)
		}
	})
}

func TestTargetsCannotMultiplyTheirCode(t *testing.T) {
	code := []byte(".version 7.0\n" + strings.Repeat(" ", 1<<20) + "\x00")
	var targets []string
	for arch := 10; arch < 1000; arch++ {
		targets = append(targets, fmt.Sprintf(`{"target":"compute_%d","offset":0,"size":%d}`, arch, len(code)))
	}
	data := seal([]byte(`{"targets":[`+strings.Join(targets, ",")+`]}`), code)
	fuzzbound.Memory(t, len(data), func() { wantRefusal(t, data, "have more code than it holds") })
}

func TestSymbolsCannotMultiplyTheirName(t *testing.T) {
	cubin := sample(t, "plain.cubin")
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		t.Fatal(err)
	}
	const sectionsAt, sectionBytes, placeAt = 40, 64, 24
	for i, s := range file.Sections {
		content := map[string][]byte{
			".symtab": make([]byte, 4000*elf.Sym64Size),
			".strtab": append(bytes.Repeat([]byte{'x'}, 100_000), 0),
		}[s.Name]
		if content != nil {
			place := cubin[int(binary.LittleEndian.Uint64(cubin[sectionsAt:]))+i*sectionBytes+placeAt:]
			binary.LittleEndian.PutUint64(place, uint64(len(cubin)))
			binary.LittleEndian.PutUint64(place[8:], uint64(len(content)))
			cubin = append(cubin, content...)
		}
	}
	fuzzbound.Memory(t, len(cubin), func() { read(t, cubin) })
}
