package main

import (
	"strings"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/checkenv"
)

// checkChecker says what $UNIMEM_CHECK does for a program that names no device, in the words that the program would print.
func checkChecker() finding {
	const topic = "checker"
	on, err := checkenv.Requested()
	if err == nil && !on {
		return finding{topic, statusOK, "off; set UNIMEM_CHECK=1 to have sim check kernels"}
	}
	warnings := checkenv.Collect(func() {
		var rt *unimem.Runtime
		if rt, err = unimem.Open(unimem.Options{}); err == nil {
			err = rt.Close()
		}
	})
	switch {
	case err != nil:
		return finding{topic, statusFailed, err.Error()}
	case len(warnings) > 0:
		return finding{topic, statusWarning, strings.Join(warnings, "\n")}
	}
	return finding{topic, statusOK, "on; programs that name no device have their kernels checked on sim"}
}
