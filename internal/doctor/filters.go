package doctor

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// analysisFilters tries the filters that the server's analyses add, and that no tool offers.
func analysisFilters(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		results := []Result{byForwardedClient(ctx, s).forCase("x_forwarded_for")}
		if s.Source == events {
			return append(results, byContext(ctx, s).forCase("signatures.context"))
		}
		withoutEvent := func(r logs.Bare) bool { return !raisedEvent(r) }
		return append(results,
			checkFilter(ctx, s, s.WithEvents(), raisedEvent).forCase("with an event"),
			checkFilter(ctx, s, s.WithoutEvents(), withoutEvent).forCase("without an event"),
		)
	})
}

func raisedEvent(r logs.Bare) bool { return slices.Contains(r.RawValues("has_sec_event"), "true") }

// byForwardedClient tests the search by the first address in X-Forwarded-For, which may list several.
func byForwardedClient(ctx context.Context, s sample) Result {
	const key = "x_forwarded_for"
	header, _ := s.commonest(key)
	first, _, _ := strings.Cut(header, ",")
	client, err := netip.ParseAddr(first)
	if err != nil || !client.Is4() { // an IPv6 address has many spellings
		return noData(noValue)
	}
	lists := func(header string) bool {
		entries := prose.Each(strings.Split(header, ","), func(entry string) string { return strings.TrimLeft(entry, " ") })
		return slices.Contains(entries, first)
	}
	isWanted := func(r logs.Bare) bool { return slices.ContainsFunc(r.RawValues(key), lists) }
	return checkFilter(ctx, s, s.Among(logs.ByForwardedClient, first), isWanted)
}

// byContext looks for the signatures that matched in one kind of place, such as "cookie (*".
func byContext(ctx context.Context, s sample) Result {
	const key = "signatures.context"
	commonest, records := s.commonest(key)
	if records == 0 {
		return noData(noValue)
	}
	start := commonest
	if kind, _, hasName := strings.Cut(commonest, "("); hasName {
		start = kind + "("
	}
	isWanted := func(r logs.Bare) bool {
		return slices.ContainsFunc(r.RawValues(key), func(place string) bool { return strings.HasPrefix(place, start) })
	}
	return checkFilter(ctx, s, s.Among(logs.ByInput, start+"*"), isWanted)
}

// checkFilter tests that a filtered search, trial, finds as many records as isWanted accepts in the
// sample. If that is all of them or none, nothing is confirmed: a filter that XC ignores
// would find all, and one that it does not know might find none.
func checkFilter(ctx context.Context, s sample, trial logs.Trial, isWanted func(logs.Bare) bool) Result {
	want := len(filter(s.records, isWanted))
	q := requestRun{sample: s}
	got := q.count(ctx, trial)
	if got == want && (want == 0 || want == len(s.records)) {
		return q.conclude(noData("it takes records that pass the filter and records that do not"))
	}
	return q.concludeFromCounts(ctx, confirmedIf(got == want, "%d of %d records pass the filter; XC found %d", want, len(s.records), got))
}
