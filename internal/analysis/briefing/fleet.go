package briefing

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A fleetState is what the briefing needs to know of all the load balancers.
type fleetState struct {
	modes    map[posture.Mode]int
	findings []Finding
	// unwatched has the IDs of the sites that serve requests which no firewall sees.
	unwatched []string
	// ids has the IDs of the sites that were read, by namespace.
	ids map[string][]string
}

// isDeleted reports whether a site that the logs name is missing from its namespace's list.
func (f fleetState) isDeleted(site object.Ref) bool {
	listed := f.ids[site.Namespace]
	return len(listed) > 0 && !slices.Contains(listed, site.ID())
}

// visitSites visits every site once, and works out what it does today with the requests of its
// suspects and its false positives.
func (b *briefer) visitSites(ctx context.Context, all suspects) (fleetState, error) {
	type visit struct {
		posture  posture.Summary
		expiring []Finding
	}
	falsePositives, err := b.falsePositives()
	if err != nil {
		return fleetState{}, err
	}
	now := b.view.Now
	wanted := func(kind catalog.Kind) bool { return waap.AffectsDecisions(kind) || kind == catalog.Certificate }
	visits, err := tenant.MapFleetWith(ctx, b.view, b.fleet, wanted, func(site *waap.Site) (visit, bool) {
		b.view.Tolerate(site.Namespace, site.String(), site.Err)
		for _, s := range all[site.Ref] {
			s.decide(site, now)
		}
		for _, fp := range falsePositives {
			if fp.example.LoadBalancerRef() == site.Ref {
				fp.decide(site, now)
			}
		}
		v := visit{posture: posture.Summarize(site, now)}
		if v.posture.Idle == "" {
			b.view.HasLogs(site.Ref) // notes a gap for a CDN load balancer
			v.expiring = slices.Concat(certificateFindings(site, now), expiringRuleFindings(site, now))
		}
		return v, true
	})
	if err != nil {
		return fleetState{}, err
	}
	f := fleetState{ids: map[string][]string{}}
	postures := make([]posture.Summary, len(visits))
	seen := map[string]bool{}
	for i, v := range visits {
		p := v.posture
		postures[i] = p
		f.ids[p.Namespace] = append(f.ids[p.Namespace], p.ID())
		if p.Idle == "" && (p.WAF == posture.None || p.WAF == posture.Partial) {
			f.unwatched = append(f.unwatched, p.ID())
		}
		for _, finding := range v.expiring {
			if !seen[finding.What] { // sites share certificates and policies
				seen[finding.What] = true
				f.findings = append(f.findings, finding)
			}
		}
	}
	f.modes = posture.CountModes(postures)
	return f, nil
}
