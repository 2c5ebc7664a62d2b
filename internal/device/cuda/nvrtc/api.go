package nvrtc

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "api.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/signals"
)

// openLibrary loads a shared library for the life of the process.
func openLibrary(name string) (unsafe.Pointer, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var message [1024]C.char
	library := C.unimem_nvrtc_open(cName, &message[0], C.size_t(len(message)))
	if library == nil {
		return nil, errors.New(C.GoString(&message[0]))
	}
	return library, nil
}

// A library is the functions of one loaded NVRTC.
type library struct {
	functions        *C.unimem_nvrtc
	firstCompilation sync.Once
}

// bind loads the named NVRTC, and returns the file that it is in too.
func bind(name string) (l *library, path string, err error) {
	handle, err := openLibrary(name)
	if err != nil {
		return nil, "", err
	}
	l = &library{functions: new(C.unimem_nvrtc)}
	if missing := C.unimem_nvrtc_bind(l.functions, handle); missing != nil {
		C.dlclose(handle)
		return nil, "", fmt.Errorf("%s lacks %s", name, C.GoString(missing))
	}
	if path := C.unimem_nvrtc_path(l.functions); path != nil {
		return l, C.GoString(path), nil
	}
	return l, name, nil
}

func (l *library) check(operation string, result C.nvrtcResult) error {
	if result == C.UNIMEM_NVRTC_SUCCESS {
		return nil
	}
	return fmt.Errorf("NVRTC could not %s: %s", operation, C.GoString(C.unimem_nvrtcGetErrorString(l.functions, result)))
}

func (l *library) version() (major, minor int, err error) {
	var cMajor, cMinor C.int
	err = l.check("report its version", C.unimem_nvrtcVersion(l.functions, &cMajor, &cMinor))
	return int(cMajor), int(cMinor), err
}

func (l *library) supportedArchs() ([]int, error) {
	var count C.int
	if err := l.check("count its architectures", C.unimem_nvrtcGetNumSupportedArchs(l.functions, &count)); err != nil {
		return nil, err
	}
	if count <= 0 {
		return nil, errors.New("NVRTC supports no architecture")
	}
	cArchs := make([]C.int, count)
	if err := l.check("list its architectures", C.unimem_nvrtcGetSupportedArchs(l.functions, &cArchs[0])); err != nil {
		return nil, err
	}
	archs := make([]int, count)
	for i, arch := range cArchs {
		archs[i] = int(arch)
	}
	return archs, nil
}

// output is what one run of the compiler made. The PTX ends in NUL. A virtual architecture gives no cubin.
type output struct {
	ptx, cubin []byte
	instances  []string // the symbol of each of the source's
}

// A sourceError is the compiler's log for source that it rejected.
type sourceError = kernel.Refusal

// NVRTC looks for a header beside the source before it tries the user's folders, so the source lies where
// no file can. The option --no-source-include would also keep a header from finding its neighbours.
const nowhere = "/dev/null/"

// Before 13.1, NVRTC's first compilation in a process takes three signals, and exits if it gets SIGINT or SIGTERM.
// It returns their handlers without SA_ONSTACK, after which one of them crashes Go. So the first is a throwaway,
// whose option names no diagnostic: that ends it just after it has taken them.
func (l *library) passFirstCompilation() {
	if major, minor, _ := l.version(); major == 13 && minor >= 1 {
		return
	}
	signalsMu.Lock()
	defer signalsMu.Unlock()
	defer signals.Keep(syscall.SIGINT, syscall.SIGTERM, syscall.SIGXFSZ)()
	_, _ = l.runProgram(kernel.Source{Text: "#error"}, headerSet{}, "", []string{"--diag-error=999999"})
}

// signalsMu keeps one NVRTC's handlers from being taken for the program's, and put back after another's first compilation.
var signalsMu sync.Mutex

