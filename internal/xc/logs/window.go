// Package logs searches XC's logs. XC answers most mistakes with an empty 200,
// so every window is explicit, every filter key is a known one, and no value can
// be more than a value. Records keep an allow-list of fields, with secrets masked.
package logs

import (
	"regexp"
	"strconv"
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
	to, err := parseTime("end", end, now, now)
	if err != nil {
		return Window{}, err
	}
	if to.After(now) {
		to = now
	}
	from, err := parseTime("start", start, now, to.Add(-min(usual, longest)))
	if err != nil {
		return Window{}, err
	}
	w := Window{from.Truncate(time.Second), ceil(to)}
	if start == end && date.MatchString(start) {
		w.End = w.Start.Add(min(Day, now.Sub(w.Start))) // "from Monday to Monday" is that day
	}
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

var (
	date = regexp.MustCompile(`^\d{4}[-/]\d\d?[-/]\d\d?$`)
	// instant is RFC 3339 with its separators loosened and its tail optional.
	instant = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[t ] *(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)?)? *(?:z|utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?(?: utc)?$`)
	epoch   = regexp.MustCompile(`^\d{10}(\d{3})?$`)
	ago     = regexp.MustCompile(`^(?:now *- *|-|last |past )?(.+?)(?: ago)?$`)
	term    = regexp.MustCompile(`^(\d{1,7}(?:\.\d+)?) *(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:eeks?)?) *`)
	// months is how some write a month, and others a minute.
	months = regexp.MustCompile(`^\D*[\d.]+ *M\b`)
	units  = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": Day, "w": 7 * Day}
)

func parseTime(name, text string, now, absent time.Time) (time.Time, error) {
	if months.MatchString(text) {
		return time.Time{}, fault.Invalid("%s %.40q could mean minutes or months", name, text).Then("write 15m for minutes, or 30d for a month")
	}
	text = strings.ToLower(strings.TrimSpace(text))
	switch {
	case text == "":
		return absent, nil
	case text == "now":
		return now, nil
	case epoch.MatchString(text):
		seconds, _ := strconv.ParseInt(text[:10], 10, 64)
		return time.Unix(seconds, 0).UTC(), nil
	}
	if t, ok := parseInstant(text); ok {
		return t, nil
	}
	if m := ago.FindStringSubmatch(text); m != nil {
		if d, ok := ParseDuration(m[1]); ok {
			return now.Add(-d), nil
		}
	}
	return time.Time{}, fault.Invalid("%s %.40q is not a time", name, text).Then("write 15m, 7d, 2026-01-31 or 2026-01-31T09:00:00Z")
}

func parseInstant(text string) (time.Time, bool) {
	m := instant.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	for i, absent := range map[int]string{4: "00:00", 5: ":00", 6: "+00", 7: "00"} {
		if m[i] == "" {
			m[i] = absent
		}
	}
	t, err := time.Parse("2006-1-2 15:04:05-0700", strings.Join(m[1:4], "-")+" "+strings.Join(m[4:], ""))
	return t.UTC(), err == nil
}

// ParseDuration reads 90s, 1h30m, 7d, "2 weeks" and the like. It refuses 3M.
func ParseDuration(text string) (time.Duration, bool) {
	const century = 36_500 * Day // longer than any limit, and short of overflow
	if months.MatchString(text) {
		return 0, false
	}
	text = strings.ToLower(strings.TrimSpace(text))
	var total float64
	for rest := text; rest != ""; {
		m := term.FindStringSubmatch(rest)
		if m == nil {
			return 0, false
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		total += n * float64(units[strings.Join(m[2:], "")])
		rest = rest[len(m[0]):]
	}
	return time.Duration(min(total, float64(century))), text != ""
}
