package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// An AllocOption is one wish of a Make. A field that is zero asks for nothing.
type AllocOption struct {
	Name     string
	Location Location
	Window   *Window
}

func (rt *Runtime) applyOptions(options []AllocOption) (name string, place policy.Location, err error) {
	for _, option := range options {
		if option.Name != "" {
			name = option.Name
		}
		if option.Location == nil {
			continue
		}
		before := place
		if place, err = rt.placeOf(option.Location); err != nil {
			return "", 0, err
		}
		if before != policy.Nowhere && before != place {
			return "", 0, errors.New("the options name two places; pass one OnHost or OnDevice")
		}
	}
	if len(name) > mem.MaxName || strings.Contains(name, "\x00") {
		return "", 0, fmt.Errorf("the name %q is longer than %d bytes, or has a NUL", name, mem.MaxName)
	}
	return name, place, nil
}
