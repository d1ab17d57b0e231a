package logs

// XC samples access logs, and counts records rather than requests. A record's weight is the
// number of requests that it stands for: 10 at a sample_rate of 0.1.

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	sampleRate = "sample_rate"
	// maxRates is the most sample rates for which XC is asked to count the records of each.
	maxRates = 8
)

// Requests are counts in which each record counts by its weight.
type Requests struct {
	Counts
	// Records is how many records XC holds.
	Records int
	// Estimated says that the records have many rates, and that a sample of them was weighed.
	Estimated bool
	// AtLeast says that the rate of some records could not be learnt, so that they count once.
	AtLeast bool
}

// CountRequests is [Source.Count] for access logs, scaled by their sampling. Up to a page of
// records is weighed one by one. More are counted once for each rate, if there are few
// rates. Otherwise their weight is estimated from pages all over the window.
func CountRequests(ctx context.Context, reader *xc.Reader, scope Scope, b Breakdown) (Requests, error) {
	return weigher{AccessLogs.Source, reader, b}.count(ctx, scope)
}

// CountEvents is [CountRequests] for security events. XC is not known to sample them, so
// they are weighed only if one of the newest has a sample rate below 1.
func CountEvents(ctx context.Context, reader *xc.Reader, scope Scope, b Breakdown) (Requests, error) {
	counts, err := Events.Count(ctx, reader, scope, b)
	if err != nil || counts.Total == 0 {
		return Requests{Counts: counts}, err
	}
	rates := Log[float64]{Events.Source, func(r record) float64 { return r.number(sampleRate) }}
	newest, _ := rates.Search(ctx, reader, scope, minPageSize-extraRecords) // if this fails, each event counts once
	if !slices.ContainsFunc(newest.Records, func(rate float64) bool { return weightAt(rate) > 1 }) {
		return Requests{Counts: counts}, nil
	}
	return weigher{Events.Source, reader, b}.count(ctx, scope)
}

func (w weigher) count(ctx context.Context, scope Scope) (Requests, error) {
	var all Counts
	var page Found[weighable]
	countAll := func() (err error) {
		all, err = w.source.Count(ctx, w.reader, scope, w.breakdown)
		return err
	}
	readPage := func() error {
		page = w.page(ctx, scope)
		return nil
	}
	err := fanout.All(countAll, readPage)
	if err != nil {
		return Requests{Counts: all}, err
	}
	known := newWeighing(all)
	sample := newWeighing(all)
	if len(page.Records) >= all.Total {
		known.addRecords(page.Records, 1)
	} else if len(ratesOf(page.Records)) > 0 {
		rest := w.countByRate(ctx, scope, page.Records, known)
		if known.total.records < float64(all.Total) {
			w.sample(ctx, rest, all.Total, sample)
		}
	}
	return known.requests(sample), nil
}

// A weighable is what weighing needs of a record.
type weighable struct {
	time time.Time
	// rate is as XC wrote it, and empty if the record has none.
	rate string
	// groups has the record's values in each field of the breakdown.
	groups map[string][]Text
}

func weightOf(rate string) float64 { return weightAt(record{sampleRate: rate}.number(sampleRate)) }

func ratesOf(records []weighable) []string {
	var rates []string
	for _, r := range records {
		if r.rate != "" {
			rates = appendNew(rates, r.rate)
		}
	}
	return rates
}

// A weigher makes the requests from which the weights of one count are learnt.
type weigher struct {
	source    *Source
	reader    *xc.Reader
	breakdown Breakdown
}

// page returns the newest records of each namespace. What cannot be read stays unweighed.
func (w weigher) page(ctx context.Context, scope Scope) Found[weighable] {
	page, _ := Log[weighable]{w.source, w.decode}.Read(ctx, w.reader, scope, PageSize)
	return page
}

