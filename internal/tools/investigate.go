package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/investigate"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type clientArgs struct {
	IP        string `json:"ip"`
	Namespace string `json:"namespace,omitempty" case:"lower"`
	tool.Window
}

type clientReport struct {
	*investigate.Report
	Next string `json:"next,omitempty"`
	basis
}

func investigateClient(ctx context.Context, call *tool.Call, in clientArgs) (*clientReport, error) {
	addr, err := parse.Addr(strings.TrimSuffix(strings.TrimSpace(in.IP), "/64"))
	if err != nil {
		return nil, err
	}
	call.Subject = addr.String()
	scope, err := trafficScope(ctx, call, Traffic{Namespace: in.Namespace, Window: in.Window}, week)
	if err != nil {
		return nil, err
	}
	r, err := investigate.Client(ctx, call.View, addr, in.Namespace, scope)
	if err != nil {
		return nil, err
	}
	out := &clientReport{r, cmp.Or(howToStop(call, r), howToAdmit(call, r)), newBasis(call, scope.Window, r.Query, logs.Events.Source, logs.AccessLogs.Source)}
	out.caveat(r.Undecided > 0, "matching_rules leaves out %d that match by header, user, fingerprint, or an AS or country that no record gave", r.Undecided)

	const maxRules = 40
	rules := len(r.Rules)
	profiles := len(r.Profiles)
	r.Rules = tool.First(call, r.Rules, maxRules)
	tool.Shorten(call, out, &r.Profiles)
	out.caveat(len(r.Rules) < rules || len(r.Profiles) < profiles, "not all of %d matching rules and %d load balancers are listed: give a namespace", rules, profiles)
	return out, nil
}

// howToAdmit advises a rule for a client that a service policy denies, and that shows no sign of an attack.
func howToAdmit(call *tool.Call, r *investigate.Report) string {
	var sites []string
	for _, rule := range r.Rules {
		if rule.Live && rule.Does == "deny" && strings.HasPrefix(rule.List, string(catalog.ServicePolicy)) && !slices.Contains(sites, rule.LoadBalancer) {
			sites = append(sites, rule.LoadBalancer)
		}
	}
	// A rule for a country matches on every site, whether or not the client goes there.
	sites = slices.DeleteFunc(sites, func(site string) bool {
		return !slices.ContainsFunc(r.Profiles, func(p investigate.Profile) bool { return p.Namespace+"/"+p.LoadBalancer == site && p.Blocked > 0 })
	})
	if len(sites) == 0 || r.Judgement == triage.Attack {
		return ""
	}
	return howToLetIn(call, r.IP.String(), strings.Join(sites, ","))
}

// howToStop advises a block only of an attacker that can still get through.
func howToStop(call *tool.Call, r *investigate.Report) string {
	const maxNamed = 20
	open := r.StillOpen()
	switch {
	case len(open) == 0:
		return ""
	case r.Judgement == triage.Attack && r.Role.Ordinary():
		return "do not block this address: it carries many people's ordinary traffic too"
	case r.Judgement == triage.Attack && r.BehindProxy:
		return "block it at the proxy in front of XC: XC's rules on addresses see only the proxy"
	case r.Judgement != triage.Attack, !call.Offers("plan_block_client"):
		return ""
	}
	return fmt.Sprintf("it can still get through: plan_block_client with client %s and load_balancer %s", cmp.Or(r.Network, r.IP.String()), strings.Join(open[:min(len(open), maxNamed)], ","))
}
