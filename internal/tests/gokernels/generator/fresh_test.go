package main

import (
	"bytes"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/testdata/programs"
)

func TestTheCommittedProgramsAreFresh(t *testing.T) {
	committed, err := programs.Sources.ReadFile("programs.go")
	must.Succeed(t, err)
	fresh, err := generateFile(programs.Seed, len(programs.Groups))
	must.Succeed(t, err)
	if !bytes.Equal(committed, fresh) {
		t.Fatal("the generator has changed; in internal/tests/gokernels, run: go run ./generator >testdata/programs/programs.go")
	}
}
