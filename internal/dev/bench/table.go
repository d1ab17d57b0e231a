package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const tableHead = "| Measure | Measured | Judged | Target | |\n|---|---|---|---|---|\n"

// A series is one measure, taken once in each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides round by round, so that a slow spell of the machine cancels out.
func (s series) over(other series) series {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios
}

// roundTrips counts the whole latencies in each time. The rest is the server's own work.
func (s series) roundTrips(latency time.Duration) series {
	trips := make(series, len(s))
	for i, ms := range s {
		trips[i] = math.Floor(ms / float64(latency.Milliseconds()))
	}
	return trips
}

// String gives the median and, if the rounds differ, their range.
func (s series) String() string {
	if len(s) == 0 {
		return ""
	}
	low := figure(slices.Min(s))
	high := figure(slices.Max(s))
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s–%s)", figure(s.median()), low, high)
}

// figure keeps three digits, or all that stand before the point.
func figure(v float64) string {
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Log10(max(v, 1)))), 64)
}

// A target bounds the median of a series.
type target struct {
	relation string
	bound    float64
	unit     string
}

func atMost(bound float64, unit string) target  { return target{"at most", bound, unit} }
func atLeast(bound float64, unit string) target { return target{"at least", bound, unit} }

func (t target) verdict(v float64) string {
	if (t.relation == "at most" && v <= t.bound) || (t.relation == "at least" && v >= t.bound) {
		return "met"
	}
	return "**missed**"
}

// A row is one line of the table.
type row struct {
	measure string
	// measured is the figure itself.
	measured series
	// judged is what the target is about: the same figure, or a ratio or a count that follows from it.
	judged series
	target target
}

// rowAtMost returns a row whose target is an upper bound of the measured figure itself.
func rowAtMost(measure string, measured series, bound float64, unit string) row {
	return row{measure: measure, measured: measured, judged: measured, target: atMost(bound, unit)}
}

func (r row) String() string {
	t := r.target
	return "| " + strings.Join([]string{
		r.measure, r.measured.String(), r.judged.String(),
		fmt.Sprintf("%s %g %s", t.relation, t.bound, t.unit), t.verdict(r.judged.median()),
	}, " | ") + " |"
}
