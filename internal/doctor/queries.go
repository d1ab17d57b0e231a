package doctor

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// This file has the experiments on how XC answers a search of its logs. Each compares the
// answer with what a [sample] is known to hold.

const noValue = "no sampled record has a value for it"

// usualCountLimit is where Elasticsearch stops counting, unless it is told otherwise.
const usualCountLimit = 10_000

// filterKeys tests that each key of each log can be filtered by.
func filterKeys(ctx context.Context, p *prober) []Result {
	return p.inEachLog(everyLog, func(s sample) (results []Result) {
		for _, key := range s.Source.Keys() {
			results = append(results, filterKey(ctx, s, key.Name).forCase(key.Name))
		}
		return results
	})
}

func filterKey(ctx context.Context, s sample, key string) Result {
	value, want := s.commonest(key)
	if want == 0 {
		return noData(noValue)
	}
	q := requestRun{sample: s}
	got := q.count(ctx, s.Where(key, "=", value))
	// Where all records have the value, a filter that is ignored would find as many.
	if got == want && want == len(s.records) {
		others := q.count(ctx, s.Where(key, "!=", value))
		return q.concludeFromCounts(ctx, confirmedIf(others == 0, "all %d records have one value; XC found them, and %d without it", want, others))
	}
	return q.concludeFromCounts(ctx, confirmedIf(got == want, "%d of %d records have the value; XC found %d", want, len(s.records), got))
}

// negativeFilters tests that != and !~ find the records without a value, even those that lack the key.
func negativeFilters(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		results := []Result{negate(ctx, s, "src_ip", "!=").forCase("!="), negate(ctx, s, "src_ip", "!~").forCase("!~")}
		if s.Source != events {
			return results
		}
		const key = "signatures.id"
		lacking := noData("every sampled record has a signature")
		if slices.ContainsFunc(s.records, func(r logs.Bare) bool { return !r.Has(key) }) {
			lacking = negate(ctx, s, key, "!=")
		}
		return append(results, lacking.forCase("without the key"))
	})
}

// negate tests one negative operator, on the commonest value of a key.
func negate(ctx context.Context, s sample, key, operator string) Result {
	value, with := s.commonest(key)
	if with == 0 || with == len(s.records) {
		return noData("it takes records with a value and records without")
	}
	if operator == "!~" {
		value = logs.Quote(value)
	}
	q := requestRun{sample: s}
	want := len(s.records) - with
	got := q.count(ctx, s.Where(key, operator, value))
	return q.concludeFromCounts(ctx, confirmedIf(got == want, "%d of %d records lack the value; XC found %d", want, len(s.records), got))
}

// queryAnchoring tests that a regular expression in a search must match the whole value.
func queryAnchoring(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		const key = "vh_name"
		name, records := s.commonest(key)
		if records == 0 {
			return []Result{noData(noValue)}
		}
		q := requestRun{sample: s}
		// The name is cut a third of the way in, so that neither piece is another virtual host's name.
		third := len(name) / 3
		matching := func(expression string) int { return q.count(ctx, s.Where(key, "=~", expression)) }
		start := logs.Quote(name[:third])
		end := logs.Quote(name[third:])
		if matching(start+".*") == 0 {
			return []Result{q.conclude(noData("an expression for the whole value finds nothing either"))}
		}
		byStart := matching(start)
		byEnd := matching(end)
		return []Result{q.conclude(confirmedIf(byStart+byEnd == 0, "the start of a value found %d records, and its end %d", byStart, byEnd))}
	})
}

