package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Status says how much a finding matters.
type Status string

// The statuses. Only Failed means that an enabled tool will not work.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// A Finding is one thing that was tried.
type Finding struct {
	Status Status
	// About is a namespace, or a part of the server.
	About string
	Text  string
	// Fix is what to do, unless all is well.
	Fix string
}

// Settings say what is enabled.
type Settings struct {
	Topics []catalog.Topic
	Writes bool
}

// needs reports whether an enabled topic has the need.
func (s Settings) needs(n Need) bool {
	return slices.ContainsFunc(n.Topics, func(t catalog.Topic) bool { return slices.Contains(s.Topics, t) })
}

type checker struct {
	*tenant.View
	Settings
}

// Check tries every allowed namespace.
func Check(ctx context.Context, view *tenant.View, settings Settings) (findings []Finding) {
	r := checker{View: view, Settings: settings}
	opened := fanout.Map(view.XC.Namespaces(), func(namespace string) (firstReads, error) { return r.open(ctx, namespace), nil })
	// A tenant has an add-on or lacks it, so add-ons are tried only in the main namespace:
	// the first that has a site.
	mainIndex := slices.IndexFunc(opened, func(o fanout.Result[string, firstReads]) bool { return o.Value.site.Name != "" })
	tried := progress.Start(ctx, "trying namespaces", len(opened))
	for i, o := range opened {
		if o.Err != nil {
			o.Value = firstReads{findings: []Finding{fromError(Failed, o.Item, "cannot be tried", o.Err)}}
		}
		findings = append(findings, o.Value.findings...)
		if o.Value.usable {
			p := o.Value.checkTarget
			isMain := i == max(mainIndex, 0)
			findings = append(findings, r.reads(ctx, p, isMain)...)
			findings = append(findings, r.references(ctx, p)...)
			findings = append(findings, r.writes(ctx, p)...)
		}
		tried()
	}
	if mainIndex < 0 && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Failed }) {
		findings = append(findings, Finding{Status: Warning, About: "namespaces", Text: "none has an HTTP load balancer", Fix: "add those that have to F5XC_ALLOWED_NAMESPACES"})
	}
	if settings.Writes && !slices.ContainsFunc(view.XC.Namespaces(), func(namespace string) bool { return !neverWritten(namespace) }) {
		findings = append(findings, Finding{
			Status: Failed, About: "namespaces", Text: "this server never writes in any of them",
			Fix: "add one of your own to F5XC_ALLOWED_NAMESPACES",
		})
	}
	return findings
}

func neverWritten(namespace string) bool { return object.Ref{Namespace: namespace}.Protected() }

// firstReads are what the first reads of a namespace showed.
type firstReads struct {
	checkTarget
	usable   bool
	findings []Finding
}

// open finds out whether a namespace exists and can be read, and finds one of its sites.
func (r checker) open(ctx context.Context, namespace string) firstReads {
	const spelling = "correct F5XC_ALLOWED_NAMESPACES: the XC console lists your namespaces under Administration"
	_, describeErr := r.XC.Namespace(ctx, namespace)
	site, listErr := r.XC.First(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace})
	o := firstReads{checkTarget: checkTarget{Reader: r.XC, namespace: namespace, site: site.Ref, window: r.Recent(time.Hour)}}
	report := func(status Status, text, fix string) { o.findings = []Finding{{status, namespace, text, fix}} }
	forbidden := fault.Is(describeErr, fault.UpstreamForbidden)
	switch {
	case fault.Is(describeErr, fault.NotFound):
		report(Failed, "does not exist", spelling)
	case forbidden && fault.Is(listErr, fault.UpstreamForbidden):
		report(Failed, "is misspelt, or you have no role there (403)", spelling+". Or "+askFor(namespace, catalog.HTTPLoadBalancer.List()))
	case forbidden:
		o.usable = true
		report(Warning, "cannot be described (403), so an empty answer from it is marked incomplete", askFor(namespace, catalog.GetNamespace))
	case describeErr != nil:
		o.findings = []Finding{fromError(Failed, namespace, "cannot be read", describeErr)}
	default:
		o.usable = true
	}
	return o
}

// needsOf returns the needs to try in a namespace. Optional ones are tried only in the main
// namespace, and a kind that exists in just one namespace is tried only there.
func (r checker) needsOf(p checkTarget, isMain bool) []Need {
	var needs []Need
	for _, kind := range catalog.Kinds() {
		n := kindNeed(kind)
		inAnyNamespace := kind.Home() == ""
		if kind.Home() == p.namespace || (inAnyNamespace && (isMain || !n.Optional)) {
			needs = append(needs, n)
		}
	}
	for _, n := range Needs() {
		if (isMain || !n.Optional) && (p.site.Name != "" || !n.needsSite) {
			needs = append(needs, n)
		}
	}
	return slices.DeleteFunc(needs, func(n Need) bool { return !r.needs(n) })
}

