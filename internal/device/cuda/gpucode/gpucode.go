// Package gpucode looks into the code that programs give to NVIDIA's driver: PTX, which is text; a cubin, which is an ELF
// file; or a fatbin, which holds several of those, perhaps compressed.
//
// NVIDIA does not document the fatbin. What is said of it here is from nvcc's output, which the tests compile anew.
package gpucode

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"regexp"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	wrapperMagic = "\xb1\x43\x62\x46" // of the CUDA runtime's record that points to a fatbin
	fatbinMagic  = "\x50\xed\x55\xba"
)

type fatbinHeader struct {
	Magic                [4]byte
	Version, HeaderBytes uint16
	Bytes                uint64 // of the entries
}

type entryHeader struct {
	Kind, Version   uint16
	HeaderBytes     uint32
	Bytes           uint64 // with padding
	CompressedBytes uint32
	_               [20]byte
	Flags           uint64
	_               uint64
	FullBytes       uint64
}

const (
	ptxEntry   = 1
	cubinEntry = 2
	lz4Flag    = 0x2000
	zstdFlag   = 0x8000

	mostFullBytes = 1 << 30
)

// ManagedVariables returns the symbols of the code's __managed__ variables. It finds none in code that it cannot read.
func ManagedVariables(code []byte) []string {
	if bytes.HasPrefix(code, []byte(fatbinMagic)) {
		code = firstEntry(code)
	}
	if bytes.HasPrefix(code, []byte(elf.ELFMAG)) {
		return inCubin(code)
	}
	return inPTX(code)
}

// firstEntry returns the first PTX or cubin of a fatbin. The others are the same source for other GPUs.
func firstEntry(fatbin []byte) []byte {
	var header fatbinHeader
	if _, err := binary.Decode(fatbin, binary.LittleEndian, &header); err != nil {
		return nil
	}
	for rest := fatbin[min(int(header.HeaderBytes), len(fatbin)):]; ; {
		var e entryHeader
		_, err := binary.Decode(rest, binary.LittleEndian, &e)
		if err != nil || e.HeaderBytes == 0 || int(e.HeaderBytes) > len(rest) || e.Bytes > uint64(len(rest)-int(e.HeaderBytes)) {
			return nil
		}
		rest = rest[e.HeaderBytes:]
		if e.Kind == ptxEntry || e.Kind == cubinEntry {
			return e.expand(rest[:e.Bytes])
		}
		rest = rest[e.Bytes:]
	}
}

func (e *entryHeader) expand(stored []byte) []byte {
	if e.Flags&(lz4Flag|zstdFlag) == 0 {
		return stored
	}
	if int(e.CompressedBytes) > len(stored) || e.FullBytes > mostFullBytes {
		return nil
	}
	stored = stored[:e.CompressedBytes]
	full := make([]byte, e.FullBytes)
	if e.Flags&lz4Flag != 0 {
		n, _ := lz4.UncompressBlock(stored, full)
		return full[:n]
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(mostFullBytes))
	if err != nil {
		return nil
	}
	defer decoder.Close()
	full, _ = decoder.DecodeAll(stored, full[:0])
	return full
}

func inCubin(code []byte) (symbols []string) {
	const managedFlag = 4
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil
	}
	all, _ := file.Symbols()
	for _, s := range all {
		if s.Other&managedFlag != 0 && elf.ST_TYPE(s.Info) != elf.STT_FUNC {
			symbols = append(symbols, s.Name)
		}
	}
	return symbols
}

// As in: .global .attribute(.managed) .align 4 .u32 counter = 3;
var managedDeclaration = regexp.MustCompile(`\.attribute\s*\(\s*\.managed\s*\)(?:\s+(?:\.\w+|\d+))*\s+([\w$%]+)`)

func inPTX(code []byte) (symbols []string) {
	for _, match := range managedDeclaration.FindAllSubmatch(code, -1) {
		symbols = append(symbols, string(match[1]))
	}
	return symbols
}