// windowEnds tests that a search includes both ends of its window, to the millisecond.
func windowEnds(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		const (
			tick         = time.Millisecond
			windowLength = 100 * time.Millisecond
		)
		i := slices.IndexFunc(s.records, func(r logs.Bare) bool { return !r.Time.IsZero() && r.Time.Equal(r.Time.Truncate(tick)) })
		if i < 0 {
			return []Result{noData("no sampled record is timed to the millisecond")}
		}
		q := requestRun{sample: s}
		record := s.records[i]
		crowded := false
		finds := func(from, to time.Duration) bool {
			page := q.search(ctx, s.Between(record.Time.Add(from), record.Time.Add(to)), logs.PageSize)
			crowded = crowded || page.Total > len(page.Records)
			return slices.ContainsFunc(page.Records, func(r logs.Bare) bool { return r.Sum == record.Sum })
		}
		atStart := finds(0, windowLength)
		atEnd := finds(-windowLength, 0)
		outside := finds(tick, windowLength) || finds(-windowLength, -tick)
		if crowded {
			return []Result{q.conclude(noData("a tenth of a second holds more than a page"))}
		}
		return []Result{q.conclude(confirmedIf(atStart && atEnd && !outside, "a record is found at the start: %t; at the end: %t; a millisecond outside: %t", atStart, atEnd, outside))}
	})
}

// longWindows tests that XC either searches all of a long window, or refuses it and gives its limit.
func longWindows(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		w := p.longestWindow(s.Source)
		hours := w.Length().Hours()
		_, err := s.Between(w.Start, w.End).Search(ctx, 1)
		switch {
		case err == nil:
			return []Result{searchedWhole(ctx, s, w)}
		case logs.TooLong(err, w):
			return []Result{confirmed("XC refused %.0f hours, and gave its limit", hours)}
		case fault.Is(err, fault.UpstreamError) && s.whole.Window.Length() < w.Length():
			return []Result{refuted("XC searched %.0f hours, and twice refused %.0f in other words", s.whole.Window.Length().Hours(), hours)}
		default:
			return []Result{readFailed(err)}
		}
	})
}

// searchedWhole tells a window that XC searched from one that it silently cut short.
func searchedWhole(ctx context.Context, s sample, w logs.Window) Result {
	q := requestRun{sample: s}
	middle := w.Start.Add(w.Length() / 2).Truncate(time.Second)
	// The whole window is counted last, so that a record which arrives meanwhile cannot make it the smaller.
	older := q.count(ctx, s.Between(w.Start, middle.Add(-time.Second)))
	newer := q.count(ctx, s.Between(middle.Add(time.Second), w.End))
	whole := q.count(ctx, s.Between(w.Start, w.End))
	if older == 0 || newer == 0 || whole == usualCountLimit {
		return q.conclude(noData("it takes records in both halves of the window, and a count of them all"))
	}
	return q.conclude(confirmedIf(whole >= older+newer, "%.0f hours hold %d records, and their halves %d and %d", w.Length().Hours(), whole, older, newer))
}

// order tests that records come newest first, and oldest first on request.
func order(ctx context.Context, p *prober) []Result {
	return p.inEachLog([]*logs.Source{events, accessLogs, logs.AuditLogs.Source}, func(s sample) []Result {
		page := slices.Clone(s.first.Records)
		if slices.MinFunc(page, byTime).Time.Equal(slices.MaxFunc(page, byTime).Time) {
			return []Result{noData("the sampled records all have one time")}
		}
		q := requestRun{sample: s}
		ascending := s.whole
		ascending.Ascending = true
		slices.Reverse(page)
		oldest := q.search(ctx, ascending, logs.PageSize).Records
		newestFirst := slices.IsSortedFunc(page, byTime)
		oldestFirst := len(oldest) > 0 && slices.IsSortedFunc(oldest, byTime)
		return []Result{q.conclude(confirmedIf(newestFirst && oldestFirst, "of %d records, newest first: %t; oldest first on request: %t", len(page), newestFirst, oldestFirst))}
	})
}

