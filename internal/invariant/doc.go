// Package invariant switches on the checks that unimem makes of its own state, and documents the lock order.
//
// The checks are compiled in under the build tag unimem_invariants, and always under the race detector:
//
//	go test -tags unimem_invariants ./internal/tests/...
//
// In other builds [Enabled] is a false constant, so code inside "if invariant.Enabled" costs nothing. A failed check
// is a bug in unimem, and ends the program.
//
// # Lock order
//
// This is the lock order of the whole project. A goroutine that holds a lock may take only locks that stand further
// down, so it never holds two of the same name, not even for reading. The indentation shows under which locks each
// one is in fact taken. Only a Batch read-locks several modules, with [RLockAll] and in the order of their serials.
//
//	engine Batch.mu                   held for each call of a Batch
//	shmem PE.collectiveMu             held for a whole collective call
//	  shmem job.compiling             has the PEs compile in turn
//	    engine startup.mu             held for a device's first use
//	      engine Module.use           read-locked by a launch, to keep its module loaded
//	        engine Module.mu          a module's kernels
//	        shmem PE.mu               read-locked by a call, to keep its symmetric memory
//	          engine Runtime.mu       a Runtime's kernels and stream hooks; also taken under Module.mu
//	          engine queuePool.mu     a device's queues
//	          engine Runtime.statsMu  keeps the counters mapped
//	          heap Heap.mu            all of a heap's bookkeeping
//	            heap arenasMu         the addresses of the process's arenas
//	            gate gate.mu          one gate's passes and kernels
//	              the pager's locks   also taken under any of the above
//
// Each of these is a [Mutex] or an [RWMutex], which checks the order where Enabled is true. The C library calls unimem
// as any program would, so the mutexes of package capi come before them all. The project's other Go mutexes guard
// a few fields of one type each, and none of the locks above is taken under them. The go device takes none of these
// locks: under the mutex of one of its Batches it takes only the one lock of package godevice.
//
// Two things that are no mutexes can also be waited for. A claim on the heap comes after Module.use, and a closed gate
// after a claim: whoever has closed a gate waits for no claim. The heap's hostRoom.turn comes right before a claim.
//
// # The pager's locks
//
// The pager's locks are in C, and come after all Go locks. A page fault takes only these, so Go code may touch
// shared memory whatever Go locks it holds. None is still held when a call from Go returns. Each has a rank in
// internal/pager/lock.h, in this order, and the checks compare the ranks whenever a thread is about to wait for one.
//
//	mirror segment.lock                     one segment's block states
//	  mirror um_sync_queue.lock             held until a synchronous transfer or kernel is done
//	    um_flusher.lock                     starting the thread that writes out what kernels print
//	    headers_lock                        the list of spare region headers
//	    um_space.staging_lock               held until a transfer through the staging area is done
//	    um_region.lock                      a region's blocks, chunks, uses and tickets
//	      um_queue.lock                     held from um_begin to um_end
//	        um_snapshots.lock               the pages that hold snapshots
//	        um_queue.times_lock             reading the times of fences for the trace
//	          um_attached_device.loss_lock  recording why a device is lost
//	          um_queue.fence_lock           of any queue; held while the device makes a fence
//	          um_cache.lock                 the lists and counts of the frames
//	          um_trace.lock                 the ring of events
//
// There are two exceptions to the rules above. A job holds several regions' locks, and takes them in the order of their
// addresses. And a thread may try any lock out of order, if it gives up when that lock is taken.
//
// No thread waits for a kernel of the program's while it holds um_region.lock or a later lock.
package invariant
