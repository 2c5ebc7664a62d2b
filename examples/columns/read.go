package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// A table holds the two columns that a query needs.
type table struct {
	names []string // of the groups, by number
	rows  []row
}

// A header says how a file is laid out.
type header struct {
	separator       rune
	fields, by, sum int
}

var errEncoding = errors.New("the text is not UTF-8, or UTF-16 with a byte order mark; save the file as CSV in UTF-8")

func readTable(file io.Reader, q query, progress func(string)) (table, error) {
	// A byte order mark chooses the encoding, and NFC gives each accented letter one spelling.
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), norm.NFC)
	text := bufio.NewReaderSize(transform.NewReader(file, decoder), 1<<20)
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return table{}, err
	}
	h, err := findHeader(start, q)
	if err != nil {
		return table{}, err
	}
	reader := newReader(text, h.separator)
	_, _ = nextRecord(reader) // the header, which has been parsed once already

	var t table
	numbers := map[string]int64{}
	room := int64(math.MaxInt64) // what can still be added with no sum overflowing
	for {
		record, err := nextRecord(reader)
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return table{}, err // it names its line
		}
		name, cents, err := h.parse(record)
		if room -= max(cents, -cents); room < 0 || len(t.rows) == math.MaxUint32 {
			err = errors.New("the rows up to here are too many, or their amounts too large; split the file")
		}
		if err != nil {
			line, _ := reader.FieldPos(0)
			return table{}, fmt.Errorf("line %d: %w", line, err)
		}
		number, known := numbers[name]
		if !known {
			number = int64(len(t.names))
			numbers[name], t.names = number, append(t.names, name)
		}
		if t.rows = append(t.rows, row{number, cents}); len(t.rows)%100_000 == 0 {
			progress(fmt.Sprintf("reading: %d rows", len(t.rows)))
		}
	}
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // which would count as a space
	return reader
}

// nextRecord trims the fields, and skips the rows that are then empty.
func nextRecord(reader *csv.Reader) ([]string, error) {
	for {
		record, err := reader.Read()
		blank := true
		for i := range record {
			record[i] = strings.TrimSpace(record[i])
			blank = blank && record[i] == ""
		}
		if err != nil || !blank {
			return record, err
		}
	}
}

// findHeader takes the separator with which the first row has both columns.
func findHeader(start []byte, q query) (header, error) {
	for _, separator := range ",;\t|" {
		names, err := nextRecord(newReader(bytes.NewReader(start), separator))
		if err != nil {
			continue
		}
		h := header{separator, len(names), -1, -1}
		for i, name := range names {
			isBy, isSum := strings.EqualFold(name, q.by), strings.EqualFold(name, q.sum)
			if (isBy && h.by >= 0) || (isSum && h.sum >= 0) {
				return header{}, fmt.Errorf("two columns are named %q; rename one", name)
			}
			if isBy {
				h.by = i
			}
			if isSum {
				h.sum = i
			}
		}
		// With bare CRs, the whole file would pass for a header.
		if h.by >= 0 && h.sum >= 0 && !strings.Contains(strings.Join(names, ""), "\r") {
			return h, nil
		}
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	switch first = bytes.TrimSpace(first); {
	case len(first) == 0:
		return header{}, errors.New("the file is empty")
	case !utf8.Valid(first) || bytes.ContainsRune(first, 0):
		return header{}, errEncoding
	case bytes.ContainsRune(first, '\r'):
		return header{}, errors.New("the lines end in a bare CR; save the file with LF or CRLF")
	}
	return header{}, fmt.Errorf("the first row must name the columns %q and %q, but it is %.200q; "+
		"delete any rows above the header, or choose columns with -by and -sum", q.by, q.sum, first)
}

func (h header) parse(record []string) (name string, cents int64, err error) {
	switch {
	case len(record) != h.fields:
		return "", 0, fmt.Errorf("the row has %d fields, but the header has %d; a field that holds %q needs quotes", len(record), h.fields, h.separator)
	case record[h.by] == "":
		return "", 0, errors.New("the row names no group; give it one, or delete it")
	case !utf8.ValidString(record[h.by]):
		return "", 0, errEncoding
	}
	cents, err = parseCents(record[h.sum])
	return record[h.by], cents, err
}

// parseCents takes a decimal point or comma. It refuses three decimals, since 1,234 and 1.234 may be thousands.
func parseCents(text string) (int64, error) {
	whole, fraction, _ := strings.Cut(strings.Replace(text, ",", ".", 1), ".")
	if len(fraction) <= 2 && strings.ContainsAny(text, "0123456789") && !strings.ContainsAny(fraction, "+-") {
		if cents, err := strconv.ParseInt(whole+fraction+"00"[len(fraction):], 10, 63); err == nil {
			return cents, nil
		}
	}
	return 0, fmt.Errorf("the amount is %q; write it like -1234.56, with at most 16 digits and two decimals, and no unit or thousands separator", text)
}
