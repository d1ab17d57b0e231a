package spike

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// These are percentages of the rise.
const (
	// minPercent is the least that a measure must stop to be shown.
	minPercent = 25
	// enoughPercent is what a measure must stop to be enough.
	enoughPercent = 80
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

	// Block has addresses, or one group such as AS64500 or country:NL. If it is empty, each
	// client is held to Limit requests a minute, on Path if that is set.
	Block []string `json:"-"`
	Limit int      `json:"-"`
	Path  string   `json:"-"`

	// mayRecommend says that nobody whom it hits is known to be a customer.
	mayRecommend bool
	// risks are the reasons for Risk.
	risks []plan.Risk
}

// findMeasures returns those worth showing, narrowest first. A function that builds one returns
// the zero Measure if it does not apply.
func (a *analysis) findMeasures(ctx context.Context, s *Spike) []*Measure {
	candidates := []func() Measure{
		func() Measure { return a.blockOutsiders(s.Who[Address]) },
		func() Measure { return a.blockHeavyClients(s.Who[Address]) },
		func() Measure { return a.blockGroup(ctx, asField, s.Who[asField]) },
		func() Measure { return a.blockGroup(ctx, ja4Field, s.Who[ja4Field]) },
		func() Measure { return a.limitRate(ctx, s) },
		func() Measure { return a.blockGroup(ctx, countryField, s.Who[countryField]) },
	}
	var measures []*Measure
	results := fanout.Map(candidates, func(build func() Measure) (Measure, error) { return build(), nil })
	for _, r := range results {
		a.view.Tolerate(a.site.Namespace, "a way to stop the spike", r.Err)
		if r.Value.Stops >= minPercent {
			measures = append(measures, &r.Value)
		}
	}
	return measures
}

// isOutsider reports whether a client is an attacker, or is new and has no ordinary role.
func (s Source) isOutsider() bool {
	return s.Role == triage.Attacker || (s.isNew && !s.Role.Ordinary())
}

// blockOutsiders blocks the heavy clients that are outsiders.
func (a *analysis) blockOutsiders(clients []Source) Measure {
	m := a.blockClients(blockable(clients, Source.isOutsider))
	m.mayRecommend = m.ServedBefore != nil
	return m
}

// blockHeavyClients blocks all heavy clients but the crawlers. It is never recommended: those that
// are no outsiders may be offices, though they may also have looked at the site before flooding it.
func (a *analysis) blockHeavyClients(clients []Source) Measure {
	blocked := blockable(clients, func(c Source) bool { return c.Role != triage.Crawler })
	if !slices.ContainsFunc(blocked, func(c Source) bool { return !c.isOutsider() }) {
		return Measure{} // it would be the block of the outsiders again
	}
	return a.blockClients(blocked)
}

// blockable returns the heavy clients that pass a test, have a public address and are not yet blocked.
func blockable(clients []Source, passes func(Source) bool) []Source {
	var found []Source
	for _, c := range heavyClients(clients) {
		prefix := prefixOf(string(c.Value))
		isPublic := prefix.Addr().IsGlobalUnicast() && !waap.SharedAddresses(prefix)
		if isPublic && c.BlockedBy == "" && passes(c) {
			found = append(found, c)
		}
	}
	return found
}

func (a *analysis) blockClients(clients []Source) Measure {
	var m Measure
	var rise float64
	servedBefore := 0
	for _, c := range clients {
		m.Block = append(m.Block, string(c.Value))
		rise += c.rise
		if c.ServedBefore {
			servedBefore++
		}
	}
	m.What = "block " + prose.List(m.Block)
	m.Stops = percent(rise, a.wholeRise())
	m.ServedBefore = a.ifKnown(servedBefore)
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
	if len(sources) == 0 || sources[0].Share < minPercent || sources[0].BlockedBy != "" {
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
