//go:build linux

package sysmem

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"
)

// readFiles measures a machine that has just these files.
func readFiles(texts map[string]string) Memory {
	root := fstest.MapFS{}
	for name, text := range texts {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return read(root, readMounts(root))
}

// Whatever the files of a control group say, they can only lower what the machine has.
func FuzzGroupFiles(f *testing.F) {
	f.Add("0::/a\n", "2 1 0:9 / /sys/fs/cgroup rw - cgroup2 none rw\n", "5000\n", "3000\n", "inactive_file 400\nactive_file 100\n")
	f.Add("5:cpu:/x\n4:memory:/../..\n0::\n", "2 1 0:9 /.. ../\\040 - cgroup  memory\n - \n", "max\n", "", "total_active_file -1")
	f.Fuzz(func(t *testing.T, groups, mounts, most, used, stat string) {
		got := readFiles(map[string]string{
			"proc/meminfo": "MemTotal: 8000 kB\nMemAvailable: 6000 kB\n", "proc/self/cgroup": groups, "proc/self/mountinfo": mounts,
			"sys/fs/cgroup/memory.max": most, "sys/fs/cgroup/memory.current": used, "sys/fs/cgroup/memory.stat": stat,
		})
		if got.Total > 8000<<10 || got.Available > 6000<<10 || got.Available < 0 {
			t.Errorf("got %+v", got)
		}
	})
}

// The limit is found wherever the group is mounted, and whichever part of the tree the mount shows.
func FuzzGroupMount(f *testing.F) {
	f.Add("sys/fs/cgroup", "", "a/b")
	f.Add("run/a - b\\040\n", "docker/x y", "")
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	f.Fuzz(func(t *testing.T, folder, top, below string) {
		folder, top, below = path.Join("/", folder), path.Join("/", top), path.Join("/", below)
		group := path.Join(top, below)
		if strings.Contains(group, "\n") || group != strings.TrimSpace(group) || !utf8.ValidString(folder+below) {
			t.Skip("the group would not stay one field of one line, or package fs would refuse its path")
		}
		got := readFiles(map[string]string{
			"proc/self/cgroup":                          "0::" + group + "\n",
			"proc/self/mountinfo":                       fmt.Sprintf("2 1 0:9 %s %s rw shared:4 - cgroup2 none rw\n", escape.Replace(top), escape.Replace(folder)),
			path.Join(".", folder, below, "memory.max"): "5000\n",
		})
		if got.Total != 5000 {
			t.Errorf("got %+v", got)
		}
	})
}

func FuzzGroupLimit(f *testing.F) {
	f.Add("/system.slice/a:b.scope", uint32(8000), uint32(6000), uint32(5000), uint32(3000), uint32(500), "Mem")
	f.Fuzz(func(t *testing.T, group string, totalKB, availableKB, most, used, cached uint32, otherField string) {
		if strings.Contains(group+otherField, "\n") || group != strings.TrimSpace(group) || !utf8.ValidString(group) {
			t.Skip("the text would not stay one field of one line")
		}
		dir := path.Join("sys/fs/cgroup", path.Join("/", group))
		got := readFiles(map[string]string{
			"proc/meminfo":          fmt.Sprintf("%s\nMemTotal: %8d kB\nMemAvailable: %8d kB\n", otherField, totalKB, availableKB),
			"proc/self/cgroup":      "1:name=systemd:/\n0::" + group + "\n",
			dir + "/memory.max":     fmt.Sprintln(most),
			dir + "/memory.current": fmt.Sprintln(used),
			dir + "/memory.stat":    fmt.Sprintf("%s\ninactive_file %d\nactive_file 0\n", otherField, cached),
		})
		room := max(int64(most)-int64(used)+int64(cached), 0)
		if want := (Memory{min(int64(totalKB)<<10, int64(most)), min(int64(availableKB)<<10, room)}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