func (c *Compiler) run(source kernel.Source, appendix string, options []string) (output, error) {
	c.firstCompilation.Do(c.passFirstCompilation)
	return c.runProgram(source, c.headers(source), appendix, options)
}

func (l *library) runProgram(source kernel.Source, builtin headerSet, appendix string, options []string) (output, error) {
	body, headers := inMemory(source, builtin)
	text, free := cStrings([]string{"#line 1 \"" + kernel.FileName + "\"\n" + body + appendix, nowhere + kernel.FileName})
	defer free()
	names, free := cStrings(headers.names)
	defer free()
	contents, free := cStrings(headers.contents)
	defer free()
	instances, free := cStrings(source.Instances)
	defer free()
	cOptions, free := cStrings(options)
	defer free()

	var program C.nvrtcProgram
	result := C.unimem_nvrtcCreateProgram(l.functions, &program, text[0], text[1], C.int(len(names)), &contents[0], &names[0])
	if err := l.check("take the source", result); err != nil {
		return output{}, err
	}
	defer C.unimem_nvrtcDestroyProgram(l.functions, &program)
	for _, name := range instances {
		if err := l.check("take the name of an instance", C.unimem_nvrtcAddNameExpression(l.functions, program, name)); err != nil {
			return output{}, err
		}
	}

	if result := C.unimem_nvrtcCompileProgram(l.functions, program, C.int(len(cOptions)), &cOptions[0]); result != C.UNIMEM_NVRTC_SUCCESS {
		return output{}, l.compileError(program, result)
	}
	ptx, err := l.fetch("return the PTX",
		func(size *C.size_t) C.nvrtcResult { return C.unimem_nvrtcGetPTXSize(l.functions, program, size) },
		func(data *C.char) C.nvrtcResult { return C.unimem_nvrtcGetPTX(l.functions, program, data) })
	if err != nil {
		return output{}, err
	}
	symbols := make([]string, len(instances))
	for i, name := range instances {
		var symbol *C.char
		if err := l.check("find "+source.Instances[i], C.unimem_nvrtcGetLoweredName(l.functions, program, name, &symbol)); err != nil {
			return output{}, err
		}
		symbols[i] = C.GoString(symbol)
	}
	cubin, err := l.fetch("return the cubin",
		func(size *C.size_t) C.nvrtcResult { return C.unimem_nvrtcGetCUBINSize(l.functions, program, size) },
		func(data *C.char) C.nvrtcResult { return C.unimem_nvrtcGetCUBIN(l.functions, program, data) })
	return output{ptx, cubin, symbols}, err
}

func (l *library) compileError(program C.nvrtcProgram, result C.nvrtcResult) error {
	data, err := l.fetch("return its log",
		func(size *C.size_t) C.nvrtcResult { return C.unimem_nvrtcGetProgramLogSize(l.functions, program, size) },
		func(data *C.char) C.nvrtcResult { return C.unimem_nvrtcGetProgramLog(l.functions, program, data) })
	log := strings.ReplaceAll(strings.Trim(string(data), "\x00\n "), nowhere, "")
	switch {
	case err != nil || log == "":
		return errors.Join(l.check("compile", result), err)
	case result == C.UNIMEM_NVRTC_ERROR_COMPILATION:
		return sourceError(log)
	}
	return fmt.Errorf("%w\n%s", l.check("compile", result), log)
}

// fetch gets a result that NVRTC returns in two calls, its size and then its bytes.
func (l *library) fetch(operation string, getSize func(*C.size_t) C.nvrtcResult, get func(*C.char) C.nvrtcResult) ([]byte, error) {
	var size C.size_t
	if err := l.check(operation, getSize(&size)); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, l.check(operation, get((*C.char)(unsafe.Pointer(&data[0]))))
}

func cStrings(texts []string) (pointers []*C.char, free func()) {
	for _, text := range texts {
		pointers = append(pointers, C.CString(text))
	}
	return pointers, func() {
		for _, pointer := range pointers {
			C.free(unsafe.Pointer(pointer))
		}
	}
}
