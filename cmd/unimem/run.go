//go:build linux && amd64 && cgo

package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem/internal/sysmem"
)

type runFlags struct {
	memoryLimit, hostMemoryLimit, trace, library string
	stats                                        bool
}

const libraryName = "libunimem.so.1"

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] PROGRAM [ARG...]",
		Short: "Run a CUDA program with unimem's memory in place of managed memory",
		Long: `Run an unchanged program with unimem's shared memory in place of CUDA's managed memory.

The program may be CUDA C, Python with CuPy, or anything else that uses NVIDIA's driver. It gets
libunimem through $LD_PRELOAD, as do the programs that it starts. It takes the place of this
command, so its exit status and its signals are its own.`,
		Example: "  unimem run --stats ./saxpy\n  unimem run --memory-limit 4GiB python3 train.py --epochs 3",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the program to run, as in: unimem run ./saxpy")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the rest are the program's
	flags.StringVar(&f.memoryLimit, "memory-limit", "", "give managed memory at most this `size` of each GPU, such as 4GiB")
	flags.StringVar(&f.hostMemoryLimit, "host-memory-limit", "", "keep at most this `size` of managed memory on the host, and the rest on the GPUs")
	flags.StringVar(&f.trace, "trace", "", "write a trace of the transfers, faults and kernels to this `file`")
	flags.BoolVar(&f.stats, "stats", false, "print what has moved, when a program that has used managed memory exits")
	flags.StringVar(&f.library, "library", "", "the `path` of "+libraryName+" (default: ../lib, from this command's folder)")
	return cmd
}

func (f *runFlags) run(args []string) error {
	variables, err := f.variables()
	if err != nil {
		return err
	}
	for name, value := range variables {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	program, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell takes what $PATH finds in the current folder
		return cannotRun{err}
	}
	err = replaceProcess(program, args)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOEXEC) {
		return cannotRun{fmt.Errorf("run %q: %w; if it is a script, its first line must be #! and an interpreter, with no carriage return", program, err)}
	}
	return cannotRun{fmt.Errorf("run %q: %w", program, err)}
}

// cannotRun is an error that ends the command as it would end a shell's.
type cannotRun struct{ error }

func (e cannotRun) exitStatus() int {
	if errors.Is(e.error, exec.ErrNotFound) || errors.Is(e.error, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// variables returns what to add to the program's environment.
func (f *runFlags) variables() (map[string]string, error) {
	library, err := f.findLibrary()
	if err != nil {
		return nil, err
	}
	variables := map[string]string{"UNIMEM_MANAGED": "1", "LD_PRELOAD": library}
	if others := os.Getenv("LD_PRELOAD"); others != "" {
		variables["LD_PRELOAD"] = others + ":" + library
	}
	// AddressSanitizer would refuse to come after the library, which passes on all that it intercepts.
	variables["ASAN_OPTIONS"] = strings.TrimSuffix("verify_asan_link_order=0:"+os.Getenv("ASAN_OPTIONS"), ":")
	if f.stats {
		variables["UNIMEM_STATS"] = "1"
	}
	for _, limit := range []struct{ flag, variable, size string }{
		{"--memory-limit", "UNIMEM_MEMORY_LIMIT", f.memoryLimit},
		{"--host-memory-limit", "UNIMEM_HOST_MEMORY_LIMIT", f.hostMemoryLimit},
	} {
		if limit.size == "" {
			continue
		}
		if _, err := sysmem.ParseSize(limit.size); err != nil {
			return nil, fmt.Errorf("%s: %w", limit.flag, err)
		}
		variables[limit.variable] = limit.size
	}
	if f.trace != "" {
		// The program may change its folder.
		if variables["UNIMEM_TRACE"], err = filepath.Abs(f.trace); err != nil {
			return nil, err
		}
		if _, err := os.Stat(filepath.Dir(variables["UNIMEM_TRACE"])); err != nil {
			return nil, fmt.Errorf("--trace: %w", err)
		}
		if info, err := os.Stat(f.trace); err == nil && info.IsDir() {
			return nil, fmt.Errorf("--trace: %q is a folder", f.trace)
		}
	}
	return variables, nil
}

// findLibrary checks what the loader would only warn of, before it ran the program without the library.
func (f *runFlags) findLibrary() (string, error) {
	path := f.library
	if path == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		path = filepath.Join(filepath.Dir(self), "..", "lib", libraryName)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, libraryName)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := checkLibrary(path); err != nil {
		return "", fmt.Errorf("unimem's C library is missing: %w\n"+
			"To get it, run `make install PREFIX=$HOME/.local` in a clone of unimem. Then use the unimem command of that prefix, or --library", err)
	}
	if strings.ContainsAny(path, " :$") {
		return "", fmt.Errorf("$LD_PRELOAD cannot name %q, which has a space, a colon or a dollar sign; make a link elsewhere, and give that to --library", path)
	}
	return path, nil
}

func checkLibrary(path string) error {
	file, err := elf.Open(path)
	if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
		return err
	}
	if err == nil {
		defer func() { _ = file.Close() }()
		symbols, _ := file.DynamicSymbols()
		if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "cuMemAllocManaged" }) &&
			slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "unimem_last_error" }) {
			return nil
		}
	}
	return fmt.Errorf("%q is another file, or is older than this command", path)
}
