package engine

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/checkenv"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/sysmem"
)

// Options are those of package unimem, with the protocol as its paging parameters.
type Options struct {
	Devices         []string
	Paging          policy.Paging
	MemoryLimit     int64
	HostMemoryLimit int64
}

// Open opens the devices that the options or the environment name, and starts a Runtime on them.
func Open(options Options) (rt *Runtime, err error) {
	if options.MemoryLimit, err = chooseLimit(options.MemoryLimit, "memory limit", "UNIMEM_MEMORY_LIMIT"); err != nil {
		return nil, Failed("open", err)
	}
	if options.HostMemoryLimit, err = HostMemoryLimit(options.HostMemoryLimit); err != nil {
		return nil, Failed("open", err)
	}
	checks, err := checkenv.Requested()
	if err != nil {
		return nil, Failed("open", err)
	}
	choice := chooseDevices(options.Devices)
	switch {
	case !slices.Contains(choice.names, goName):
		rt, err = openNatively(choice, options)
	case len(choice.names) > 1:
		err = choice.explain(goName, fmt.Errorf("%w: go must be a Runtime's only device; open another Runtime for the others", errs.ErrNoDevice))
	default:
		rt = newGoRuntime(errCppOnGo, options)
	}
	if checks && err == nil {
		warnOfUnchecked(rt, choice)
	}
	return rt, Failed("open", err)
}

// A deviceChoice is the devices that the program or its user has named. It has no names if they leave that to unimem.
type deviceChoice struct {
	names  []string
	origin string // for errors
}

func chooseDevices(names []string) deviceChoice {
	list := os.Getenv("UNIMEM_DEVICES")
	if len(names) > 0 || strings.TrimSpace(list) == "" {
		return deviceChoice{names: names}
	}
	names = strings.Split(list, ",")
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return deviceChoice{names, " in $UNIMEM_DEVICES"}
}

func (c deviceChoice) explain(name string, err error) error {
	return fmt.Errorf("device %q%s: %w", name, c.origin, err)
}

// HostMemoryLimit returns the option, or else the environment's limit, or 0 if there is neither.
func HostMemoryLimit(option int64) (int64, error) {
	return chooseLimit(option, "host memory limit", "UNIMEM_HOST_MEMORY_LIMIT")
}

func chooseLimit(option int64, name, variable string) (int64, error) {
	text := os.Getenv(variable)
	switch {
	case option < 0:
		return 0, fmt.Errorf("the %s is %d; it must not be negative", name, option)
	case option > 0 || strings.TrimSpace(text) == "":
		return option, nil
	}
	limit, err := sysmem.ParseSize(text)
	if err != nil {
		return 0, fmt.Errorf("$%s: %w", variable, err)
	}
	return limit, nil
}
