package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type readinessArgs struct {
	Name string `json:"name,omitempty" jsonschema:"The firewall; or give load_balancer" case:"lower"`
	Traffic
}

type assessment struct {
	*readiness.Readiness
	Next string `json:"next,omitempty"`
	searchInfo
}

func assessReadiness(ctx context.Context, call *tool.Call, in readinessArgs) (*assessment, error) {
	window, err := call.Window(in.Window, week)
	if err != nil {
		return nil, err
	}
	firewall, others, err := firewallToAssess(ctx, call, in)
	if err != nil {
		return nil, err
	}
	call.SetTarget(firewall)
	r, err := readiness.Assess(ctx, evidence.For(call.View), firewall, window, plan.RecordsOf(ctx, call.Plans, call.User))
	if err != nil {
		return nil, err
	}
	out := &assessment{Readiness: r, searchInfo: newSearchInfo(call, window, r.Query, logs.Events.Source, logs.AccessLogs.Source)}
	const maxOthers = 10
	if len(others) > 0 {
		r.Reasons = append(r.Reasons, "this verdict is not about the routes that have a firewall of their own: ask by name about "+prose.List(others[:min(len(others), maxOthers)]))
	}
	out.Next = nextAfterReadiness(call, firewall, r)
	out.shorten(call)
	return out, nil
}

// nextAfterReadiness names the plan that the verdict calls for, if the server offers it.
func nextAfterReadiness(call *tool.Call, firewall object.Ref, r *readiness.Readiness) string {
	mayBlock := !r.Blocking && !firewall.Protected()
	if r.Verdict == readiness.Ready && mayBlock && call.Offers("plan_set_waf_mode") {
		return "plan_set_waf_mode with name " + firewall.ID() + " and mode blocking"
	}
	if r.Verdict != readiness.NotReady {
		return ""
	}
	if !call.Offers("plan_tune_firewall") {
		return "explain_request with each example_request_id; a person can exclude the legitimate ones in the XC console"
	}
	tune := "plan_tune_firewall with name " + firewall.ID()
	if mayBlock {
		tune += " and then_block true"
	}
	if len(r.Unclear) == 0 {
		return tune
	}
	return "explain_request with each unclear example_request_id; then " + tune + ", and in also_exclude each cause that the person says is legitimate"
}

// firewallToAssess finds the firewall that the arguments mean. If they name a load balancer, it
// also returns the other firewalls that its routes use.
func firewallToAssess(ctx context.Context, call *tool.Call, in readinessArgs) (firewall object.Ref, others []string, err error) {
	bothOrNeither := (in.Name == "") == (in.LoadBalancer == "")
	if bothOrNeither {
		return firewall, nil, fault.Invalid("give either name or load_balancer").Then("name is a firewall's; see list_objects for kind app_firewall")
	}
	if in.Name != "" {
		named, err := call.FindByName(ctx, catalog.AppFirewall, in.Namespace, in.Name)
		return named.Ref, nil, err
	}
	site, err := call.FindSite(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return firewall, nil, err
	}
	firewall = site.OwnWAF().Firewall
	if firewall.Name == "" {
		return firewall, nil, fault.Invalid("%s has no firewall of its own, so nothing has been monitoring it", site.Ref).
			Then("attach one in monitoring mode first, or give the name of a firewall that one of its routes uses")
	}
	for _, lane := range site.Survey(call.Now) {
		id := lane.Firewall.ID()
		if lane.Firewall.Name != "" && lane.Firewall != firewall && !slices.Contains(others, id) {
			others = append(others, id)
		}
	}
	return firewall, others, nil
}

func (a *assessment) shorten(call *tool.Call) {
	const maxSites = 40
	const maxGroups = 15
	countGroups := func() int { return len(a.FalsePositives) + len(a.Unclear) + len(a.Strays) + len(a.Attacks) }
	allSites := len(a.Sites)
	allGroups := countGroups()
	a.Sites = tool.First(call, a.Sites, maxSites)
	a.FalsePositives = tool.First(call, a.FalsePositives, 2*maxGroups)
	otherLists := []*[]triage.Group{&a.Attacks, &a.Strays, &a.Unclear}
	for _, list := range otherLists {
		*list = tool.First(call, *list, maxGroups)
	}
	for _, list := range append(otherLists, &a.FalsePositives) {
		tool.Shorten(call, a, list)
	}
	tool.Shorten(call, a, &a.Sites)
	a.caveatIf(len(a.Sites) < allSites, "used_by lists %d of %d load balancers", len(a.Sites), allSites)
	a.caveatIf(countGroups() < allGroups, "only the largest groups are listed; the counts in reasons include them all")
}
