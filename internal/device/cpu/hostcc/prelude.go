package hostcc

import (
	"errors"
	"regexp"
)

// preludeOptions are the parts of the prelude that would cost every source something. A source gets one only if the
// compiler has refused it with a message that has the sign.
var preludeOptions = []struct {
	macro string
	sign  *regexp.Regexp
}{
	{"__UNIMEM_SIMD", regexp.MustCompile(`error: .*\b__v(abs|add|avg|cmp|hadd|i?(add|b)?m(ax|in)|neg|sad|set|sub)`)},
	{"__UNIMEM_MATH_GIVES_WAY", regexp.MustCompile(`unimem/(math_\w+|integer_intrinsics)\.h:\d+:\d+: note: .*(previous|old declaration)`)},
}

// preludeFlags returns the flags for the options that might cure an error.
func preludeFlags(err error) (flags []string) {
	log, _ := errors.AsType[diagnostics](err)
	for _, option := range preludeOptions {
		if option.sign.MatchString(string(log)) {
			flags = append(flags, "-D"+option.macro)
		}
	}
	return flags
}
