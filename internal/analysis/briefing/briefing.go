// Package briefing says what needs attention across a tenant, worst first. What got
// through ranks above what was blocked, and a site without a firewall, which raises no
// events, is watched through its access logs.
//
// Neither its requests to XC nor its memory grow with the number of load balancers. It
// asks each log one broad question, and answers narrower ones from the records that it got.
// Only where those were too many to read does it have XC count.
//
// Its terms:
//
//   - The fleet is the load balancers that a briefing is about.
//   - The window is the time that it reports on. The period before is as long, and ends where
//     the window starts.
//   - A [Finding] is one thing that needs attention. Each file finds one or two kinds.
//   - A suspect is a request that reached an origin, and may be an attack.
//   - A gap is something that could not be read. The call's view collects them.
package briefing

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Briefing is all that needs attention in a window.
type Briefing struct {
	Summary string
	// Findings are worst first.
	Findings []Finding
	Background
}

// Background is the overall figures that accompany the findings.
type Background struct {
	Window logs.Window `json:"window"`
	Totals Totals      `json:"totals"`
	// WAF counts the load balancers by what their WAF does today.
	WAF map[posture.Mode]int `json:"load_balancers_by_waf,omitempty"`
}

// A briefer makes one briefing.
type briefer struct {
	view     *tenant.View
	gatherer *evidence.Gatherer
	fleet    tenant.Fleet
	// namespace is the fleet's only one, or empty if it has several.
	namespace string
	// before is as long as window, and ends where that starts.
	window, before logs.Window
	// guarantees is empty if the team has none.
	guarantees guarantee.File
	plans      history.Plans
	// events reads the week's events when it is first called, and then returns the same.
	events func() (*weekOfEvents, error)
	// falsePositives does the same for [briefer.findFalsePositives].
	falsePositives func() ([]*falsePositive, error)
	// usedParts does the same for [briefer.readUsedParts].
	usedParts func() (map[object.Ref]bool, error)
}

// trafficIn returns the fleet's requests in a window, in some of its namespaces.
func (b *briefer) trafficIn(window logs.Window, namespaces ...string) evidence.Traffic {
	if b.fleet.Selected == nil {
		return evidence.In(window, namespaces...)
	}
	elsewhere := func(lb object.Ref) bool { return !slices.Contains(namespaces, lb.Namespace) }
	return evidence.On(window, slices.DeleteFunc(slices.Clone(b.fleet.Selected), elsewhere)...)
}

// leavesOut reports whether an object is a load balancer that the briefing is not about.
func (b *briefer) leavesOut(ref object.Ref) bool {
	if !waap.IsLoadBalancer(ref.Kind) || ref.Name == "" {
		return false
	}
	return !slices.Contains(b.fleet.Namespaces, ref.Namespace) || !b.fleet.Has(ref)
}

// Make reports on a fleet. What it could not read is among the view's gaps. It fails only
// if neither load balancers nor events can be read, or if no namespace exists.
func Make(ctx context.Context, view *tenant.View, fleet tenant.Fleet, window logs.Window, guarantees guarantee.File, plans history.Plans) (Briefing, error) {
	if err := view.XC.Permit(fleet.Namespaces[0]); err != nil {
		return Briefing{}, err
	}
	b := &briefer{
		view:       view,
		gatherer:   evidence.For(view),
		fleet:      fleet,
		window:     window,
		before:     periodBefore(window),
		guarantees: guarantees,
		plans:      plans,
	}
	if len(fleet.Namespaces) == 1 {
		b.namespace = fleet.Namespaces[0]
	}
	// During a flood it holds pages of every namespace's logs, so it waits for a scan slot, which bounds memory.
	var out Briefing
	err := view.XC.Scan(ctx, func() (err error) {
		out, err = b.brief(ctx)
		return err
	})
	return out, err
}

