//go:build linux && amd64 && cgo

package wasm

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// sized puts its length before something of less than 128 bytes.
func sized(s string) string { return string([]byte{byte(len(s))}) + s }

// A sections is a module's, by their numbers.
type sections map[byte]string

// module returns one that exports the function k(i32), but for some changes.
func module(changes sections) []byte {
	all := sections{1: "\x02\x60\x01\x7f\x00\x60\x00\x00", 3: "\x01\x00", 7: "\x01\x01k\x00\x00", 10: "\x01" + sized("\x00\x0b")}
	code := "\x00asm\x01\x00\x00\x00"
	for id := range byte(14) {
		if content, ok := changes[id]; ok {
			all[id] = content
		}
		if all[id] != "" {
			code += string([]byte{id}) + sized(all[id])
		}
	}
	return []byte(code)
}

func body(instructions string) sections {
	return sections{10: "\x01" + sized("\x00"+instructions+"\x0b")}
}

func TestBadModulesGetClearErrors(t *testing.T) {
	r := newRig(t)
	const huge = "\xff\xff\xff\xff\x07"
	imports := func(from, name, what string) sections { return sections{2: "\x01" + sized(from) + sized(name) + what} }
	for text, code := range map[string][]byte{
		"it may be truncated":                         testKernels[:len(testKernels)/2],
		"at byte 0: it needs 8 more bytes":            []byte("\x00asm"),
		"no component":                                []byte("\x00asm\x0d\x00\x01\x00"),
		"text format":                                 []byte(";; kernels\n(module)"),
		"is an object file":                           module(sections{0: sized("linking")}),
		"section 13 is repeated, out of order or not": module(sections{13: "\x00"}),
		"declares 1 functions and has code for 0":     module(sections{10: ""}),
		"there is no function 9":                      module(sections{7: "\x01\x01k\x00\x09"}),
		"there is no type 5":                          module(sections{3: "\x01\x05"}),
		"function 0 cannot be the start":              module(sections{8: "\x00"}),
		"module is invalid: invalid function":         module(body("\x6a")),
		"the instruction 0x12 at byte":                module(body("\x20\x00\x12\x00")),
		"more than 50000 locals":                      module(sections{10: "\x01" + sized("\x01"+huge+"\x7f\x0b")}),
		"a list of 2147483647 items":                  module(sections{9: "\x01\x01\x00" + huge}),
		"it needs 2147483647 more bytes":              module(sections{11: "\x01\x01" + huge}),
		"tables of 1048576 entries":                   module(sections{4: "\x01\x70\x00" + huge}),
		"build it with --target=wasm32":               module(sections{5: "\x01\x04\x01"}),
		"wants 16384 KiB of memory of its own":        module(sections{5: "\x01\x00\x80\x02"}),
		"cannot be instantiated: data[0]":             module(sections{5: "\x01\x00\x01", 11: "\x01\x00\x41\x80\x80\x80\x08\x0b\x01x"}),
		"with no WASI":                                module(imports("wasi_snapshot_preview1", "fd_write", "\x00\x00")),
		"compile it with -mbulk-memory":               module(imports("env", "memcpy", "\x00\x00")),
		"without -shared":                             module(imports("env", "__memory_base", "\x03\x7f\x00")),
		`imports "unimem.dma_list"`:                   module(imports("unimem", "dma_list", "\x00\x00")),
		"unimem.dma_get with a wrong signature":       module(imports("unimem", "dma_get", "\x00\x00")),
	} {
		_, err := r.Load(code)
		must.Fail(t, err, nil, text)
	}
	x := r.words(3)
	r.run("fill", unimem.Over(3), x, 3, 1)
	wantSteps(t, x, 1, 1)
}

func TestDamagedModulesNeverLoseTheDevice(t *testing.T) {
	r := newRig(t)
	random, refused := rand.New(rand.NewPCG(3, 4)), 0
	const rounds = 60
	for range rounds {
		code := slices.Clone(testKernels)
		code[random.IntN(len(code)/2)] = byte(random.Uint32())
		if m, err := r.Load(code); err != nil {
			refused++
		} else {
			must.Succeed(t, m.Close())
		}
	}
	if refused == 0 || refused == rounds {
		t.Errorf("%d of %d were refused, so not all ways were taken", refused, rounds)
	}
	r.load(testKernels)
}

