package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

const (
	clean  = "city,amount\nOslo,1.5\nKraków,20\nOslo,-3.75\nLima,20.00\n"
	totals = "city,rows,amount\nKraków,1,20.00\nLima,1,20.00\nOslo,2,-2.25\n"
)

var defaults = query{by: "city", sum: "amount", minCents: math.MinInt64}

func quiet(string) {}

// on returns the default query on a file with this text, and makes go the device.
func on(t *testing.T, text string) query {
	t.Setenv("UNIMEM_DEVICES", "go")
	q := defaults
	q.input = filepath.Join(t.TempDir(), "sales.csv")
	must.Succeed(t, os.WriteFile(q.input, []byte(text), 0o600))
	return q
}

func wantResult(t *testing.T, q query, want string) {
	t.Helper()
	var out strings.Builder
	must.Succeed(t, run(q, &out, quiet))
	must.Equal(t, "the result", out.String(), want)
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must.Succeed(t, err)
	must.Equal(t, path, string(got), want)
}

func TestAgreesWithALoop(t *testing.T) {
	const minCents = 12000
	var shown []string
	sales, err := readTable(madeUpSales(100_000), defaults, func(text string) { shown = append(shown, text) })
	must.Succeed(t, err)
	must.Equal(t, "the progress", fmt.Sprint(shown), "[reading: 100000 rows]")
	want := make([]group, len(sales.names))
	for _, r := range sales.rows {
		if g := &want[r.group]; r.cents >= minCents {
			*g = group{r.group, g.rows + 1, g.cents + r.cents}
		}
	}
	slices.SortStableFunc(want, func(a, b group) int { return cmp.Compare(b.cents, a.cents) })

	exampletest.On(t, []string{"go", "cuda"}, func(t *testing.T, rt *unimem.Runtime) {
		got, err := summarize(rt, sales, minCents)
		must.Succeed(t, err)
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	must.Succeed(t, err)
	for name, text := range map[string]string{
		"clean":            clean,
		"byte order mark":  "\ufeff" + clean,
		"separate accents": strings.ReplaceAll(clean, "ó", "o\u0301"),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank rows":       "\n" + strings.ReplaceAll(clean, "\n", "\n  \n,\n"),
		"spaces":           strings.ReplaceAll(clean, ",", " , "),
		"semicolons":       strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"UTF-16 and tabs":  utf16,
		"other columns":    "Amount,note,\"CITY\"\n1.5,\"a,\nb\",Oslo\n\"20\",, \"Kraków\"\n-3.75,,Oslo\n+20,,Lima",
	} {
		t.Run(name, func(t *testing.T) { wantResult(t, on(t, text), totals) })
	}
}

func TestFilterAndEmptyResults(t *testing.T) {
	q := on(t, clean)
	q.minCents = 150
	wantResult(t, q, strings.Replace(totals, "2,-2.25", "1,1.50", 1))
	q.minCents = 2001
	wantResult(t, q, "city,rows,amount\n")
	wantResult(t, on(t, "city,amount\n"), "city,rows,amount\n")
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "the file is empty",
		"Sales\n" + clean:                     `but it is "Sales"`,
		"city,amount,Amount\n":                `two columns are named "Amount"`,
		"c\x00i\x00t\x00y\x00":                "not UTF-8",
		strings.ReplaceAll(clean, "\n", "\r"): "bare CR",
		clean + "Krak\xf3w,1\n":               "line 6: the text is not UTF-8",
		clean + "\nOslo,1,234.50\n":           "line 7: the row has 3 fields",
		clean + "Oslo,1.234\n":                `line 6: the amount is "1.234"`,
		clean + "Oslo,\n":                     `line 6: the amount is ""`,
		clean + "Oslo,.-5\n":                  `line 6: the amount is ".-5"`,
		clean + ",5\n":                        "line 6: the row names no group",
		clean + "\"Oslo,5\n":                  "line 6",
		clean + strings.Repeat("Oslo,9999999999999999\n", 10): "line 15: the rows up to here",
	} {
		exampletest.WantError(t, run(on(t, text), io.Discard, quiet), want)
	}
}

func TestOutputFile(t *testing.T) {
	q := on(t, clean)
	folder := filepath.Dir(q.input)
	q.output = filepath.Join(folder, "totals.csv")
	wantResult(t, q, "")
	wantFile(t, q.output, totals)

	bad := on(t, clean+"Oslo,much\n")
	bad.output = q.output
	exampletest.WantError(t, run(bad, io.Discard, quiet), "line 6")
	wantFile(t, q.output, totals)

	link := filepath.Join(folder, "link.csv")
	must.Succeed(t, os.Link(q.input, link))
	for output, want := range map[string]string{
		q.input: "is the input", link: "is the input", folder: "is no ordinary file", filepath.Join(folder, "no", "x.csv"): "cannot write",
	} {
		q.output = output
		exampletest.WantError(t, run(q, io.Discard, quiet), want)
	}
	wantFile(t, q.input, clean)
	files, err := os.ReadDir(folder)
	must.Succeed(t, err)
	must.Equal(t, "the number of files", len(files), 3)
}
