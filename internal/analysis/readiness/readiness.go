// Package readiness says whether a firewall can go from monitoring to blocking. It says
// ready only on positive evidence: the firewall, as now set, has inspected ordinary traffic
// for a day, and all that it would block is shown to be an attack.
package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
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
	// Strays are unclear too, but cannot be anyone's use of the site.
	Strays  []triage.Group `json:"strays,omitempty"`
	Attacks []triage.Group `json:"likely_attacks"`
	// Uses has those that would block most first.
	Uses []*Use `json:"used_by"`
	// Query is what XC was asked for events.
	Query string `json:"-"`
}

// A Use is a load balancer that sends requests through the firewall.
type Use struct {
	Namespace string `json:"namespace"`
	Name      string `json:"load_balancer"`
	// Default says that it is the load balancer's own firewall, and Routes names
	// the routes that choose it themselves.
	Default bool             `json:"as_default"`
	Routes  logs.Few[string] `json:"routes,omitempty"`
	// Records estimates the ordinary records of the access log that met the firewall.
	Records int `json:"access_log_records"`
	// Hours is how long the firewall, as now set, is known to have inspected them.
	Hours      int `json:"hours_inspected"`
	WouldBlock int `json:"would_block"`

	site   *waap.Site
	lanes  []waap.Lane
	future []time.Time
	// planned is the site as a plan leaves it, if one is being judged.
	planned *waap.Site
	// eventTimes are when it logged events of this firewall, and replaced when it last
	// logged another's for a request that this one gets today.
	eventTimes []time.Time
	replaced   time.Time
	// matchedExclusions are the exclusions that some event is known to match.
	matchedExclusions map[waap.Place]bool
	// shortfall says why its traffic shows too little, if it has any.
	shortfall string
}

// An assessment is the work on one firewall.
type assessment struct {
	Readiness
	view     *tenant.View
	firewall object.Ref
	window   logs.Window
	own      plan.OwnRecords
	disabled bool
	judge    *triage.Judge
	uses     map[[2]string]*Use
	// stopped are the events of requests that it would block, or may.
	stopped []evidence.Sample[logs.Event]
	// temporary counts those of them that pass for now.
	temporary int
}

// Assess judges a firewall on every load balancer that uses it. It fails only if the
// firewall, or every namespace's events, cannot be read.
func Assess(ctx context.Context, g *evidence.Gatherer, firewall object.Ref, window logs.Window, own plan.OwnRecords) (*Readiness, error) {
	return AssessOn(ctx, g, firewall, g.View.SitesUsing(ctx, firewall), window, own)
}

// AssessOn is [Assess] for some of the firewall's users. If planned has the same sites as a
// plan leaves them, what that plan excludes for good does not stand in the way.
func AssessOn(ctx context.Context, g *evidence.Gatherer, firewall object.Ref, users tenant.Users, window logs.Window, own plan.OwnRecords, planned ...*waap.Site) (*Readiness, error) {
	a, err := start(ctx, g.View, firewall, users, window)
	if err != nil {
		return nil, err
	}
	a.own = own
	for _, site := range planned {
		a.uses[[2]string{site.Namespace, site.Name}].planned = site
	}
	if a.disabled {
		a.addReason(true, InsufficientData, "the firewall is disabled, so it inspects nothing")
		return &a.Readiness, nil
	}

	traffic := a.traffic()
	var served map[*Use]int
	var allCounted bool
	err = fanout.All(func() error {
		return a.weighEvents(ctx, g, traffic)
	}, func() error {
		served, allCounted = a.countServed(ctx, traffic)
		return nil
	})
	if err != nil {
		return nil, err
	}
	a.Query = strings.Join(a.judge.Events.Queries, " ")
	allRead := a.weighTraffic(ctx, traffic, served)
	a.conclude(users.AllLogged() && a.judge.Events.Complete() && allCounted && allRead)
	slices.SortStableFunc(a.Uses, func(x, y *Use) int { return y.WouldBlock - x.WouldBlock })
	return &a.Readiness, nil
}

// WouldStop is the part of [AssessOn] that finds and judges what the firewall would block in the last week.
// It gives no verdict.
func WouldStop(ctx context.Context, view *tenant.View, firewall object.Ref, users tenant.Users) (*Readiness, error) {
	a, err := start(ctx, view, firewall, users, view.Recent(evidence.Lookback))
	if err != nil {
		return nil, err
	}
	a.Verdict = ""
	return &a.Readiness, a.weighEvents(ctx, evidence.For(view), a.traffic())
}

func start(ctx context.Context, view *tenant.View, firewall object.Ref, users tenant.Users, window logs.Window) (*assessment, error) {
	o, err := view.Get(ctx, firewall)
	if err != nil {
		return nil, err
	}
	var spec waap.Firewall
	if err := o.Decode(&spec); err != nil {
		return nil, err
	}
	a := &assessment{view: view, firewall: firewall, window: window, disabled: o.Disabled, uses: map[[2]string]*Use{}}
	a.Readiness = Readiness{
		Firewall: firewall.ID(), Blocking: spec.Blocks() && !o.Disabled, Verdict: Ready, Uses: []*Use{},
		FalsePositives: []triage.Group{}, Unclear: []triage.Group{}, Attacks: []triage.Group{},
	}
	for _, site := range users.Sites {
		u := a.newUse(site)
		a.Uses = append(a.Uses, u)
		a.uses[[2]string{u.Namespace, u.Name}] = u
	}
	return a, nil
}

