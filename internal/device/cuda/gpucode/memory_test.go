package gpucode

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/testkit/must"
)

// memoryOf has some bytes at address 0, and notes how far it has been asked to read.
func memoryOf(contents []byte, end *uintptr) Memory {
	return func(span mem.Span) []byte {
		*end = max(*end, span.End())
		return contents[min(int(span.Addr), len(contents)):min(int(span.End()), len(contents))]
	}
}

func TestTextReadsNoPageBeyondItsEnd(t *testing.T) {
	page := os.Getpagesize()
	for _, length := range []int{0, 1, page - 4, page - 3, page - 2, 3 * page} {
		text, end := strings.Repeat("x", length), uintptr(0)
		must.Equal(t, "text", memoryOf([]byte("abc"+text+"\x00"+text), &end).Text(3), text)
		must.Equal(t, "pages read", int(end)/page, (3+length)/page+1)
		must.Equal(t, "text that the memory cuts short", memoryOf([]byte("abc"+text), &end).Text(3), text)
	}
}

func TestCodeFollowsAWrapperToItsFatbin(t *testing.T) {
	fatbin := append(binary.LittleEndian.AppendUint64([]byte(fatbinMagic+"\x01\x00\x10\x00"), 3), "a\x00b"...)
	wrapper := binary.LittleEndian.AppendUint64([]byte(wrapperMagic+"\x01\x00\x00\x00"), 16)
	code := memoryOf(slices.Concat(wrapper, fatbin, []byte("more")), new(uintptr)).Code(0)
	must.Equal(t, "code", string(code), string(fatbin))
}
