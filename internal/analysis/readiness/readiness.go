// Package readiness says whether a firewall can go from monitoring to blocking. It says
// ready only on positive evidence: the firewall, as now set, has inspected ordinary traffic
// for a day, and all that it would block is shown to be an attack.
//
// That takes two things, which conclusion.go turns into a verdict:
//
//   - What it would stop: the model decides each logged event again, and triage judges it (stopped.go).
//   - Its trial: how much ordinary traffic it has inspected (traffic.go), and for how long (duration.go).
//
// A request meets the firewall if no route, rule or exclusion makes it skip the firewall.
package readiness

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Verdict says whether a firewall can go to blocking.
type Verdict string

// The verdicts.
const (
	Ready            Verdict = "ready"
	NotReady         Verdict = "not_ready"
	InsufficientData Verdict = "insufficient_data"
)

// Readiness is a verdict and all that it rests on.
type Readiness struct {
	Firewall string   `json:"firewall"`
	Blocking bool     `json:"already_blocking"`
	Verdict  Verdict  `json:"verdict"`
	Reasons  []string `json:"reasons"`
	// WouldBlock counts the requests that it stops in blocking mode, now or once temporary
	// rules have expired. Excluded counts those that it once would have, and no longer does.
	WouldBlock     int            `json:"would_block"`
	Excluded       int            `json:"now_let_through,omitempty"`
	FalsePositives []triage.Group `json:"likely_false_positives"`
	Unclear        []triage.Group `json:"unclear"`
	// Strays are unclear too, but blocking them harms no user: the origin has no such page, or they
	// are a few reads by one client that is known not to use the site.
	Strays  []triage.Group `json:"strays,omitempty"`
	Attacks []triage.Group `json:"likely_attacks"`
	// Sites are the load balancers that use it, those with the most requests to block first.
	Sites []*Site `json:"used_by"`
	// LetThrough has the causes of the requests that Excluded counts. Only [WouldStop] sets it.
	LetThrough []triage.Group `json:"-"`
	// Query is what XC was asked for events.
	Query string `json:"-"`
}

// An assessment is the work on one firewall.
type assessment struct {
	Readiness
	view       *tenant.View
	firewall   object.Ref
	isDisabled bool
	window     logs.Window
	// ownPlans finds the plans that the user has applied. It may be nil.
	ownPlans plan.OwnRecords
	judge    *triage.Judge
	sites    map[siteKey]*Site
	// stopped are the events of requests that it would block, or may.
	stopped []evidence.Sample[logs.Event]
	// letThrough are the events of those that it once would have blocked, and no longer does.
	letThrough []evidence.Sample[logs.Event]
	// passingForNow counts the requests in stopped that a temporary rule lets through.
	passingForNow int
}

// Assess judges a firewall on every load balancer that uses it. It fails only if the
// firewall, or every namespace's events, cannot be read.
func Assess(ctx context.Context, g *evidence.Gatherer, firewall object.Ref, window logs.Window, own plan.OwnRecords) (*Readiness, error) {
	return AssessOn(ctx, g, firewall, g.View.SitesUsing(ctx, firewall), window, own)
}

// AssessOn is [Assess] for some of the firewall's users. If planned has the same sites as a
// plan leaves them, what that plan excludes for good does not stand in the way.
func AssessOn(ctx context.Context, g *evidence.Gatherer, firewall object.Ref, users tenant.Users, window logs.Window, own plan.OwnRecords, planned ...*waap.Site) (*Readiness, error) {
	a, err := newAssessment(ctx, g.View, firewall, users, window)
	if err != nil {
		return nil, err
	}
	a.ownPlans = own
	for _, site := range planned {
		a.sites[siteKey{site.Namespace, site.Name}].planned = site
	}
	if a.isDisabled {
		a.Verdict = InsufficientData
		a.Reasons = []string{"the firewall is disabled, so it inspects nothing"}
		return &a.Readiness, nil
	}

	traffic := a.traffic()
	var served map[*Site]int
	var allCounted bool
	judgeEvents := func() error {
		return a.judgeEvents(ctx, g, traffic)
	}
	countServed := func() error {
		served, allCounted = a.countServed(ctx, traffic)
		return nil
	}
	err = fanout.All(judgeEvents, countServed)
	if err != nil {
		return nil, err
	}
	a.Query = strings.Join(a.judge.Events.Queries, " ")
	allRead := a.measureTraffic(ctx, traffic, served)
	a.conclude(users.AllLogged() && a.judge.Events.Complete() && allCounted && allRead)
	slices.SortStableFunc(a.Sites, func(x, y *Site) int { return y.WouldBlock - x.WouldBlock })
	return &a.Readiness, nil
}

// WouldStop is the part of [AssessOn] that finds and judges what the firewall would block in the last week.
// It gives no verdict.
func WouldStop(ctx context.Context, view *tenant.View, firewall object.Ref, users tenant.Users) (*Readiness, error) {
	a, err := newAssessment(ctx, view, firewall, users, view.Recent(evidence.Lookback))
	if err != nil {
		return nil, err
	}
	if err := a.judgeEvents(ctx, evidence.For(view), a.traffic()); err != nil {
		return nil, err
	}
	a.LetThrough = a.judge.Groups(a.letThrough)
	return &a.Readiness, nil
}

func newAssessment(ctx context.Context, view *tenant.View, firewall object.Ref, users tenant.Users, window logs.Window) (*assessment, error) {
	o, err := view.Get(ctx, firewall)
	if err != nil {
		return nil, err
	}
	var spec waap.Firewall
	if err := o.Decode(&spec); err != nil {
		return nil, err
	}
	a := &assessment{view: view, firewall: firewall, window: window, isDisabled: o.Disabled, sites: map[siteKey]*Site{}}
	a.Readiness = Readiness{
		Firewall: firewall.ID(), Blocking: spec.Blocks() && !o.Disabled, Sites: []*Site{},
		FalsePositives: []triage.Group{}, Unclear: []triage.Group{}, Attacks: []triage.Group{},
	}
	for _, site := range users.Sites {
		s := a.newSite(site)
		a.Sites = append(a.Sites, s)
		a.sites[siteKey{s.Namespace, s.Name}] = s
	}
	return a, nil
}

func (a *assessment) traffic() evidence.Traffic {
	var sites []object.Ref
	for _, s := range a.Sites {
		sites = append(sites, s.config.Ref)
	}
	return evidence.On(a.window, sites...)
}
