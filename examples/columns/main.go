// Columns totals one column of a CSV file for each value of another, with package parallel.
//
//	columns [-by COLUMN] [-sum COLUMN] [-min AMOUNT] [-o OUTPUT] [FILE]
//
// The host parses the file. The device then filters the rows, groups them, and sorts the groups by their totals, with
// the largest first. Without a file, columns makes up a million sales.
//
// The file's first row names its columns, which commas, semicolons, tabs or bars separate. The names of groups are
// compared as they are written, so Oslo and OSLO are two. Amounts have at most two decimals, and are added exactly.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"

	"golang.org/x/term"

	"github.com/unimem/unimem"
)

type query struct {
	input, output string // paths, or empty
	by, sum       string // names of columns
	minCents      int64
}

func main() {
	q := query{minCents: math.MinInt64}
	flag.StringVar(&q.by, "by", "city", "the `column` that names each row's group")
	flag.StringVar(&q.sum, "sum", "amount", "the `column` to add up")
	flag.StringVar(&q.output, "o", "", "the `file` to write, in place of standard output")
	flag.Func("min", "leave out the rows below this `amount`", func(text string) (err error) {
		q.minCents, err = parseCents(text)
		return err
	})
	flag.Parse()
	if flag.NArg() > 1 {
		fmt.Fprintln(os.Stderr, "columns: give one file, after the flags")
		os.Exit(2)
	}
	q.input = flag.Arg(0)
	progress := func(string) {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = func(text string) { fmt.Fprint(os.Stderr, "\r\x1b[K", text) }
	}
	if err := run(q, os.Stdout, progress); err != nil {
		progress("")
		fmt.Fprintln(os.Stderr, "columns:", err)
		os.Exit(1)
	}
}

func run(q query, stdout io.Writer, progress func(string)) (err error) {
	if err := checkOutput(q); err != nil {
		return err
	}
	t, err := load(q, progress)
	if err != nil {
		return err
	}
	progress(fmt.Sprintf("grouping %d rows", len(t.rows)))
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	groups, err := summarize(rt, t, q.minCents)
	if err != nil {
		return err
	}
	progress("")
	result := format(q, t.names, groups)
	if q.output != "" {
		return replaceFile(q.output, result)
	}
	_, err = stdout.Write(result)
	return err
}

func load(q query, progress func(string)) (table, error) {
	if q.input == "" {
		return readTable(madeUpSales(1_000_000), q, progress)
	}
	file, err := os.Open(q.input)
	if err != nil {
		return table{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	t, err := readTable(file, q, progress)
	if err != nil {
		return table{}, fmt.Errorf("%s: %w", q.input, err)
	}
	return t, nil
}

func madeUpSales(rows int) io.Reader {
	cities := []string{"Accra", "Bergen", "Cusco", "Dhaka", "Kraków", "Osaka", "Perth", "Quito"}
	random := rand.New(rand.NewPCG(1, 2))
	text := bytes.NewBufferString("city,amount\n")
	for range rows {
		fmt.Fprintf(text, "%s,%d.%02d\n", cities[random.IntN(len(cities))], random.IntN(500), random.IntN(100))
	}
	return text
}
