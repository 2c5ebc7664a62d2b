package image

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

// Plain is the output of NVIDIA's own tools, which has no signatures. Code has been checked to be whole, since the
// driver is not told its length.
type Plain struct {
	Format string // "PTX file", "cubin" or "fatbin"
	Code   []byte
}

const ptxFormat = "PTX file"

// IsPTX reports whether Code is text.
func (p *Plain) IsPTX() bool { return p.Format == ptxFormat }

func readPlain(data []byte) (*Plain, error) {
	text := bytes.TrimRight(bytes.TrimPrefix(data, []byte("\ufeff")), "\x00")
	switch {
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return &Plain{"cubin", bytes.Clone(data)}, checkCubin(data)
	case bytes.HasPrefix(data, []byte(fatbinMagic)):
		return &Plain{"fatbin", bytes.Clone(data)}, checkFatbin(data)
	case isPTX(text) && bytes.IndexByte(text, 0) >= 0:
		return nil, corrupt(ptxFormat, "it has a NUL byte")
	case isPTX(text):
		return &Plain{ptxFormat, slices.Concat(text, []byte{0})}, RefuseManagedPTX(text)
	case isText(text) && wasmText.Match(text):
		return nil, errors.New("this is WebAssembly's text format; assemble it first, as with wat2wasm")
	case isText(text):
		return nil, fmt.Errorf("this is text that starts with %.32q, and neither an image nor PTX; give source to Compile or to unimem build", text)
	}
	return nil, fmt.Errorf("this starts with %.8q, and is neither an image from unimem build nor PTX, a cubin, a fatbin or WebAssembly; check that it is the right file", data)
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// wasmText matches the start of a module in WebAssembly's text format.
var wasmText = regexp.MustCompile(`\A(?:\s|;;[^\n]*\n)*\(module\b`)
