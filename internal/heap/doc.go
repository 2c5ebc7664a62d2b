// Package heap hands out a Runtime's shared memory, and decides which device keeps each part of it. Package pager
// moves the data itself, block by block; the heap makes sure that a device has memory, or a mapping, to move it to.
//
// # An allocation
//
// A Heap has one arena: a sparse file that is mapped at addresses which are the same on the host and on every device.
// The arena is cut into regions, and a region into slots of one size. An [Allocation] is one slot. An allocation of more
// than 1 MiB has a region to itself. Smaller ones share a slab, which is a region of 2 MiB.
//
// A region whose last allocation has been freed goes to the pool, and keeps its host and device memory for the next
// allocation of that size. The pool releases its oldest regions when it has grown too large. A call that works on an
// allocation first takes a loan of it with [Heap.Borrow], so that the allocation cannot be freed meanwhile.
//
// # A chunk
//
// For placement a region is cut into chunks of 32 MiB. At most one device has memory for a chunk: that device is the
// chunk's home, and the chunk is resident there. Another device can use the home's memory as a peer, use the host's
// memory in place, or read a replica, which is a read-only copy. A new chunk has no home.
//
// # The host's room
//
// The host is promised room for a new chunk, so that the chunk can always be evicted (host.go). If the host has none, the
// chunk is cached instead (cached.go): it gets a home at once and never leaves it, and the pager keeps only some of its
// blocks on the host. A chunk changes from one kind to the other only if a call would otherwise fail (cached_use.go).
//
// # A claim
//
// A launch, or any other work on a device, is bracketed by [Heap.Begin] and [Heap.End]. Between these calls its [Claim]
// keeps the work's [Footprint] from being moved or freed. The claim ends once the work is queued; from then on the pager
// knows of the work, and whoever takes the memory away waits for it there. Begin (place.go) has four steps:
//
//  1. It finds the allocations that the work uses (resolve.go, implied.go), and notes that in their history (observe.go).
//  2. It makes a plan (plan.go). Usually all chunks are resident already, and there is none.
//  3. It waits until no other claim is in the way (claim.go), and after each wait starts again from step 1.
//  4. It carries out the plan (carry_out.go, mapping.go), and tells the caller how the device finds each part (grant.go).
//
// # A plan
//
// A plan lists the moves that one claim needs, and the victims: resident chunks that are evicted to make room.
// For each chunk, [policy.Place] chooses a mapping (decide.go), and room.go looks for victims if the chunk is to become
// resident. Making a plan moves nothing, so a plan can be thrown away and made again. While a plan is carried out,
// its claim has the chunks that change to itself.
//
// # Locking
//
// Heap.mu guards all of this bookkeeping, and a method whose name ends in Locked needs it. The heap releases Heap.mu
// before it waits for work, and before it has a device map, unmap, pin or unpin memory. A claim protects the chunks
// during such slow steps. A page fault needs neither the lock nor a claim.
//
// The heap does ask the pager short questions under Heap.mu, such as whether a chunk is idle. Those take the pager's
// lock of a region, and may ask the driver about a fence. The pager holds that lock while it pins a chunk in place, so
// a question can hold up the whole heap for the time that pinning takes, about a millisecond.
//
// Package invariant gives the lock order. In its builds, invariants.go checks the bookkeeping as Heap.mu is unlocked.
package heap
