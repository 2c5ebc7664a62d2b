package hostcc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// These are UNIMEM_BLOCK_MEMORY_OFFSET and UNIMEM_BLOCK_MEMORY_BYTES of include/unimem_abi.h, and the thread pointer's alignment.
const (
	blockMemoryOffset    = 1 << 20
	blockMemoryBytes     = 32 << 20
	blockMemoryAlignment = 1024
)

var sectionLine = regexp.MustCompile(`^\s+\.(?:text|data|bss|section\s+(\S+))`)

// alignBlockMemory aligns each thread-local variable of some assembly code to at least 16 bytes.
//
// Kernels often use a __shared__ array of floats as float4s without asking for that, since a GPU starts each kernel's
// variables at an aligned address. Here those of all kernels follow each other. An attribute on __shared__ would not do,
// since it would also lower the alignment of a type that needs more.
func alignBlockMemory(assembly string) string {
	var (
		aligned       strings.Builder
		isThreadLocal bool
	)
	for line := range strings.Lines(assembly) {
		if section := sectionLine.FindStringSubmatch(line); section != nil {
			isThreadLocal = strings.HasPrefix(section[1], ".tbss") || strings.HasPrefix(section[1], ".tdata")
		} else if isThreadLocal && labelLine.MatchString(line) {
			aligned.WriteString("\t.balign 16\n")
		}
		aligned.WriteString(line)
	}
	return aligned.String()
}

// placeBlockMemory changes a shared object, so that its thread-local variables lie in the worker's block memory.
//
// Normally a shared object calls the loader to find such a variable, which would double the cost of a barrier. With the
// model initial-exec it adds an offset to the thread pointer, but the loader has room for only a few bytes of such
// variables. So this fills in each offset, and removes the relocation by which the loader would.
func placeBlockMemory(code []byte) error {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return fmt.Errorf("read the compiler's output: %w", err)
	}
	for _, p := range file.Progs {
		switch {
		case p.Type == elf.PT_TLS && p.Memsz > blockMemoryBytes:
			return kernel.Refusal(fmt.Sprintf("%s: error: its kernels have %d bytes of __shared__ memory together, and may have %d MiB; split the source",
				kernel.FileName, p.Memsz, blockMemoryBytes>>20))
		case p.Type == elf.PT_TLS && p.Align > blockMemoryAlignment:
			return kernel.Refusal(fmt.Sprintf("%s: error: a __shared__ variable is aligned to %d bytes, and may be aligned to %d",
				kernel.FileName, p.Align, blockMemoryAlignment))
		}
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return fmt.Errorf("read the compiler's symbols: %w", err)
	}
	size := uint64(binary.Size(elf.Rela64{}))
	for _, section := range file.Sections {
		for at := section.Offset; section.Type == elf.SHT_RELA && at < section.Offset+section.Size; at += size { //nolint:misspell // ELF's name
			var r elf.Rela64
			if _, err := binary.Decode(code[at:], file.ByteOrder, &r); err != nil {
				return fmt.Errorf("read the compiler's relocations: %w", err)
			}
			if elf.R_X86_64(elf.R_TYPE64(r.Info)) != elf.R_X86_64_TPOFF64 {
				continue
			}
			offset := blockMemoryOffset + uint64(r.Addend)
			if i := elf.R_SYM64(r.Info); i > 0 {
				offset += symbols[i-1].Value
			}
			slot, found := fileOffset(file, r.Off)
			if !found {
				return errors.New("the linker has put a thread-local variable's offset outside its output")
			}
			file.ByteOrder.PutUint64(code[slot:], offset)
			file.ByteOrder.PutUint64(code[at+8:], uint64(elf.R_X86_64_NONE)) // r.Info
		}
	}
	return nil
}

// fileOffset returns where in a file the byte lies that is loaded at an address.
func fileOffset(file *elf.File, address uint64) (uint64, bool) {
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && address-p.Vaddr < p.Filesz {
			return address - p.Vaddr + p.Off, true
		}
	}
	return 0, false
}
