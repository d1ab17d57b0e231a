package briefing

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxCompared is how many false positives get a count of the period before.
const maxCompared = 16

// verdicts are what the firewalls' events come to.
type verdicts struct {
	judge          *triage.Judge
	falsePositives []Finding
}

// judge returns a judge even beside an error: one that knows of no event.
func (b *briefer) judge(ctx context.Context) (verdicts, error) {
	judge, err := triage.Gather(ctx, b.gatherer, b.traffic())
	if err != nil {
		return verdicts{judge: triage.New(nil, nil)}, err
	}
	stopped := slices.DeleteFunc(slices.Clone(judge.Events.Samples), func(s evidence.Sample[logs.Event]) bool { return !s.Record.Stops() })
	list := falsePositives(judge.Groups(stopped), stopped)
	fanout.Map(list[:min(len(list), maxCompared)], func(fp *falsePositive) (struct{}, error) {
		fp.before = b.countBefore(ctx, fp)
		return struct{}{}, nil
	})
	v := verdicts{judge: judge}
	for _, fp := range list {
		v.falsePositives = append(v.falsePositives, fp.finding())
	}
	return v, nil
}

// A falsePositive is the customers who trip a firewall in one input.
type falsePositive struct {
	triage.Group
	example logs.Event
	// before is nil if it is not known.
	before *int
}

// falsePositives gives one for each input, however many signatures trip there.
func falsePositives(groups []triage.Group, samples []evidence.Sample[logs.Event]) (list []*falsePositive) {
	seen := map[triage.Place]bool{}
	for _, g := range groups {
		input := g.Place
		input.Detection, input.Name = "", ""
		if g.Judgement != triage.FalsePositive || seen[input] {
			continue
		}
		seen[input] = true
		if i := slices.IndexFunc(samples, func(s evidence.Sample[logs.Event]) bool {
			return s.Record.ID == g.Example && s.Record.IP == g.ExampleClient
		}); i >= 0 {
			list = append(list, &falsePositive{Group: g, example: samples[i].Record})
		}
	}
	return list
}

func (b *briefer) countBefore(ctx context.Context, fp *falsePositive) *int {
	if !b.retains(logs.Events.Source) {
		return nil
	}
	filters := []logs.Filter{logs.Is("load_balancer", fp.LoadBalancer), logs.Is("type", logs.TypeWAF)}
	for _, f := range fp.example.Signatures {
		if f.Label() == fp.Detection {
			filters = append(filters, logs.Is("signature_id", f.ID))
			break
		}
	}
	if hasNoID := fp.Path == fp.example.Path; hasNoID {
		filters = append(filters, fp.example.SamePath())
	}
	counts, err := b.view.Count(ctx, logs.Events.Source, logs.Scope{Namespaces: []string{fp.Namespace}, Window: b.before, Filters: filters}, logs.Breakdown{})
	b.view.Tolerate(fp.Namespace, "the security events of the period before", err)
	return known(counts.Total, counts.Coverage, err)
}

func (fp *falsePositive) finding() Finding {
	f := Finding{Kind: FalsePositive, About: fp.example.LoadBalancerRef(), RequestID: fp.Example, weight: fp.Clients}
	// Each of these makes it graver: that customers are turned away, and that it is news.
	gravity, does, trend := 0, "would block", ""
	if fp.example.Outcome == logs.Blocked {
		gravity, does = 1, "blocked"
	}
	switch {
	case fp.before == nil:
	case *fp.before == 0:
		gravity, trend = gravity+1, " That is new: the period before had none."
	default:
		trend = fmt.Sprintf(" The period before had %d.", *fp.before)
		if fp.Requests >= spike**fp.before {
			gravity++
		}
	}
	f.Severity = []posture.Severity{posture.Low, posture.Medium, posture.High}[gravity]
	where := fp.Path.String()
	if fp.Context != "" {
		where += ", " + fp.Context.String()
	}
	f.What = fmt.Sprintf("The WAF of %s %s %s of %s at %s, for %s: likely a false positive.%s",
		f.About.ID(), does, prose.Count(fp.Requests, "request"), prose.Count(fp.Clients, "ordinary client"), where, fp.Detection, trend)
	return f
}
