package coverage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// judge puts a site's covers into parts, worst first. Signatures with the same answer share one.
func (s siteCovers) judge(signatures []Signature, staged staging) Site {
	var parts []Part
	for i, signature := range signatures {
		for _, cover := range s.bySignature[i] {
			for _, part := range partsOf(cover, signature, staged) {
				parts = addPart(parts, part, signature.ID)
			}
		}
	}
	for i := range parts {
		if len(parts[i].Signatures) == len(signatures) {
			parts[i].Signatures = nil
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return a.Status.compare(b.Status) })

	site := Site{Namespace: s.lb.Namespace, Name: s.lb.Name, Status: parts[0].Status, Parts: parts}
	if s.lb.Kind != catalog.HTTPLoadBalancer {
		site.Kind = s.lb.Kind
	}
	return site
}

// addPart notes that a part holds for a signature.
func addPart(parts []Part, part Part, signature string) []Part {
	i := slices.IndexFunc(parts, func(other Part) bool { return other.Status == part.Status && other.Why == part.Why })
	if i < 0 {
		part.Signatures = []string{signature}
		return append(parts, part)
	}
	if !slices.Contains(parts[i].Signatures, signature) {
		parts[i].Signatures = append(parts[i].Signatures, signature)
	}
	return parts
}

// partsOf returns what holds for one domain and route, and the exceptions to that.
func partsOf(c waap.Cover, signature Signature, staged staging) []Part {
	part := func(status Status, why string) Part { return Part{Status: status, Why: why, Firewall: c.Firewall} }
	status, why := firewallStatus(c, signature, staged)
	if strings.HasPrefix(c.ChosenAt.Path, "routes") || c.ChosenAt.Kind == catalog.Route {
		why += " on the route for " + cmp.Or(c.Paths, "some requests")
	}
	if status == None || status == Monitoring {
		return []Part{part(status, why)}
	}
	if c.Everywhere {
		return []Part{part(Excluded, "turned off for every request by "+nameRules(c.ExcludedBy))}
	}
	var parts []Part
	if len(c.ExcludedBy) > 0 {
		parts = append(parts, part(Excluded, "turned off for some requests by "+nameRules(c.ExcludedBy)))
	}
	if len(c.MayBeExcludedBy) > 0 {
		parts = append(parts, part(Unknown, "may be turned off for some requests by "+nameRules(c.MayBeExcludedBy)))
	}
	return append(parts, part(status, why))
}

// firewallStatus leaves aside the rules that exclude a signature for some requests.
func firewallStatus(c waap.Cover, signature Signature, staged staging) (Status, string) {
	firewall := "firewall " + c.Firewall.ID()
	ids, asked := staged.ids[c.Firewall]
	looksFor := firewall + " blocks " + c.LooksFor
	mode := c.Outcome()
	switch {
	case mode == waap.WAFNone:
		return None, "no WAF"
	case mode == waap.WAFSkipped:
		return None, "the WAF is skipped by " + nameRules(c.SkippedBy)
	case mode == waap.WAFUnknown:
		return Unknown, "its firewall could not be read"
	case c.Detects == waap.Passes:
		return None, firewall + " leaves out signatures of this accuracy or attack type"
	case mode == waap.WAFMonitoring:
		return Monitoring, firewall + " only monitors"
	case signature.unidentified:
		return Unknown, looksFor + ", and it is not known which signatures are meant"
	case c.Stages && slices.Contains(ids, signature.ID):
		return Staged, firewall + " only reports it while it is new"
	case c.Stages && !asked:
		return Unknown, "it is not known which signatures are staged by " + firewall
	case c.Stages && len(ids) == 0 && signature.added.AddDate(0, 0, c.StagingDays).After(staged.at):
		return Unknown, "it is new enough to be staged by " + firewall + ", though XC lists none as staged"
	case !signature.exists():
		return Unknown, looksFor + ", but no event or recent release shows that this one exists"
	case c.Detects == waap.Undecided:
		return Unknown, looksFor + ", and no event says whether this is one: see F5's advisory"
	}
	return Enforced, "blocked by " + firewall
}

func nameRules(places []waap.Place) string {
	names := prose.Each(places, func(p waap.Place) string {
		if p.Rule == "" {
			return "an object that could not be read"
		}
		return fmt.Sprintf("rule %q of %s", p.Rule, p.Ref)
	})
	return prose.List(slices.Compact(names))
}
