package cuda

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed api.h
var apiHeader string

// cuda.h renames a function with a macro, so expanding its name gives the symbol.
const apiChecks = `
#define SAME_VALUE(name, value) _Static_assert((long long)name == UM_##name, #name " has another value");
UM_CUDA_CONSTANTS(SAME_VALUE)

#define QUOTE(text) #text
#define SAME_FUNCTION(name, suffix, params) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), cu_result params), #name " has another type"); \
    _Static_assert(__builtin_strcmp(QUOTE(name), #name suffix) == 0, #name " has another symbol");
UM_CUDA_FUNCTIONS(SAME_FUNCTION)
#if CUDA_VERSION >= 12080
#ifndef cuDeviceGetUuid // before CUDA 13 both versions are declared
#define cuDeviceGetUuid cuDeviceGetUuid_v2
#undef cuStreamGetCaptureInfo
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v3
#endif
UM_CUDA_OPTIONAL_FUNCTIONS(SAME_FUNCTION)
#endif

#define SAME_SIZE(ours, theirs) \
    _Static_assert(sizeof(struct ours) == sizeof(theirs) && _Alignof(struct ours) == _Alignof(theirs), #ours " has another size");
#define SAME_FIELD(ours, theirs, field) \
    _Static_assert(offsetof(struct ours, field) == offsetof(theirs, field) && \
                   sizeof((struct ours *)0)->field == sizeof((theirs *)0)->field, #ours "." #field " has another place");
SAME_SIZE(cu_location, CUmemLocation)
SAME_FIELD(cu_location, CUmemLocation, type)
SAME_FIELD(cu_location, CUmemLocation, id)
SAME_SIZE(cu_allocation, CUmemAllocationProp)
SAME_FIELD(cu_allocation, CUmemAllocationProp, type)
SAME_FIELD(cu_allocation, CUmemAllocationProp, requestedHandleTypes)
SAME_FIELD(cu_allocation, CUmemAllocationProp, location)
SAME_FIELD(cu_allocation, CUmemAllocationProp, win32HandleMetaData)
SAME_FIELD(cu_allocation, CUmemAllocationProp, allocFlags)
SAME_SIZE(cu_access, CUmemAccessDesc)
SAME_FIELD(cu_access, CUmemAccessDesc, location)
SAME_FIELD(cu_access, CUmemAccessDesc, flags)
SAME_SIZE(cu_array_shape, CUDA_ARRAY3D_DESCRIPTOR)
SAME_FIELD(cu_array_shape, CUDA_ARRAY3D_DESCRIPTOR, Format)
SAME_FIELD(cu_array_shape, CUDA_ARRAY3D_DESCRIPTOR, NumChannels)
SAME_SIZE(cu_node_attribute, CUkernelNodeAttrValue)
SAME_FIELD(cu_node_attribute, CUkernelNodeAttrValue, cooperative)
SAME_SIZE(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS)
SAME_FIELD(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS, func)
SAME_FIELD(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS, gridDimX)
SAME_FIELD(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS, blockDimX)
SAME_FIELD(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS, sharedMemBytes)
SAME_FIELD(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS, kernelParams)

// CUDA spells out both sides of a copy, so SAME_SIZE(cu_side, ...) follows from the places of their fields.
#define SAME_PLACE(ours, theirs) \
    _Static_assert(offsetof(struct cu_copy, ours) == offsetof(CUDA_MEMCPY3D_PEER, theirs), #ours " has another place");
#define SAME_SIDE(ours, theirs) \
    SAME_PLACE(ours.x, theirs##XInBytes) SAME_PLACE(ours.y, theirs##Y) SAME_PLACE(ours.z, theirs##Z) \
    SAME_PLACE(ours.type, theirs##MemoryType) SAME_PLACE(ours.host, theirs##Host) SAME_PLACE(ours.device, theirs##Device) \
    SAME_PLACE(ours.array, theirs##Array) SAME_PLACE(ours.context, theirs##Context) \
    SAME_PLACE(ours.pitch, theirs##Pitch) SAME_PLACE(ours.height, theirs##Height)
SAME_SIZE(cu_copy, CUDA_MEMCPY3D)
SAME_SIZE(cu_copy, CUDA_MEMCPY3D_PEER)
SAME_SIDE(from, src)
SAME_SIDE(to, dst)
SAME_PLACE(width, WidthInBytes)
SAME_PLACE(height, Height)
SAME_PLACE(depth, Depth)
`

func toolkitInclude(t *testing.T) string {
	include := os.Getenv("UNIMEM_CUDA_INCLUDE")
	if include == "" {
		testneed.Missing(t, "cuda-headers", errors.New("UNIMEM_CUDA_INCLUDE does not name the folder of cuda.h"))
	}
	return include
}

