//go:build linux && amd64 && cgo

// Capi is libunimem, the C library, which the Makefile builds. It has no portable build.
//
// It offers several interfaces, each in a C file of its name: GMAC's (gmac.c), GMEM's (gmem.c), OpenMP's allocators
// (omp.c), NVSHMEM's (nvshmem.c) and unimem's own (unimem.c). io.c, stdio.c, signals.c, exit.c and last_thread.c take the place
// of functions of the system's C library. The driver*.c files do so for NVIDIA's driver, which driver.h explains. They lead
// to intercepted_*.go for launches and copies, and to managed.go, hints.go and queries.go for managed memory.
//
// The interfaces' files only translate. Each of their calls comes to one of the um_go functions that core.h declares
// and the Go files export. Such a function runs its body through serve, which opens the process's one Runtime if need
// be, and turns an error into a status and the thread's last error.
//
// Go itself starts only at the first of those calls (start.c). The Go side then calls package unimem as any program would. It adds what C needs and Go does not:
//
//   - a list of allocations, since a C pointer has no length (allocations.go);
//   - a virtual GPU for each thread, which tells what a launch with unknown arguments may reach (threads.go, reach.go);
//   - handles, since C must not keep Go pointers (handles.go).
package main
