//go:build linux

package sysmem

import (
	"testing"
	"testing/fstest"
)

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  Memory
	}{
		"no group": {nil, Memory{8000 << 10, 6000 << 10}},
		"version 2, limited by an ancestor": {map[string]string{
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "max\n",
			"sys/fs/cgroup/a/memory.max":     "5000\n",
			"sys/fs/cgroup/a/memory.current": "3000\n",
			"sys/fs/cgroup/a/memory.stat":    "file 2900\ninactive_file 400\nactive_file 100\n",
		}, Memory{5000, 2500}},
		"version 1, in a container that sees only its own group": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "5000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "5200\n",
		}, Memory{5000, 0}},
		"version 2, mounted elsewhere": {map[string]string{
			"proc/self/cgroup":           "0::/a\n",
			"proc/self/mountinfo":        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n" + `2 1 0:9 / /run/my\040groups rw shared:4 master:1 - cgroup2 none rw` + "\n",
			"run/my groups/a/memory.max": "5000\n",
			"sys/fs/cgroup/a/memory.max": "10\n",
		}, Memory{5000, 5000}},
		"version 1, sharing a mount with another controller": {map[string]string{
			"proc/self/cgroup":                    "5:pids:/x\n4:cpu,memory:/x\n",
			"proc/self/mountinfo":                 "2 1 0:8 / /cgroup/pids rw - cgroup cgroup rw,pids\n3 1 0:9 / /cgroup/both rw - cgroup  rw,cpu,memory\n",
			"cgroup/both/x/memory.limit_in_bytes": "5000\n",
			"cgroup/pids/x/memory.limit_in_bytes": "10\n",
		}, Memory{5000, 5000}},
		"a group below the part of the tree that a container sees": {map[string]string{
			"proc/self/cgroup":             "0::/docker/x/job\n",
			"proc/self/mountinfo":          "2 1 0:9 /docker/x /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n",
			"sys/fs/cgroup/memory.max":     "9000\n",
			"sys/fs/cgroup/memory.current": "8000\n",
			"sys/fs/cgroup/job/memory.max": "5000\n",
		}, Memory{5000, 1000}},
		"another group's mount": {map[string]string{
			"proc/self/cgroup":    "0::/ab\n",
			"proc/self/mountinfo": "2 1 0:9 /a /other rw - cgroup2 cgroup2 rw\n3 1 0:9 /ab /own rw - cgroup2 cgroup2 rw\n",
			"other/memory.max":    "10\n",
			"own/memory.max":      "5000\n",
		}, Memory{5000, 5000}},
		"a mount from outside the namespace": {map[string]string{
			"proc/self/cgroup":         "0::/\n",
			"proc/self/mountinfo":      "2 1 0:9 /../.. /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
			"sys/fs/cgroup/memory.max": "5000\n",
		}, Memory{5000, 5000}},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 8000 kB\nMemAvailable:  6000 kB\n")}}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := read(root, readMounts(root)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
