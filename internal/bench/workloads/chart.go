package workloads

import (
	"errors"
	"fmt"
	"html"
	"strings"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// The chart's measures, in pixels.
const (
	chartWidth  = 760
	chartLeft   = 112
	chartTop    = 76
	barHeight   = 13
	groupHeight = 5*barHeight + 2
	unitWidth   = 120 // of the best version by hand
	longestBar  = 4.25
)

var chartSeries = []struct{ figure, colour string }{
	{pageableFigure, "#c9ccd1"}, {pinnedFigure, "#9aa0a8"}, {bestFigure, "#4b525c"}, {plainFigure, "#1668d4"},
}

// Chart draws the workloads' times as an SVG image.
func Chart(setup *harness.Setup, results []report.Result) ([]byte, error) {
	results = compared(results)
	if len(results) == 0 {
		return nil, errors.New("the chart shows workloads beside their baselines, and none has run on a GPU")
	}
	var b strings.Builder
	height := chartTop + len(results)*groupHeight
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="11">`+"\n", chartWidth, height)
	fmt.Fprintln(&b, `<rect width="100%" height="100%" fill="white"/>`)
	text := func(x, y float64, attributes, s string) {
		fmt.Fprintf(&b, `<text x="%.0f" y="%.0f"%s>%s</text>`+"\n", x, y, attributes, html.EscapeString(s))
	}
	bar := func(x, y, width float64, colour string) {
		fmt.Fprintf(&b, `<rect x="%.0f" y="%.0f" width="%.1f" height="%d" fill="%s"/>`+"\n", x, y, width, barHeight-2, colour)
	}
	text(12, 22, ` font-size="14" font-weight="bold"`, "Time over that of the best copies by hand: shorter is faster")
	text(12, 40, "", fmt.Sprintf("%s, %d host cores, medians of %d runs. unimem has no hints. A bar that ends in … is cut off.", setup.Hardware, setup.Cores, setup.Runs))
	for i, s := range chartSeries {
		x := float64(chartLeft + i*130)
		bar(x, 51, 14, s.colour)
		text(x+19, 60, "", s.figure)
	}
	for row, r := range results {
		top := float64(chartTop + row*groupHeight)
		text(chartLeft-10, top+2*barHeight+3, ` text-anchor="end" font-size="13"`, r.Case)
		best, _ := r.Figure(bestFigure)
		for i, s := range chartSeries {
			f, ok := r.Figure(s.figure)
			if !ok && s.figure == pinnedFigure {
				f, ok = r.Figure(bareOneByOneFigure) // which is the plain program with pinned copies
			}
			if !ok {
				continue
			}
			ratio := report.Samples(f.Samples).Over(best.Samples).Median()
			y := top + float64(i*barHeight)
			width := min(ratio, longestBar) * unitWidth
			label := fmt.Sprintf("%.2f× (%s)", ratio, report.Seconds.Format(f.Median))
			if ratio > longestBar {
				label = "… " + label
			}
			bar(chartLeft, y, width, s.colour)
			text(chartLeft+width+5, y+barHeight-4, "", label)
		}
	}
	fmt.Fprintln(&b, "</svg>")
	return []byte(b.String()), nil
}
