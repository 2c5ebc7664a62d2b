// Generator prints a Go package of random kernels. The tests of the folder above compare what those kernels do on each
// device with what plain Go calls of them do.
//
// There are three sorts of random code:
//
//   - Most programs range over the whole language (functions.go, and the files that it uses).
//   - Every fourth program has loops whose checks the translator may decide beforehand (affine.go).
//   - The access kernels use their fields in ways from which the translator infers what to copy (access.go).
//
// Go's specification fixes the result of each program. For that, the generator keeps to these rules:
//
//   - An expression has no effect but notes in the log, which no expression reads. A call with other effects is a whole
//     statement, or the whole right side of a declaration.
//   - A statement that may panic has one operation that may, and no notes.
//   - A product or a quotient of floats stands in a conversion, which forbids fusing. Results that may be fused go to
//     lib.Near, and nowhere else.
//
// These rules keep the programs within the language of kernels, and make them end:
//
//   - No pointer or slice outlives the variable that it points into.
//   - Outside the statements that may panic, no pointer is nil and no slice is empty.
//   - Only a loop itself changes the counter that ends it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	seed := flag.Uint64("seed", 1, "the seed of the random choices")
	groups := flag.Int("groups", 4, fmt.Sprintf("how many kernels of %d programs to make, and how many access kernels", programsPerGroup))
	flag.Parse()
	if *groups < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	source, err := generateFile(*seed, *groups)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.Write(source); err != nil {
		log.Fatal(err)
	}
}
