//go:build linux && amd64 && cgo

package main

import (
	"io"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/unimem/unimem/internal/bench/harness"
)

// redraw returns what makes a terminal show text in place of its last contents. It writes over the screen, since
// clearing that first would flicker. If the height is known, it leaves out the lines that would scroll.
func redraw(text string, height int) string {
	const home, noWrap, wrap, eraseLine, eraseBelow = "\x1b[H", "\x1b[?7l", "\x1b[?7h", "\x1b[K", "\x1b[J"
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if height > 1 && len(lines) >= height {
		lines = append(lines[:height-2], "...")
	}
	return home + noWrap + strings.Join(lines, eraseLine+"\n") + eraseLine + "\n" + wrap + eraseBelow
}

// showProgress draws a bar if w is a terminal. The bar has no goroutine of its own, which would
// disturb the timings, and a failure to draw it is no reason to stop.
func showProgress(w io.Writer, title string) (update harness.Progress, erase func()) {
	if _, ok := terminal(w); !ok {
		return nil, func() {}
	}
	const resolution = 1000
	bar := progressbar.NewOptions(resolution,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(title),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetRenderBlankState(true))
	// A full bar takes no more updates, and a case may count its steps more than once.
	update = func(done, total int) { _ = bar.Set(min(resolution*done/total, resolution-1)) }
	return update, func() { _ = bar.Clear() }
}

// terminal returns w's descriptor, if w is a terminal.
func terminal(w io.Writer) (fd int, ok bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}