// paging tests that several small pages hold the same records as one large page.
func paging(ctx context.Context, p *prober) []Result {
	sized := filter(everyLog, func(s *logs.Source) bool { return s != logs.AlertHistory.Source }) // the alert history has no page size
	return p.inEachLog(sized, func(s sample) []Result {
		const (
			maxPages    = 4
			minPageSize = 2
		)
		size := max(len(s.records)/(maxPages-1)+1, minPageSize)
		if len(s.records) <= size {
			return []Result{noData("there are too few records for two pages")}
		}
		q := requestRun{sample: s}
		page := q.search(ctx, s.Trial, size)
		got := page.Records
		pages := 1
		if len(got) > size {
			return []Result{noData("XC gave a longer page than was asked for")}
		}
		for q.failure == nil && len(got) < len(s.records) && page.ScrollID != "" && pages < maxPages {
			pages++
			page, q.failure = s.Next(ctx, page)
			got = append(got, page.Records...)
		}
		same := slices.Equal(sortedHashes(got), sortedHashes(s.records))
		return []Result{q.concludeFromCounts(ctx, confirmedIf(same, "one page held %d records, and %d pages %d; the same ones: %t", len(s.records), pages, len(got), same))}
	})
}

func sortedHashes(records []logs.Bare) (all []uint64) {
	for _, r := range records {
		all = append(all, r.Sum)
	}
	slices.Sort(all)
	return all
}

// totals tests that XC's count of the matching records does not stop at [usualCountLimit].
func totals(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		total := s.first.Total
		switch {
		case total > usualCountLimit:
			return []Result{confirmed("XC counted %d records", total)}
		case total < usualCountLimit:
			return []Result{noData("it takes more than 10,000 records")}
		}
		q := requestRun{sample: s}
		// The total is exactly the limit, perhaps by chance. Counting the window in two parts tells.
		beforeSample := q.count(ctx, s.Between(s.whole.Window.Start, s.Window.Start.Add(-time.Millisecond)))
		parts := len(s.records) + beforeSample
		if parts <= usualCountLimit {
			return []Result{q.conclude(noData("it takes more than 10,000 records"))}
		}
		return []Result{refuted("XC counted %d records in a window, and %d in its two parts", usualCountLimit, parts)}
	})
}

// aggregations tests XC's counts by value, for each key that records can be grouped by.
func aggregations(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) (results []Result) {
		for _, key := range s.Source.Keys() {
			if key.Group != "" {
				results = append(results, aggregate(ctx, s, key)...)
			}
		}
		return results
	})
}

func aggregate(ctx context.Context, s sample, key logs.Key) []Result {
	counts := s.countBy(key.Name)
	if len(counts) == 0 {
		return []Result{noData(noValue).forCase(key.Group)}
	}
	got, err := s.Aggregate(ctx, key)
	q := requestRun{sample: s, failure: err}
	// XC returns only the commonest values. Each must have the right count, and the commonest
	// of all must be among them.
	known := 0
	right := 0
	largest := 0
	for value, n := range got.ByValue {
		if counts[value] > 0 {
			known++
		}
		if counts[value] == n {
			right++
			largest = max(largest, n)
		}
	}
	holds := right == known && largest == slices.Max(slices.Collect(maps.Values(counts)))
	results := []Result{q.concludeFromCounts(ctx, confirmedIf(holds, "the records have %d values; XC gave %d of them, %d with the right count", len(counts), known, right)).forCase(key.Group)}
	if key.Name != "src_ip" {
		return results
	}
	const tolerance = 0.05 // a cardinality is not exact
	closeEnough := math.Abs(float64(got.Clients-len(counts))) <= tolerance*float64(len(counts))
	return append(results,
		q.concludeFromCounts(ctx, confirmedIf(closeEnough, "the records have %d clients; XC counted %d", len(counts), got.Clients)).forCase("clients"),
		q.concludeFromCounts(ctx, confirmedIf(got.InTimeline == len(s.records), "there are %d records; the timeline has %d", len(s.records), got.InTimeline)).forCase("timeline"),
	)
}