func (r checker) reads(ctx context.Context, p checkTarget, isMain bool) (findings []Finding) {
	var kinds int
	var others []string
	results := fanout.Map(r.needsOf(p, isMain), func(n Need) (catalog.Op, error) { return n.try(ctx, p) })
	for _, tried := range results {
		n := tried.Item
		switch {
		case tried.Err != nil:
			findings = append(findings, r.unmetNeed(p, n, cmp.Or(tried.Value, n.Ops[0]), tried.Err))
		case n.readsKind:
			kinds++
		default:
			others = append(others, n.What)
		}
	}
	readable := append([]string{prose.Count(kinds, "kind") + " of object"}, others...)
	summary := Finding{Status: OK, About: p.namespace, Text: "can read " + strings.Join(readable, ", ")}
	return append([]Finding{summary}, findings...)
}

func (r checker) unmetNeed(p checkTarget, n Need, op catalog.Op, err error) Finding {
	status := Failed
	if n.Optional || (n.aboutTraffic && p.site.Name == "") {
		status = Warning
	}
	if !fault.Is(err, fault.UpstreamForbidden) && !fault.Is(err, fault.NotFound) {
		return fromError(status, p.namespace, "cannot read "+n.What, err)
	}
	topics := slices.DeleteFunc(slices.Clone(n.Topics), func(t catalog.Topic) bool { return !slices.Contains(r.Topics, t) })
	names := strings.Join(prose.Each(topics, func(t catalog.Topic) string { return string(t) }), ", ")
	f := Finding{Status: status, About: p.namespace, Text: fmt.Sprintf("cannot read %s (403), for %s", n.What, names), Fix: askFor(p.namespace, op)}
	switch {
	case fault.Is(err, fault.NotFound):
		f.Text = fmt.Sprintf("has no %s (404), for %s", n.What, names)
		f.Fix = "turn the feature on in XC, if you want it"
	case n.Optional:
		f.Fix = "the tenant may lack the add-on. If it has it, " + f.Fix
	}
	return f
}

// references finds the namespaces that sites depend on, and that are not allowed.
func (r checker) references(ctx context.Context, p checkTarget) (findings []Finding) {
	if p.site.Name == "" || !r.needs(Need{Topics: siteTopics}) {
		return nil
	}
	// What cannot be read has a finding already.
	outside, _ := tenant.MapFleetWith(ctx, r.View, r.Fleet(p.namespace), tenant.EveryKind, func(site *waap.Site) (namespaces []string, _ bool) {
		for _, link := range site.Links() {
			if waap.MayRelaxWAF(link) && !r.XC.Allows(link.To.Namespace) {
				namespaces = append(namespaces, link.To.Namespace)
			}
		}
		return namespaces, len(namespaces) > 0
	})
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(outside...)))) {
		findings = append(findings, Finding{
			Status: Warning, About: p.namespace, Text: "has load balancers that use firewalls or policies in " + namespace + ", so verdicts on them are unknown",
			Fix: "add " + namespace + " to F5XC_ALLOWED_NAMESPACES",
		})
	}
	return findings
}

func (r checker) writes(ctx context.Context, p checkTarget) (findings []Finding) {
	replaces, creates := Writes(r.Topics)
	if !r.Writes || len(replaces)+len(creates) == 0 || neverWritten(p.namespace) {
		return nil
	}
	allowed, err := r.XC.May(ctx, p.namespace, slices.Concat(replaces, creates))
	if err != nil {
		return []Finding{{Warning, p.namespace, "XC did not say whether you may write (" + string(fault.From(err).Code) + ")", "look at your roles in the XC console"}}
	}
	report := func(status Status, what string, ops []catalog.Op) {
		denied := slices.DeleteFunc(ops, func(op catalog.Op) bool { return allowed[op] })
		if len(denied) > 0 {
			findings = append(findings, Finding{Status: status, About: p.namespace, Text: "your role may not " + what, Fix: askFor(p.namespace, denied...)})
		}
	}
	status := Failed
	if p.site.Name == "" {
		status = Warning
	}
	report(status, "change objects, so XC would refuse plans", replaces)
	report(Warning, "create objects", creates)
	if len(findings) == 0 {
		return []Finding{{Status: OK, About: p.namespace, Text: "may write, says XC; nothing was written"}}
	}
	return findings
}

// askFor tells the user which role to ask for, in order to send ops.
func askFor(namespace string, ops ...catalog.Op) string {
	role := "ves-io-monitor-role"
	if ops[0].Writes() {
		role = "ves-io-admin-role"
	}
	requests := prose.Each(ops, func(op catalog.Op) string { return op.Method() + " " + op.Path(namespace, "NAME") })
	return fmt.Sprintf("ask an XC administrator for a role in %s, such as %s, that allows %s", namespace, role, strings.Join(requests, ", "))
}

func fromError(status Status, about, text string, err error) Finding {
	cause := fault.From(err)
	return Finding{Status: status, About: about, Text: fmt.Sprintf("%s: %s: %s", text, cause.Code, cause.What), Fix: cause.Next}
}
