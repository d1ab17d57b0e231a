package investigate

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Rule is one that singles the client out on a load balancer.
type Rule struct {
	LoadBalancer string `json:"load_balancer"`
	// List is the load balancer's own list, or else the object that holds the rule.
	List string `json:"list"`
	Name string `json:"rule_name,omitempty"`
	// Does is deny, allow, trust or another of a policy's actions.
	Does    string   `json:"does"`
	Client  string   `json:"client,omitempty"`
	Actions []string `json:"actions,omitempty"`
	// SomeRequests says that the rule has other conditions too, such as a path.
	SomeRequests bool      `json:"some_requests,omitempty"`
	Expires      waap.Time `json:"expires,omitzero"`
	Live         bool      `json:"live"`
}

// matchRules asks every site what it does with the client today.
func (r *Report) matchRules(ctx context.Context, view *tenant.View, namespace string, sender waap.Request) {
	type matches struct {
		rules     []Rule
		undecided int
	}
	profiles := map[[2]string]*Profile{}
	for i, p := range r.Profiles {
		profiles[[2]string{p.Namespace, p.LoadBalancer}] = &r.Profiles[i]
	}
	all, _ := tenant.MapSites(ctx, view, namespace, func(site *waap.Site) (matches, bool) { // the view records what could not be read
		p := profiles[[2]string{site.Namespace, site.Name}]
		if view.HasLogs(site.Ref) && p != nil {
			stillPasses := func(request logs.Request) bool { return !blocks(site, trace.FromRecord(request), view) }
			blocksAllThatPassed := len(p.passed) > 0 && !slices.ContainsFunc(p.passed, stillPasses)
			p.BlockedNow = blocks(site, sender, view) || blocksAllThatPassed
		}
		found, undecided := site.RulesFor(sender, view.Now)
		m := matches{undecided: undecided}
		for _, rule := range found {
			m.rules = append(m.rules, describe(site, rule, view))
		}
		return m, len(found)+undecided > 0
	})
	for _, m := range all {
		r.Rules = append(r.Rules, m.rules...)
		r.Undecided += m.undecided
	}
}

func blocks(site *waap.Site, request waap.Request, view *tenant.View) bool {
	return site.Decide(request, view.Now).Verdict == waap.Blocked
}

func describe(site *waap.Site, found waap.RuleForClient, view *tenant.View) Rule {
	rule := Rule{
		LoadBalancer: site.ID(), List: found.At.String(), Name: found.At.Rule, Does: strings.ToLower(found.Does),
		SomeRequests: found.SomeRequests, Expires: waap.Time{Time: found.Expires}, Live: found.Expires.IsZero() || found.Expires.After(view.Now),
	}
	if found.At.Ref != site.Ref {
		return rule
	}
	rule.List, _, _ = strings.Cut(found.At.Path, "[")
	lists := map[string][]waap.ClientRule{"trusted_clients": site.Spec.TrustedClients, "blocked_clients": site.Spec.BlockedClients}
	entries := lists[rule.List]
	i := slices.IndexFunc(entries, func(e waap.ClientRule) bool { return e.Name() == rule.Name })
	if i >= 0 {
		rule.Client = entries[i].Client()
		rule.Actions = entries[i].Actions
	}
	return rule
}
