//go:build ignore

package time

type Duration int64

const (
	Nanosecond  Duration = 1
	Microsecond Duration = 1e3
	Millisecond Duration = 1e6
	Second      Duration = 1e9
	Minute      Duration = 60e9
	Hour        Duration = 3600e9
)

func (d Duration) Nanoseconds() int64  { return int64(d) }
func (d Duration) Microseconds() int64 { return int64(d / Microsecond) }
func (d Duration) Milliseconds() int64 { return int64(d / Millisecond) }

func (d Duration) Seconds() float64 { return d.in(Second) }
func (d Duration) Minutes() float64 { return d.in(Minute) }
func (d Duration) Hours() float64   { return d.in(Hour) }

// in converts the whole units and the rest apart, to round as Go does.
func (d Duration) in(unit Duration) float64 { return float64(d/unit) + float64(d%unit)/float64(unit) }

func (d Duration) Truncate(unit Duration) Duration {
	if unit > 0 {
		d = d / unit * unit
	}
	return d
}

// Abs gives the greatest Duration for the least.
func (d Duration) Abs() Duration { return max(d, -d, ^d) }
