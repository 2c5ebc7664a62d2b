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
	"slices"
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

// bind directs the other functions of this file to the named library, and returns the file that it is in.
func bind(name string) (path string, err error) {
	library, err := openLibrary(name)
	if err != nil {
		return "", err
	}
	if missing := C.unimem_nvrtc_bind(library); missing != nil {
		C.dlclose(library)
		return "", fmt.Errorf("%s lacks %s", name, C.GoString(missing))
	}
	if path := C.unimem_nvrtc_path(); path != nil {
		return C.GoString(path), nil
	}
	return name, nil
}

func check(operation string, result C.nvrtcResult) error {
	if result == C.UNIMEM_NVRTC_SUCCESS {
		return nil
	}
	return fmt.Errorf("NVRTC could not %s: %s", operation, C.GoString(C.unimem_nvrtcGetErrorString(result)))
}

func version() (major, minor int, err error) {
	var cMajor, cMinor C.int
	err = check("report its version", C.unimem_nvrtcVersion(&cMajor, &cMinor))
	return int(cMajor), int(cMinor), err
}

func supportedArchs() ([]int, error) {
	var count C.int
	if err := check("count its architectures", C.unimem_nvrtcGetNumSupportedArchs(&count)); err != nil {
		return nil, err
	}
	if count <= 0 {
		return nil, errors.New("NVRTC supports no architecture")
	}
	cArchs := make([]C.int, count)
	if err := check("list its architectures", C.unimem_nvrtcGetSupportedArchs(&cArchs[0])); err != nil {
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
type sourceError string

func (e sourceError) Error() string { return string(e) }

// NVRTC looks for a header beside the source before it tries the user's folders, so the source lies where
// no file can. The option --no-source-include would also keep a header from finding its neighbours.
const nowhere = "/dev/null/"

// Before 13.1, NVRTC's first compilation in a process takes three signals, and exits if it gets SIGINT or SIGTERM.
// It returns their handlers without SA_ONSTACK, after which one of them crashes Go. So the first is a throwaway,
// whose option names no diagnostic: that ends it just after it has taken them.
var passFirstCompilation = sync.OnceFunc(func() {
	if major, minor, _ := version(); major == 13 && minor >= 1 {
		return
	}
	defer signals.Keep(syscall.SIGINT, syscall.SIGTERM, syscall.SIGXFSZ)()
	_, _ = runProgram(kernel.Source{Text: "#error"}, "", []string{"--diag-error=999999"})
})

func run(source kernel.Source, appendix string, options []string) (output, error) {
	passFirstCompilation()
	return runProgram(source, appendix, options)
}

func runProgram(source kernel.Source, appendix string, options []string) (output, error) {
	text, free := cStrings([]string{"#line 1 \"" + kernel.FileName + "\"\n" + source.Text + appendix, nowhere + kernel.FileName})
	defer free()
	names, free := cStrings(slices.Concat([]string{kernel.DefinesName}, builtinHeaders().names, source.Library.Names))
	defer free()
	contents, free := cStrings(slices.Concat([]string{source.DefinesHeader()}, builtinHeaders().contents, make([]string, len(source.Library.Names))))
	defer free()
	instances, free := cStrings(source.Instances)
	defer free()
	cOptions, free := cStrings(options)
	defer free()

	var program C.nvrtcProgram
	result := C.unimem_nvrtcCreateProgram(&program, text[0], text[1], C.int(len(names)), &contents[0], &names[0])
	if err := check("take the source", result); err != nil {
		return output{}, err
	}
	defer C.unimem_nvrtcDestroyProgram(&program)
	for _, name := range instances {
		if err := check("take the name of an instance", C.unimem_nvrtcAddNameExpression(program, name)); err != nil {
			return output{}, err
		}
	}

	if result := C.unimem_nvrtcCompileProgram(program, C.int(len(cOptions)), &cOptions[0]); result != C.UNIMEM_NVRTC_SUCCESS {
		return output{}, compileError(program, result)
	}
	ptx, err := fetch("return the PTX",
		func(size *C.size_t) C.nvrtcResult { return C.unimem_nvrtcGetPTXSize(program, size) },
		func(data *C.char) C.nvrtcResult { return C.unimem_nvrtcGetPTX(program, data) })
	if err != nil {
		return output{}, err
	}
	symbols := make([]string, len(instances))
	for i, name := range instances {
		var symbol *C.char
		if err := check("find "+source.Instances[i], C.unimem_nvrtcGetLoweredName(program, name, &symbol)); err != nil {
			return output{}, err
		}
		symbols[i] = C.GoString(symbol)
	}
	cubin, err := fetch("return the cubin",
		func(size *C.size_t) C.nvrtcResult { return C.unimem_nvrtcGetCUBINSize(program, size) },
		func(data *C.char) C.nvrtcResult { return C.unimem_nvrtcGetCUBIN(program, data) })
	return output{ptx, cubin, symbols}, err
}

func compileError(program C.nvrtcProgram, result C.nvrtcResult) error {
	data, err := fetch("return its log",
		func(size *C.size_t) C.nvrtcResult { return C.unimem_nvrtcGetProgramLogSize(program, size) },
		func(data *C.char) C.nvrtcResult { return C.unimem_nvrtcGetProgramLog(program, data) })
	log := strings.ReplaceAll(strings.Trim(string(data), "\x00\n "), nowhere, "")
	switch {
	case err != nil || log == "":
		return errors.Join(check("compile", result), err)
	case result == C.UNIMEM_NVRTC_ERROR_COMPILATION:
		return sourceError(log)
	}
	return fmt.Errorf("%w\n%s", check("compile", result), log)
}

// fetch gets a result that NVRTC returns in two calls, its size and then its bytes.
func fetch(operation string, getSize func(*C.size_t) C.nvrtcResult, get func(*C.char) C.nvrtcResult) ([]byte, error) {
	var size C.size_t
	if err := check(operation, getSize(&size)); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, check(operation, get((*C.char)(unsafe.Pointer(&data[0]))))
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
