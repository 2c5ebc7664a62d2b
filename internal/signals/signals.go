// Package signals undoes what other libraries do to the process's signal handlers.
package signals

// #include <signal.h>
import "C"

import "syscall"

// Keep notes the signals' handlers, with their flags and masks. Restore puts those back.
func Keep(numbers ...syscall.Signal) (restore func()) {
	saved := make([]C.struct_sigaction, len(numbers))
	for i, number := range numbers {
		C.sigaction(C.int(number), nil, &saved[i])
	}
	return func() {
		for i, number := range numbers {
			C.sigaction(C.int(number), &saved[i], nil)
		}
	}
}
