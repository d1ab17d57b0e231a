package spike

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// A period is high at rise times the baseline, and leastRise a minute above it.
	rise, leastRise = 3, 20
	// leastRecords keeps a few records with a low sample rate from making a spike.
	leastRecords = 10
	// A window is searched in up to maxPeriods, and a spike timed in up to maxFinePeriods.
	maxPeriods, maxFinePeriods = 300, 360
	// logDelay is how far the logs may lag behind the traffic.
	logDelay = 5 * time.Minute
	// lastMinutes is the end of a spike, by which what is in force is judged.
	lastMinutes = 2 * time.Minute
	// maxTries bounds the runs that are looked into for one with enough records.
	maxTries = 3

	lowerQuartile, upperQuartile = 0.25, 0.75
)

func perMinute(requests int, step time.Duration) float64 { return float64(requests) / step.Minutes() }

func high(rate, baseline float64) bool { return rate >= max(rise*baseline, baseline+leastRise) }

func peak(c logs.Counts) (rate float64) {
	for _, p := range c.Timeline {
		rate = max(rate, perMinute(p.Count, c.Step))
	}
	return rate
}

// busiest returns the period with the most requests, of which there must be one.
func busiest(c logs.Counts) logs.Window {
	p := slices.MaxFunc(c.Timeline, func(a, b logs.Period) int { return a.Count - b.Count })
	return logs.Window{Start: p.Start, End: p.Start.Add(c.Step)}
}

// baseline returns a quantile of a window's rates, which an earlier flood does not move.
// Where logs are so sparse that most periods are empty, the mean without floods is larger.
func baseline(c logs.Counts, window logs.Window, quantile float64) float64 {
	if len(c.Timeline) == 0 {
		return 0
	}
	rates := make([]float64, max(len(c.Timeline), int(window.Length()/c.Step)))
	for i, p := range c.Timeline {
		rates[i] = perMinute(p.Count, c.Step)
	}
	slices.Sort(rates)
	level := rates[int(quantile*float64(len(rates)))]
	flooded := func(p logs.Period) bool { return high(perMinute(p.Count, c.Step), level) }
	sum, calm := 0.0, len(rates)
	for i, p := range c.Timeline {
		// The periods on each side of a flood may hold its first and last minutes.
		near := c.Timeline[max(0, i-1):min(len(c.Timeline), i+2)]
		if slices.ContainsFunc(near, func(other logs.Period) bool { return flooded(other) && other.Start.Sub(p.Start).Abs() <= c.Step }) {
			calm--
		} else {
			sum += perMinute(p.Count, c.Step)
		}
	}
	return max(level, sum/float64(max(1, calm)))
}

// A run is high periods with at most one other between any two.
type run struct {
	logs.Window
	requests int
}

// findRuns returns those of a window: any that is still on now, and then the largest first.
func findRuns(c logs.Counts, window logs.Window, baseline float64, now time.Time) []run {
	var runs []run
	for _, p := range c.Timeline {
		span := clip(logs.Window{Start: p.Start, End: p.Start.Add(c.Step)}, window)
		// The period in which a flood has only just begun is still short.
		if span.Length() <= 0 || !high(perMinute(p.Count, max(span.Length(), time.Minute)), baseline) {
			continue
		}
		if len(runs) == 0 || span.Start.Sub(runs[len(runs)-1].End) > c.Step {
			runs = append(runs, run{Window: span})
		}
		last := &runs[len(runs)-1]
		last.End, last.requests = span.End, last.requests+p.Count
	}
	slices.SortStableFunc(runs, func(a, b run) int { return b.requests - a.requests })
	if i := slices.IndexFunc(runs, func(r run) bool { return now.Sub(r.End) <= logDelay }); i > 0 {
		runs = slices.Concat(runs[i:i+1], runs[:i], runs[i+1:])
	}
	for i := range runs { // it may have begun late in the period before, or ended early in the next
		runs[i].Window = clip(logs.Window{Start: runs[i].Start.Add(-c.Step), End: runs[i].End.Add(c.Step)}, window)
	}
	return runs
}

// narrow returns the part of a span from its first high period to its last.
func narrow(c logs.Counts, span logs.Window, baseline float64) logs.Window {
	periods := slices.DeleteFunc(slices.Clone(c.Timeline), func(p logs.Period) bool { return !high(perMinute(p.Count, c.Step), baseline) })
	if len(periods) == 0 {
		return span
	}
	return clip(logs.Window{Start: periods[0].Start, End: periods[len(periods)-1].Start.Add(c.Step)}, span)
}

func clip(w, within logs.Window) logs.Window {
	if w.Start.Before(within.Start) {
		w.Start = within.Start
	}
	if w.End.After(within.End) {
		w.End = within.End
	}
	return w
}
