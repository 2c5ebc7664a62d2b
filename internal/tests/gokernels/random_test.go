package gokernels

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
	"github.com/unimem/unimem/internal/tests/gokernels/testdata/programs"
)

func TestRandomPrograms(t *testing.T) {
	t.Parallel()
	seed := testmode.Seed(t)
	for group, kernel := range programs.Groups {
		t.Run(kernel.Name, func(t *testing.T) {
			_, err := kernel.Source()
			must.Succeed(t, err) // a refusal would otherwise be repeated for each program and device
			onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
				for number := group * programs.PerGroup; number < (group+1)*programs.PerGroup; number++ {
					t.Run(fmt.Sprint("program", number), func(t *testing.T) {
						cases := randomCases(rand.New(rand.NewPCG(seed, uint64(number))), testmode.Pick(100, 500))
						program{kernel, number, programs.Sources, "programs.go"}.check(t, rt, cases)
					})
				}
			})
		})
	}
}

// The programs would show little if most of their runs ended early, or if none did.
func TestRandomProgramsOftenPanicButMostlyDoNot(t *testing.T) {
	const n = 100
	var runs, panicked int
	for number := range len(programs.Groups) * programs.PerGroup {
		cases := randomCases(rand.New(rand.NewPCG(1, uint64(number))), n)
		panicked += len(callInGo(programs.Groups[number/programs.PerGroup], n, lib.Run{Program: number, Cases: cases}))
		runs += n
	}
	if panicked < runs/20 || panicked > runs/2 {
		t.Fatalf("%d of %d runs panic", panicked, runs)
	}
}
