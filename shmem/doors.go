package shmem

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/backstage"
)

var doors = backstage.Take[backstage.Doors[*unimem.Runtime, *unimem.Device, *unimem.Stream, *unimem.Module, *unimem.Kernel, unimem.CompileOption]]()
