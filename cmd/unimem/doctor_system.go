//go:build linux && amd64 && cgo

package main

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/bytesize"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/syscalls"
	"github.com/unimem/unimem/internal/sysmem"
)

// defaultMaxMappings is what Linux sets vm.max_map_count to.
const defaultMaxMappings = 65530

func checkMemory() finding {
	const topic = "host memory"
	total := bytesize.Format(sysmem.Read().Total)
	spare := sysmem.Spare()
	limit, err := engine.HostMemoryLimit(0)
	const beyond = "and what is free on the GPUs besides"
	switch {
	case err != nil:
		return found(topic, statusWarning, "%v", err)
	case limit > 0 && limit <= spare:
		return found(topic, statusOK, "Make can have %s of %s, by $UNIMEM_HOST_MEMORY_LIMIT, %s", bytesize.Format(limit), total, beyond)
	case spare < 256<<20:
		return found(topic, statusWarning, "Make can have only %s of %s, %s; end other programs, or raise the container's limit", bytesize.Format(spare), total, beyond)
	}
	return found(topic, statusOK, "Make can have %s of %s, %s", bytesize.Format(spare), total, beyond)
}

// checkSystemCalls must run after a Runtime has been opened, since opening one is what starts to intercept the calls.
func checkSystemCalls() finding {
	const topic = "system calls"
	wanted, err := syscalls.Wanted()
	if err == nil && !wanted {
		err = errors.New("$UNIMEM_SYSCALLS is off")
	}
	if err := cmp.Or(err, syscalls.Err()); err != nil {
		return found(topic, statusWarning, "file.Write and its like can fail with \"bad address\" on shared slices (%v); use Hold, ReadFull or Write", err)
	}
	return finding{topic, statusOK, "files and sockets take shared slices; for that, unimem changes one instruction of package syscall in memory"}
}

func checkMappings() finding { return explainMappings(sysmem.MaxMappings()) }

func explainMappings(most int64) finding {
	const topic = "mappings"
	if most < defaultMaxMappings {
		return found(topic, statusWarning, "vm.max_map_count is only %d, so scattered access faults more; run sysctl vm.max_map_count=%d", most, defaultMaxMappings)
	}
	return found(topic, statusOK, "vm.max_map_count is %d", most)
}

func checkAddressSpace() finding {
	return checkLimit("address space", unix.RLIMIT_AS, "a Runtime reserves hundreds of GiB of addresses, which cost no memory; run ulimit -v unlimited")
}

func checkFileSize() finding {
	return checkLimit("file size", unix.RLIMIT_FSIZE, "shared memory is a sparse file of hundreds of GiB; run ulimit -f unlimited")
}

func checkLimit(topic string, resource int, why string) finding {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return found(topic, statusWarning, "the limit is unknown (%v), and %s", err, why)
	}
	if limit.Cur != unix.RLIM_INFINITY {
		return found(topic, statusWarning, "limited to %s, and %s", bytesize.Format(limit.Cur), why)
	}
	return finding{topic, statusOK, "unlimited"}
}
