package spike

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// limitRate finds a limit that leaves room above the busiest earlier clients. It never
// replaces limits for single endpoints, and never raises the site's own.
func (a *analysis) limitRate(ctx context.Context, s *Spike) Measure {
	const (
		headroom = 2
		minLimit = 30
		maxLimit = 8192 // XC's
	)
	spec := a.site.Spec
	// With a user_identification, XC limits users, and the logs count addresses.
	if spec.UserIdentification != nil || len(spec.APIRateLimit.Endpoints)+len(spec.APIRateLimit.Servers) > 0 {
		return Measure{}
	}
	pace, err := a.earlierPace(ctx)
	a.view.Tolerate(a.site.Namespace, "the pace of earlier clients", err)
	m := Measure{Limit: max(minLimit, headroom*pace.busiestMinute)}
	if pace.busiestMinute == 0 || m.Limit > maxLimit || (spec.LimitsRate() && !a.lowersLimit(m.Limit)) {
		return Measure{}
	}
	m.What = fmt.Sprintf("limit each client to %d requests a minute", m.Limit)

	refused := 0.0
	paths := s.Who[pathField]
	if len(paths) > 0 && paths[0].Share >= enoughPercent && !spec.LimitsRate() && plainPath.MatchString(string(paths[0].Value)) {
		m.Path = string(paths[0].Value)
		m.What += " on " + m.Path
		// The requests to other paths could all be the largest clients'.
		refused -= float64(s.Requests - paths[0].Requests)
	}
	// XC limits each address, also those of one /64.
	allowed := float64(m.Limit) * (s.Until.Sub(s.Onset).Minutes() + 1)
	for _, address := range a.inSpan.Groups[Address] {
		refused += max(0, float64(address.Count)-allowed)
	}
	m.Stops = percent(refused, a.wholeRise())

	hitsEarlierClient := slices.ContainsFunc(s.Who[Address], func(c Source) bool {
		return c.ServedBefore && float64(c.Requests) > allowed
	})
	if pace.othersInAll <= m.Limit && !hitsEarlierClient {
		m.ServedBefore = new(0) // it would limit none of the clients that were served before the spike
		m.mayRecommend = true
	}
	return m
}

// lowersLimit reports whether the site has one limit for all requests, and a higher one.
func (a *analysis) lowersLimit(limit int) bool {
	inForce := a.site.Decide(waap.Request{}, a.view.Now).Limits
	return len(inForce) == 1 && perMinute(inForce[0].Requests, inForce[0].Per) > float64(limit)
}

// A pace is how fast clients were served before the spike. It is zero if that is not known.
type pace struct {
	// busiestMinute is the most that the five busiest clients together sent in one minute.
	busiestMinute int
	// othersInAll is the most that any other client sent in all those days.
	othersInAll int
}

func (a *analysis) earlierPace(ctx context.Context) (pace, error) {
	const busiestClients = 5
	scope := a.scope(a.beforeSpike(), evidence.Served()...)
	served, err := a.view.CountRequests(ctx, scope, logs.Breakdown{By: []string{Address}})
	clients := served.Groups[Address]
	if err != nil || isLowerBound(served) || len(clients) == 0 {
		return pace{}, err
	}
	var p pace
	if len(clients) > busiestClients {
		p.othersInAll = clients[busiestClients].Count
		clients = clients[:busiestClients]
	}
	addresses := prose.Each(clients, func(g logs.Group) string { return string(g.Value) })
	minutes, err := a.view.CountRequests(ctx, scope.Where(logs.AnyOf(Address, addresses...)), logs.Breakdown{Step: time.Minute})
	if err != nil || isLowerBound(minutes) {
		return pace{}, err
	}
	// XC may make the periods longer, which only adds room.
	for _, minute := range minutes.Timeline {
		p.busiestMinute = max(p.busiestMinute, minute.Count)
	}
	return p, nil
}
