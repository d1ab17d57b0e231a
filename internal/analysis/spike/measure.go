package spike

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// A measure is shown if it stops some percent of the rise, and is enough if it stops most.
	some, most = 25, 80
	// maxAddresses is the most that are worth a rule each, and each must have heavy percent of the rise.
	maxAddresses, heavy = 20, 1
	// A limit is headroom times the pace of the pacers busiest earlier clients, within XC's bounds.
	headroom, pacers      = 2, 5
	leastLimit, mostLimit = 30, 8192
)

// A Measure is a block or a limit that would stop some of a spike.
type Measure struct {
	What string `json:"what"`
	// Stops is the percentage of the rise that it would have stopped, at least.
	Stops int `json:"stops_percent"`
	// ServedBefore counts the clients that it would hit and whom the logs show served in the
	// days before the spike. It is nil if that is not known. A plan counts more as ordinary:
	// every client that was served, be it only during the spike.
	ServedBefore *int `json:"clients_served_before"`

	// Block has addresses, or one of AS64500, country:NL and ja4:... Otherwise each
	// client is held to Limit requests a minute, on Path if that is set.
	Block []string `json:"-"`
	Limit int      `json:"-"`
	Path  string   `json:"-"`

	byAddress bool
}

func (m Measure) harmless() bool { return m.ServedBefore != nil && *m.ServedBefore == 0 }

// measures returns those worth showing, narrowest first.
func (a *analysis) measures(ctx context.Context, s *Spike) []Measure {
	var measures []Measure
	for _, r := range fanout.Map([]func() Measure{
		func() Measure { return a.blockAddresses(s.Who[Address], false) },
		func() Measure { return a.blockAddresses(s.Who[Address], true) },
		func() Measure { return a.blockGroup(ctx, system, s.Who[system]) },
		func() Measure { return a.blockGroup(ctx, ja4, s.Who[ja4]) },
		func() Measure { return a.limit(ctx, s) },
		func() Measure { return a.blockGroup(ctx, country, s.Who[country]) },
	}, func(weigh func() Measure) (Measure, error) { return weigh(), nil }) {
		if a.View.Tolerate(a.site.Namespace, "a way to stop the spike", r.Err); r.Value.Stops >= some {
			measures = append(measures, r.Value)
		}
	}
	return measures
}

// blockAddresses takes the heavy ones that are strangers. withKnown adds those that were
// served before, who may be offices, or may have had a look at the site before flooding it.
func (a *analysis) blockAddresses(addresses Sources, withKnown bool) Measure {
	m := Measure{byAddress: true}
	var rise float64
	known := 0
	for _, s := range addresses {
		addr, err := netip.ParseAddr(string(s.Value))
		public := err == nil && addr.IsGlobalUnicast() && !waap.SharedAddresses(netip.PrefixFrom(addr, addr.BitLen()))
		// A customer who is new today is not part of a flood that is ten times faster.
		flooding := s.Share >= heavy && s.rise >= addresses[0].rise/10
		wanted := s.stranger || (withKnown && s.ServedBefore)
		if public && flooding && wanted && s.BlockedBy == "" && len(m.Block) < maxAddresses {
			if m.Block, rise = append(m.Block, addr.String()), rise+s.rise; s.ServedBefore {
				known++
			}
		}
	}
	if withKnown && known == 0 {
		return Measure{}
	}
	m.What, m.Stops, m.ServedBefore = "block "+prose.List(m.Block), percent(rise, a.wholeRise()), a.counted(known)
	return m
}

// counted returns a number of clients served before. Without earlier traffic, none is no evidence.
func (a *analysis) counted(clients int) *int {
	if clients == 0 && a.usual.Total == 0 {
		return nil
	}
	return &clients
}

var (
	countryCode = regexp.MustCompile(`^[A-Z]{2}$`)
	fingerprint = regexp.MustCompile(`^[a-z0-9]{10}_[0-9a-f]{12}_[0-9a-f]{12}$`)
	plainPath   = regexp.MustCompile(`^(/[\w.~-]*)+$`)
)

// blockGroup takes the largest AS, fingerprint or country, and has XC count who else has it.
func (a *analysis) blockGroup(ctx context.Context, field string, sources Sources) Measure {
	if len(sources) == 0 || sources[0].Share < some || sources[0].BlockedBy != "" {
		return Measure{}
	}
	value := string(sources[0].Value)
	client := field + ":" + value
	switch {
	case field == system && asNumber(value) != 0:
		value = fmt.Sprintf("AS%d", asNumber(value))
		client = value
	case field == country && countryCode.MatchString(value), field == ja4 && fingerprint.MatchString(value):
	default: // such as PRIVATE or UNKNOWN
		return Measure{}
	}
	m := Measure{What: "block " + client, Stops: sources[0].Share, Block: []string{client}}
	served, err := a.View.Count(ctx, logs.AccessLogs.Source, a.scope(a.earlier(), evidence.Served()...).Where(logs.Is(field, value)), logs.Breakdown{})
	if a.View.Tolerate(a.site.Namespace, "who else has "+client, err); err == nil && len(served.Gaps) == 0 {
		m.ServedBefore = a.counted(served.Clients)
	}
	return m
}

