package posture

import (
	"cmp"
	"slices"
)

// An Exposure is what ranks one load balancer against others.
type Exposure struct {
	// Idle is true for one that serves no traffic.
	Idle bool
	WAF  Mode
	// Counts has its number of findings of each severity, most severe first.
	Counts []int
}

// Exposure counts the report's findings.
func (r Report) Exposure() Exposure {
	e := Exposure{Idle: r.Idle != "", WAF: r.WAF, Counts: make([]int, len(Severities))}
	for _, f := range r.Findings {
		e.Counts[slices.Index(Severities, f.Severity)]++
	}
	return e
}

// Has reports whether there is a finding of a severity.
func (e Exposure) Has(severity Severity) bool {
	return e.Counts[slices.Index(Severities, severity)] > 0
}

// Compare orders the most exposed first: those that serve traffic, among them those with a
// critical finding, and then by WAF mode and by their most severe findings.
func (e Exposure) Compare(other Exposure) int {
	modes := Modes()
	return cmp.Or(
		trueFirst(!e.Idle, !other.Idle),
		trueFirst(e.Has(Critical), other.Has(Critical)),
		cmp.Compare(slices.Index(modes, e.WAF), slices.Index(modes, other.WAF)),
		slices.Compare(other.Counts, e.Counts),
	)
}

// trueFirst compares two booleans so that true sorts before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
