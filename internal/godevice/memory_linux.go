package godevice

import "github.com/unimem/unimem/internal/sysmem"

// Memory returns how many bytes the process can have in all, and how many more it can have now.
func Memory() (total, spare int64) { return min(sysmem.Read().Total, mostBytes), sysmem.Spare() }
