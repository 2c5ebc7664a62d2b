package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// format leaves out the groups that the filter has emptied.
func format(q query, names []string, groups []group) []byte {
	records := [][]string{{q.by, "rows", q.sum}}
	for _, g := range groups {
		sign, cents := "", g.cents
		if cents < 0 {
			sign, cents = "-", -cents
		}
		if g.rows > 0 {
			records = append(records, []string{names[g.number], strconv.FormatInt(g.rows, 10), fmt.Sprintf("%s%d.%02d", sign, cents/100, cents%100)})
		}
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // a Buffer cannot fail
	return text.Bytes()
}

// checkOutput refuses to replace the input under any of its names, or what is no ordinary file.
func checkOutput(q query) error {
	output, err := os.Stat(q.output)
	if err != nil {
		return nil // there is nothing to replace
	}
	if input, err := os.Stat(q.input); err == nil && os.SameFile(input, output) {
		return fmt.Errorf("%s is the input; give -o another file", q.output)
	}
	if !output.Mode().IsRegular() {
		return fmt.Errorf("%s is no ordinary file; give -o a file, or leave it out", q.output)
	}
	return nil
}

// replaceFile renames a finished file into place, so that a failure leaves the old file or none.
func replaceFile(path string, text []byte) error {
	mode := os.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".columns-%x", rand.Uint64()))
	err := os.WriteFile(temporary, text, mode)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // it may not exist
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return nil
}
