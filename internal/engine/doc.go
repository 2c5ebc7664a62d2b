// Package engine implements package unimem. It checks what the program passes, and turns each call into requests to the
// two layers below: package heap decides where memory is placed, and package pager moves the data and queues the work.
//
// Start with launch.go, which has the path of a launch. pack.go and footprint.go prepare the launch, and submit.go places
// and queues it. Do, Copy, Prefetch and Discard also end in submit.go. Calls that work on the host's side of a slice
// take a loan on it instead; see loan.go.
//
// That is the native implementation, which needs Linux on x86-64 and cgo. The go device has one of its own, in the files
// go_*.go. calls.go chooses between the two, and portable.go stands in for the native one where it cannot be built.
//
// # The types of package unimem
//
// Runtime, Device, Stream, Batch, Module and Kernel are defined there over the types here, so a pointer converts both ways,
// as in (*engine.Stream)(s). That is how the module's other packages reach what the API does not offer. These types must
// have no exported field, since it would be public.
//
// # Calls and errors
//
// An exported function checks its receiver, which may be nil. It then counts itself as a call in progress, between
// Runtime.enter and Runtime.leave, so that Close waits for it. It returns an error that [Failed] has made ready for
// the user. Lower functions often return a sentence fragment, such as "has been freed", which the caller completes
// with a subject that only it knows, such as "argument 2".
package engine
