package tools

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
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
	clients, badClients := edit.ParseClients(in.Client.Items(), prefixLimit(call))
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
		drafts, err = edit.StartAll(ctx, call, targets)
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
	clients, badClients := edit.ParseClients(in.Client.Items(), prefixLimit(call))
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
	return drafts, edit.VisitPlannedSites(ctx, call, drafts, func(d *edit.Draft, site *waap.Site) {
		for _, c := range clients {
			d.WarnOfOtherControls(site, c)
		}
	})
}
