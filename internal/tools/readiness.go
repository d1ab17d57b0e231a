package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type readinessArgs struct {
	Name string `json:"name,omitempty" jsonschema:"The firewall; or give load_balancer" case:"lower"`
	Traffic
}

type assessedUser struct {
	firewallUser
	AccessLogs int `json:"access_log_records"`
	Stopped    int `json:"would_block"`
}

type assessment struct {
	Firewall string `json:"firewall"`
	Blocking bool   `json:"already_blocking"`
	triage.Readiness
	Stopped int            `json:"would_block"`
	Users   []assessedUser `json:"used_by"`
	Next    string         `json:"next,omitempty"`
	basis
}

func assessReadiness(ctx context.Context, call *tool.Call, in readinessArgs) (*assessment, error) {
	window, err := call.Window(in.Window, week)
	if err != nil {
		return nil, err
	}
	firewall, err := firewallToAssess(ctx, call, in)
	if err != nil {
		return nil, err
	}
	var spec waap.Firewall
	if err := firewall.Decode(&spec); err != nil {
		return nil, err
	}
	users, err := firewallUsers(ctx, call, firewall.Ref)
	if err != nil {
		return nil, err
	}

	out := &assessment{Firewall: firewall.ID(), Blocking: spec.Blocks()}
	var stopped []logs.Event
	var queries []string
	err = fanout.All(func() (err error) {
		stopped, queries, err = stoppedBy(ctx, call, users, window)
		return err
	}, func() error {
		out.Users = trafficOf(ctx, call, users, window)
		return nil
	})
	if err != nil {
		return nil, err
	}
	out.basis = newBasis(call, window, strings.Join(queries, " "), logs.Events.Source, logs.AccessLogs.Source)
	trial := triage.Trial{Stopped: stillStopped(ctx, call, stopped), Users: len(users), Unread: len(call.Gaps()) > 0}
	out.caveat(len(trial.Stopped) < len(stopped), "%s left out, which today's exclusions let through", prose.Count(len(stopped)-len(trial.Stopped), "request"))
	out.judge(users, trial)
	out.noteChanges(firewall)
	if out.Verdict == triage.Ready && !out.Blocking && !firewall.Protected() && call.Offers("plan_set_waf_mode") {
		out.Next = "plan_set_waf_mode with name " + firewall.ID() + " and mode blocking"
	}
	out.shorten(call)
	return out, nil
}

func firewallToAssess(ctx context.Context, call *tool.Call, in readinessArgs) (xc.Object, error) {
	if (in.Name == "") == (in.LoadBalancer == "") {
		return xc.Object{}, fault.Invalid("give either name or load_balancer").Then("name is a firewall's; see list_objects for kind app_firewall")
	}
	if in.Name != "" {
		return call.FindByName(ctx, catalog.AppFirewall, in.Namespace, in.Name)
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return xc.Object{}, err
	}
	var spec waap.LoadBalancer
	if err := lb.Decode(&spec); err != nil {
		return xc.Object{}, err
	}
	if spec.Firewall == nil {
		return xc.Object{}, fault.Invalid("%s has no firewall of its own, so nothing has been monitoring it", lb.Ref).
			Then("attach one in monitoring mode first, or give the name of a firewall that one of its routes uses")
	}
	call.Target = spec.Firewall.Resolve(catalog.AppFirewall, lb.Namespace)
	return call.Get(ctx, call.Target)
}

// stillStopped leaves out the requests that an exclusion has since let through.
func stillStopped(ctx context.Context, call *tool.Call, stopped []logs.Event) []logs.Event {
	return slices.DeleteFunc(slices.Clone(stopped), func(event logs.Event) bool {
		site, err := call.Site(ctx, object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: event.Namespace, Name: event.LoadBalancer})
		return err == nil && site.Decide(trace.FromEvents(event), call.Now).WAF.WouldBlock == waap.Passes
	})
}

func (a *assessment) judge(users []firewallUser, trial triage.Trial) {
	for _, event := range trial.Stopped {
		if event.Stops() {
			a.Users[userOf(users, event.Namespace, event.LoadBalancer)].Stopped++
			a.Stopped++
		}
	}
	var idle []string
	for _, u := range a.Users {
		trial.Requests += max(u.AccessLogs, u.Stopped)
		if u.AccessLogs+u.Stopped == 0 {
			idle = append(idle, u.Name)
		}
	}
	a.Readiness = triage.Assess(trial)
	if len(idle) > 0 && trial.Requests > 0 {
		a.Reasons = append(a.Reasons, fmt.Sprintf("no traffic is known to have met the firewall on %s, so the verdict says nothing about it", prose.List(idle)))
	}
}

// noteChanges warns that traffic may be older than the configuration. XC keeps only
// the time of the last change, which may have been to anything, so this is no veto.
func (a *assessment) noteChanges(firewall xc.Object) {
	var changed []string
	if lastChange(firewall).After(a.Window.Start) {
		changed = append(changed, "the firewall at "+logs.Stamp(lastChange(firewall)))
	}
	for _, u := range a.Users {
		if u.changed.After(a.Window.Start) {
			changed = append(changed, u.Name+" at "+logs.Stamp(u.changed))
		}
	}
	a.caveat(len(changed) > 0, "created or changed since the window began: %s. Earlier traffic may not have met the firewall as it is now; if so, give a later start", prose.List(changed))
}

func (a *assessment) shorten(call *tool.Call) {
	const maxUsers, maxGroups = 40, 15
	users, groups := len(a.Users), len(a.FalsePositives)+len(a.Unclear)+len(a.Attacks)
	slices.SortStableFunc(a.Users, func(x, y assessedUser) int { return y.Stopped - x.Stopped })
	a.Users, a.Attacks, a.Unclear = a.Users[:min(users, maxUsers)], a.Attacks[:min(len(a.Attacks), maxGroups)], a.Unclear[:min(len(a.Unclear), maxGroups)]
	a.FalsePositives = a.FalsePositives[:min(len(a.FalsePositives), 2*maxGroups)]
	for _, list := range []*[]triage.Group{&a.Attacks, &a.Unclear, &a.FalsePositives} {
		tool.Shorten(call, a, list)
	}
	tool.Shorten(call, a, &a.Users)
	a.caveat(len(a.Users) < users, "used_by lists %d of %d load balancers", len(a.Users), users)
	a.caveat(len(a.FalsePositives)+len(a.Unclear)+len(a.Attacks) < groups, "only the largest groups are listed; reasons counts them all")
}
