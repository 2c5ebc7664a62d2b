package gpucode

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"strings"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
)

// Memory returns the program's bytes in a span, or as many of the first as can be read.
type Memory func(mem.Span) []byte

// Text returns the C string at an address. It asks for no page beyond the string's last.
func (read Memory) Text(addr uintptr) string {
	var text strings.Builder
	for page := uintptr(os.Getpagesize()); ; {
		piece, _, ended := bytes.Cut(read(mem.Span{Addr: addr, Bytes: int64(page - addr%page)}), []byte{0})
		text.Write(piece)
		if ended || len(piece) == 0 {
			return text.String()
		}
		addr += uintptr(len(piece))
	}
}

// valueAt returns the zero value if the memory cannot be read.
func valueAt[T any](read Memory, addr uintptr) (value T) {
	_, _ = binary.Decode(read(mem.Span{Addr: addr, Bytes: int64(unsafe.Sizeof(value))}), binary.LittleEndian, &value)
	return value
}

// Code returns the code at an address, with the length that the code itself gives.
func (read Memory) Code(addr uintptr) []byte {
	switch text := read.Text(addr); {
	case strings.HasPrefix(text, wrapperMagic):
		return read.Code(uintptr(valueAt[uint64](read, addr+8)))
	case strings.HasPrefix(text, fatbinMagic):
		header := valueAt[fatbinHeader](read, addr)
		return read(mem.Span{Addr: addr, Bytes: int64(uint64(header.HeaderBytes) + header.Bytes)})
	case strings.HasPrefix(text, elf.ELFMAG):
		return read(mem.Span{Addr: addr, Bytes: int64(read.cubinBytes(addr))})
	default:
		return []byte(text)
	}
}

func (read Memory) cubinBytes(addr uintptr) uint64 {
	header := valueAt[elf.Header64](read, addr)
	end := max(header.Shoff+uint64(header.Shnum)*uint64(header.Shentsize), header.Phoff+uint64(header.Phnum)*uint64(header.Phentsize))
	for i := range uintptr(header.Shnum) {
		s := valueAt[elf.Section64](read, addr+uintptr(header.Shoff)+i*unsafe.Sizeof(elf.Section64{}))
		if kind := elf.SectionType(s.Type); kind == elf.SHT_SYMTAB || kind == elf.SHT_STRTAB {
			end = max(end, s.Off+s.Size)
		}
	}
	return end
}
