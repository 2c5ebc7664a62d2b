//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/engine"
)

type jobDevice struct {
	*unimem.Device
	backend device.Sharer
	index   int // in the Runtime
}

// A deviceGroup's kernels can use each other's memory, with atomics too.
type deviceGroup []jobDevice

func (g deviceGroup) takes(d jobDevice) bool {
	return !slices.ContainsFunc(g, func(o jobDevice) bool { return !o.backend.Joins(d.backend) || !d.backend.Joins(o.backend) })
}

// groupDevices takes those of the first device's kind. A second cpu has the same cores, and would add nothing.
func groupDevices(rt *unimem.Runtime) (groups []deviceGroup, kind string, err error) {
	all := rt.Devices()
	if _, ok := (*engine.Device)(all[0]).Backend().(device.Sharer); !ok {
		return nil, "", fmt.Errorf("%w for PEs: the first device is %s, and must be cuda, cpu or sim", unimem.ErrNoDevice, all[0])
	}
	first := (*engine.Device)(all[0]).Backend().Capabilities()
	for i, d := range all {
		backend, ok := (*engine.Device)(d).Backend().(device.Sharer)
		if !ok || !alike(first, backend.Capabilities()) || (i > 0 && !first.Discrete) {
			continue
		}
		next := jobDevice{d, backend, i}
		if g := slices.IndexFunc(groups, func(g deviceGroup) bool { return g.takes(next) }); g >= 0 {
			groups[g] = append(groups[g], next)
		} else {
			groups = append(groups, deviceGroup{next})
		}
	}
	return groups, all[0].Info().Kind, nil
}

// alike reports whether two devices can hold parts of one symmetric heap.
func alike(a, b device.Capabilities) bool {
	return a.Code == b.Code && a.Discrete == b.Discrete && a.Driver == b.Driver
}

// capabilities returns those of the job's devices, which are all alike.
func (j *job) capabilities() device.Capabilities { return j.groups[0][0].backend.Capabilities() }

func (j *job) groupSizes() (sizes []int) {
	for _, g := range j.groups {
		sizes = append(sizes, len(g))
	}
	return sizes
}

// assignDevices gives each PE its device. It returns those that have a PE, since the run leaves the others alone.
func (j *job) assignDevices() (used []device.Sharer) {
	share := j.cluster.Share
	group := j.groups[share.Group]
	for i, pe := range j.pes {
		pe.device = group[(share.First+i)%len(group)]
		if i < len(group) {
			used = append(used, pe.device.backend)
		}
	}
	return used
}
