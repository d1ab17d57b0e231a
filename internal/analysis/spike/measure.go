package spike

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// These are percentages of the rise.
const (
	// minShown is the least that a measure must stop to be shown.
	minShown = 25
	// most is what a measure must stop to be enough.
	most = 80
)

// A Measure is a block or a limit that would stop some of a spike.
type Measure struct {
	What string `json:"what"`
	// Stops is the percentage of the rise that it would have stopped, at least.
	Stops int `json:"stops_percent"`
	// ServedBefore counts the clients that it would hit and that the logs show served in
	// the days before the spike. It is nil if that is not known.
	ServedBefore *int `json:"clients_served_before"`
	// OrdinaryClients and Risk are those of its plan. They are known only for a measure
	// that was considered for the recommendation.
	OrdinaryClients *int64 `json:"ordinary_clients,omitempty"`
	Risk            string `json:"risk,omitempty"`

	// Block has clients, or one of AS64500, country:NL and ja4:... Otherwise each
	// client is held to Limit requests a minute, on Path if that is set.
	Block []string `json:"-"`
	Limit int      `json:"-"`
	Path  string   `json:"-"`

	// mayRecommend says that nobody whom it hits is known to be a customer.
	mayRecommend bool
}

// findMeasures returns those worth showing, narrowest first.
func (a *analysis) findMeasures(ctx context.Context, s *Spike) []*Measure {
	candidates := []func() Measure{
		func() Measure { return a.blockClients(s.Who[Address], false) },
		func() Measure { return a.blockClients(s.Who[Address], true) },
		func() Measure { return a.blockGroup(ctx, asField, s.Who[asField]) },
		func() Measure { return a.blockGroup(ctx, ja4Field, s.Who[ja4Field]) },
		func() Measure { return a.limitRate(ctx, s) },
		func() Measure { return a.blockGroup(ctx, countryField, s.Who[countryField]) },
	}
	var measures []*Measure
	for _, r := range fanout.Map(candidates, func(build func() Measure) (Measure, error) { return build(), nil }) {
		a.view.Tolerate(a.site.Namespace, "a way to stop the spike", r.Err)
		if r.Value.Stops >= minShown {
			measures = append(measures, &r.Value)
		}
	}
	return measures
}

// isOutsider reports whether a client is an attacker, or is new and has no ordinary role.
func (s Source) isOutsider() bool {
	return s.Role == triage.Attacker || (s.isNew && !s.Role.Ordinary())
}

// blockClients blocks the heavy clients that are outsiders. withOthers adds the other heavy
// ones but for crawlers: they may be offices, or may have looked at the site before flooding it.
func (a *analysis) blockClients(clients []Source, withOthers bool) Measure {
	var m Measure
	var rise float64
	servedBefore := 0
	others := 0
	for _, c := range heavyOnes(clients) {
		prefix := prefixOf(string(c.Value))
		isPublic := prefix.Addr().IsGlobalUnicast() && !waap.SharedAddresses(prefix)
		isWanted := c.isOutsider() || (withOthers && c.Role != triage.Crawler)
		if !isPublic || !isWanted || c.BlockedBy != "" {
			continue
		}
		m.Block = append(m.Block, string(c.Value))
		rise += c.rise
		if c.ServedBefore {
			servedBefore++
		}
		if !c.isOutsider() {
			others++
		}
	}
	if withOthers && others == 0 {
		return Measure{}
	}
	m.What = "block " + prose.List(m.Block)
	m.Stops = percent(rise, a.wholeRise())
	m.ServedBefore = a.ifKnown(servedBefore)
	m.mayRecommend = others == 0 && m.ServedBefore != nil
	return m
}

// ifKnown returns a number of clients served before. Without earlier logs, zero proves nothing.
func (a *analysis) ifKnown(clients int) *int {
	if clients == 0 && a.inHistory.Total == 0 {
		return nil
	}
	return &clients
}

var (
	countryCode = regexp.MustCompile(`^[A-Z]{2}$`)
	fingerprint = regexp.MustCompile(`^[a-z0-9]{10}_[0-9a-f]{12}_[0-9a-f]{12}$`)
	plainPath   = regexp.MustCompile(`^(/[\w.~-]*)+$`)
)

// blockGroup blocks the largest AS, fingerprint or country, and has XC count who else has it.
func (a *analysis) blockGroup(ctx context.Context, field string, sources []Source) Measure {
	if len(sources) == 0 || sources[0].Share < minShown || sources[0].BlockedBy != "" {
		return Measure{}
	}
	value := string(sources[0].Value)
	client := field + ":" + value
	switch {
	case field == asField && asNumber(value) != 0:
		value = fmt.Sprintf("AS%d", asNumber(value))
		client = value
	case field == countryField && countryCode.MatchString(value):
	case field == ja4Field && fingerprint.MatchString(value):
	default: // such as PRIVATE or UNKNOWN
		return Measure{}
	}
	m := Measure{What: "block " + client, Stops: sources[0].Share, Block: []string{client}}
	scope := a.scope(a.beforeSpike(), evidence.Served()...).Where(logs.Is(field, value))
	served, err := a.view.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{})
	a.view.Tolerate(a.site.Namespace, "who else has "+client, err)
	if err == nil && len(served.Gaps) == 0 {
		m.ServedBefore = a.ifKnown(served.Clients)
	}
	m.mayRecommend = m.ServedBefore != nil && *m.ServedBefore == 0
	return m
}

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
	if len(paths) > 0 && paths[0].Share >= most && !spec.LimitsRate() && plainPath.MatchString(string(paths[0].Value)) {
		m.Path = string(paths[0].Value)
		m.What += " on " + m.Path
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
		m.ServedBefore = new(0)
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
	if err != nil || isPartial(served) || len(clients) == 0 {
		return pace{}, err
	}
	var p pace
	if len(clients) > busiestClients {
		p.othersInAll = clients[busiestClients].Count
		clients = clients[:busiestClients]
	}
	addresses := prose.Each(clients, func(g logs.Group) string { return string(g.Value) })
	minutes, err := a.view.CountRequests(ctx, scope.Where(logs.AnyOf(Address, addresses...)), logs.Breakdown{Step: time.Minute})
	if err != nil || isPartial(minutes) {
		return pace{}, err
	}
	// XC may make the periods longer, which only adds room.
	for _, minute := range minutes.Timeline {
		p.busiestMinute = max(p.busiestMinute, minute.Count)
	}
	return p, nil
}
