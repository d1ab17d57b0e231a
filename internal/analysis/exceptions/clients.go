package exceptions

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxSearches bounds the searches for one kind of client in one namespace.
const maxSearches = 4

// A search is for the requests of some rules' clients.
type search struct {
	field    string
	values   []string
	subjects []*subject
	// full saves trying the filter for each further client of a fleet.
	full bool
}

// take adds a rule to the search, if its client still fits the filter.
func (s *search) take(rule *subject, field, value string) bool {
	if field != s.field {
		return false
	}
	if !slices.Contains(s.values, value) {
		if s.full = s.full || !logs.Events.Takes(logs.AnyOf(field, append(slices.Clip(s.values), value)...)); s.full {
			return false
		}
		s.values = append(s.values, value)
	}
	s.subjects = append(s.subjects, rule)
	return true
}

// searchKey returns how the logs are searched for a rule's client, if they can be.
func searchKey(rule *waap.ClientRule) (field, value string, ok bool) {
	prefix, byAddress := rule.Prefix()
	switch {
	case byAddress && prefix.IsSingleIP():
		field, value = "src_ip", prefix.Addr().String()
	case byAddress:
		field, value = "src_ip", prefix.Masked().String()
	case rule.ASNumber != 0:
		field, value = "asn", strconv.Itoa(int(rule.ASNumber))
	}
	return field, value, field != "" && logs.Events.Takes(logs.AnyOf(field, value))
}

// clients looks for the requests of trusted clients, or of blocked ones.
func (in inquiry) clients(ctx context.Context, subjects []*subject) (tallies, error) {
	all := tallies{}
	var searches []*search
	for _, s := range subjects {
		field, value, ok := searchKey(s.Client)
		switch {
		case !ok:
			all[s] = tally{doubt: "the logs cannot be searched for this client"}
		case slices.ContainsFunc(searches, func(open *search) bool { return open.take(s, field, value) }):
		case len(searches) < maxSearches:
			searches = append(searches, &search{field: field, values: []string{value}, subjects: []*subject{s}})
		default:
			all[s] = tally{doubt: "there are too many clients to search for at once; review its load balancer alone"}
		}
	}
	for _, found := range fanout.Map(searches, func(s *search) (tallies, error) { return in.search(ctx, s) }) {
		if found.Err != nil {
			return all, found.Err
		}
		maps.Copy(all, found.Value)
	}
	return all, in.doubtSampling(ctx, all)
}

// search reads the access logs and, for blocked clients, the events: a denial raises
// one, and those are not sampled.
func (in inquiry) search(ctx context.Context, s *search) (tallies, error) {
	traffic, filter := in.traffic(s.subjects), logs.AnyOf(s.field, s.values...)
	records, err := in.AccessLogs(ctx, traffic, filter)
	if err != nil {
		return nil, err
	}
	all := countClients(in, s.subjects, records, trace.FromAccess)
	if s.subjects[0].Kind == waap.TrustedClient {
		return all, nil
	}
	events, err := in.Events(ctx, traffic, filter)
	if err != nil {
		return all, err
	}
	for rule, t := range countClients(in, s.subjects, events, fromEvent) {
		inBoth := min(t.requests, all[rule].requests)
		t.add(all[rule])
		t.requests -= inBoth
		all[rule] = t
	}
	return all, nil
}

// countClients counts the records that each rule's client sent to its site.
func countClients[R evidence.Record](in inquiry, subjects []*subject, set evidence.Set[R], request func(R) waap.Request) tallies {
	all, requests := tallies{}, bySite(in, set, request)
	for _, s := range subjects {
		t := blank(s, set)
		for _, l := range requests[s.At.Ref] {
			may, certain := s.Client.Names(l.Request)
			t.count(l, may, certain)
		}
		all[s] = t
	}
	return all
}

// doubtSampling casts doubt on the trusted clients that were not seen, unless their
// sites log every request: they raise no event.
func (in inquiry) doubtSampling(ctx context.Context, all tallies) error {
	var unseen []*subject
	for s, t := range all {
		if s.Kind == waap.TrustedClient && t == (tally{}) {
			unseen = append(unseen, s)
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	scope, breakdown := in.traffic(unseen).Scopes()[0], logs.Breakdown{By: []string{"load_balancer"}}
	requests, err := in.View.CountRequests(ctx, scope, breakdown)
	if err != nil {
		return err
	}
	sites := requests.Groups["load_balancer"]
	for _, s := range unseen {
		var t tally
		t.doubtIf(requests.AtLeast || len(requests.Gaps) > 0 || requests.Total > requests.Records, "none was logged, but access logs are sampled")
		t.doubtIf(!slices.ContainsFunc(sites, func(g logs.Group) bool { return string(g.Value) == s.At.Name }), "no request at all was counted on its load balancer")
		all[s] = t
	}
	return nil
}
