package sim

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Quirks each break one thing that is believed of XC, and that F5 does not promise.
type Quirks struct {
	UnknownKeys      []string      // a filter on one of these finds nothing
	IgnoredKeys      []string      // a filter on one of these finds everything
	NegationNeedsKey bool          // a negated filter drops the records that lack its key
	UnanchoredRegex  bool          // an expression in a query may match a part of a value
	LiteralRegex     bool          // an expression in a query is plain text
	ExclusiveEnd     bool          // a window does not include its end
	WholeSeconds     bool          // a window grows to whole seconds
	Sort             string        // the order of every search, whatever it asks for
	ScrollSkips      int           // records that are lost between two pages
	MaxTotal         int           // total_hits stops here
	MaxAggregated    int           // aggregations see only so many records
	HiddenMembers    []string      // records come without the members whose names end in one of these
	TerseLimit       bool          // the refusal of a window over MaxWindow does not give the limit
	LongestSearched  time.Duration // a longer window is silently cut to its end
	UpstreamMetrics  bool          // a virtual host's series are under upstream, and not downstream
	MetricsNeedHost  bool          // a query for metrics that names no virtual host finds nothing
	RangeIsStep      bool          // a metric's point looks back over its step, whatever range is asked for
	LastMatcherWins  bool          // of several matchers on one key, only the last counts
	Misread          string        // a matcher whose value holds this text finds nothing
	NoReferrers      bool          // referring_objects stays empty
}

// distortQuery returns the query that a tenant with these quirks runs in place of q.
func (k Quirks) distortQuery(q query) query {
	var distorted query
	for i, m := range q {
		repeated := slices.ContainsFunc(q[i+1:], func(later matcher) bool { return later.key == m.key })
		switch {
		case slices.Contains(k.IgnoredKeys, m.key), repeated && k.LastMatcherWins:
			continue
		case slices.Contains(k.UnknownKeys, m.key), k.Misread != "" && strings.Contains(m.quoted, k.Misread):
			m.accepts = func(string) bool { return false }
			m.negated = false
		case m.isRegex && k.UnanchoredRegex:
			m.accepts = inAnyPart(m.accepts)
		case m.isRegex && k.LiteralRegex:
			const isRegex = false
			m.accepts, _ = acceptor(m.quoted, isRegex)
		}
		distorted = append(distorted, m)
		if m.negated && k.NegationNeedsKey {
			distorted = append(distorted, matcher{key: m.key, accepts: func(string) bool { return true }})
		}
	}
	return distorted
}

// inAnyPart returns the test of whether accepts holds for some part of a value.
func inAnyPart(accepts func(string) bool) func(string) bool {
	return func(value string) bool {
		for start := range len(value) + 1 {
			for end := start; end <= len(value); end++ {
				if accepts(value[start:end]) {
					return true
				}
			}
		}
		return false
	}
}

func (k Quirks) distortWindow(w window) window {
	if k.LongestSearched > 0 && w.end.Sub(w.start) > k.LongestSearched {
		w.start = w.end.Add(-k.LongestSearched)
	}
	if k.WholeSeconds {
		w = window{w.start.Truncate(time.Second), w.end.Truncate(time.Second).Add(time.Second - time.Nanosecond)}
	}
	if k.ExclusiveEnd {
		w.end = w.end.Add(-time.Nanosecond)
	}
	return w
}

func (k Quirks) totalHits(n int) string { return strconv.Itoa(capped(n, k.MaxTotal)) }

func (k Quirks) aggregated(hits []*record) []*record {
	return hits[:capped(len(hits), k.MaxAggregated)]
}

func capped(n, limit int) int {
	if limit == 0 {
		return n
	}
	return min(n, limit)
}

// recordText returns a record as JSON, without the hidden members.
func (k Quirks) recordText(r *record) string {
	if len(k.HiddenMembers) == 0 {
		return r.text()
	}
	var doc Doc
	must(decode([]byte(r.text()), &doc))
	walk(doc, func(_ []string, part Doc) {
		maps.DeleteFunc(part, func(member string, _ any) bool {
			return slices.ContainsFunc(k.HiddenMembers, func(ending string) bool { return strings.HasSuffix(member, ending) })
		})
	})
	return string(encode(doc))
}
