package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// withCDNSite runs an experiment on the first CDN load balancer for which wanted is true.
func (p *prober) withCDNSite(ctx context.Context, wanted func(waap.LoadBalancer) bool, experiment func(xc.Object, waap.LoadBalancer) []Result) []Result {
	none := noData("no CDN load balancer is suitable")
	for _, namespace := range p.namespaces {
		var found xc.Object
		var foundSpec waap.LoadBalancer
		all := xc.Selection{Kind: catalog.CDNLoadBalancer, Namespace: namespace, Specs: true}
		err := p.XC.Each(ctx, all, func(_ context.Context, lb xc.Object) error {
			var spec waap.LoadBalancer
			if found.Name == "" && lb.Decode(&spec) == nil && wanted(spec) {
				found = lb
				foundSpec = spec
			}
			return nil
		})
		if found.Name != "" {
			return experiment(found, foundSpec)
		}
		if err != nil {
			none = readFailed(err)
		}
	}
	return []Result{none}
}

// cdnReferrers tests that XC lists a CDN load balancer among the objects that refer to its firewall.
func cdnReferrers(ctx context.Context, p *prober) []Result {
	hasFirewall := func(spec waap.LoadBalancer) bool { return spec.Firewall != nil }
	return p.withCDNSite(ctx, hasFirewall, func(lb xc.Object, spec waap.LoadBalancer) []Result {
		users, err := p.XC.Referrers(ctx, spec.Firewall.Resolve(catalog.AppFirewall, lb.Namespace))
		if err != nil {
			return []Result{readFailed(err)}
		}
		named := slices.Contains(users.Refs, lb.Ref)
		return []Result{confirmedIf(named, "a CDN load balancer is among the referrers of its firewall: %t", named)}
	})
}

// cdnLogs looks in both logs for the requests to a CDN load balancer's domain. It also tells
// whether they are there at all, and whether their vh_name holds the load balancer's name.
func cdnLogs(ctx context.Context, p *prober) []Result {
	hasPlainDomain := func(spec waap.LoadBalancer) bool {
		return len(spec.Domains) > 0 && !strings.Contains(spec.Domains[0], "*")
	}
	return p.withCDNSite(ctx, hasPlainDomain, func(lb xc.Object, spec waap.LoadBalancer) []Result {
		host := waap.Hostname(spec.Domains[0])
		server, err := p.FindAnyLoadBalancer(ctx, lb.Namespace, host)
		if err != nil || server.Ref != lb.Ref {
			return []Result{noData("another load balancer may serve the CDN load balancer's domain")}
		}
		results := []Result{
			p.cdnRecords(ctx, events, "domain", lb, host),
			p.cdnRecords(ctx, accessLogs, "original_authority", lb, host),
		}
		results[0].Log = events.Name
		results[1].Log = accessLogs.Name
		return results
	})
}

// cdnRecords judges one log, in which hostKey is the key for the host that a client asked for.
func (p *prober) cdnRecords(ctx context.Context, source *logs.Source, hostKey string, lb xc.Object, host string) Result {
	// Before its last change, the domain may have been an HTTP load balancer's.
	window := p.Recent(logs.Day)
	stableSince := lb.Changed().Add(arrivalDelay)
	if !stableSince.Before(window.End) {
		return noData("the CDN load balancer was changed in the last few minutes")
	}
	if stableSince.After(window.Start) {
		window.Start = stableSince
	}
	trial := logs.Trial{Source: source, Reader: p.XC, Namespace: lb.Namespace, Window: window}
	page, err := trial.Where(hostKey, "=", host).Search(ctx, logs.PageSize)
	switch {
	case err != nil:
		return readFailed(err)
	case len(page.Records) == 0:
		return noData("the log has no recent record for a CDN load balancer's domain")
	}
	var asHTTP []logs.Bare
	byName := 0
	for _, record := range page.Records {
		virtualHost := strings.Join(record.RawValues("vh_name"), "")
		if strings.HasPrefix(virtualHost, waap.VirtualHostPrefix) {
			asHTTP = append(asHTTP, record)
		}
		if strings.HasSuffix(virtualHost, "-"+lb.Name) {
			byName++
		}
	}
	if len(asHTTP) > 0 {
		moved, err := p.changedSince(ctx, slices.MaxFunc(asHTTP, byTime))
		if err != nil {
			return readFailed(err)
		}
		if moved {
			return noData("an HTTP load balancer may have served the domain until lately")
		}
	}
	return confirmedIf(len(asHTTP) == 0, "of %d records for a CDN load balancer's domain, %d have an HTTP load balancer's vh_name, and %d have one that ends in its name",
		len(page.Records), len(asHTTP), byName)
}

// changedSince reports whether the HTTP load balancer that a record names has been changed or
// deleted since about the record's time. It may then have had other domains.
func (p *prober) changedSince(ctx context.Context, record logs.Bare) (bool, error) {
	lb := record.Access().LoadBalancerRef()
	since := logs.Window{Start: record.Time.Add(-arrivalDelay), End: p.Now}
	search := logs.WriteSearch{Namespace: lb.Namespace, Window: since, Near: []object.Ref{lb}}
	writes, err := search.Read(ctx, p.XC, logs.PageSize)
	return slices.ContainsFunc(writes.Records, func(w logs.Write) bool { return w.Target == lb }), err
}
