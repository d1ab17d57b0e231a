package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// draftWhereSeen starts a draft of each load balancer that any of the clients reached in the last
// day. It warns of the load balancers that it leaves out, and of the clients that it did not find.
func draftWhereSeen(ctx context.Context, call *tool.Call, namespace string, clients []rules.Client) ([]*edit.Draft, error) {
	window := call.Recent(logs.Day)
	var found evidence.Sightings
	var cdnSites string // their logs cannot be searched
	searchLogs := func() (err error) {
		found, err = evidence.SeenOn(ctx, call.View, namespace, window, clients)
		return err
	}
	listCDNs := func() error {
		cdnSites = describeCDNSites(ctx, call, namespace)
		return nil
	}
	if err := fanout.All(searchLogs, listCDNs); err != nil {
		return nil, err
	}
	who := prose.List(prose.Each(clients, rules.Client.String))
	if len(found.LoadBalancers) == 0 && isForwarded(ctx, call, namespace, window, clients) {
		return nil, fault.New(fault.NotFound, "the last day's logs name %s only in x_forwarded_for, and XC's address rules see only the address that connects", who).
			Then("if the site is behind a CDN or another proxy, block the client there; anyone can forge that header, and investigate_client says whether it came through a proxy")
	}
	if len(found.LoadBalancers) == 0 {
		advice := "check the client, or name the load balancers in load_balancer"
		if cdnSites != "" {
			advice += "; this server cannot search the logs of " + cdnSites
		}
		return nil, fault.New(fault.NotFound, "no load balancer in %s logged a request of %s from %s", prose.List(call.Namespaces(namespace)), who, window).
			Then("%s", advice)
	}

	started, err := edit.StartEach(ctx, call, found.LoadBalancers)
	if err != nil {
		return nil, err
	}
	var drafts []*edit.Draft
	var unchangeable []string
	for _, s := range started {
		switch {
		case s.Err == nil:
			drafts = append(drafts, s.Value)
		case fault.Is(s.Err, fault.NotFound), fault.Is(s.Err, fault.NamespaceProtected), fault.Is(s.Err, fault.KindNotWritable):
			unchangeable = append(unchangeable, s.Item.ID())
		default:
			return nil, s.Err
		}
	}
	if len(drafts) == 0 {
		return nil, fault.New(fault.NotFound, "only %s saw %s, and none is an HTTP load balancer that can be changed here", prose.Few(unchangeable), who).
			Then("name the load balancers in load_balancer, or use the XC console")
	}
	if len(unchangeable) > 0 {
		edit.WarnAll(drafts, "It leaves out %s: seen there too, but not an HTTP load balancer that can be changed here.", prose.List(unchangeable))
	}
	if cdnSites != "" {
		edit.WarnAll(drafts, "It leaves out %s, whose logs this server cannot search. To block there too, give load_balancer.", cdnSites)
	}
	unseen := slices.DeleteFunc(slices.Clone(clients), func(c rules.Client) bool { return found.Seen[c] })
	if len(unseen) > 0 {
		edit.WarnAll(drafts, "No request of %s was logged from %s, so check for a typing error. The block goes where the rest of the list was seen.",
			prose.List(prose.Each(unseen, rules.Client.String)), window)
	}
	return drafts, nil
}

// isForwarded reports whether the clients are one address, which some request has in x_forwarded_for.
func isForwarded(ctx context.Context, call *tool.Call, namespace string, window logs.Window, clients []rules.Client) bool {
	if len(clients) != 1 || !clients[0].Prefix.IsSingleIP() {
		return false
	}
	address := evidence.ClientOf(clients[0].Prefix.Addr().String())
	scope := logs.Scope{Namespaces: call.Namespaces(namespace), Window: window}.Among(logs.ByForwardedClient, address)
	sources := []*logs.Source{logs.Events.Source, logs.AccessLogs.Source}
	return slices.ContainsFunc(sources, func(source *logs.Source) bool {
		counts, err := call.Count(ctx, source, scope, logs.Breakdown{})
		return err == nil && counts.Total > 0
	})
}

// describeCDNSites returns a phrase for the CDN load balancers of a namespace, or of all that
// are allowed. It is empty if there are known to be none.
func describeCDNSites(ctx context.Context, call *tool.Call, namespace string) string {
	ctx = xc.WithoutVerify(ctx) // the search of the logs shows whether a namespace exists
	results := fanout.Map(call.Namespaces(namespace), func(namespace string) (ids []string, err error) {
		err = call.Each(ctx, xc.Selection{Kind: catalog.CDNLoadBalancer, Namespace: namespace}, func(_ context.Context, lb xc.Object) error {
			ids = append(ids, lb.ID())
			return nil
		})
		return ids, err
	})
	var ids, unlisted []string
	for _, result := range results {
		ids = append(ids, result.Value...)
		if result.Err != nil {
			unlisted = append(unlisted, result.Item)
		}
	}
	var phrases []string
	if len(ids) > 0 {
		slices.Sort(ids)
		phrases = append(phrases, fmt.Sprintf("%s (%s)", prose.Count(len(ids), "CDN load balancer"), prose.Few(ids)))
	}
	if len(unlisted) > 0 {
		phrases = append(phrases, "any CDN load balancers in "+prose.Few(unlisted))
	}
	return prose.List(phrases)
}
