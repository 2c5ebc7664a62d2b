//go:build linux && amd64 && cgo

package test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// An entry is one of the driver's functions whose place the library takes.
type entry struct {
	symbol, name string
	version      int
	perThread    bool
	params       string
}

// typeName returns the name of the function's type in cudaTypedefs.h.
func (e entry) typeName() string {
	if !e.perThread {
		return fmt.Sprintf("PFN_%s_v%d", e.name, e.version)
	}
	return fmt.Sprintf("PFN_%s_v%d%s", e.name, max(e.version, 7000), e.symbol[len(e.symbol)-len("_ptsz"):])
}

func toolkitHeaders(t *testing.T) string {
	include := os.Getenv("UNIMEM_CUDA_INCLUDE")
	if include == "" {
		testneed.Missing(t, "cuda-headers", errors.New("UNIMEM_CUDA_INCLUDE does not name the folder of cuda.h"))
	}
	return include
}

func listEntries(t *testing.T) (entries []entry) {
	files, _ := filepath.Glob("../driver_*.c")
	if len(files) == 0 {
		testneed.Missing(t, "source", errors.New("the library's C files are not here"))
	}
	const list = "-DUM_ENTRY(symbol,name,version,per_thread,only_managed,params,...)=@symbol name version per_thread params@"
	text, err := exec.Command("cc", append([]string{"-E", "-P", "-D_GNU_SOURCE", list}, files...)...).Output()
	must.Succeed(t, err)
	for _, m := range regexp.MustCompile(`@\s*(\w+)\s+(\w+)\s+(\d+)\s+(\d)\s*([^@]+)@`).FindAllStringSubmatch(string(text), -1) {
		version, _ := strconv.Atoi(m[3])
		entries = append(entries, entry{m[1], m[2], version, m[4] == "1", m[5]})
	}
	return entries
}

// theirStructs has cuda.h's name for each of ours that an entry point takes, and the fields that the library uses. A field
// that has another name there is written ours=theirs.
var theirStructs = map[string][]string{
	"struct cu_location":         {"CUmemLocation"},
	"struct cu_copy":             {"CUDA_MEMCPY3D"},
	"struct cu_launch_config":    {"CUlaunchConfig", "hStream", "attrs", "numAttrs"},
	"struct cu_launch_attribute": {"CUlaunchAttribute"},
	"struct cu_copy_attributes":  {"CUmemcpyAttributes", "srcAccessOrder"},
	"struct cu_fill":             {"CUDA_MEMSET_NODE_PARAMS", "dst", "pitch", "value", "elementSize", "width", "height"},
	"struct cu_node_params":      {"CUgraphNodeParams", "type", "memcpy.copyParams", "memset.dst", "memset.elementSize", "memset.height"},
	"struct cu_resource":         {"CUDA_RESOURCE_DESC", "resType", "res.linear.devPtr", "res.pitch2D.devPtr"},
	"union cu_stream_operation":  {"CUstreamBatchMemOpParams", "waitValue.operation", "waitValue.address", "writeValue.address"},
	"struct cu_flat_copy": {
		"CUDA_MEMCPY2D", "from.x=srcXInBytes", "from.y=srcY", "from.type=srcMemoryType", "from.host=srcHost", "from.device=srcDevice",
		"from.array=srcArray", "from.pitch=srcPitch", "to.x=dstXInBytes", "to.pitch=dstPitch", "width=WidthInBytes", "height=Height",
	},
	"struct cu_batched_copy": {
		"CUDA_MEMCPY3D_BATCH_OP", "src.type", "src.op.ptr.ptr", "src.op.ptr.rowLength", "src.op.ptr.layerHeight", "src.op.array.array",
		"src.op.array.offset.x", "src.op.array.offset.z", "dst.type", "extent.width", "extent.depth", "srcAccessOrder",
	},
}

func TestEntryPointsMatchCUDA(t *testing.T) {
	t.Parallel()
	include := toolkitHeaders(t)
	var checks strings.Builder
	checks.WriteString(`
		#define __CUDA_API_VERSION_INTERNAL // which keeps the older forms, and renames nothing
		#include <cudaTypedefs.h>
		#include "../driver_types.h"
		typedef void host_function(void *), stream_callback(cu_stream, cu_result, void *);
		#define SAME_VALUE(name, value) _Static_assert((long long)name == value, #name);
		UM_ENTRY_CONSTANTS(SAME_VALUE)
	`)
	for ours, theirs := range theirStructs {
		fmt.Fprintf(&checks, "_Static_assert(sizeof(%s) == sizeof(%s), %[1]q);\n", ours, theirs[0])
		for _, field := range theirs[1:] {
			names := strings.Split(field, "=")
			fmt.Fprintf(&checks, "_Static_assert(offsetof(%s, %s) == offsetof(%s, %s), %q);\n", ours, names[0], theirs[0], names[len(names)-1], field)
		}
	}
	for _, e := range listEntries(t) {
		params := regexp.MustCompile(`(struct|union) cu_\w+`).ReplaceAllStringFunc(e.params, func(ours string) string {
			if e.name == "cuMemcpy3DPeer" || e.name == "cuMemcpy3DPeerAsync" {
				return "CUDA_MEMCPY3D_PEER"
			}
			return theirStructs[ours][0]
		})
		fmt.Fprintf(&checks, "_Static_assert(__builtin_types_compatible_p(%s, cu_result (*)%s), %q);\n", e.typeName(), params, e.symbol)
		fmt.Fprintf(&checks, "_Static_assert(__builtin_types_compatible_p(%s, __typeof__(&%s)), %[2]q);\n", e.typeName(), e.symbol)
	}
	compiler := exec.Command("cc", "-fsyntax-only", "-w", "-isystem", include, "-xc", "-")
	compiler.Stdin = strings.NewReader(checks.String())
	if log, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
}

// A function of a later CUDA may touch shared memory. So each is either an entry point, or is listed as harmless.
func TestEveryFunctionOfTheDriverIsKnown(t *testing.T) {
	t.Parallel()
	header, err := os.ReadFile(filepath.Join(toolkitHeaders(t), "cudaTypedefs.h"))
	must.Succeed(t, err)
	list, err := os.ReadFile("testdata/harmless.txt")
	must.Succeed(t, err)
	harmless := strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(string(list), ""))
	caught := map[string]bool{}
	for _, e := range listEntries(t) {
		caught[e.typeName()] = true
	}

	unknown := map[string]bool{}
	functions := regexp.MustCompile(`\*\s*(PFN_(cu\w+?)_v(\d+)(_pt..)?)\)`).FindAllStringSubmatch(string(header), -1)
	for _, m := range functions {
		if !caught[m[1]] && !slices.Contains(harmless, m[2]) && !slices.Contains(harmless, m[2]+"@"+m[3]) {
			unknown[m[2]+"@"+m[3]] = true
		}
	}
	if len(unknown) > 0 || len(functions) < 500 {
		t.Errorf("of %d functions, take the place of these, or add them to harmless.txt: %s", len(functions), slices.Sorted(maps.Keys(unknown)))
	}
}
