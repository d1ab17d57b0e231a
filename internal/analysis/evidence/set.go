package evidence

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxPeriods keeps a timeline small: a week has one period for every six hours.
const maxPeriods = 28

// A Record is a security event or an access log record.
type Record interface {
	Common() logs.Request
	Weight() float64
}

// A Sample is a record that was read.
type Sample[R Record] struct {
	Record R
	// Count is how many of XC's records it stands for: 1, unless it is part of a flood.
	Count int
	// Flood is nil for a record that stands only for itself.
	Flood *Flood
}

// Requests returns how many requests the sample stands for, with XC's sampling undone.
func (s Sample[R]) Requests() float64 { return float64(s.Count) * s.Record.Weight() }

// A Flood is records that XC counted, and of which only some were read.
type Flood struct {
	// Client is the address that sent them all. If it is empty they came from many,
	// and tripped Signature, or no signature if that is empty too.
	Client, Signature string
	// Records and Clients are XC's counts, and Read is how many samples stand for them.
	Records, Clients, Read int
	// Representative says that every signature, violation, input, rating, bot and site that
	// XC counts among the records has samples, in proportion. Otherwise they are just the newest.
	Representative bool

	// shape is how the records are spread over time, as relative counts. The samples cannot
	// show that, since they are only the newest.
	shape []logs.Period
}

// A Set is the records that match a question.
type Set[R Record] struct {
	Window logs.Window
	// Queries has the question as it was put to each namespace.
	Queries []string
	// Samples are newest first.
	Samples []Sample[R]
	// Total is how many records XC says match.
	Total  int
	Floods []*Flood
	// Gaps say what is not accounted for. With any, every figure is "at least".
	Gaps []fault.Gap
}

// Complete reports whether every matching record was read, or counted in a flood.
func (s Set[R]) Complete() bool { return len(s.Gaps) == 0 }

// Records returns the records that were read, newest first.
func (s Set[R]) Records() []R {
	records := make([]R, len(s.Samples))
	for i, sample := range s.Samples {
		records[i] = sample.Record
	}
	return records
}

// Join adds the records of another set. The samples are then newest first only within each.
func (s *Set[R]) Join(other Set[R]) {
	s.Queries = append(s.Queries, other.Queries...)
	s.Samples = append(s.Samples, other.Samples...)
	s.Floods = append(s.Floods, other.Floods...)
	s.Gaps = append(s.Gaps, other.Gaps...)
	s.Total += other.Total
}

func (s *Set[R]) sort() {
	slices.SortStableFunc(s.Samples, func(a, b Sample[R]) int { return b.Record.Common().Time.Compare(a.Record.Common().Time) })
}

// A Span is the first and the last of some times. Its zero value has none.
type Span struct{ First, Last time.Time }

// Add widens the span to hold a time.
func (s *Span) Add(t time.Time) {
	if s.First.IsZero() || t.Before(s.First) {
		s.First = t
	}
	if t.After(s.Last) {
		s.Last = t
	}
}

// Length returns the time from the first to the last.
func (s Span) Length() time.Duration { return s.Last.Sub(s.First) }

// A ClientCount counts the clients behind some samples. Its zero value is ready for use.
type ClientCount struct {
	seen map[string]bool
	// crowds has the client of each sample that is part of a crowd's flood.
	crowds map[*Flood][]string
}

// Add counts the client of a sample, whose flood may be nil.
func (c *ClientCount) Add(client string, flood *Flood) {
	if c.seen == nil {
		c.seen = map[string]bool{}
		c.crowds = map[*Flood][]string{}
	}
	c.seen[client] = true
	if flood != nil && flood.Client == "" {
		c.crowds[flood] = append(c.crowds[flood], client)
	}
}

// Total returns the clients that were seen, and an estimate of those in the unread part of a crowd.
func (c *ClientCount) Total() int {
	total := len(c.seen)
	for crowd, clients := range c.crowds {
		distinct := len(slices.Compact(slices.Sorted(slices.Values(clients))))
		// Where the samples repeat a few clients, as for one IPv6 /64, XC's count of addresses says little.
		if 10*distinct >= len(clients) {
			total += max(0, crowd.Clients*len(clients)/crowd.Read-distinct)
		}
	}
	return total
}

// A Timeline adds up requests by period. Its zero value is not usable.
type Timeline struct {
	Step     time.Duration
	requests map[int64]float64
}

// NewTimeline returns an empty one for a window.
func NewTimeline(window logs.Window) Timeline {
	return Timeline{window.Step(maxPeriods), map[int64]float64{}}
}

// Add counts the requests of a sample at its time. Those of a flood are spread over the flood's periods.
func (t Timeline) Add(at time.Time, flood *Flood, requests float64) {
	shape := []logs.Period{{Start: at, Count: 1}}
	if flood != nil && len(flood.shape) > 0 {
		shape = flood.shape
	}
	step := int64(t.Step.Seconds())
	total := 0
	for _, p := range shape {
		total += p.Count
	}
	for _, p := range shape {
		t.requests[p.Start.Unix()/step*step] += requests * float64(p.Count) / float64(total)
	}
}

// Periods returns those that have requests, oldest first.
func (t Timeline) Periods() []logs.Period {
	var periods []logs.Period
	for _, start := range slices.Sorted(maps.Keys(t.requests)) {
		if n := int(math.Round(t.requests[start])); n > 0 {
			periods = append(periods, logs.Period{Start: time.Unix(start, 0).UTC(), Count: n})
		}
	}
	return periods
}