// brief runs every check at once.
func (b *briefer) brief(ctx context.Context) (Briefing, error) {
	b.view.NoteRetention(b.window, logs.Events.Source, logs.AccessLogs.Source, logs.AuditLogs.Source)
	// The list of load balancers shows whether a namespace exists, so an empty log need not ask.
	logsCtx := xc.WithoutVerify(ctx)
	b.events = fanout.Once(func() (*weekOfEvents, error) { return b.readEvents(logsCtx), nil })
	b.falsePositives = fanout.Once(b.findFalsePositives)
	b.usedParts = fanout.Once(func() (map[object.Ref]bool, error) { return b.readUsedParts(ctx) })

	var sites fleetState
	var totals Totals
	var falsePositives []*falsePositive
	checks := []func() ([]Finding, error){
		func() (findings []Finding, err error) {
			findings, sites, err = b.attackAndSiteFindings(ctx)
			return findings, err
		},
		func() ([]Finding, error) {
			week, err := b.events()
			if err != nil {
				return nil, err
			}
			totals.Blocked, totals.NotBlocked = b.eventTotals(logsCtx, week)
			falsePositives, err = b.falsePositives()
			b.compareWithPeriodBefore(logsCtx, week, falsePositives)
			return nil, err
		},
		func() (findings []Finding, err error) {
			findings, totals.ServerErrors = b.serverErrors(logsCtx)
			return findings, nil
		},
		func() ([]Finding, error) {
			return b.inEachNamespace(logsCtx, "the request rates, and so floods and lost traffic", b.volumeFindings), nil
		},
		func() ([]Finding, error) {
			return b.inEachNamespace(logsCtx, "the sign-ins in the access logs", b.signInFindings), nil
		},
		func() ([]Finding, error) {
			return b.inEachNamespace(logsCtx, "the requests that rules denied", b.denialFindings), nil
		},
		func() ([]Finding, error) { return b.inEachNamespace(logsCtx, "alerts", b.alertFindings), nil },
		func() ([]Finding, error) { return b.guaranteeFindings(ctx), nil },
		func() ([]Finding, error) { return b.changeFindings(logsCtx), nil },
		func() ([]Finding, error) { return b.undoneFindings(logsCtx), nil },
	}
	var findings []Finding
	for _, result := range fanout.Map(checks, func(check func() ([]Finding, error)) ([]Finding, error) { return check() }) {
		if result.Err != nil {
			return Briefing{}, result.Err
		}
		findings = append(findings, result.Value...)
	}
	// These need two of the checks: the period before, and the sites' configuration.
	findings = append(findings, falsePositiveFindings(falsePositives)...)

	// XC keeps the request rates of a site that was deleted.
	findings = slices.DeleteFunc(findings, func(f Finding) bool {
		return (f.Kind == Flood || f.Kind == TrafficGone) && sites.isDeleted(f.About)
	})
	slices.SortFunc(findings, worstFirst)
	if b.hasOnlyCDNSites() {
		totals = Totals{}
	}
	return Briefing{
		Summary:    b.summarize(findings, sites.unwatched),
		Findings:   findings,
		Background: Background{Window: b.window, Totals: totals, WAF: sites.modes},
	}, nil
}

// hasOnlyCDNSites reports whether the logs say nothing about the fleet, so that no total is known.
func (b *briefer) hasOnlyCDNSites() bool {
	isHTTP := func(lb object.Ref) bool { return lb.Kind == catalog.HTTPLoadBalancer }
	return b.fleet.Selected != nil && !slices.ContainsFunc(b.fleet.Selected, isHTTP)
}

// inEachNamespace gathers the findings of every namespace. Where find fails, the view gets a gap,
// which what describes.
func (b *briefer) inEachNamespace(ctx context.Context, what string, find func(context.Context, string) ([]Finding, error)) []Finding {
	findings, _ := tenant.GatherIn(ctx, b.view, b.fleet.Namespaces, what, func(namespace string) ([]Finding, error) {
		return find(ctx, namespace)
	})
	return findings
}

func siteRef(namespace, name string) object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: name}
}

// attackAndSiteFindings gives the attacks that reached an origin, and what expires soon. It reads
// the logs before the sites, so that each site can decide its own suspects while it is in memory.
func (b *briefer) attackAndSiteFindings(ctx context.Context) ([]Finding, fleetState, error) {
	found, err := b.findSuspects(xc.WithoutVerify(ctx))
	if err != nil {
		return nil, fleetState{}, err
	}
	sites, err := b.visitSites(ctx, found.bySite)
	// Without the sites, the events alone are still worth a briefing.
	if err != nil && (found.week.err != nil || fault.Is(err, fault.NotFound)) {
		return nil, fleetState{}, err
	}
	if len(sites.unwatched) > 0 {
		b.view.Tolerate(b.namespace, "what known attackers did on sites without a firewall", found.tooManyAttackers)
	}
	return slices.Concat(found.bySite.findings(found.week.judge), sites.findings), sites, nil
}