// limit finds one that leaves room above the busiest earlier clients. It never takes the
// place of a limit of the other kind, nor raises the site's own.
func (a *analysis) limit(ctx context.Context, s *Spike) Measure {
	spec := a.site.Spec
	var m Measure
	offPath := 0
	if paths := s.Who[path]; len(paths) > 0 && paths[0].Share >= most && !spec.LimitsRate() && plainPath.MatchString(string(paths[0].Value)) {
		m.Path, offPath = string(paths[0].Value), s.Requests-paths[0].Requests
	}
	// With a user_identification a client is not an address, and the logs count those.
	if spec.UserIdentification != nil || len(spec.APIRateLimit.Endpoints)+len(spec.APIRateLimit.Servers) > 0 {
		return Measure{}
	}
	fastest, others, err := a.usualPace(ctx)
	if a.View.Tolerate(a.site.Namespace, "the pace of earlier clients", err); err != nil || fastest == 0 {
		return Measure{}
	}
	m.Limit = max(leastLimit, headroom*fastest)
	inForce := a.site.Decide(waap.Request{}, a.View.Now).Limits
	lowers := len(inForce) == 1 && perMinute(inForce[0].Requests, inForce[0].Per) > float64(m.Limit)
	if m.Limit > mostLimit || (spec.LimitsRate() && !lowers) {
		return Measure{}
	}
	allowed, refused := float64(m.Limit)*(s.Until.Sub(s.Onset).Minutes()+1), -float64(offPath)
	for _, source := range s.Who[Address] {
		refused += max(0, float64(source.Requests)-allowed)
	}
	m.What, m.Stops = fmt.Sprintf("limit each client to %d requests a minute", m.Limit), percent(refused, a.wholeRise())
	if m.Path != "" {
		m.What += " on " + m.Path
	}
	if others <= m.Limit && !slices.ContainsFunc(s.Who[Address], func(s Source) bool { return !s.stranger && float64(s.Requests) > allowed }) {
		m.ServedBefore = new(0)
	}
	return m
}

// usualPace returns the most that the busiest clients sent between them in a minute
// before the spike, and the most that any other sent in all that time.
func (a *analysis) usualPace(ctx context.Context) (fastest, others int, err error) {
	scope := a.scope(a.earlier(), evidence.Served()...)
	served, err := a.View.CountRequests(ctx, scope, logs.Breakdown{By: []string{Address}})
	clients := served.Groups[Address]
	if err != nil || partial(served) || len(clients) == 0 {
		return 0, 0, err
	}
	if len(clients) > pacers {
		clients, others = clients[:pacers], clients[pacers].Count
	}
	busiest := logs.AnyOf(Address, prose.Each(clients, func(g logs.Group) string { return string(g.Value) })...)
	pace, err := a.View.CountRequests(ctx, scope.Where(busiest), logs.Breakdown{Step: time.Minute})
	if err != nil || partial(pace) {
		return 0, 0, err
	}
	for _, p := range pace.Timeline { // XC may make the periods longer, which only adds room
		fastest = max(fastest, p.Count)
	}
	return fastest, others, nil
}

// recommend chooses the narrowest measure that is enough and hits nobody served before, or
// else the harmless one that does most, and says what to do.
func (a *analysis) recommend(ctx context.Context, s *Spike) string {
	covered := a.stoppedLately(ctx, s)
	for _, sources := range s.Who {
		var rise float64
		for _, source := range sources {
			if source.BlockedBy != "" {
				rise += source.rise
			}
		}
		covered = max(covered, percent(rise, a.wholeRise()))
	}
	if covered >= most {
		return "What is in force already stops most of it."
	}
	for i, m := range s.Measures {
		if m.harmless() && (s.Recommended == nil || (s.Recommended.Stops < most && m.Stops > s.Recommended.Stops)) {
			s.Recommended = &s.Measures[i]
		}
	}
	if m := s.Recommended; m != nil {
		return fmt.Sprintf("Narrowest measure: %s, which stops %d%% of the rise and no client that the logs show served before it.", m.What, m.Stops)
	}
	if len(s.Measures) > 0 && s.Measures[0].byAddress && s.Measures[0].ServedBefore != nil {
		m := s.Measures[0]
		return fmt.Sprintf("To %s would stop %d%% of the rise, but also %s served before it, as an office would be: see who they are first.",
			m.What, m.Stops, prose.Count(*m.ServedBefore, "client"))
	}
	return "No block or limit is known to stop much of it and spare the clients served before it; it may be real demand."
}

// stoppedLately returns the percentage of the rise that XC stopped in the spike's last
// minutes. What it stopped earlier may have been the work of a block that has since expired.
func (a *analysis) stoppedLately(ctx context.Context, s *Spike) int {
	last := clip(logs.Last(max(lastMinutes, a.during.Step), s.Until), a.span)
	var all, blocked logs.Requests
	err := fanout.All(func() (err error) {
		all, err = a.View.CountRequests(ctx, a.scope(last), logs.Breakdown{By: []string{"details"}})
		return err
	}, func() (err error) {
		blocked, err = a.blockedByWAF(ctx, last)
		return err
	})
	a.View.Tolerate(a.site.Namespace, "what was stopped in the spike's last minutes", err)
	return percent(float64(blocked.Total+refused(all.Groups["details"])), float64(all.Total)-a.baseline*last.Length().Minutes())
}
