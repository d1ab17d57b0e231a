// Package briefing says what needs attention across a tenant, worst first. What got
// through ranks above what was blocked, and a site without a firewall, which raises no
// events, is watched through its access logs.
//
// Its requests do not grow with the load balancers, and it holds on to none of them. It
// asks each log one broad question, and answers narrower ones from the records that it got.
// Only where those were too many to read does it have XC count.
package briefing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Kind is a sort of finding.
type Kind string

// The kinds.
const (
	Unprotected          Kind = "attacker_on_unprotected_site"
	GotThrough           Kind = "attack_got_through"
	BrokenGuarantee      Kind = "guarantee"
	UnknownGuarantee     Kind = "guarantee_unknown"
	ServerErrors         Kind = "server_errors"
	FalsePositive        Kind = "false_positive"
	Flood                Kind = "flood"
	TrafficGone          Kind = "traffic_gone"
	LoginAbuse           Kind = "login_abuse"
	CustomersBlocked     Kind = "customers_blocked"
	CustomersRateLimited Kind = "customers_rate_limited"
	Certificate          Kind = "certificate"
	Alert                Kind = "alert"
	ExpiringRule         Kind = "expiring_rule"
	ChangeUndone         Kind = "change_undone"
	Changes              Kind = "changes"
)

// kinds orders the findings of one severity.
var kinds = []Kind{
	Unprotected, GotThrough, ChangeUndone, TrafficGone, Flood, LoginAbuse, CustomersBlocked, CustomersRateLimited,
	BrokenGuarantee, UnknownGuarantee, ServerErrors, FalsePositive, Certificate, Alert, ExpiringRule, Changes,
}

// A Finding is one thing that needs attention.
type Finding struct {
	Severity posture.Severity `json:"severity"`
	Kind     Kind             `json:"kind"`
	// What is the conclusion and its evidence.
	What string `json:"what"`
	// Client and RequestID are the ones to look at first, if it is about requests.
	Client    string `json:"client,omitempty"`
	RequestID string `json:"request_id,omitempty"`
	// About is the load balancer, or only the namespace, or zero.
	About object.Ref `json:"-"`
	// SignIns is set for a finding of the kind [LoginAbuse].
	SignIns *SignInAbuse `json:"-"`
	// Since is set if the evidence starts before the briefing's window.
	Since time.Time `json:"-"`

	// rank orders findings of one severity and kind, the largest first.
	rank int
}

func worstFirst(a, b Finding) int {
	return cmp.Or(
		slices.Index(posture.Severities, a.Severity)-slices.Index(posture.Severities, b.Severity),
		slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
		cmp.Compare(b.rank, a.rank), cmp.Compare(a.What, b.What),
	)
}

// A Briefing is all that needs attention in a window.
type Briefing struct {
	Summary string
	// Findings are worst first.
	Findings []Finding
	Background
}

// Background is the figures against which the findings stand.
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

// scope returns the fleet's records in one namespace, for XC to count.
func (b *briefer) scope(namespace string, window logs.Window) logs.Scope {
	return b.fleet.Scope(namespace, window)
}

// Make reports on a fleet. What it could not read is among the view's gaps. It fails only
// if neither load balancers nor events can be read, or if no namespace exists.
func Make(ctx context.Context, view *tenant.View, fleet tenant.Fleet, window logs.Window, guarantees guarantee.File, plans history.Plans) (Briefing, error) {
	if err := view.XC.Permit(fleet.Namespaces[0]); err != nil {
		return Briefing{}, err
	}
	// During a flood it holds pages of every namespace's logs, so it takes turns like a scan.
	var out Briefing
	err := view.XC.Scan(ctx, func() (err error) {
		out, err = brief(ctx, view, fleet, window, guarantees, plans)
		return err
	})
	return out, err
}

