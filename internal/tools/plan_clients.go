package tools

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxClientTTL is XC's own limit.
const maxClientTTL = 365 * logs.Day

type blockArgs struct {
	Client       tool.List `json:"client" jsonschema:"Addresses, prefixes, AS64500, country:NL or ja4:..., with commas"`
	TTL          string    `json:"ttl" jsonschema:"Such as 1h, 30d or a date"`
	LoadBalancer tool.List `json:"load_balancer,omitempty" jsonschema:"Names, * or labels. Default: all that saw any of them in 24h"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planBlockClient(ctx context.Context, call *tool.Call, in blockArgs) ([]*edit.Draft, error) {
	clients, badClients := edit.ParseClients(in.Client.Items(), prefixWidth(call))
	expires, badTTL := clientExpiry(call, in.TTL)
	targets, badTargets := findLoadBalancers(ctx, call, in.Namespace, in.LoadBalancer)
	err := fault.Join(badClients, badTTL, badTargets)
	if err != nil {
		return nil, err
	}
	var drafts []*edit.Draft
	if in.LoadBalancer == "" {
		drafts, err = draftWhereSeen(ctx, call, in.Namespace, clients)
	} else {
		drafts, err = draftEach(ctx, call, targets)
	}
	if err != nil {
		return nil, err
	}
	return drafts, edit.Block(drafts, clients, expires, in.Reason)
}

func clientExpiry(call *tool.Call, ttl string) (time.Time, error) {
	if ttl == "" {
		return time.Time{}, fault.Invalid("ttl is required").Then("write it as 1h, 30d or a later date")
	}
	return call.Expiry(ttl, maxClientTTL)
}

// draftWhereSeen starts a draft of each load balancer that any of the clients reached
// in the last day. It leaves out, and names, those that are gone or never written.
func draftWhereSeen(ctx context.Context, call *tool.Call, namespace string, clients []rules.Client) ([]*edit.Draft, error) {
	window := call.Recent(logs.Day)
	found, err := evidence.SeenOn(ctx, call.View, namespace, window, clients)
	if err != nil {
		return nil, err
	}
	started, err := startEach(ctx, call, found.LoadBalancers)
	if err != nil {
		return nil, err
	}
	var drafts []*edit.Draft
	var left []string
	for _, s := range started {
		switch {
		case s.Err == nil:
			drafts = append(drafts, s.Value)
		case fault.Is(s.Err, fault.NotFound), fault.Is(s.Err, fault.NamespaceProtected), fault.Is(s.Err, fault.KindNotWritable):
			left = append(left, s.Item.ID())
		default:
			return nil, s.Err
		}
	}
	who := prose.List(prose.Each(clients, rules.Client.String))
	switch {
	case len(found.LoadBalancers) == 0:
		return nil, fault.New(fault.NotFound, "no load balancer in %s logged a request of %s from %s", prose.List(call.Namespaces(namespace)), who, window).
			Then("check the client, or name the load balancers in load_balancer")
	case len(drafts) == 0:
		return nil, fault.New(fault.NotFound, "only %s saw %s, and none is an HTTP load balancer that can be changed here", prose.Few(left), who).
			Then("name the load balancers in load_balancer, or use the XC console")
	case len(left) > 0:
		edit.WarnAll(drafts, "It leaves out %s: seen there too, but not an HTTP load balancer that can be changed here.", prose.List(left))
	}
	unseen := slices.DeleteFunc(slices.Clone(clients), func(c rules.Client) bool { return found.Seen[c] })
	if len(unseen) > 0 {
		edit.WarnAll(drafts, "No request of %s was logged from %s, so check for a typing error. The block goes where the rest of the list was seen.",
			prose.List(prose.Each(unseen, rules.Client.String)), window)
	}
	return drafts, nil
}

type trustArgs struct {
	Client       tool.List `json:"client" jsonschema:"Addresses, prefixes or AS64500, with commas"`
	TTL          string    `json:"ttl" jsonschema:"Such as 8h or a date"`
	LoadBalancer tool.List `json:"load_balancer" jsonschema:"Names, * or labels"`
	Skip         tool.List `json:"skip,omitempty" jsonschema:"waf (default), bot, mum, ip_reputation, ddos..."`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planTrustClient(ctx context.Context, call *tool.Call, in trustArgs) ([]*edit.Draft, error) {
	clients, badClients := edit.ParseClients(in.Client.Items(), prefixWidth(call))
	actions, badSkips := edit.ParseSkips(in.Skip.Items())
	expires, badTTL := clientExpiry(call, in.TTL)
	bad := []error{badClients, badSkips, badTTL}
	for _, c := range clients {
		if edit.NeedsDDoSRule(c) {
			bad = append(bad, fault.Invalid("XC cannot trust %s", c).Then("trust addresses, prefixes or a network"))
		}
	}
	drafts, err := draftListed(ctx, call, in.Namespace, in.LoadBalancer, bad...)
	if err != nil {
		return nil, err
	}
	err = edit.Trust(drafts, clients, actions, expires, in.Reason)
	if err != nil {
		return nil, err
	}
	return drafts, visitPlannedSites(ctx, call, drafts, func(d *edit.Draft, site *waap.Site) {
		for _, c := range clients {
			d.WarnOfOtherControls(site, c)
		}
	})
}
