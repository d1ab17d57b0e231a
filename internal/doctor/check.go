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
	c := checker{View: view, Settings: settings}
	opened := fanout.Map(view.XC.Namespaces(), func(namespace string) (firstReads, error) { return c.open(ctx, namespace), nil })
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
			target := o.Value.checkTarget
			isMain := i == max(mainIndex, 0)
			findings = append(findings, c.checkReads(ctx, target, isMain)...)
			findings = append(findings, c.checkReferences(ctx, target)...)
			findings = append(findings, c.checkWrites(ctx, target)...)
		}
		tried()
	}
	if mainIndex < 0 && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Failed }) {
		findings = append(findings, Finding{Status: Warning, About: "namespaces", Text: "none has an HTTP load balancer", Fix: "add those that have to F5XC_ALLOWED_NAMESPACES"})
	}
	writable := func(namespace string) bool { return !neverWritten(namespace) }
	if settings.Writes && !slices.ContainsFunc(view.XC.Namespaces(), writable) {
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
func (c checker) open(ctx context.Context, namespace string) firstReads {
	const spelling = "correct F5XC_ALLOWED_NAMESPACES: the XC console lists your namespaces under Administration"
	_, describeErr := c.XC.Namespace(ctx, namespace)
	site, listErr := c.XC.First(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace})
	o := firstReads{checkTarget: checkTarget{Reader: c.XC, namespace: namespace, site: site.Ref, window: c.Recent(time.Hour)}}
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
func (c checker) needsOf(target checkTarget, isMain bool) []Need {
	var needs []Need
	for _, kind := range catalog.Kinds() {
		n := kindNeed(kind)
		inAnyNamespace := kind.Home() == ""
		if kind.Home() == target.namespace || (inAnyNamespace && (isMain || !n.Optional)) {
			needs = append(needs, n)
		}
	}
	for _, n := range Needs() {
		if (isMain || !n.Optional) && (target.site.Name != "" || !n.needsSite) {
			needs = append(needs, n)
		}
	}
	return slices.DeleteFunc(needs, func(n Need) bool { return !c.needs(n) })
}

// checkReads tries each read that the enabled topics need in a namespace. Its first finding
// sums up those that worked.
func (c checker) checkReads(ctx context.Context, target checkTarget, isMain bool) (findings []Finding) {
	var kinds int
	var others []string
	results := fanout.Map(c.needsOf(target, isMain), func(n Need) (catalog.Op, error) { return n.try(ctx, target) })
	for _, tried := range results {
		n := tried.Item
		switch {
		case tried.Err != nil:
			findings = append(findings, c.unmetNeed(target, n, cmp.Or(tried.Value, n.Ops[0]), tried.Err))
		case n.readsKind:
			kinds++
		default:
			others = append(others, n.What)
		}
	}
	readable := append([]string{prose.Count(kinds, "kind") + " of object"}, others...)
	summary := Finding{Status: OK, About: target.namespace, Text: "can read " + strings.Join(readable, ", ")}
	return append([]Finding{summary}, findings...)
}

// unmetNeed returns the finding for a need whose request, op, failed with err.
func (c checker) unmetNeed(target checkTarget, n Need, op catalog.Op, err error) Finding {
	status := Failed
	if n.Optional || (n.aboutTraffic && target.site.Name == "") {
		status = Warning
	}
	if !fault.Is(err, fault.UpstreamForbidden) && !fault.Is(err, fault.NotFound) {
		return fromError(status, target.namespace, "cannot read "+n.What, err)
	}
	topics := slices.DeleteFunc(slices.Clone(n.Topics), func(t catalog.Topic) bool { return !slices.Contains(c.Topics, t) })
	names := strings.Join(prose.Each(topics, func(t catalog.Topic) string { return string(t) }), ", ")
	f := Finding{Status: status, About: target.namespace, Text: fmt.Sprintf("cannot read %s (403), for %s", n.What, names), Fix: askFor(target.namespace, op)}
	switch {
	case fault.Is(err, fault.NotFound):
		f.Text = fmt.Sprintf("has no %s (404), for %s", n.What, names)
		f.Fix = "turn the feature on in XC, if you want it"
	case n.Optional:
		f.Fix = "the tenant may lack the add-on. If it has it, " + f.Fix
	}
	return f
}

// checkReferences finds the namespaces that sites depend on, and that are not allowed.
func (c checker) checkReferences(ctx context.Context, target checkTarget) (findings []Finding) {
	if target.site.Name == "" || !c.needs(Need{Topics: siteTopics}) {
		return nil
	}
	// What cannot be read has a finding already.
	outside, _ := tenant.MapFleetWith(ctx, c.View, c.Fleet(target.namespace), tenant.EveryKind, func(site *waap.Site) (namespaces []string, _ bool) {
		for _, link := range site.Links() {
			if waap.MayRelaxWAF(link) && !c.XC.Allows(link.To.Namespace) {
				namespaces = append(namespaces, link.To.Namespace)
			}
		}
		return namespaces, len(namespaces) > 0
	})
	notAllowed := slices.Concat(outside...)
	slices.Sort(notAllowed)
	for _, namespace := range slices.Compact(notAllowed) {
		findings = append(findings, Finding{
			Status: Warning, About: target.namespace, Text: "has load balancers that use firewalls or policies in " + namespace + ", so verdicts on them are unknown",
			Fix: "add " + namespace + " to F5XC_ALLOWED_NAMESPACES",
		})
	}
	return findings
}

// checkWrites asks XC whether the user's role may write in a namespace. It writes nothing.
func (c checker) checkWrites(ctx context.Context, target checkTarget) (findings []Finding) {
	replaces, creates := Writes(c.Topics)
	if !c.Writes || len(replaces)+len(creates) == 0 || neverWritten(target.namespace) {
		return nil
	}
	allowed, err := c.XC.May(ctx, target.namespace, slices.Concat(replaces, creates))
	if err != nil {
		return []Finding{{Warning, target.namespace, "XC did not say whether you may write (" + string(fault.From(err).Code) + ")", "look at your roles in the XC console"}}
	}
	report := func(status Status, what string, ops []catalog.Op) {
		denied := slices.DeleteFunc(ops, func(op catalog.Op) bool { return allowed[op] })
		if len(denied) > 0 {
			findings = append(findings, Finding{Status: status, About: target.namespace, Text: "your role may not " + what, Fix: askFor(target.namespace, denied...)})
		}
	}
	status := Failed
	if target.site.Name == "" {
		status = Warning
	}
	report(status, "change objects, so XC would refuse plans", replaces)
	report(Warning, "create objects", creates)
	if len(findings) == 0 {
		return []Finding{{Status: OK, About: target.namespace, Text: "may write, says XC; nothing was written"}}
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
