package spike

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/mitigation"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// The fields by which traffic is divided.
const (
	Address = "src_ip"
	system  = "asn"
	country = "country"
	ja4     = "ja4"
	path    = "path"
)

var dimensions = []string{Address, system, country, ja4, path}

// Sources are the largest of one kind, of which XC gives at most a hundred.
type Sources []Source

// A Source is the requests of a spike that share a value.
type Source struct {
	Value    logs.Text `json:"value"`
	Requests int       `json:"requests"`
	// Share is the percentage of the whole rise that its own rise makes up.
	Share int `json:"percent_of_rise"`
	// ServedBefore says of an address that it was served before the spike, as an office is.
	ServedBefore bool `json:"served_before,omitempty"`
	// BlockedBy is the rule that now denies it.
	BlockedBy string `json:"blocked_by,omitempty"`

	rise float64
	// stranger says of an address that it is known not to have been served before.
	stranger bool
}

// above returns how many of a source's requests are more than usual, given how many it sent in the days before.
func (a *analysis) above(requests, before int) float64 {
	// A flood in those days is not usual either.
	usualShare := min(1, a.baseline*a.before.Length().Minutes()/float64(max(1, a.usual.Total)))
	return max(0, float64(requests)-float64(before)*usualShare*a.span.Length().Hours()/a.before.Length().Hours())
}

func (a *analysis) wholeRise() float64 { return a.above(a.during.Total, a.usual.Total) }

// earlier returns the days before the spike.
func (a *analysis) earlier() logs.Window { return daysBefore(a.View, a.span.Start) }

func (a *analysis) who(ctx context.Context, rules []mitigation.Rule) map[string]Sources {
	who := map[string]Sources{}
	for _, field := range dimensions {
		usual := map[logs.Text]int{}
		for _, g := range a.usual.Groups[field] {
			usual[g.Value] = g.Count
		}
		sources := Sources{}
		for _, g := range a.during.Groups[field] {
			rise := a.above(g.Count, usual[g.Value])
			sources = append(sources, Source{
				Value: g.Value, Requests: g.Count, Share: percent(rise, a.wholeRise()), BlockedBy: a.blockedBy(field, string(g.Value), rules), rise: rise,
			})
		}
		slices.SortStableFunc(sources, func(a, b Source) int { return cmp.Compare(b.rise, a.rise) })
		who[field] = sources
	}
	addresses := who[Address]
	earlier := triage.WithoutEvents(ctx, a.Gatherer, evidence.On(a.earlier(), a.site.Ref))
	clients := earlier.Identify(ctx, prose.Each(addresses, func(s Source) string { return string(s.Value) }))
	for i, s := range addresses {
		addresses[i].ServedBefore = clients[string(s.Value)].Role.Ordinary()
		addresses[i].stranger = !addresses[i].ServedBefore && len(a.View.Gaps()) == 0
	}
	return who
}

func asNumber(logged string) uint32 { return logs.Sighting{AS: logged}.ASNumber() }

// blockedBy names the rule that denies every request of a source, if one does.
func (a *analysis) blockedBy(field, value string, rules []mitigation.Rule) string {
	var r waap.Request
	switch field {
	case Address:
		r.IP, _ = netip.ParseAddr(value)
	case system:
		r.ASN = asNumber(value)
	case country:
		r.Country = value
	case ja4:
		r.JA4 = value
	default:
		return ""
	}
	if step, denied := a.site.Decide(r, a.View.Now).DecidedBy(); denied {
		return cmp.Or(step.At.Rule, step.At.Name, string(step.Stage))
	}
	for _, rule := range rules { // XC's automatic ones are no part of the configuration
		if rule.BlocksAddress(r.IP) {
			return rule.Name
		}
	}
	return ""
}
