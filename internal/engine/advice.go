package engine

import (
	"errors"

	"github.com/unimem/unimem/internal/policy"
)

// Advice is one change of how some chunks are placed. The zero value is an error.
type Advice struct {
	kind       adviceKind
	readMostly bool
	location   Location
}

type adviceKind int

const (
	adviseReadMostly adviceKind = iota + 1
	advisePrefer
	adviseNoPreference
)

// ReadMostly turns replicas on or off.
func ReadMostly(on bool) Advice { return Advice{kind: adviseReadMostly, readMostly: on} }

// Prefer sets the preferred location.
func Prefer(l Location) Advice { return Advice{kind: advisePrefer, location: l} }

// NoPreference clears the preferred location.
func NoPreference() Advice { return Advice{kind: adviseNoPreference} }

// changeOf checks some advice, and returns what it does to that of a chunk.
func (rt *Runtime) changeOf(advice []Advice) (change func(*policy.Advice), err error) {
	places := make([]policy.Location, len(advice))
	for i, a := range advice {
		if a.kind == 0 {
			return nil, errors.New("an Advice is zero; get one from ReadMostly, Prefer or NoPreference")
		}
		if a.kind == advisePrefer {
			if places[i], err = rt.placeOf(a.location); err != nil {
				return nil, err
			}
		}
	}
	return func(current *policy.Advice) {
		for i, a := range advice {
			if a.kind == adviseReadMostly {
				current.ReadMostly = a.readMostly
			} else {
				current.Preferred = places[i]
			}
		}
	}, nil
}
