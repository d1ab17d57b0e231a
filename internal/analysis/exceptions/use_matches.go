package exceptions

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxMatches is how many different matches are searched for in one namespace.
const maxMatches = 150

// matches looks for the requests that some rules match. The use of all of them is
// measured in the same way.
func (ls logSearch) matches(ctx context.Context, subjects []*subject) (tallies, error) {
	all := tallies{}
	var selection rules.Selection
	var sought []*subject
	seen := map[string]bool{}
	for _, s := range subjects {
		var own rules.Selection
		own.AddMatch(s.Match)
		does := s.Does()
		switch {
		// A trial rule only logs. Its point is to learn whom it matches, which is worth reading all the logs.
		case s.Match.Test == nil, own.All && s.Action != rules.Trial{}:
			all[s] = tally{doubt: "the logs cannot be searched for its requests"}
		case !seen[does] && len(seen) == maxMatches:
			all[s] = tally{doubt: "there are too many rules to search for at once; review its load balancer alone"}
		default:
			seen[does] = true
			selection.AddMatch(s.Match)
			sought = append(sought, s)
		}
	}
	if len(sought) == 0 {
		return all, nil
	}

	searches := fanout.Map(selection.Queries(logs.Events.Source), func(filters []logs.Filter) (tallies, error) {
		return ls.search(ctx, sought, filters)
	})
	for _, search := range searches {
		if search.Err != nil {
			return all, search.Err
		}
		all.merge(search.Value)
	}
	return all, ls.addSamplingDoubts(ctx, all)
}

// merge takes in the tallies of another search. The two may have found the same requests,
// so a rule keeps the larger count, and not the sum.
func (all tallies) merge(others tallies) {
	for s, other := range others {
		t := all[s]
		if other.requests > t.requests {
			t.requests = other.requests
			t.byClient = other.byClient
		}
		t.add(tally{last: other.last, doubt: other.doubt})
		all[s] = t
	}
}

func (ls logSearch) search(ctx context.Context, subjects []*subject, filters []logs.Filter) (tallies, error) {
	traffic := ls.traffic(subjects)
	records, err := ls.AccessLogs(ctx, traffic, filters...)
	if err != nil {
		return nil, err
	}
	all := countMatches(ls, subjects, records, trace.FromAccess)
	if subjects[0].measuredBy() != byDenials {
		return all, nil
	}
	events, err := ls.Events(ctx, traffic, filters...)
	if err != nil {
		return nil, err
	}
	all.merge(countMatches(ls, subjects, events, fromEvent))
	return all, nil
}

// countMatches counts the records that each rule matches on its sites.
func countMatches[R evidence.Record](ls logSearch, subjects []*subject, set evidence.Set[R], read func(R) waap.Request) tallies {
	all := tallies{}
	requests := bySite(set, read)
	for _, s := range subjects {
		t := startTally(s, set)
		if s.Action == (rules.Trial{}) {
			t.byClient = map[string]float64{}
		}
		for _, site := range ls.sitesOf(s) {
			for _, request := range requests[site.Name] {
				may, certain := s.Match.Test(request.Request)
				t.count(request, may, certain)
				if certain && t.byClient != nil {
					t.byClient[request.IP.String()] += request.weight
				}
			}
		}
		all[s] = t
	}
	return all
}

// addSamplingDoubts casts doubt on the rules that raise no event and were not seen to match,
// unless their sites log every request.
func (ls logSearch) addSamplingDoubts(ctx context.Context, all tallies) error {
	var unseen []*subject
	for s, t := range all {
		if s.measuredBy() == byAccessLogs && t.requests == 0 && t.doubt == "" {
			unseen = append(unseen, s)
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	counts, err := ls.View.CountRequests(ctx, ls.traffic(unseen).Scopes()[0], logs.Breakdown{By: []string{"load_balancer"}})
	if err != nil {
		return err
	}
	sampled := counts.AtLeast || len(counts.Gaps) > 0 || counts.Total > counts.Records
	counted := map[string]bool{}
	for _, group := range counts.Groups["load_balancer"] {
		counted[string(group.Value)] = true
	}
	for _, s := range unseen {
		var t tally
		t.doubtIf(sampled, "none was logged, but access logs are sampled")
		hasTraffic := slices.ContainsFunc(ls.sitesOf(s), func(site object.Ref) bool { return counted[site.Name] })
		t.doubtIf(!hasTraffic, "no request at all was counted on its load balancer")
		all[s] = t
	}
	return nil
}
