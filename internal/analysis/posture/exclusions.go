package posture

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// exclusionFlaws are what is wrong with a site's exclusions.
type exclusionFlaws struct {
	broad, shadowed, expired []flaw
	// bypasses leave every path of a domain uninspected, and skips turn the WAF off for some paths.
	bypasses, skips []flaw
}

func (s *subject) reviewExclusions() {
	r := &s.exclusions
	for _, list := range s.ExclusionLists() {
		for i, traits := range list.Traits() {
			rule := &list.Rules[i]
			at := evidence(traits.At)
			shadowing := joint.Shadowing(list, i)
			first := slices.IndexFunc(shadowing, func(earlier *waap.Exclusion) bool { return earlier.Live(s.now) })
			tooBroad := flawAt(at, "exclusion %q %s", rule.Name(), traits.Breadth)
			switch {
			case rule.Expired(s.now):
				r.expired = append(r.expired, flawAt(at, "exclusion %q expired on %s", rule.Name(), day(rule.Expires.Time)))
			case !rule.Live(s.now):
			case first >= 0:
				r.shadowed = append(r.shadowed, flawAt(at, "exclusion %q does not apply, because %q matches its requests first", rule.Name(), shadowing[first].Name()))
			case rule.SkipsInspection() && traits.EveryPath && s.serves(rule.Scope):
				r.bypasses = append(r.bypasses, tooBroad)
			case rule.Skip != nil && s.serves(rule.Scope):
				r.skips = append(r.skips, tooBroad)
			case rule.Skip == nil && traits.Breadth != "":
				r.broad = append(r.broad, tooBroad)
			}
		}
	}
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// serves reports whether a rule is for one of the site's domains. A shared policy also
// has rules for others.
func (s *subject) serves(scope waap.Scope) bool {
	return scope.AnyDomain() || slices.ContainsFunc(s.Spec.Domains, func(domain string) bool {
		return scope.Overlaps(waap.Scope{Domain: waap.Hostname(domain)})
	})
}

func skippingExclusions(s *subject) []flaw { return s.exclusions.skips }

func broadExclusions(s *subject) []flaw { return s.exclusions.broad }

func shadowedExclusions(s *subject) []flaw { return s.exclusions.shadowed }

func expiredExclusions(s *subject) []flaw { return s.exclusions.expired }
