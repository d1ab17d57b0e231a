package briefing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/exceptions"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// notice is how long before it expires a rule is listed: enough to cover a weekend.
const notice = 3 * logs.Day

// A fleetState is what is kept of all the load balancers.
type fleetState struct {
	modes    map[posture.Mode]int
	findings []Finding
	// unwatched are those that serve requests which no firewall sees.
	unwatched []string
	// names has the IDs of the sites that were read, by namespace.
	names map[string][]string
}

// isDeleted reports whether a site that the logs name is missing from its namespace's list.
func (f fleetState) isDeleted(site object.Ref) bool {
	listed := f.names[site.Namespace]
	return len(listed) > 0 && !slices.Contains(listed, site.ID())
}

// visitSites visits every site once, and has it decide its suspects.
func (b *briefer) visitSites(ctx context.Context, all suspects) (fleetState, error) {
	type visit struct {
		posture  posture.Summary
		expiring []Finding
	}
	now := b.view.Now
	wanted := func(kind catalog.Kind) bool { return waap.AffectsDecisions(kind) || kind == catalog.Certificate }
	visits, err := tenant.MapFleetWith(ctx, b.view, b.fleet, wanted, func(site *waap.Site) (visit, bool) {
		b.view.Tolerate(site.Namespace, site.String(), site.Err)
		for _, s := range all[site.Ref] {
			s.decide(site, now)
		}
		v := visit{posture: posture.Summarize(site, now)}
		if v.posture.Idle == "" {
			b.view.HasLogs(site.Ref) // or else it notes a gap
			v.expiring = slices.Concat(certificates(site, now), expiringRules(site, now))
		}
		return v, true
	})
	if err != nil {
		return fleetState{}, err
	}
	f := fleetState{names: map[string][]string{}}
	postures := make([]posture.Summary, len(visits))
	seen := map[string]bool{}
	for i, v := range visits {
		p := v.posture
		postures[i] = p
		f.names[p.Namespace] = append(f.names[p.Namespace], p.ID())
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

// soonestFirst is the rank of something that expires.
func soonestFirst(expires, now time.Time) int { return int(now.Sub(expires).Minutes()) }

func certificates(site *waap.Site, now time.Time) (findings []Finding) {
	for _, served := range site.Spec.Certificates() {
		name := fmt.Sprintf("The %s certificate of %s", served.Source, site.ID())
		validity := served.Validity
		if served.Source == waap.Uploaded {
			ref := served.Ref.Resolve(catalog.Certificate, site.Namespace)
			name = "The certificate " + ref.ID()
			validity, _ = site.Certificate(ref) // one that cannot be read is a gap of the site
		}
		f := Finding{Severity: posture.High, Kind: Certificate, About: site.Ref, rank: soonestFirst(validity.Expires, now)}
		switch validity.Condition(now) {
		case waap.Expired:
			f.What = name + " has expired."
		case waap.NotIssued:
			f.What = fmt.Sprintf("%s is not issued: its state is %s.", name, validity.State)
		case waap.Expiring:
			f.Severity = posture.Medium
			f.What = fmt.Sprintf("%s expires at %s.", name, logs.Stamp(validity.Expires))
		case waap.Valid, waap.UnknownExpiry:
			continue
		}
		if awaits := served.Awaits(now); awaits != "" {
			f.What += " " + awaits + "."
		}
		findings = append(findings, f)
	}
	return findings
}

func expiringRules(site *waap.Site, now time.Time) (findings []Finding) {
	for _, rule := range exceptions.Expiring(site, now, notice) {
		f := Finding{
			Severity: posture.Low, Kind: ExpiringRule, About: site.Ref, rank: soonestFirst(rule.Expires, now),
			What: fmt.Sprintf("The rule %s of %s expires at %s. It %s.", rule.At.Rule, rule.At.Ref, logs.Stamp(rule.Expires), rule.Does),
		}
		if len(rule.Wakes) > 0 {
			f.Severity = posture.Medium
			f.What += fmt.Sprintf(" Then the later rule %s takes over its requests, and turns off more of the WAF.", prose.List(rule.Wakes))
		}
		findings = append(findings, f)
	}
	return findings
}