func (w weigher) decode(r record) weighable {
	decoded := weighable{time: r.when(), groups: map[string][]Text{}}
	if r.number(sampleRate) > 0 {
		decoded.rate = r.raw(sampleRate)
	}
	names := slices.Clone(w.breakdown.By)
	for _, trait := range w.breakdown.Traits {
		names = append(names, trait.Name)
	}
	for _, name := range names {
		f, err := w.source.field(name, "grouped", groupable)
		if err != nil {
			continue
		}
		for _, value := range valuesAt(object.Doc(r), strings.Split(f.key, ".")) {
			decoded.groups[f.name] = appendNew(decoded.groups[f.name], asShown(f.name, fmt.Sprint(value)))
		}
	}
	return decoded
}

// countByRate has XC count the records of each rate, if there are few rates. It returns the
// scope of the records that it did not count.
func (w weigher) countByRate(ctx context.Context, scope Scope, newest []weighable, known *weighing) Scope {
	// The newest page need not show every rate, so a page of the others is looked at too.
	const rounds = 2
	rest := scope
	counted := 0
	for round := range rounds {
		if round > 0 {
			newest = w.page(ctx, rest).Records
		}
		rates := ratesOf(newest)
		counted += len(rates)
		if counted > maxRates {
			break
		}
		results := fanout.Map(rates, func(rate string) (Counts, error) {
			return w.source.Count(ctx, w.reader, rest.withValue(sampleRate, rate), w.breakdown)
		})
		for _, r := range results {
			if r.Value.Total > 0 && len(r.Value.Gaps) == 0 { // XC answers a key that it does not know with 0
				known.addCounts(r.Value, weightOf(r.Item))
				rest = rest.withoutValue(sampleRate, r.Item)
			}
		}
		if known.total.records == 0 || known.total.records >= float64(known.counts.Total) {
			break
		}
	}
	return rest
}

// sample weighs pages from all over a scope. It cuts each namespace's window into stretches
// with about equally many records, and lets the newest page of each stand for the stretch.
func (w weigher) sample(ctx context.Context, scope Scope, records int, sample *weighing) {
	const (
		maxStretches = 20
		periods      = 500
	)
	perStretch := max(PageSize*4/5, records/maxStretches)
	timelines := fanout.Map(scope.Namespaces, func(namespace string) (Counts, error) {
		step := max(scope.Window.Length()/periods, time.Second).Truncate(time.Second)
		return w.source.Count(ctx, w.reader, scope.in(namespace, scope.Window), Breakdown{Step: step})
	})
	var stretches []Scope
	for _, t := range timelines {
		if t.Err != nil {
			return // the other namespaces say nothing about this one's rates
		}
		for _, window := range cutEvery(perStretch, t.Value.Timeline, scope.Window) {
			stretches = append(stretches, scope.in(t.Item, window))
		}
	}
	pages := fanout.Map(stretches, func(stretch Scope) (Found[weighable], error) { return w.page(ctx, stretch), nil })
	if slices.ContainsFunc(pages, func(p fanout.Result[Scope, Found[weighable]]) bool { return len(p.Value.Gaps) > 0 }) {
		return
	}
	for _, p := range pages {
		if read := len(p.Value.Records); read > 0 {
			sample.addRecords(p.Value.Records, float64(p.Value.Total)/float64(read))
		}
	}
}

func (s Scope) in(namespace string, window Window) Scope {
	s.Namespaces = []string{namespace}
	s.Window = window
	return s
}

// cutEvery divides a window between the periods of its timeline, after so many records.
func cutEvery(records int, timeline []Period, window Window) []Window {
	var stretches []Window
	start := window.Start
	held := 0
	for _, period := range timeline {
		if held >= records {
			stretches = append(stretches, Window{start, period.Start.Add(-time.Millisecond)})
			start = period.Start
			held = 0
		}
		held += period.Count
	}
	if held > 0 {
		stretches = append(stretches, Window{start, window.End})
	}
	return stretches
}
