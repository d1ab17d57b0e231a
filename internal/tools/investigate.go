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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type clientArgs struct {
	IP        string `json:"ip"`
	Namespace string `json:"namespace,omitempty" case:"lower"`
	tool.Window
}

type clientReport struct {
	Summary string `json:"summary"`
	*investigate.Report
	// Next is advice in words, and NextCall the same as a call, where it is one.
	Next     string     `json:"next,omitempty"`
	NextCall *tool.Next `json:"next_call,omitempty"`
	searchInfo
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
	out := &clientReport{Summary: r.Conclusion(), Report: r, searchInfo: newSearchInfo(call, scope.Window, r.Query, logs.Events.Source, logs.AccessLogs.Source)}
	out.Next, out.NextCall = howToStop(call, r, in.Namespace)
	allow := allowIfHarmless(call, r)
	if allow != nil && out.Next == "" {
		out.Next = howToLetIn(allow)
		out.NextCall = allow
	}
	out.caveatIf(r.Undecided > 0, "matching_rules leaves out %d that match by header, user, fingerprint, or an AS or country that no record gave", r.Undecided)

	const maxRules = 12
	allRules := len(r.Rules)
	allProfiles := len(r.Profiles)
	r.Rules = tool.First(call, r.Rules, maxRules)
	if len(r.Rules) < allRules || !call.IsBrief(out) {
		out.caveat("not all of %d matching rules and %d load balancers are listed: give a namespace", allRules, allProfiles)
	}
	for len(r.Profiles) > 1 && !call.IsBrief(out) {
		r.Profiles = r.Profiles[:len(r.Profiles)*3/4]
	}
	return out, nil
}

// allowIfHarmless returns the call that lets in a client that a service policy denies, and that shows no sign of an attack.
func allowIfHarmless(call *tool.Call, r *investigate.Report) *tool.Next {
	sites := r.DeniedByPolicy()
	if len(sites) == 0 || r.Judgement == triage.Attack || r.Role == triage.Attacker || r.BehindProxy {
		return nil
	}
	return allowClient(call, r.IP, sites[:min(len(sites), maxNamedSites)]...)
}

// howToStop advises a block only of an attacker that can still get through.
// namespace is the one that was investigated, or empty for all.
func howToStop(call *tool.Call, r *investigate.Report, namespace string) (advice string, block *tool.Next) {
	open := r.StillOpen()
	switch {
	case len(open) == 0, r.Judgement != triage.Attack && r.Role != triage.Attacker:
		return "", nil
	case r.Role.Ordinary():
		return "do not block this address: it carries many people's ordinary traffic too", nil
	case r.BehindProxy:
		return "block it at the proxy in front of XC: XC's rules on addresses see only the proxy", nil
	}
	client := cmp.Or(r.Network, r.IP.String())
	writable := slices.DeleteFunc(open, func(site object.Ref) bool { return site.Protected() })
	sites := strings.Join(prose.Each(writable, object.Ref.ID), ",")
	arguments := map[string]any{"client": client, "ttl": "24h"}
	if len(writable) > maxNamedSites {
		sites = "*"
		if namespace != "" {
			arguments["namespace"] = namespace
		}
	}
	arguments["load_balancer"] = sites
	block = call.Next("plan_block_client", noReason, arguments)
	if block == nil || len(writable) == 0 {
		return "it can still get through, and this server cannot block it there, so a person must do it in the XC console", nil
	}
	return fmt.Sprintf("it can still get through: plan_block_client with client %s and load_balancer %s", client, sites), block
}
