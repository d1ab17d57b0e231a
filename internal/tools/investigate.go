package tools

import (
	"context"
	"net/netip"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type clientArgs struct {
	IP        string `json:"ip"`
	Namespace string `json:"namespace,omitempty" case:"lower"`
	tool.Window
}

type matchingRule struct {
	LoadBalancer string    `json:"load_balancer"`
	List         string    `json:"list"`
	Name         string    `json:"rule_name"`
	Client       string    `json:"client"`
	Actions      []string  `json:"actions,omitempty"`
	Expires      waap.Time `json:"expires,omitzero"`
	Live         bool      `json:"live"`
}

type clientReport struct {
	IP      netip.Addr `json:"ip"`
	Country string     `json:"country,omitempty"`
	AS      string     `json:"asn,omitempty"`
	// Hostile is the sign of attack, if there is one.
	Hostile string `json:"sign_of_attack,omitempty"`
	basis
	Events     int              `json:"security_events"`
	AccessLogs int              `json:"access_log_records"`
	Rules      []matchingRule   `json:"matching_rules"`
	Profiles   []triage.Profile `json:"load_balancers"`
	Next       string           `json:"next,omitempty"`
}

func investigateClient(ctx context.Context, call *tool.Call, in clientArgs) (*clientReport, error) {
	addr, err := logs.ParseAddr(in.IP)
	if err != nil {
		return nil, err
	}
	call.Subject = addr.String()
	scope, err := trafficScope(ctx, call, Traffic{Namespace: in.Namespace, Window: in.Window}, week, logs.Is("src_ip", addr.String()))
	if err != nil {
		return nil, err
	}
	var events logs.Found[logs.Event]
	var served logs.Found[logs.Access]
	var lbs []clientRules
	err = fanout.All(func() (err error) {
		events, err = tenant.Search(ctx, call.View, logs.Events, scope, tenant.DeepSample)
		return err
	}, func() (err error) {
		served, err = tenant.Search(ctx, call.View, logs.AccessLogs, scope, tenant.DeepSample)
		call.Tolerate(in.Namespace, "access logs, and so what got through", err)
		return nil
	}, func() error {
		lbs, _ = readClientRules(ctx, call, in.Namespace, addr)
		return nil // it has noted the gaps
	})
	if err != nil {
		return nil, err
	}

	var seen logs.Sighting
	if len(events.Records) > 0 {
		seen = events.Records[0].Sighting
	} else if len(served.Records) > 0 {
		seen = served.Records[0].Sighting
	}
	out := &clientReport{
		IP: addr, Country: seen.Country, AS: seen.AS, Hostile: triage.Weigh(events.Records).Hostile(addr.String()),
		basis:  newBasis(call, scope.Window, events.Query, logs.Events.Source, logs.AccessLogs.Source),
		Events: events.Total, AccessLogs: served.Total, Rules: []matchingRule{}, Profiles: triage.Profiles(events.Records, served.Records),
	}
	out.caveat(events.Sampled() || served.Sampled(), "load_balancers rests on the newest %d records of each log", tenant.DeepSample)
	out.matchRules(call, lbs, seen.ASNumber())
	out.advise(call)
	out.shorten(call)
	return out, nil
}

func (r *clientReport) advise(call *tool.Call) {
	var open []string
	for _, p := range r.Profiles {
		if p.GotThrough > 0 {
			open = append(open, p.Namespace+"/"+p.LoadBalancer)
		}
	}
	if len(open) > 0 && r.Hostile != "" && call.Offers("plan_block_client") {
		r.Next = "it got through on " + prose.List(open) + ": to stop it, plan_block_client on each"
	}
}

// clientRules are those of one load balancer that may be about an address.
type clientRules struct {
	id               string
	trusted, blocked []waap.ClientRule
}

func readClientRules(ctx context.Context, call *tool.Call, namespace string, addr netip.Addr) ([]clientRules, error) {
	aboutOthers := func(rule waap.ClientRule) bool {
		matches, known := triage.Matches(rule, addr, 0)
		return known && !matches
	}
	all := xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true}
	return tenant.Collect(ctx, call.View, all, func(lb xc.Object) (clientRules, bool) {
		var spec waap.LoadBalancer
		call.Tolerate(lb.Namespace, "the client rules of "+lb.Name, lb.Decode(&spec))
		rules := clientRules{lb.ID(), slices.Clone(slices.DeleteFunc(spec.TrustedClients, aboutOthers)), slices.Clone(slices.DeleteFunc(spec.BlockedClients, aboutOthers))}
		return rules, len(rules.trusted)+len(rules.blocked) > 0
	})
}

func (r *clientReport) matchRules(call *tool.Call, lbs []clientRules, as uint32) {
	undecided := 0
	for _, lb := range lbs {
		check := func(list string, rules []waap.ClientRule) {
			for _, rule := range rules {
				if matches, known := triage.Matches(rule, r.IP, as); matches {
					r.Rules = append(r.Rules, matchingRule{lb.id, list, rule.Name(), rule.Client(), rule.Actions, rule.Expires, rule.Live(call.Now)})
				} else if !known && rule.Live(call.Now) {
					undecided++
				}
			}
		}
		check("trusted_clients", lb.trusted)
		check("blocked_clients", lb.blocked)
	}
	r.caveat(true, "matching_rules has trusted and blocked clients only, not service policies")
	r.caveat(undecided > 0, "it leaves out %d that match by header, user or an AS that no record gave", undecided)
}

func (r *clientReport) shorten(call *tool.Call) {
	const maxRules = 40
	rules, profiles := len(r.Rules), len(r.Profiles)
	r.Rules = r.Rules[:min(rules, maxRules)]
	tool.Shorten(call, r, &r.Profiles)
	r.caveat(len(r.Rules) < rules || len(r.Profiles) < profiles, "not all of %d matching rules and %d load balancers are listed: give a namespace", rules, profiles)
}
