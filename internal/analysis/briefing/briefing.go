// Package briefing says what needs attention across a tenant, worst first. What got
// through ranks above what was blocked, and a site without a firewall, which raises no
// events, is watched through its access logs. The requests that it makes do not grow
// with the load balancers, and it holds on to none of them.
package briefing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Kind is a sort of finding.
type Kind string

// The kinds.
const (
	Unprotected      Kind = "attacker_on_unprotected_site"
	GotThrough       Kind = "attack_got_through"
	BrokenGuarantee  Kind = "guarantee"
	UnknownGuarantee Kind = "guarantee_unknown"
	ServerErrors     Kind = "server_errors"
	FalsePositive    Kind = "false_positive"
	Certificate      Kind = "certificate"
	Alert            Kind = "alert"
	ExpiringRule     Kind = "expiring_rule"
	Changes          Kind = "changes"
)

// kinds orders the findings of one severity.
var kinds = []Kind{Unprotected, GotThrough, BrokenGuarantee, UnknownGuarantee, ServerErrors, FalsePositive, Certificate, Alert, ExpiringRule, Changes}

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

	// weight orders findings of one severity and kind, the largest first.
	weight int
}

func worstFirst(a, b Finding) int {
	return cmp.Or(
		slices.Index(posture.Severities, a.Severity)-slices.Index(posture.Severities, b.Severity),
		slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
		cmp.Compare(b.weight, a.weight), cmp.Compare(a.What, b.What),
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
	// namespace is empty for all that are allowed.
	namespace string
	// before is as long as window, and ends where that starts.
	window, before logs.Window
	// firstLook judges the window's events by themselves, which takes no further request.
	firstLook func() (*triage.Judge, error)
}

func (b *briefer) traffic() evidence.Traffic {
	return evidence.In(b.window, b.view.Namespaces(b.namespace)...)
}

// Make reports on a namespace, or on all that are allowed. What it could not read is
// among the view's gaps. It fails only if neither load balancers nor events can be read.
func Make(ctx context.Context, view *tenant.View, namespace string, window logs.Window, guarantees guarantee.File) (Briefing, error) {
	if err := view.XC.Permit(view.Namespaces(namespace)[0]); err != nil {
		return Briefing{}, err
	}
	b := &briefer{view: view, gatherer: evidence.NewGatherer(view), namespace: namespace, window: window, before: periodBefore(window)}
	b.firstLook = fanout.Once(func() (*triage.Judge, error) {
		events, err := b.gatherer.WAFEvents(ctx, b.traffic())
		judge := triage.New(events.Samples, nil)
		judge.Events = events
		return judge, err
	})
	view.NoteRetention(window, logs.Events.Source, logs.AccessLogs.Source, logs.AuditLogs.Source)
	out := Briefing{Background: Background{Window: window}}
	var sites fleet
	var attacks, broken, failures, alerts, changes []Finding
	err := fanout.All(func() (err error) {
		attacks, sites, err = b.sitesAndAttacks(ctx)
		return err
	}, func() error {
		out.Totals.Blocked, out.Totals.NotBlocked = b.eventTotals(ctx)
		return nil
	}, func() error {
		failures, out.Totals.ServerErrors = b.serverErrors(ctx)
		return nil
	}, func() error {
		broken = b.guarantees(ctx, guarantees)
		return nil
	}, func() error {
		alerts = b.alerts(ctx)
		return nil
	}, func() error {
		changes = b.changes(ctx)
		return nil
	})
	if err != nil {
		return Briefing{}, err
	}
	out.Findings, out.WAF = slices.Concat(attacks, sites.findings, broken, failures, alerts, changes), sites.modes
	slices.SortFunc(out.Findings, worstFirst)
	out.Summary = summarize(out.Findings, sites.unwatched, len(view.Incomplete()) == 0)
	return out, nil
}

// sitesAndAttacks reads the logs before the sites, so that each site can be asked about its
// own suspects as it goes by. Meanwhile the events are judged.
func (b *briefer) sitesAndAttacks(ctx context.Context) ([]Finding, fleet, error) {
	var suspects suspects
	var fleet fleet
	var verdicts verdicts
	var errSites, errEvents error
	err := fanout.All(func() error {
		suspects = b.suspects(ctx)
		fleet, errSites = b.walk(ctx, suspects)
		return nil
	}, func() error {
		verdicts, errEvents = b.judge(ctx)
		return nil
	})
	if errSites != nil && errEvents != nil {
		err = errSites
	}
	b.view.Tolerate(b.namespace, "security events", errEvents)
	return slices.Concat(suspects.findings(verdicts.judge), verdicts.falsePositives), fleet, err
}

func summarize(findings []Finding, unwatched []string, complete bool) string {
	switch {
	case len(findings) > 0:
	case !complete:
		return "It is not known whether anything needs attention: nothing shows in what could be read."
	case len(unwatched) > 0:
		return fmt.Sprintf("Nothing shows in this window, but most attacks on %s would not: requests there escape the WAF.", few(unwatched))
	default:
		return "Nothing needs attention in this window."
	}
	var counts []string
	for _, severity := range posture.Severities {
		if n := len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Severity != severity })); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", severity))
		}
	}
	text := fmt.Sprintf("%s: %s. The worst: %s", prose.Count(len(findings), "finding"), prose.List(counts), findings[0].What)
	if !complete {
		text += " Not all could be read, so there may be more, and figures are at least."
	}
	return text
}

// few lists the first of some names, and counts the rest.
func few(names []string) string {
	const named = 3
	if len(names) > named {
		names = append(names[:named:named], fmt.Sprint(len(names)-named, " more"))
	}
	return prose.List(names)
}
