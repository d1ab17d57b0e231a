// Package logs searches XC's logs. XC answers most mistakes with an empty 200,
// so every window is explicit, every filter key is a known one, and no value can
// be more than a value. Records keep an allow-list of fields, with secrets masked.
package logs

import (
	"cmp"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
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
	end := ceil(now)
	return Window{end.Add(-length), end}
}

// ParseWindow reads start and end as people type them. Without an end it ends
// now, and without a start it has the usual length.
func ParseWindow(start, end string, now time.Time, usual, longest time.Duration) (Window, error) {
	now = ceil(now)
	to, err := timeReader{argument: "end", now: now}.read(cmp.Or(strings.TrimSpace(end), "now"))
	if err != nil {
		return Window{}, err
	}
	var from moment
	hasStart := strings.TrimSpace(start) != ""
	if hasStart {
		if from, err = (timeReader{argument: "start", now: now}).read(start); err != nil {
			return Window{}, err
		}
	}
	// "From Monday to Monday" is that day, and "until today" takes in today.
	_, named := namedDays[strings.ToLower(strings.TrimSpace(end))]
	if to.wholeDay && (named || to.Equal(from.Time)) {
		to.Time = to.Add(Day)
	}
	if to.After(now) {
		to.Time = now
	}
	if !hasStart {
		from.Time = to.Add(-min(usual, longest))
	}
	w := Window{from.Truncate(time.Second), ceil(to.Time)}
	switch {
	case !w.Start.Before(now):
		return Window{}, fault.Invalid("start is not in the past: it is now %s", Stamp(now)).Then("give an earlier start; times without a zone are UTC")
	case w.Length() <= 0:
		return Window{}, fault.Invalid("start (%s) is not before end (%s)", Stamp(w.Start), Stamp(w.End)).Then("a duration counts back from now, as in start 2h and end 1h")
	case w.Length() > longest:
		return Window{}, fault.Invalid("the window is longer than %.0f hours (F5XC_MCP_MAX_QUERY_WINDOW_H)", longest.Hours()).Then("ask for a shorter one")
	}
	return w, nil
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

func ceil(t time.Time) time.Time { return t.UTC().Add(time.Second - 1).Truncate(time.Second) }