func TestAModulesNamesCannotSteerATerminal(t *testing.T) {
	const name, escaped = "a\x1b[2J\n\u009b", `a\x1b[2J\n\u009b`
	r := newRig(t)
	r.load(module(sections{7: "\x01" + sized(name) + "\x00\x00"}))
	_, err := r.module.Kernel("k")
	must.Fail(t, err, nil, "the module exports "+escaped)
	_, err = r.module.Kernel(name)
	must.Fail(t, err, nil, escaped+`": the name has a character that is not printable`)

	// The section of names, which gives one to function 0, comes last.
	const trap, function = "\x00", "a\x1b[2J\u009b"
	r.load(append(module(body(trap)), "\x00"+sized(sized("name")+"\x01"+sized("\x01\x00"+sized(function)))...))
	r.run("k", one, 0)
	must.Fail(t, r.Sync(), unimem.ErrDeviceLost, `trap in function a\x1b[2J\u009b`)
}

func TestMissingAndUnfitExports(t *testing.T) {
	r := newRig(t)
	wantKernelError := func(name, text string) {
		t.Helper()
		_, err := r.module.Kernel(name)
		must.Fail(t, err, nil, text)
	}
	wantKernelError("fil", `no kernel is named "fil": the module exports fill, add, `)
	wantKernelError("memory", `no kernel is named "memory"`)
	wantKernelError("twice", "kernel twice returns a value")
	wantKernelError("by_value", "kernel by_value takes pair by value as parameter 2")
	must.Fail(t, r.module.SetGlobal("variable", 1), nil, "pass the value as an argument")
	r.load(module(sections{1: "\x01\x60\x01\x7b\x00"}))
	wantKernelError("k", "takes a vector or a reference as parameter 1")
	r.load(module(sections{7: ""}))
	wantKernelError("k", "the module exports none")
}

func TestMemoryMayBeImportedSharedOrBounded(t *testing.T) {
	r := newRig(t)
	for _, memory := range []sections{{}, {5: "\x01\x01\x01\x01"}, {5: "\x01\x03\x01\x02"}, {2: "\x01\x03env\x06memory\x02\x03\x01\x02"}} {
		memory[10] = body("\x20\x00\x41\x2a\x36\x02\x00")[10] // *p = 42
		r.load(module(memory))
		x := r.words(1)
		r.run("k", one, x)
		must.Equal(t, fmt.Sprintf("with %q", memory), x[0], 42)
	}
}

func TestStartRunsWithinTheFirstLaunch(t *testing.T) {
	r := newRig(t)
	withStart := func(start string) []byte {
		// The global is exported, so that its name tells it from a stack pointer. k stores it.
		return module(sections{
			3: "\x02\x00\x01", 6: "\x01\x7f\x01\x41\x05\x0b", 7: "\x02\x01k\x00\x00\x01g\x03\x00", 8: "\x01",
			10: "\x02" + sized("\x00\x20\x00\x23\x00\x36\x02\x00\x0b") + sized("\x00"+start+"\x0b"),
		})
	}
	x := r.words(1)
	r.load(withStart("\x23\x00\x41\x01\x6a\x24\x00")) // g++
	for range 2 {
		r.run("k", one, x)
		must.Equal(t, "the global", x[0], 6)
	}
	r.load(withStart("\x03\x40\x0c\x00\x0b")) // endless
	r.load(withStart("\x00"))
	r.run("k", one, x)
	must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "kernel k failed: trap, while its module was starting")
}

func TestConstructorsRunOnceInEachInstance(t *testing.T) {
	r := newRig(t)
	counts := r.words(1024)
	for range 2 {
		r.run("count_constructions", unimem.Over(len(counts)), counts)
		wantSteps(t, counts, 1, 0)
	}
}

func TestCodeNeedsADeviceOfItsKind(t *testing.T) {
	_, err := newRig(t).Compile(cudaKernels)
	must.Fail(t, err, unimem.ErrNoDevice, "CUDA C++ needs cuda, cpu or sim")
	rt, err := unimem.Open(unimem.Options{Devices: []string{"cpu"}})
	must.Succeed(t, err)
	_, err = rt.Load(testKernels)
	must.Fail(t, err, unimem.ErrNoDevice, "a WebAssembly module needs wasm32")
	must.Succeed(t, rt.Close())
}

func TestOnlyThisPackageLinksWazero(t *testing.T) {
	const root = "github.com/unimem/unimem"
	if _, err := exec.LookPath("go"); err != nil {
		testneed.Missing(t, "go", err)
	}
	for path, links := range map[string]bool{root: false, root + "/wasm": true} {
		list, err := exec.Command("go", "list", "-deps", path).Output()
		if err != nil {
			testneed.Missing(t, "source", err)
		}
		must.Equal(t, path+" links wazero", strings.Contains(string(list), "wazero"), links)
	}
}

func TestTheRootPackageNeedsOneOtherModule(t *testing.T) {
	const root = "github.com/unimem/unimem"
	list, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", root).Output()
	if err != nil {
		testneed.Missing(t, "source", err)
	}
	for module := range strings.FieldsSeq(string(list)) {
		if module != root && module != "golang.org/x/sys" {
			t.Errorf("the root package depends on %s", module)
		}
	}
}
