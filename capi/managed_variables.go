package main

// #include "core.h"
import "C"

import (
	"debug/elf"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"github.com/unimem/unimem/internal/device/cuda/gpucode"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/printable"
)

// um_go_check_code fails for code that has __managed__ variables. The code is at image, or else in the file at path. An
// image that lies in a program or a library comes with the path of that, and the address at which it is loaded.
//
//export um_go_check_code
func um_go_check_code(image, path, base C.uintptr_t, isProgramsOwn *C.bool) C.int {
	var names []string
	// Code that cannot be read is for the driver to refuse.
	guard(func() error {
		memory := gpucode.Memory(readUpTo)
		if image == 0 {
			code, err := os.ReadFile(memory.Text(uintptr(path)))
			names = gpucode.ManagedVariables(code)
			return err
		}
		if path != 0 {
			host := hostFileAt(memory.Text(uintptr(path)))
			*isProgramsOwn = C.bool(host.hasCodeAt(uintptr(image - base)))
			if bool(*isProgramsOwn) && !host.hasVariables {
				return nil
			}
		}
		names = gpucode.ManagedVariables(memory.Code(uintptr(image)))
		return nil
	})
	if len(names) == 0 {
		return C.UNIMEM_OK
	}
	for i, symbol := range names {
		names[i] = printable.Text(demangle.Filter(symbol))
	}
	return report(fmt.Errorf("`unimem run` cannot serve __managed__ variables, and the program has: %s; use cudaMallocManaged, or run it without unimem",
		strings.Join(names, ", ")))
}

// A hostFile is a program or a library. If nvcc has compiled code into it, its sections tell whether any of that code has
// __managed__ variables. That spares a look at each of the many images of a library such as cuBLAS.
type hostFile struct {
	code         []mem.Span // by the addresses in the file
	hasVariables bool
}

func (f hostFile) hasCodeAt(addr uintptr) bool {
	for _, section := range f.code {
		if section.Contains(mem.Span{Addr: addr, Bytes: 1}) {
			return true
		}
	}
	return false
}

var hostFiles sync.Map // of hostFile, by path

func hostFileAt(path string) (host hostFile) {
	if known, ok := hostFiles.Load(path); ok {
		return known.(hostFile)
	}
	file, err := elf.Open(path)
	if err != nil {
		return host
	}
	defer func() { _ = file.Close() }()
	for _, name := range []string{".nvFatBinSegment", ".nv_fatbin"} {
		if s := file.Section(name); s != nil {
			host.code = append(host.code, mem.Span{Addr: uintptr(s.Addr), Bytes: int64(s.Size)})
		}
	}
	host.hasVariables = file.Section("__nv_managed_data__") != nil
	hostFiles.Store(path, host)
	return host
}
