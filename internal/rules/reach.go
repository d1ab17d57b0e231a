package rules

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A Reach is the requests whose outcome some changes could alter. It decides nothing: it
// only keeps a replay from having to read all of a busy site's logs. When in doubt, it includes too much.
type Reach struct {
	// Requests are looked for in both logs, and Detections only among the WAF's events.
	Requests, Detections Selection
	// These are looked for only in the access logs: the requests that may have gone past
	// the WAF, and those that a rate limit counts.
	Uninspected, RateCounted Selection
	// LosingExclusion are the requests that may lose an exclusion.
	LosingExclusion Selection
	// Refused are the requests that a stricter setting will no longer serve.
	Refused []SitesRefusal
	// Unlogged names the new settings of which no log shows whom they would stop.
	Unlogged []string

	// Stops and Frees say whether the changes could stop requests, and let requests through.
	Stops, Frees bool
	// Firewalls says that a firewall changes, or which one a site uses. Only a comparison
	// of the sites can tell which way that goes.
	Firewalls bool
	// Unexplained says that no kind claims one of the changes, so a replay may not see what it does.
	Unexplained bool

	stages   []waap.Stage
	anyStage bool
}

// Add extends the reach by the changes of one draft.
func (r *Reach) Add(ctx context.Context, t Tenant, draft plan.Draft) {
	for _, change := range Diff(draft, t.Before.Now) {
		if change.extendReach == nil {
			continue
		}
		change.extendReach(ctx, t, r)
		if change.Kind == nil {
			continue
		}
		r.stages = union(r.stages, change.Kind.stages...)
		if !change.Kind.directionDependsOnSites {
			r.mayGo(change.Direction)
		}
	}
}

func (r *Reach) mayGo(direction Direction) {
	r.Stops = r.Stops || direction.Has(Stricter)
	r.Frees = r.Frees || direction.Has(Looser)
}

func (r *Reach) everyRequest() {
	r.Requests.All = true
	r.mayGo(EitherWay)
}

func (r *Reach) everything() {
	r.everyRequest()
	r.Firewalls = true
	r.anyStage = true
}

// Touches reports whether the changes could alter what a control decides.
func (r *Reach) Touches(stage waap.Stage) bool { return r.anyStage || slices.Contains(r.stages, stage) }

// GoesByAddress reports whether the changes pick or count requests by where they come from.
func (r *Reach) GoesByAddress() bool {
	selected := func(field string) bool { return len(r.Requests.values[field]) > 0 }
	return slices.ContainsFunc([]string{ByAddress, ByNetwork, ByCountry}, selected) || !r.RateCounted.Empty()
}

// NamedAddresses returns the single clients that the changes are about, if they are about
// nothing else. Each is an address, or an IPv6 /64 such as 2001:db8::/64.
func (r *Reach) NamedAddresses() []string {
	const ipv6ClientBits = 64
	if r.Requests.All || !r.Detections.Empty() || !r.RateCounted.Empty() {
		return nil
	}
	for field := range r.Requests.values {
		if field != ByAddress {
			return nil
		}
	}
	var named []string
	for _, prefix := range r.Requests.prefixes {
		if !prefix.IsSingleIP() && prefix.Bits() != ipv6ClientBits {
			return nil
		}
		named = append(named, Client{Prefix: prefix}.String())
	}
	slices.Sort(named)
	return slices.Compact(named)
}