func brief(ctx context.Context, view *tenant.View, fleet tenant.Fleet, window logs.Window, guarantees guarantee.File, plans history.Plans) (Briefing, error) {
	b := &briefer{view: view, gatherer: evidence.For(view), fleet: fleet, window: window, before: periodBefore(window)}
	if len(fleet.Namespaces) == 1 {
		b.namespace = fleet.Namespaces[0]
	}
	view.NoteRetention(window, logs.Events.Source, logs.AccessLogs.Source, logs.AuditLogs.Source)
	// The list of load balancers shows whether a namespace exists, so an empty log need not ask.
	logsCtx := xc.WithoutVerify(ctx)
	readEvents := fanout.Once(func() (*events, error) { return b.readEvents(logsCtx), nil })

	out := Briefing{Background: Background{Window: window}}
	var sites fleetState
	var attacks, falsePositives, broken, failures, volumes, signIns, denials, alerts, changes, undone []Finding
	err := fanout.All(func() (err error) {
		attacks, sites, err = b.attacksAndSites(ctx, readEvents)
		return err
	}, func() error {
		events, err := readEvents()
		if err != nil {
			return err
		}
		out.Totals.Blocked, out.Totals.NotBlocked = b.eventTotals(logsCtx, events)
		falsePositives = b.falsePositives(logsCtx, events)
		return nil
	}, func() error {
		failures, out.Totals.ServerErrors = b.serverErrors(logsCtx)
		return nil
	}, func() error {
		volumes = b.inEachNamespace(logsCtx, "the request rates, and so floods and lost traffic", b.volumeFindings)
		return nil
	}, func() error {
		signIns = b.inEachNamespace(logsCtx, "the sign-ins in the access logs", b.signInFindings)
		return nil
	}, func() error {
		denials = b.inEachNamespace(logsCtx, "the requests that rules denied", func(ctx context.Context, namespace string) ([]Finding, error) {
			return b.denialFindings(ctx, namespace, readEvents)
		})
		return nil
	}, func() error {
		broken = b.guarantees(ctx, guarantees)
		return nil
	}, func() error {
		alerts = b.alerts(logsCtx)
		return nil
	}, func() error {
		changes = b.changes(logsCtx)
		return nil
	}, func() error {
		undone = b.undoneChanges(logsCtx, plans)
		return nil
	})
	if err != nil {
		return Briefing{}, err
	}
	out.WAF = sites.modes
	volumes = slices.DeleteFunc(volumes, func(f Finding) bool { return sites.isDeleted(f.About) })
	out.Findings = slices.Concat(attacks, falsePositives, sites.findings, broken, failures, volumes, signIns, denials, alerts, changes, undone)
	slices.SortFunc(out.Findings, worstFirst)
	out.Summary = summarize(out.Findings, sites.unwatched, len(view.Incomplete()) == 0, guarantees != "")
	return out, nil
}

// inEachNamespace gathers the findings of every namespace. Where find fails, the view notes
// that what could not be read.
func (b *briefer) inEachNamespace(ctx context.Context, what string, find func(context.Context, string) ([]Finding, error)) []Finding {
	findings, _ := tenant.GatherIn(ctx, b.view, b.fleet.Namespaces, what, func(namespace string) ([]Finding, error) {
		return find(ctx, namespace)
	})
	return findings
}

func siteRef(namespace, name string) object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: name}
}

// attacksAndSites reads the logs before the sites, so that each site can be asked about its
// own suspects as it goes by.
func (b *briefer) attacksAndSites(ctx context.Context, readEvents func() (*events, error)) ([]Finding, fleetState, error) {
	found, err := b.findSuspects(xc.WithoutVerify(ctx), readEvents)
	if err != nil {
		return nil, fleetState{}, err
	}
	sites, err := b.visitSites(ctx, found.bySite)
	if err != nil && (found.events.err != nil || fault.Is(err, fault.NotFound)) {
		return nil, fleetState{}, err
	}
	if len(sites.unwatched) > 0 {
		b.view.Tolerate(b.namespace, "what known attackers did on sites without a firewall", found.unfollowed)
	}
	return found.bySite.findings(found.events.judge), sites, nil
}

// checked says what a briefing looks for, so that "nothing" is not taken for more than it is.
func checked(withGuarantees bool) string {
	things := []string{
		"attacks that got through", "false positives", "customers who are blocked or rate-limited", "floods", "lost traffic",
		"password guessing", "server errors", "expiring certificates and rules", "alerts", "changes", "plans that were overwritten",
	}
	if withGuarantees {
		things = append(things, "broken guarantees")
	}
	return "It looked for " + prose.List(things) + "."
}

// summarize says how much needs attention. unwatched are the sites without a full firewall.
func summarize(findings []Finding, unwatched []string, complete, withGuarantees bool) string {
	switch {
	case len(findings) > 0:
	case !complete:
		return "It is not known whether anything needs attention: nothing shows in what could be read. " + checked(withGuarantees)
	case len(unwatched) > 0:
		return fmt.Sprintf("Nothing shows in this window, but most attacks on %s would not: requests there escape the WAF. %s", prose.Few(unwatched), checked(withGuarantees))
	default:
		return "Nothing needs attention in this window. " + checked(withGuarantees)
	}
	bySeverity := map[posture.Severity]int{}
	for _, f := range findings {
		bySeverity[f.Severity]++
	}
	var counts []string
	for _, severity := range posture.Severities {
		if n := bySeverity[severity]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", severity))
		}
	}
	text := fmt.Sprintf("%s: %s. The worst: %s", prose.Count(len(findings), "finding"), prose.List(counts), findings[0].What)
	if !complete {
		text += " Not all could be read, so there may be more, and figures are at least."
	}
	return text
}
