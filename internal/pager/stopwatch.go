package pager

// #include "pager.h"
import "C"

import "time"

// StartStopwatch has the queue's stopwatch run during the work that is queued until the matching StopStopwatch.
func (q *Queue) StartStopwatch() { C.um_start_stopwatch(q.c) }

// StopStopwatch undoes one StartStopwatch.
func (q *Queue) StopStopwatch() { C.um_stop_stopwatch(q.c) }

// StopwatchFence returns the point from which ReadStopwatch includes the work before every StopStopwatch so far.
func (q *Queue) StopwatchFence() Fence { return Fence(C.um_stopwatch_fence(q.c)) }

// ReadStopwatch does not wait. Only the difference between two readings has a meaning.
func (q *Queue) ReadStopwatch() (time.Duration, error) {
	var total C.int64_t
	err := q.space.check(C.um_read_stopwatch(q.c, &total))
	return time.Duration(total), err
}
