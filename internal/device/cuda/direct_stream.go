package cuda

// #include "direct.h"
import "C"

import "unsafe"

// A Stream is a non-blocking CUstream.
type Stream struct {
	context C.cu_context
	handle  C.cu_stream
}

// NewStream is cuStreamCreate.
func (d *Direct) NewStream() (Stream, error) {
	var handle C.cu_stream
	result := C.um_direct_stream_create(d.context, &handle)
	return Stream{d.context, handle}, d.own("cuStreamCreate", result, func() C.cu_result { return C.um_direct_stream_destroy(d.context, handle) })
}

// StreamOf returns the Stream of a CUstream on the GPU.
func (d *Device) StreamOf(handle uintptr) Stream {
	return Stream{d.context, *(*C.cu_stream)(unsafe.Pointer(&handle))}
}

// Handle returns the CUstream, for another library.
func (s Stream) Handle() uintptr { return uintptr(unsafe.Pointer(s.handle)) }

// Zero is cuMemsetD8Async.
func (s Stream) Zero(dst Address, bytes int) error {
	return check("cuMemsetD8Async", C.um_direct_zero(s.context, s.handle, C.cu_address(dst), C.size_t(bytes)))
}

// Upload is cuMemcpyHtoDAsync. The driver is done with pageable memory, such as Go's, when it returns.
func (s Stream) Upload(dst Address, src []byte) error {
	return check("cuMemcpyHtoDAsync", C.um_direct_upload(s.context, s.handle, C.cu_address(dst), unsafe.Pointer(unsafe.SliceData(src)), C.size_t(len(src))))
}

// Download is cuMemcpyDtoHAsync. The driver is done with pageable memory when it returns.
func (s Stream) Download(dst []byte, src Address) error {
	return check("cuMemcpyDtoHAsync", C.um_direct_download(s.context, s.handle, unsafe.Pointer(unsafe.SliceData(dst)), C.cu_address(src), C.size_t(len(dst))))
}

// Copy is cuMemcpyAsync.
func (s Stream) Copy(dst, src Address, bytes int) error {
	return check("cuMemcpyAsync", C.um_direct_copy(s.context, s.handle, C.cu_address(dst), C.cu_address(src), C.size_t(bytes)))
}

// Record is cuEventRecord.
func (s Stream) Record(e Event) error {
	return check("cuEventRecord", C.um_direct_event_record(s.context, e.handle, s.handle))
}

// Sync is cuStreamSynchronize.
func (s Stream) Sync() error {
	return check("cuStreamSynchronize", C.um_direct_stream_sync(s.context, s.handle))
}

// An Event is a CUevent that keeps no time.
type Event struct {
	context C.cu_context
	handle  C.cu_event
}

// NewEvent is cuEventCreate.
func (d *Direct) NewEvent() (Event, error) {
	var handle C.cu_event
	result := C.um_direct_event_create(d.context, &handle)
	return Event{d.context, handle}, d.own("cuEventCreate", result, func() C.cu_result { return C.um_direct_event_destroy(d.context, handle) })
}

// Sync is cuEventSynchronize.
func (e Event) Sync() error {
	return check("cuEventSynchronize", C.um_direct_event_sync(e.context, e.handle))
}
