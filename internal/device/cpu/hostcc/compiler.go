// Package hostcc compiles CUDA C++ with the host's C++ compiler, for the cpu and sim devices.
//
// The headers under include/unimem stand in for CUDA's built-ins, so the source needs no
// translation. A module becomes a shared object with the entry points of include/unimem_abi.h.
//
// A first pass lists what the source declares (listing.go), and a second makes the code (unit.go). Where the first
// shows a need, further passes refuse what no GPU runs (refusals.go, constants.go), and find the conversions that must
// saturate (casts.go). Those work on the preprocessed source (tokens.go), and leave the types to the compiler.
package hostcc

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/unimem/unimem/internal/errs"
)

// A Compiler is g++ or clang++. It is safe for concurrent use.
type Compiler struct {
	Path    string // of the program
	Version string // the first line of its --version
}

// Find returns the compiler that $UNIMEM_CXX names or, if that is not set, the first that works of
// $CXX, g++, c++ and clang++. The error wraps errs.ErrNoCompiler.
func Find() (*Compiler, error) {
	if name := os.Getenv("UNIMEM_CXX"); name != "" {
		c, err := identify(name)
		if err != nil && !exhausted(err) {
			return nil, fmt.Errorf("%w: UNIMEM_CXX: %w; set it to g++ or clang++, or unset it", errs.ErrNoCompiler, err)
		}
		return c, err
	}
	names := []string{"g++", "c++", "clang++"}
	if name := os.Getenv("CXX"); name != "" {
		names = append([]string{name}, names...)
	}
	for _, name := range names {
		if c, err := identify(name); err == nil || exhausted(err) {
			return c, err
		}
	}
	return nil, fmt.Errorf("%w: the cpu and sim devices need a C++ compiler, and none of %s runs; "+
		"install g++ (apt install g++, dnf install gcc-c++) or set UNIMEM_CXX", errs.ErrNoCompiler, strings.Join(names, ", "))
}

// exhausted reports whether the process could have started no program at all.
func exhausted(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.EAGAIN || errno == syscall.ENOMEM
}

func identify(name string) (*Compiler, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, err
	}
	// The compiler runs in a folder of its own.
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	output, err := ask(path, "--version")
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", path, err)
	}
	version, _, _ := strings.Cut(string(output), "\n")
	return &Compiler{Path: path, Version: strings.TrimSpace(version)}, nil
}

// statusIsGone reports whether a command has ended with a status that nobody can tell us. That is so in a program that
// ignores SIGCHLD, or that reaps all of its children. What the command has produced must then speak for itself.
func statusIsGone(err error) bool { return errors.Is(err, syscall.ECHILD) }

// ask returns what a compiler prints for one flag.
func ask(path, flag string) ([]byte, error) {
	answer, err := exec.Command(path, flag).Output()
	if statusIsGone(err) && len(answer) > 0 {
		return answer, nil
	}
	return answer, err
}

func (c *Compiler) isClang() bool { return strings.Contains(c.Version, "clang") }

var majorVersion = regexp.MustCompile(`.*\b(\d+)\.\d+\.\d+`)

// major returns the first number of the compiler's version. One that gives none is taken to be new.
func (c *Compiler) major() int {
	match := majorVersion.FindStringSubmatch(c.Version)
	if match == nil {
		return math.MaxInt
	}
	major, _ := strconv.Atoi(match[1])
	return major
}

// isRecent reports whether the compiler is g++ 11, clang++ 14 or later. Earlier ones have no hooks for volatile accesses.
func (c *Compiler) isRecent() bool { return c.major() >= 14 || c.major() >= 11 && !c.isClang() }
