package parse

import (
	"cmp"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// Window reads the start and end of a stretch of the past, and returns them in UTC and in
// whole seconds. Without an end it ends now, and without a start it has the usual length.
// A date as its end includes that day.
func Window(start, end string, now time.Time, usual, longest time.Duration) (from, to time.Time, err error) {
	now = ceil(now)
	last, err := timeReader{argument: "end", now: now}.read(cmp.Or(strings.TrimSpace(end), "now"))
	if err != nil {
		return from, to, err
	}
	to = ceil(last.end())
	if to.After(now) {
		to = now
	}
	from = to.Add(-min(usual, longest))
	if strings.TrimSpace(start) != "" {
		first, err := timeReader{argument: "start", now: now}.read(start)
		if err != nil {
			return from, to, err
		}
		from = first.Truncate(time.Second)
	}
	switch {
	case !from.Before(now):
		err = fault.Invalid("start is not in the past: it is now %s", now.Format(time.RFC3339)).
			Then("give an earlier start; times without a zone are UTC")
	case !from.Before(to):
		err = fault.Invalid("start (%s) is not before end (%s)", from.Format(time.RFC3339), to.Format(time.RFC3339)).
			Then("a duration counts back from now, as in start 2h and end 1h")
	case to.Sub(from) > longest:
		err = fault.Invalid("the window is longer than %.0f hours (F5XC_MCP_MAX_QUERY_WINDOW_H)", longest.Hours()).Then("ask for a shorter one")
	}
	return from, to, err
}

// ceil rounds up to a whole second.
func ceil(t time.Time) time.Time { return t.UTC().Add(time.Second - 1).Truncate(time.Second) }
