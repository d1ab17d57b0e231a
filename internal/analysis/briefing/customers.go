package briefing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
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
	var judge, ofWeek *triage.Judge
	err := fanout.All(func() (err error) {
		judge, err = triage.Gather(ctx, b.gatherer, b.traffic())
		return err
	}, func() error {
		ofWeek = b.judgeWeek(ctx)
		return nil
	})
	if err != nil {
		return verdicts{judge: triage.New(nil, nil)}, err
	}
	stopped := slices.DeleteFunc(slices.Clone(judge.Events.Samples), func(s evidence.Sample[logs.Event]) bool { return !s.Record.Stops() })
	list := falsePositives(cmp.Or(ofWeek, judge).Groups(stopped), stopped)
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

// judgeWeek returns a judge of the week on the sites that may have stopped a customer, or
// nil if the window's must do. One day seldom holds enough of them to tell, and a single
// request is judged by its week too.
func (b *briefer) judgeWeek(ctx context.Context) *triage.Judge {
	first, err := b.firstLook()
	week := logs.Last(min(evidence.Lookback, b.view.Limits.MaxWindow), b.window.End)
	if err != nil || week.Length() <= b.window.Length() {
		return nil
	}
	var sites []object.Ref
	for _, s := range first.Events.Samples {
		if s.Record.Stops() && !first.Attacked(s.Record.IP) {
			sites = append(sites, s.Record.LoadBalancerRef())
		}
	}
	if sites == nil {
		return nil
	}
	// With a gatherer of its own, a busy week cannot use up the room for the window's records.
	judge, err := triage.Gather(ctx, evidence.NewGatherer(b.view), evidence.On(week, sites...))
	if b.view.Tolerate(b.namespace, "the security events of the week", err); err != nil || !judge.Events.Complete() {
		return nil
	}
	return judge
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
