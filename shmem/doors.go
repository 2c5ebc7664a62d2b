package shmem

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/backstage"
)

var doors = backstage.Take[*unimem.Runtime, *unimem.Device, *unimem.Stream, *unimem.Module, *unimem.Kernel, unimem.CompileOption]()
