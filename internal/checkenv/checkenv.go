// Package checkenv reads $UNIMEM_CHECK, and tells the user where it has no effect. Both builds have it.
package checkenv

import (
	"fmt"
	"os"
	"sync"
)

// Requested reports whether the user has asked for the checker.
func Requested() (bool, error) {
	switch value := os.Getenv("UNIMEM_CHECK"); value {
	case "", "0":
		return false, nil
	case "1":
		return true, nil
	default:
		return false, fmt.Errorf("$UNIMEM_CHECK is %q; set it to 1 or 0", value)
	}
}

// On is Requested for a caller that comes after the one that refuses a bad value.
func On() bool {
	on, _ := Requested()
	return on
}

var (
	mu       sync.Mutex
	said     = map[string]bool{} // guarded by mu
	diverted func(string)        // guarded by mu
)

// Warn keeps a run that nobody checked from passing for one that found nothing. It prints each sentence once in the life
// of the process.
func Warn(sentence string) {
	mu.Lock()
	defer mu.Unlock()
	switch {
	case diverted != nil:
		diverted(sentence)
	case !said[sentence]:
		said[sentence] = true
		fmt.Fprintln(os.Stderr, "unimem:", sentence)
	}
}

// Collect runs f, and returns the warnings of that time in place of printing them.
func Collect(f func()) (sentences []string) {
	divert := func(to func(string)) (before func(string)) {
		mu.Lock()
		defer mu.Unlock()
		before, diverted = diverted, to
		return before
	}
	before := divert(func(sentence string) { sentences = append(sentences, sentence) })
	f()
	divert(before)
	return sentences
}
