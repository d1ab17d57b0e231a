package briefing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxCounted limits the extra requests to XC. Where the events of the period before were not all
// read, XC is asked to count them for this many false positives, as many as a result lists.
const maxCounted = 5

// findFalsePositives gives one for each input in which the window's customers trip a firewall.
func (b *briefer) findFalsePositives() ([]*falsePositive, error) {
	week, err := b.events()
	if err != nil {
		return nil, err
	}
	stopped := week.during(b.window, (*logs.Event).Stops)
	return oneForEachInput(week.judge.Groups(stopped)), nil
}

// compareWithPeriodBefore counts the earlier requests of some false positives.
func (b *briefer) compareWithPeriodBefore(ctx context.Context, week *weekOfEvents, list []*falsePositive) {
	if len(list) == 0 {
		return
	}
	type causeOnSite struct{ namespace, loadBalancer, cause string }
	earlier := map[causeOnSite]int{}
	for _, g := range week.judge.Groups(week.during(b.before, (*logs.Event).Stops)) {
		earlier[causeOnSite{g.Namespace, g.LoadBalancer, g.ID}] += g.Requests
	}
	var toCount []*falsePositive
	for _, fp := range list {
		switch {
		case !b.keepsPeriodBefore(logs.Events.Source):
			// The period before is not known.
		case week.hasAll(fp.Namespace, b.before):
			fp.before = new(earlier[causeOnSite{fp.Namespace, fp.LoadBalancer, fp.ID}])
		case len(toCount) < maxCounted:
			toCount = append(toCount, fp)
		}
	}
	counted := fanout.Map(toCount, func(fp *falsePositive) (*int, error) { return b.countBefore(ctx, fp), nil })
	for _, result := range counted {
		result.Item.before = result.Value
	}
}

// falsePositiveFindings gives a finding for each false positive that has not been fixed since.
func falsePositiveFindings(list []*falsePositive) (findings []Finding) {
	for _, fp := range list {
		if !fp.isFixed {
			findings = append(findings, fp.finding())
		}
	}
	return findings
}

// A falsePositive is the customers who trip a firewall in one input.
type falsePositive struct {
	triage.Group
	example logs.Event
	// flooding says that the example stands for part of a flood, which may have begun before the window.
	flooding bool
	// before counts its requests in the period before, and is nil if that is not known.
	before *int
	// isFixed says that today its site's firewall lets all its requests through.
	isFixed bool
}

// decide asks the model what the site's firewall does with the requests today.
func (fp *falsePositive) decide(site *waap.Site, now time.Time) {
	mayBeStopped := func(s *evidence.Sample[logs.Event]) bool {
		return site.Decide(trace.FromEvents(s.Record), now).WAF.WouldBlock != waap.Passes
	}
	fp.isFixed = !slices.ContainsFunc(fp.Samples, mayBeStopped)
}

// oneForEachInput gives one false positive for each input, however many signatures trip there.
func oneForEachInput(groups []triage.Group) (list []*falsePositive) {
	type inputOnSite struct {
		namespace, loadBalancer string
		path, input             logs.Text
	}
	seen := map[inputOnSite]*falsePositive{}
	for _, g := range groups {
		input := inputOnSite{namespace: g.Namespace, loadBalancer: g.LoadBalancer, path: g.Path, input: g.Input}
		switch {
		case g.Judgement != triage.FalsePositive:
		case seen[input] == nil:
			seen[input] = &falsePositive{Group: g, example: g.Samples[0].Record, flooding: g.Samples[0].Flood != nil}
			list = append(list, seen[input])
		default: // it is fixed only once the other signatures are excluded too
			seen[input].Samples = append(seen[input].Samples, g.Samples...)
		}
	}
	return list
}

// countBefore has XC count the similar events of the period before. It returns nil if that fails.
func (b *briefer) countBefore(ctx context.Context, fp *falsePositive) *int {
	filters := []logs.Filter{logs.Is("load_balancer", fp.LoadBalancer), logs.Is("type", logs.TypeWAF)}
	for _, f := range fp.example.Signatures {
		if f.Label() == fp.Detection {
			filters = append(filters, logs.Is("signature_id", f.ID))
			break
		}
	}
	if fp.Paths <= 1 && fp.Path == fp.example.Path {
		filters = append(filters, fp.example.SamePath())
	}
	scope := logs.Scope{Namespaces: []string{fp.Namespace}, Window: b.before, Filters: filters}
	counts, err := b.view.Count(ctx, logs.Events.Source, scope, logs.Breakdown{})
	b.view.Tolerate(fp.Namespace, "the security events of the period before", err)
	if err != nil || len(counts.Gaps) > 0 {
		return nil
	}
	return &counts.Total
}

func (fp *falsePositive) finding() Finding {
	f := Finding{Kind: FalsePositive, About: fp.example.LoadBalancerRef(), RequestID: fp.Example, rank: fp.Clients}
	// It is medium if customers are blocked or if it is new, and high if both.
	isBlocking := fp.example.Outcome == logs.Blocked
	isNew := fp.before != nil && fp.Requests >= sharpRise*(*fp.before)
	switch {
	case isBlocking && isNew:
		f.Severity = posture.High
	case isBlocking || isNew:
		f.Severity = posture.Medium
	default:
		f.Severity = posture.Low
	}
	trend := ""
	switch {
	case fp.before == nil:
	case *fp.before == 0:
		trend = " That is new: the period before had none."
	default:
		trend = fmt.Sprintf(" The period before had %d.", *fp.before)
	}
	verb := "would block"
	if isBlocking {
		verb = "blocked"
	}
	if fp.flooding {
		verb += " at most"
	}
	where := fp.Path.String()
	if fp.Paths > 1 {
		where += " and " + prose.Count(fp.Paths-1, "other path")
	}
	if fp.Input != "" {
		where += ", " + fp.Input.String()
	}
	f.What = fmt.Sprintf("The WAF of %s %s %s of %s at %s, for %s: likely a false positive.%s",
		f.About.ID(), verb, prose.Count(fp.Requests, "request"), prose.Count(fp.Clients, "ordinary client"), where, fp.Detection, trend)
	return f
}
