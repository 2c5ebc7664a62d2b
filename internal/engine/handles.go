package engine

// These methods follow the links between handles, which both implementations keep alike.

// Devices returns a slice that the caller must not change.
func (rt *Runtime) Devices() []*Device {
	if rt == nil {
		return nil
	}
	return rt.devices
}

// isNil reports whether d did not come from a Runtime.
func (d *Device) isNil() bool { return d == nil || d.rt == nil }

// Runtime returns the Runtime that opened the device.
func (d *Device) Runtime() *Runtime { return d.rt }

// Stream returns the default stream.
func (d *Device) Stream() *Stream {
	if d.isNil() {
		return nil
	}
	return d.stream
}

// Device returns the device that the stream runs on.
func (s *Stream) Device() *Device {
	if s == nil {
		return nil
	}
	return s.device
}

// TakenPanic returns the stream's last panic that a wait has taken, or nil. Each has its own address. Only one wait
// returns a panic, so a library whose own wait has succeeded must ask whether another goroutine's has come first.
func (s *Stream) TakenPanic() *error { return s.takenPanic.Load() }

// noteTaken comes before any other wait can see that the panic is gone.
func (s *Stream) noteTaken(err error) { s.takenPanic.Store(&err) }
