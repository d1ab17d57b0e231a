package logs

import (
	"time"
)

// Day is the unit in which XC's retention is stated.
const Day = 24 * time.Hour

// A Window is a stretch of time, in UTC and in whole seconds.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Last returns the window of the given length that ends now.
func Last(length time.Duration, now time.Time) Window {
	end := now.UTC().Add(time.Second - 1).Truncate(time.Second)
	return Window{end.Add(-length), end}
}

// Length returns how long the window is.
func (w Window) Length() time.Duration { return w.End.Sub(w.Start) }

// Step returns a round length that divides the window into at most n periods.
func (w Window) Step(n int) time.Duration {
	for _, step := range []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour} {
		if w.Length() <= time.Duration(n)*step {
			return step
		}
	}
	return (w.Length()/time.Duration(n) + Day - 1).Truncate(Day)
}

func (w Window) String() string { return Stamp(w.Start) + " to " + Stamp(w.End) }

// Stamp writes a time as XC takes it.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
