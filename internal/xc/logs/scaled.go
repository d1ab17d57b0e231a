package logs

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

const (
	sampleRate = "sample_rate"
	// maxRates is how many different sampling rates are worth a count each.
	maxRates = 8
)

// Requests are counts of access logs in which each record stands for as many
// requests as its sample_rate says.
type Requests struct {
	Counts
	// Records is how many records XC holds.
	Records int
	// AtLeast says that some of them had no rate that could be had, and count once.
	AtLeast bool
}

// CountRequests is [Source.Count] for access logs, scaled by their sampling. XC
// counts only records, so a page of them is weighed here, and more than a page is
// counted once for each rate.
func CountRequests(ctx context.Context, reader *xc.Reader, scope Scope, b Breakdown) (Requests, error) {
	var all Counts
	var page Found[record]
	undecoded := Log[record]{AccessLogs.Source, func(r record) record { return r }}
	err := fanout.All(func() (err error) {
		all, err = AccessLogs.Count(ctx, reader, scope, b)
		return err
	}, func() error {
		page, _ = undecoded.Read(ctx, reader, scope, PageSize) // without it the counts are "at least"
		return nil
	})
	if err != nil {
		return Requests{Counts: all}, err
	}
	sum := newWeighing(all)
	if len(page.Records) >= all.Total {
		for _, r := range page.Records {
			sum.addRecord(r)
		}
		return sum.requests(), nil
	}

	// The newest page need not show every rate, so the rest is looked at once too.
	// A count by a key that XC does not know is 0, which leaves all at rate 1.
	var rates []string
	for look := 0; look < 2 && sum.records < all.Total; look++ {
		if look > 0 {
			rest := scope
			for _, rate := range rates {
				rest = rest.matching(sampleRate, rate, true)
			}
			page, _ = undecoded.Read(ctx, reader, rest, PageSize)
		}
		known := len(rates)
		for _, r := range page.Records {
			if r.number(sampleRate) > 0 && len(rates) < maxRates {
				rates = appendNew(rates, r.raw(sampleRate))
			}
		}
		for _, r := range fanout.Map(rates[known:], func(rate string) (Counts, error) {
			return AccessLogs.Count(ctx, reader, scope.matching(sampleRate, rate, false), b)
		}) {
			sum.addCounts(r.Value, weightAt(record{"rate": r.Item}.number("rate")))
		}
		if sum.records == 0 {
			break
		}
	}
	return sum.requests(), nil
}

// A weighing adds to XC's counts of records the requests that sampling left out.
type weighing struct {
	counts Counts
	// records is how many have been weighed.
	records int
	total   float64
	groups  map[string]map[Text]weighed
	periods []float64
}

// weighed is the records of one group that have a rate, and the requests beyond them.
type weighed struct {
	records  int
	unlogged float64
}

func newWeighing(counts Counts) *weighing {
	w := &weighing{counts: counts, groups: map[string]map[Text]weighed{}, periods: make([]float64, len(counts.Timeline))}
	for name := range counts.Groups {
		w.groups[name] = map[Text]weighed{}
	}
	return w
}

func (w *weighing) addRecord(r record) {
	one := Counts{Coverage: Coverage{Total: 1}, Groups: map[string][]Group{}, Timeline: []Period{{r.when(), 1}}}
	for name := range w.groups {
		if f, err := AccessLogs.field(name, "grouped", groupable); err == nil {
			if value, ok := r[f.key].(string); ok {
				one.Groups[name] = []Group{{Value: friendly(name, value), Count: 1}}
			}
		}
	}
	w.addCounts(one, weightAt(r.number(sampleRate)))
}

func (w *weighing) addCounts(c Counts, weight float64) {
	unlogged := func(records int) float64 { return float64(records) * (weight - 1) }
	w.records += c.Total
	w.total += unlogged(c.Total)
	for name, groups := range c.Groups {
		for _, g := range groups {
			was := w.groups[name][g.Value]
			w.groups[name][g.Value] = weighed{was.records + g.Count, was.unlogged + unlogged(g.Count)}
		}
	}
	for _, p := range c.Timeline {
		i, exact := slices.BinarySearchFunc(w.counts.Timeline, p.Start, func(p Period, t time.Time) int { return p.Start.Compare(t) })
		if !exact {
			i--
		}
		if i >= 0 {
			w.periods[i] += unlogged(p.Count)
		}
	}
}

func (w *weighing) requests() Requests {
	round := func(n float64) int { return int(math.Round(n)) }
	out := Requests{Counts: w.counts, Records: w.counts.Total, AtLeast: w.records < w.counts.Total}
	out.Total += round(w.total)
	for i, unlogged := range w.periods {
		out.Timeline[i].Count += round(unlogged)
	}
	for name, values := range w.groups {
		for _, g := range w.counts.Groups[name] {
			values[g.Value] = weighed{max(g.Count, values[g.Value].records), values[g.Value].unlogged}
		}
		groups := []Group{}
		for value, v := range values {
			groups = append(groups, Group{Value: value, Count: v.records + round(v.unlogged)})
		}
		slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Value, b.Value)) })
		out.Groups[name] = groups[:min(len(groups), MaxGroups)]
	}
	return out
}