func checkHeader(include, header string) (log []byte, err error) {
	compile := exec.Command("cc", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-isystem", include, "-xc", "-")
	compile.Stdin = strings.NewReader("#include <cuda.h>\n" + header + apiChecks)
	return compile.CombinedOutput()
}

func TestDeclarationsMatchCUDA(t *testing.T) {
	if log, err := checkHeader(toolkitInclude(t), apiHeader); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
}

func TestEveryStructIsChecked(t *testing.T) {
	for line := range strings.Lines(apiHeader) {
		words := strings.Fields(line)
		if len(words) == 3 && words[0] == "struct" && words[2] == "{" && !strings.Contains(apiChecks, "SAME_SIZE("+words[1]+",") {
			t.Errorf("apiChecks lacks struct %s", words[1])
		}
	}
}

func TestWrongDeclarationsAreCaught(t *testing.T) {
	include := toolkitInclude(t)
	for _, c := range []struct{ right, wrong, want string }{
		{"X(CUDA_ERROR_NOT_READY, 600)", "X(CUDA_ERROR_NOT_READY, 601)", "CUDA_ERROR_NOT_READY has another value"},
		{`X(cuMemFree, "_v2"`, `X(cuMemFree, ""`, "cuMemFree has another symbol"},
		{`X(cuInit, "", (unsigned))`, `X(cuInit, "", (size_t))`, "cuInit has another type"},
		{"allocFlags[8]", "allocFlags[16]", "cu_allocation has another size"},
		{"unsigned type, requestedHandleTypes", "unsigned requestedHandleTypes, type", "cu_allocation.type has another place"},
	} {
		log, err := checkHeader(include, strings.Replace(apiHeader, c.right, c.wrong, 1))
		if err == nil || !strings.Contains(string(log), c.want) {
			t.Errorf("with %s, got %v and no %q in:\n%s", c.wrong, err, c.want, log)
		}
	}
}

// An enumerator of CUresult, with the comment before it.
var documentedError = regexp.MustCompile(`(?s)/\*\*(.*?)\*/\s*(CUDA_ERROR_\w+)\s*=\s*(\d+)`)

func TestStickyErrorsMatchCUDA(t *testing.T) {
	header, err := os.ReadFile(filepath.Join(toolkitInclude(t), "cuda.h"))
	if err != nil {
		t.Fatal(err)
	}
	_, results, _ := strings.Cut(string(header), "CUDA_SUCCESS                              = 0,")
	results, _, _ = strings.Cut(results, "} CUresult;")
	sticky := 0
	for _, match := range documentedError.FindAllStringSubmatch(results, -1) {
		comment := strings.Join(strings.Fields(strings.ReplaceAll(match[1], "*", "")), " ")
		want := strings.Contains(comment, "must be terminated and relaunched") || strings.Contains(comment, "context cannot be used anymore")
		code, _ := strconv.Atoi(match[3])
		if got := errors.Is(new(Device).Refusal(-code), errs.ErrDeviceLost); got != want {
			t.Errorf("%s loses the device: %t, but cuda.h says: %s", match[2], got, comment)
		}
		if want {
			sticky++
		}
	}
	if sticky < 10 {
		t.Errorf("found only %d sticky errors in cuda.h", sticky)
	}
}

// No other test of this package starts a GPU.
func TestAGPUIsDescribedWithNoContext(t *testing.T) {
	d, err := Find(0)
	if err != nil {
		testneed.Missing(t, "cuda", err)
	}
	if !hasNVML() {
		testneed.Missing(t, "nvml", errors.New("libnvidia-ml.so.1 does not load"))
	}
	// The driver always keeps some of the memory, so all of it is free only if NVML has not answered.
	before := d.Info()
	if before.Free <= 0 || before.Free >= before.Memory || d.Vacancy() == Occupied || d.Started() {
		t.Fatalf("got %+v; vacancy: %d; started: %t", before, d.Vacancy(), d.Started())
	}
	if err := d.Start(); err != nil {
		t.Fatal(err)
	}
	if after := d.Info(); after.Memory != before.Memory {
		t.Errorf("the GPU has %d bytes with a context, and had %d without", after.Memory, before.Memory)
	}
}

const openInChild = "UNIMEM_TEST_OPEN_IN_CHILD"

// expectNoDevice starts a new process, because the driver is loaded once in each.
func expectNoDevice(t *testing.T, library string, wants ...string) {
	t.Helper()
	if os.Getenv(openInChild) != "" {
		_, err := Open(0)
		fmt.Printf("is ErrNoDevice: %t\n%v\n", errors.Is(err, errs.ErrNoDevice), err)
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command(self, "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), openInChild+"=1", "UNIMEM_LIBCUDA="+library)
	output, err := child.CombinedOutput()
	for _, want := range append(wants, "is ErrNoDevice: true") {
		if err != nil || !strings.Contains(string(output), want) {
			t.Errorf("got %v and no %q in:\n%s", err, want, output)
		}
	}
}

func TestMissingLibrary(t *testing.T) {
	dir := t.TempDir()
	expectNoDevice(t, dir, "$UNIMEM_LIBCUDA does not name an NVIDIA driver", filepath.Join(dir, libraryName))
}

func TestLibraryThatIsNoDriver(t *testing.T) {
	expectNoDevice(t, "libm.so.6", "$UNIMEM_LIBCUDA does not name an NVIDIA driver", "cuInit")
}

func TestStubLibrary(t *testing.T) {
	toolkit := filepath.Dir(filepath.Clean(toolkitInclude(t)))
	stubs, _ := filepath.Glob(filepath.Join(toolkit, "lib*", "stubs", "libcuda.so"))
	if len(stubs) == 0 {
		testneed.Missing(t, "cuda-stub", fmt.Errorf("%s has no lib/stubs/libcuda.so", toolkit))
	}
	expectNoDevice(t, stubs[0], "is the CUDA toolkit's stub", "install NVIDIA's driver")
}
