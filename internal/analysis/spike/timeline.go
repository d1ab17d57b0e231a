package spike

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A rate is high if it passes all three of these. A site that is quiet on average can
// have bursts every day, as when one reader loads a page full of images.
const (
	timesUsualMean = 3
	timesUsualPeak = 2
	// minRise is in requests a minute above the usual mean.
	minRise = 20
)

// Usual is a site's traffic on a typical day, in requests a minute.
type Usual struct {
	Mean float64
	// Peak is the rate of the day's busiest period.
	Peak float64
}

// UsualOf cuts a site's history into days, or into halves if it has less than two, and
// takes the median of their means and of their peaks. An earlier flood moves neither.
func UsualOf(timeline []logs.Period, step time.Duration, history logs.Window) Usual {
	days := max(2, int(history.Length()/logs.Day))
	dayLength := history.Length() / time.Duration(days)
	if dayLength <= 0 {
		return Usual{}
	}
	means := make([]float64, days)
	peaks := make([]float64, days)
	for _, p := range timeline {
		day := min(max(0, int(p.Start.Sub(history.Start)/dayLength)), days-1)
		means[day] += perMinute(p.Count, max(dayLength, step))
		peaks[day] = max(peaks[day], perMinute(p.Count, step))
	}
	return Usual{Mean: lowerMedian(means), Peak: lowerMedian(peaks)}
}

// IsHigh reports whether a rate is far above the site's own ups and downs. It must be
// measured over the same step as the history was.
func (u Usual) IsHigh(rate float64) bool {
	return rate >= max(timesUsualMean*u.Mean, timesUsualPeak*u.Peak, u.Mean+minRise)
}

func lowerMedian(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

func perMinute(requests int, step time.Duration) float64 { return float64(requests) / step.Minutes() }

// peakRate returns the rate of the busiest period.
func peakRate(c logs.Counts) float64 {
	busiest := 0
	for _, p := range c.Timeline {
		busiest = max(busiest, p.Count)
	}
	return perMinute(busiest, max(c.Step, time.Second))
}

// A run is a series of high periods, with at most one other period between any two.
type run struct {
	logs.Window
	requests int
}

// findRuns returns the runs of a window, largest first. One that is still going on comes before all.
func findRuns(c logs.Counts, window logs.Window, usual Usual, now time.Time) []run {
	var runs []run
	for _, p := range c.Timeline {
		period := intersect(logs.Window{Start: p.Start, End: p.Start.Add(c.Step)}, window)
		if period.Length() <= 0 || !usual.IsHigh(perMinute(p.Count, c.Step)) {
			continue
		}
		if len(runs) == 0 || period.Start.Sub(runs[len(runs)-1].End) > c.Step {
			runs = append(runs, run{Window: period})
		}
		last := &runs[len(runs)-1]
		last.End = period.End
		last.requests += p.Count
	}
	slices.SortStableFunc(runs, func(a, b run) int { return b.requests - a.requests })
	ongoing := slices.IndexFunc(runs, func(r run) bool { return now.Sub(r.End) <= logDelay })
	if ongoing > 0 {
		runs = slices.Concat(runs[ongoing:ongoing+1], runs[:ongoing], runs[ongoing+1:])
	}
	// A run may have begun late in the period before, or ended early in the next.
	for i, r := range runs {
		runs[i].Window = intersect(logs.Window{Start: r.Start.Add(-c.Step), End: r.End.Add(c.Step)}, window)
	}
	return runs
}

// highPart returns the part of a window from its first high period to its last.
func highPart(c logs.Counts, window logs.Window, usual Usual) logs.Window {
	high := slices.DeleteFunc(slices.Clone(c.Timeline), func(p logs.Period) bool {
		return !usual.IsHigh(perMinute(p.Count, c.Step))
	})
	if len(high) == 0 {
		return window
	}
	return intersect(logs.Window{Start: high[0].Start, End: high[len(high)-1].Start.Add(c.Step)}, window)
}

// intersect returns the part of w that lies within another window.
func intersect(w, within logs.Window) logs.Window {
	if w.Start.Before(within.Start) {
		w.Start = within.Start
	}
	if w.End.After(within.End) {
		w.End = within.End
	}
	return w
}
