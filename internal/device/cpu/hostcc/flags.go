package hostcc

import (
	"fmt"
	"strings"
)

// languageFlags decide what a source means, and are the same in all passes.
var languageFlags = []string{
	"-std=c++17", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-aligned-new", "-fPIC", "-pipe",
	// No C library's headers and no built-in functions, so their names are free, as they are in NVRTC.
	"-ffreestanding", "-nostdinc", "-Iinclude", "-include", "include/unimem/prelude.h",
}

// quietFlags leave only errors in a compiler's messages. NVRTC allows narrowing in braces.
var quietFlags = []string{"-w", "-Wno-narrowing"}

// ownHeaderFlags bring back the headers that come with the compiler, which -nostdinc hides as well.
// For names in angle brackets they come before the user's folders, which thus cannot change what the prelude means.
func (c *Compiler) ownHeaderFlags() ([]string, error) {
	dir, err := ask(c.Path, "-print-file-name=include")
	if err != nil {
		return nil, fmt.Errorf("ask %s where its headers are: %w", c.Path, err)
	}
	include := strings.TrimSpace(string(dir))
	// Before version 13, GCC keeps limits.h in include-fixed, unless the distribution has moved it.
	return []string{"-I" + include, "-I" + include + "-fixed"}, nil
}

// listFlags make the first pass, whose symbol table [list] reads.
var listFlags = []string{"-c", "-O0", "-ffunction-sections", "-fdata-sections", fmt.Sprint("-D__UNIMEM_KERNEL_MARK=", kernelMark)}

// buildFlags make the second pass.
func (c *Compiler) buildFlags(flavor Flavor) []string {
	flags := []string{
		"-O3", "-fno-strict-aliasing",
		// As on a GPU: no errno, no traps, and a*b+c may be fused. Results are otherwise IEEE's.
		"-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast",
		// A large frame must hit the guard page, not jump over it.
		"-fstack-clash-protection",
		// A function that ends without its return value must crash, not run on into other code.
		"-fsanitize=return",
		// Switching threads would upset a shadow stack.
		"-fcf-protection=none", "-fno-stack-protector",
		// See placeBlockMemory.
		"-ftls-model=initial-exec",
		// Hidden symbols give each load of a module its own variables.
		"-shared", "-fvisibility=hidden", "-Wl,-Bsymbolic", "-Wl,--no-undefined", "-Wl,-z,noexecstack",
		"-nodefaultlibs", "-lm", "-lc", "-lgcc",
	}
	flags = append(flags, baselineFlags...)
	if !flavor.isPortable() && hasFMA() {
		flags = append(flags, fmaFlags...)
	}
	if flavor.isChecked() {
		flags = append(flags, c.checkFlags()...)
	} else {
		flags = append(flags, "-fsanitize-undefined-trap-on-error")
	}
	if flavor == Portable {
		flags = append(flags, "-s")
	}
	// A lane may pass an unset variable to a shuffle that reads another lane's. Clang would take that for impossible, and
	// drop the branch in which only the other lane sets it.
	switch {
	case c.isClang() && c.major() == 14:
		flags = append(flags, "-Xclang", "-disable-noundef-analysis")
	case c.isClang() && c.major() > 14:
		flags = append(flags, "-Xclang", "-no-enable-noundef-analysis")
	}
	if !c.isClang() {
		// Otherwise each kernel is compiled once more, for callers that cannot exist, and each use
		// of an extern __shared__ array looks for a constructor.
		flags = append(flags, "-fwhole-program", "-fno-extern-tls-init")
		if c.isRecent() {
			// A loop can be split at each test of a && b only while they stay two tests.
			flags = append(flags, "--param=logical-op-non-short-circuit=0")
		}
	}
	return flags
}
