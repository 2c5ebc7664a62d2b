// Package image reads and writes what Runtime.Load takes.
//
// An image is what "unimem build" makes: a source's compiled code for one or more targets, with the signatures of
// its kernels. It consists of a header, a manifest in JSON, the code, and a checksum. docs/shipping.md specifies
// the format. Every later release must read what this one writes, and the files in testdata hold them to that.
//
// [Read] also takes code that other tools have made: PTX, a cubin, a fatbin or WebAssembly. The CUDA driver and
// the host's loader trust what they are given, and the driver is not even told its length. So this package checks
// that everything which such a file refers to lies inside it.
package image

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/kernel"
)

const (
	magic   = "\x89unimem\n"
	version = 1

	versionAt      = 8
	manifestSizeAt = 12
	totalSizeAt    = 16
	headerBytes    = 24
)

// WasmMagic begins a WebAssembly module.
const WasmMagic = "\x00asm"

// MaxBytes bounds what Read takes. Loading makes several copies.
const MaxBytes = 1 << 30

// An Image is the result of [Read]. Exactly one of Programs, Plain and Wasm is set.
type Image struct {
	Programs map[string]*kernel.Program // by target; nil for a target that only a later release knows
	Plain    *Plain
	Wasm     []byte // a WebAssembly module, which its device checks
}

// Kernels returns the sorted names of the kernels that the code for each of the image's targets has.
func (im *Image) Kernels() (names []string) {
	targets, counts := 0, map[string]int{}
	for _, program := range im.Programs {
		if program == nil {
			continue
		}
		targets++
		for _, k := range program.Kernels {
			counts[k.Name]++
		}
	}
	for name, count := range counts {
		if count == targets {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Write returns the image of some programs. The same programs give the same bytes.
func Write(programs map[Target]*kernel.Program) ([]byte, error) {
	manifest, code, err := writeManifest(programs)
	if err != nil {
		return nil, err
	}
	data := seal(manifest, code)
	if _, err := Read(data); err != nil {
		return nil, fmt.Errorf("the compiler's output cannot be stored: %w", err)
	}
	return data, nil
}

// seal puts the header before a manifest and its code, and the checksum after them.
func seal(manifest, code []byte) []byte {
	data := binary.LittleEndian.AppendUint32([]byte(magic), version)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(manifest)))
	data = binary.LittleEndian.AppendUint64(data, uint64(headerBytes+len(manifest)+len(code)+sha256.Size))
	data = slices.Concat(data, manifest, code)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

// Read checks an image, or plain PTX, a cubin, a fatbin or WebAssembly. The result shares no memory with data.
func Read(data []byte) (*Image, error) {
	switch {
	case len(data) == 0:
		return nil, errors.New("the image is empty; make one with unimem build")
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("the image has %d bytes, and may have %d GiB; split its source, or build it for fewer targets", len(data), MaxBytes>>30)
	case bytes.HasPrefix(data, []byte(WasmMagic)):
		return &Image{Wasm: bytes.Clone(data)}, nil
	case bytes.HasPrefix(data, []byte(magic[:min(len(data), len(magic))])):
		return readSealed(data)
	case hasMangledMagic(data):
		return nil, corrupt("image", "something has taken it for text")
	}
	plain, err := readPlain(data)
	if err != nil {
		return nil, err
	}
	return &Image{Plain: plain}, nil
}

// hasMangledMagic recognises an image whose first byte or line ending has been converted as if it were text.
func hasMangledMagic(data []byte) bool {
	return bytes.Contains(data[:min(len(data), 2*len(magic))], []byte("unimem")) && !isText(data)
}

// readSealed undoes seal. data starts with the magic, or with as much of it as there is room for.
func readSealed(data []byte) (*Image, error) {
	if len(data) < headerBytes+sha256.Size {
		return nil, truncated("image", len(data), headerBytes+sha256.Size)
	}
	stored := binary.LittleEndian.Uint32(data[versionAt:])
	size := binary.LittleEndian.Uint64(data[totalSizeAt:])
	body, sum := data[:len(data)-sha256.Size], data[len(data)-sha256.Size:]
	manifestSize := int(binary.LittleEndian.Uint32(data[manifestSizeAt:]))
	switch {
	case stored > version:
		return nil, fmt.Errorf("the image has format %d, and this release of unimem reads up to %d; update unimem, or build the image again with this release", stored, version)
	case size > uint64(len(data)):
		return nil, truncated("image", len(data), size)
	case size < uint64(len(data)):
		return nil, corrupt("image", fmt.Sprintf("it has %d bytes and should have %d", len(data), size))
	case sha256.Sum256(body) != [sha256.Size]byte(sum):
		return nil, corrupt("image", "its checksum is wrong")
	case stored == 0 || manifestSize > len(body)-headerBytes:
		return nil, corrupt("image", "its header is wrong")
	}
	programs, err := readManifest(body[headerBytes:][:manifestSize], body[headerBytes+manifestSize:])
	if err != nil {
		return nil, corrupt("image", err)
	}
	return &Image{Programs: programs}, nil
}
