// Package shmem gives Go and its kernels the OpenSHMEM model. Each PE, a goroutine with a stream, has
// the same slices as all others, and puts to and gets from theirs. Kernels do so under NVSHMEM's names.
//
// A process hosts any number of PEs. A program that is built with -tags mpi joins the processes that
// mpirun or srun has started.
//
// A PE's Go code loads and stores its own symmetric slices directly, but nothing waits on account of
// them. Others see its stores after its next synchronising call, and it sees those of other PEs and of
// kernels after its next one. Every call of this package that can fail synchronises, and so do a launch
// on the PE's stream and a wait for it. Go's system calls, such as a file's Read and Write, take
// symmetric slices, and count as loads and stores.
//
// A collective call must be made by all PEs, in the same order. It first waits for the PE's stream. If
// one PE's arguments are wrong or differ, the call fails on all, and the run goes on. If the PEs are in
// different calls, or one returns an error, panics or is killed, the run is aborted: all calls fail with
// [ErrAborted], and kernels that wait end. It is also aborted if all PEs wait, and no kernel or goroutine is
// left that could end a wait.
//
// The package compiles on every 64-bit system, but needs cuda, cpu or sim. Without those, [Run] returns [errors.ErrUnsupported].
package shmem
