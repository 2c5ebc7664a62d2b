package workloads

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const wordBytes = 4

// The files have no names, lie in the temporary folder, and stay in the system's cache.
type files struct {
	in  [inputCount]*os.File
	out *os.File
	key int // of the last run of any version, since all write one file
}

type fileProgram struct {
	*files
	words array[uint32]
}

var fileToFile = workload{
	name: "file", summary: "a file goes through a kernel into another",
	kernels: []string{"scramble"}, slices: 0.75,
	noTarget: true, // the plain version reads everything before it writes anything
	prepare: func(t *harness.Trial) (func(*allocator) program, error) {
		n, f := t.SliceBytes/2/wordBytes, &files{}
		words := make([]uint32, n)
		for input, file := range []**os.File{&f.in[0], &f.in[1], &f.out} {
			everyCore(t, n, func(s harness.Span) {
				for i := s.Lo; i < s.Hi; i++ {
					words[i] = fileWord(i, input)
				}
			})
			var err error
			if *file, err = t.ScratchFile(harness.Cast[byte](words)); err != nil {
				return nil, err
			}
		}
		return func(s *allocator) program { return &fileProgram{f, newArray[uint32](s, n)} }, nil
	},
}

func fileWord(i, input int) uint32 { return uint32(i*3 + input) }

func scrambled(word uint32, key int) uint32 { return (word ^ uint32(key)) * 0x9E3779B1 }

func (p *fileProgram) read(b backend, s harness.Span, input int) {
	b.read(io.NewSectionReader(p.in[input], int64(s.Lo*wordBytes), int64((s.Hi-s.Lo)*wordBytes)), p.words.part(s).bytes())
}

func (p *fileProgram) write(b backend, s harness.Span) {
	b.write(io.NewOffsetWriter(p.out, int64(s.Lo*wordBytes)), p.words.part(s).bytes())
}

func (p *fileProgram) scramble(b backend, s harness.Span) {
	words := p.words.part(s)
	b.upload(words.bytes())
	b.launch("scramble", unimem.Over(len(words.host)), words, scalar(len(words.host)), scalar(p.key))
	b.download(words.bytes())
}

func (p *fileProgram) plain(bs backends, input int) error {
	p.key++
	n := len(p.words.host)
	err := bs.each(n, func(b backend, s harness.Span) { p.read(b, s, input) })
	p.scramble(bs[0], harness.Span{Lo: 0, Hi: n})
	bs[0].wait()
	return errors.Join(err, bs.each(n, p.write))
}

func (p *fileProgram) pipelines() []pipeline {
	return []pipeline{{"a launch for each 2 MiB", p.streamed}}
}

// streamed starts to write as soon as the first piece is back.
func (p *fileProgram) streamed(bs backends, input int) error {
	p.key++
	return bs.each(len(p.words.host), func(b backend, s harness.Span) {
		inOrder(b, s.Pieces(harness.SmallPiece), func(piece harness.Span) {
			p.read(b, piece, input)
			p.scramble(b, piece)
		}, func(piece harness.Span) { p.write(b, piece) })
	})
}

func (p *fileProgram) check(_ backend, input int) error {
	return harness.InParallel(len(p.words.host), runtime.NumCPU(), func(_ int, s harness.Span) error {
		buffer := make([]uint32, harness.SmallPiece/8)
		for _, piece := range s.Pieces(len(buffer)) {
			words := buffer[:piece.Hi-piece.Lo]
			if _, err := p.out.ReadAt(harness.Cast[byte](words), int64(piece.Lo*wordBytes)); err != nil {
				return err
			}
			for i, got := range words {
				if want := scrambled(fileWord(piece.Lo+i, input), p.key); got != want {
					return fmt.Errorf("wrong result: word %d of the file is %#x, not %#x", piece.Lo+i, got, want)
				}
			}
		}
		return nil
	})
}
