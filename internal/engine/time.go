package engine

import "time"

// Time returns how long the device takes for the work that is queued on the stream while f runs. It is not within
// a call of the Runtime meanwhile, since f may do anything, and may even close the Runtime.
func (s *Stream) Time(f func() error) (time.Duration, error) {
	if f == nil {
		return 0, Failed("time", errNoFunction)
	}
	calls := s.Calls()
	before, err := calls.readStopwatch()
	if err != nil {
		return 0, Failed("time", err)
	}
	if err := withStopwatch(calls, f); err != nil {
		return 0, err
	}
	after, err := calls.readStopwatch()
	if err == nil {
		err = calls.sync()
	}
	if err != nil {
		return 0, Failed("time", err)
	}
	return after - before, nil
}

func withStopwatch(calls StreamCalls, f func() error) error {
	calls.timers().Add(1)
	defer calls.timers().Add(-1)
	return f()
}