func (a *assessment) traffic() evidence.Traffic {
	var sites []object.Ref
	for _, u := range a.Uses {
		sites = append(sites, u.site.Ref)
	}
	return evidence.On(a.window, sites...)
}

func (a *assessment) newUse(site *waap.Site) *Use {
	own := site.OwnWAF()
	u := &Use{
		Namespace: site.Namespace, Name: site.Name, Default: own.Firewall == a.firewall,
		site: site, future: site.ExclusionChangeTimes(a.view.Now), matchedExclusions: map[waap.Place]bool{},
	}
	for _, lane := range site.Survey(a.view.Now) {
		if lane.Firewall != a.firewall {
			continue
		}
		u.lanes = append(u.lanes, lane)
		route := strings.TrimSpace(lane.Route.Path + " " + logs.Text(lane.Paths).String())
		if lane.Route.Ref != site.Ref {
			route = lane.Route.String() + " " + route
		}
		if lane.ChosenAt != own.ChosenAt && !slices.Contains(u.Routes, route) {
			u.Routes = append(u.Routes, route)
		}
	}
	return u
}

// addReason adds one if found is true. The first that is not for [Ready] decides.
func (a *assessment) addReason(found bool, verdict Verdict, format string, args ...any) {
	if !found {
		return
	}
	a.Reasons = append(a.Reasons, fmt.Sprintf(format, args...))
	if a.Verdict == Ready {
		a.Verdict = verdict
	}
}

func (a *assessment) conclude(complete bool) {
	a.addReason(len(a.FalsePositives) > 0, NotReady, "%s would block customers: exclude each cause first",
		prose.Count(len(a.FalsePositives), "likely false positive"))
	//guard:ready-unclear len(a.Unclear) > 0 => false
	a.addReason(len(a.Unclear) > 0, NotReady, "%s of requests would be blocked and could not be shown to be attacks: decide whether they are legitimate",
		prose.Count(len(a.Unclear), "unclear group"))
	a.addReason(a.temporary > 0 && a.Verdict == NotReady, NotReady, "%s counted here pass for now, until a temporary rule expires", prose.Count(a.temporary, "request"))
	a.addReason(!complete, InsufficientData, "not everything could be read: see incomplete")
	a.addReason(a.Verdict == Ready && a.mayHideCustomers(), InsufficientData, "a flood has too many events to read, and customers' requests could be among them")
	a.addReason(complete && len(a.Uses) == 0, InsufficientData, "no load balancer uses this firewall, so it has seen no traffic")

	const maxNamed = 5
	var idle, shortfalls []string
	records := 0
	for _, u := range a.Uses {
		records += u.Records
		if u.shortfall != "" {
			shortfalls = append(shortfalls, "on "+u.Name+", "+u.shortfall)
		} else if u.Records == 0 {
			idle = append(idle, u.Name+u.whyIdle())
		}
	}
	for _, shortfall := range shortfalls[:min(len(shortfalls), maxNamed)] {
		a.addReason(true, InsufficientData, "%s", shortfall)
	}
	a.addReason(len(shortfalls) > maxNamed, InsufficientData, "%d more load balancers show too little", len(shortfalls)-maxNamed)
	if len(idle) > maxNamed {
		idle = append(idle[:maxNamed], fmt.Sprintf("%d more", len(idle)-maxNamed))
	}
	tried := slices.ContainsFunc(a.Uses, func(u *Use) bool { return u.Hours >= trialHours })
	a.addReason(records > 0 && records < minTraffic, InsufficientData, "only %s met it in the window", prose.Count(records, "ordinary request"))
	//guard:ready-tried !tried && => !tried && false &&
	a.addReason(!tried && a.Verdict == Ready, InsufficientData, "it is not known to have inspected ordinary traffic for %d hours", trialHours)
	a.addReason(a.Verdict == Ready, Ready, "it has inspected ordinary traffic for at least %d hours (%s), and would block none of it", trialHours, prose.Count(records, "logged request"))
	a.addReason(a.Verdict == Ready && records < littleTraffic, Ready, "there was little traffic, so parts of the site may not have been used")
	a.addReason(complete && len(idle) > 0, Ready, "no ordinary traffic is known to have met it on %s", prose.List(idle))
	a.addReason(len(a.Strays) > 0, Ready, "%s of stray requests could not be judged: see strays", prose.Count(len(a.Strays), "group"))
	a.addReason(len(a.Attacks) > 0, Ready, "blocking stops %s of likely attacks", prose.Count(len(a.Attacks), "group"))
}

// whyIdle names the rule that takes every request past the firewall, if one does.
func (u *Use) whyIdle() string {
	if len(u.lanes) == 0 || slices.ContainsFunc(u.lanes, func(l waap.Lane) bool { return l.Outcome() != waap.WAFSkipped }) {
		return ""
	}
	return fmt.Sprintf(" (every request skips it, by %s)", u.lanes[0].SkippedBy[0].Path)
}
