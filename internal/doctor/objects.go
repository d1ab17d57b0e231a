package doctor

import (
	"context"
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func loadBalancers(namespace string) xc.Selection {
	return xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true}
}

func listSpecs(ctx context.Context, p *prober) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		listed, err := p.XC.First(ctx, loadBalancers(site.Namespace))
		if err != nil {
			return readFailed(err)
		}
		read, err := p.XC.Get(ctx, listed.Ref)
		if err != nil {
			return readFailed(err)
		}
		var want, got object.Doc
		if err := read.Decode(&want); err != nil {
			return readFailed(err)
		}
		err = listed.Decode(&got)
		switch {
		case err != nil || len(got) == 0:
			return refuted("a load balancer is listed without its spec")
		case !listed.Changed().IsZero() && !listed.Changed().Equal(read.Changed()):
			return noData("the load balancer changed between the two reads")
		}
		same := reflect.DeepEqual(got, want)
		return confirmedIf(same, "a load balancer is listed with %d members and read with %d; the same: %t", len(got), len(want), same)
	})
}

func resourceVersion(ctx context.Context, p *prober) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		form, err := p.XC.Reread(ctx, object.Form{Ref: site.Ref})
		if err != nil {
			return readFailed(err)
		}
		return confirmedIf(form.Version != "", "the replace form of a load balancer has a version of %d characters", len(form.Version))
	})
}

// ownFirewall returns the link from a load balancer to a firewall that could be read.
func ownFirewall(site *waap.Site) (waap.Link, bool) {
	links := filter(site.Links(), func(link waap.Link) bool {
		return link.From.Ref == site.Ref && link.To.Kind == catalog.AppFirewall && link.Err == nil
	})
	if len(links) == 0 {
		return waap.Link{}, false
	}
	return links[0], true
}

const noFirewall = "no sampled load balancer has a firewall that can be read"

func referrers(ctx context.Context, p *prober) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		link, ok := ownFirewall(site)
		if !ok {
			return noData(noFirewall)
		}
		users, err := p.XC.Referrers(ctx, link.To)
		if err != nil {
			return readFailed(err)
		}
		named := slices.Contains(users.Refs, site.Ref)
		return confirmedIf(named, "a load balancer's firewall has %s; it is among them: %t", prose.Count(len(users.Refs), "referrer"), named)
	})
}

func signatureReleases(ctx context.Context, p *prober) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		if _, ok := ownFirewall(site); !ok {
			return noData(noFirewall)
		}
		releases, err := p.XC.ReleasedSignatures(ctx, site.Ref)
		if err != nil {
			return readFailed(err)
		}
		n := len(filter(releases, func(r xc.SignatureRelease) bool { return r.Date != "" && len(r.Added)+len(r.Updated) > 0 }))
		return confirmedIf(n > 0, "%d of %d releases have a date and signatures", n, len(releases))
	})
}
