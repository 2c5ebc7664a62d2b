//go:build linux

package sysmem

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
)

// Control groups form a tree, and a process is bound by the memory limit of its own group and of each group
// above that one. /proc/self/cgroup gives the path of the process's group in the tree. /proc/self/mountinfo
// says where the tree, or in a container a part of it, appears as folders. Linux has two versions of the tree,
// with different file names, and a machine may have both.

// A cgroupVersion has the names that one version uses.
type cgroupVersion struct {
	usualFolder                     string
	limitFile, usedFile, statPrefix string
}

var (
	cgroupV1 = &cgroupVersion{"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}
	cgroupV2 = &cgroupVersion{"/sys/fs/cgroup", "memory.max", "memory.current", ""}
)

// A cgroupMount shows the group top as a folder, and the groups below it as that folder's subfolders.
type cgroupMount struct {
	version     *cgroupVersion
	top, folder string
}

// unescapeMount undoes the escapes in the paths of mountinfo.
var unescapeMount = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// readMounts returns the mounts of control groups that can limit memory. A line of mountinfo is
//
//	ID PARENT DEVICE TOP FOLDER OPTIONS [TAG...] - TYPE SOURCE OPTIONS
func readMounts(root fs.FS) (mounts []cgroupMount) {
	text, _ := fs.ReadFile(root, "proc/self/mountinfo")
	for line := range strings.SplitSeq(string(text), "\n") {
		before, after, _ := strings.Cut(line, " - ")
		place, system := strings.Split(before, " "), strings.Split(after, " ")
		if len(place) < 5 || len(system) < 3 {
			continue
		}
		var version *cgroupVersion
		switch {
		case system[0] == "cgroup2":
			version = cgroupV2
		case system[0] == "cgroup" && listsMemory(system[2]):
			version = cgroupV1
		default:
			continue
		}
		mounts = append(mounts, cgroupMount{version, unescapeMount.Replace(place[3]), unescapeMount.Replace(place[4])})
	}
	return mounts
}

// listsMemory reports whether a list such as "cpu,memory" names the memory controller.
func listsMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }

// limitByGroups lowers m to what the process's groups allow. A line of /proc/self/cgroup is
// ID:CONTROLLERS:GROUP, and version 2 leaves the controllers empty.
func limitByGroups(root fs.FS, mounts []cgroupMount, m Memory) Memory {
	text, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) < 3:
		case parts[1] == "":
			m = cgroupV2.limitByGroup(root, mounts, parts[2], m)
		case listsMemory(parts[1]):
			m = cgroupV1.limitByGroup(root, mounts, parts[2], m)
		}
	}
	return m
}

// limitByGroup looks for the group in every mount, since each may show other groups above it.
func (v *cgroupVersion) limitByGroup(root fs.FS, mounts []cgroupMount, group string, m Memory) Memory {
	found := false
	for _, mount := range mounts {
		below, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(mount.top, "/")+"/")
		if ok && mount.version == v {
			found = true
			m = v.limitUpwards(root, mount.folder, below, m)
		}
	}
	if found {
		return m
	}
	// A sandbox may hide mountinfo, and a namespace may give the group and its mount paths that do not match.
	return v.limitUpwards(root, v.usualFolder, group, m)
}

// limitUpwards lowers m to what each group allows, from the one at the path below up to the mount's own folder.
func (v *cgroupVersion) limitUpwards(root fs.FS, mountFolder, below string, m Memory) Memory {
	for below = path.Join("/", below); ; below = path.Dir(below) {
		folder := path.Join(".", mountFolder, below)
		// For no limit, version 2 writes "max", and version 1 nearly the largest number.
		if limit, ok := number(root, path.Join(folder, v.limitFile)); ok && limit < math.MaxInt64/2 {
			used, _ := number(root, path.Join(folder, v.usedFile))
			stat := fields(root, path.Join(folder, "memory.stat"))
			caches := stat[v.statPrefix+"inactive_file"] + stat[v.statPrefix+"active_file"]
			m.Total = min(m.Total, limit)
			m.Available = min(m.Available, max(limit-used+caches, 0))
		}
		if below == "/" {
			return m
		}
	}
}
