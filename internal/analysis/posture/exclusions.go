package posture

import (
	"regexp"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A review is what is wrong with one list of exclusions, whoever uses it.
type review struct {
	broad, shadowed, expired []spot
	skips                    []skip
}

// A skip is a live exclusion that turns the whole WAF off.
type skip struct {
	spot
	scope waap.Scope
}

func (s *subject) followExclusions(from Evidence, ref *waap.Reference) {
	if ref != nil {
		to := ref.Resolve(catalog.WAFExclusionPolicy, from.Namespace)
		policy, _ := follow[waap.ExclusionPolicy](s, from, to, &s.wafUnread)
		s.addExclusions(Evidence{to, "waf_exclusion_rules"}, policy.Rules)
	}
}

func (s *subject) addExclusions(at Evidence, rules []waap.Exclusion) {
	if len(rules) == 0 {
		return
	}
	if s.reviews[at] == nil {
		s.reviews[at] = newReview(at, rules, s.now)
	}
	if !slices.Contains(s.exclusions, s.reviews[at]) {
		s.exclusions = append(s.exclusions, s.reviews[at])
	}
}

func newReview(list Evidence, rules []waap.Exclusion, now time.Time) *review {
	r := &review{}
	for i, rule := range rules {
		at := Evidence{list.Ref, item(list.Path, i)}
		first := slices.IndexFunc(rules[:i], func(earlier waap.Exclusion) bool { return earlier.Live(now) && earlier.Covers(rule.Scope) })
		switch breadth := rule.Breadth(); {
		case rule.Expired(now):
			r.expired = append(r.expired, spotf(at, "exclusion %q expired on %s", rule.Name(), day(rule.Expires.Time)))
		case !rule.Live(now):
		case first >= 0:
			r.shadowed = append(r.shadowed, spotf(at, "exclusion %q does not apply, because %q matches its requests first", rule.Name(), rules[first].Name()))
		case rule.Skip != nil:
			r.skips = append(r.skips, skip{spotf(at, "exclusion %q %s", rule.Name(), prose.List(breadth)), rule.Scope})
		case len(breadth) > 0:
			r.broad = append(r.broad, spotf(at, "exclusion %q %s", rule.Name(), prose.List(breadth)))
		}
	}
	return r
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// reviewed makes a check of one part of the reviews.
func reviewed(part func(*review) []spot) func(*subject) []spot {
	return func(s *subject) (found []spot) {
		for _, r := range s.exclusions {
			found = append(found, part(r)...)
		}
		return found
	}
}

// skippingExclusions returns the skips that hold every path of a domain that the
// load balancer serves, or else the narrower ones. A shared policy also has rules for
// other domains.
func (s *subject) skippingExclusions(catchAll bool) (found []spot) {
	for _, r := range s.exclusions {
		for _, skip := range r.skips {
			if s.serves(skip.scope) && (skip.scope.AnyPath() || everyPath(skip.scope.PathRegex)) == catchAll {
				found = append(found, skip.spot)
			}
		}
	}
	return found
}

// everyPath reports whether a regular expression matches paths that have nothing
// in common. That is a guess, good for a finding and not for placing a rule.
func everyPath(expression string) bool {
	if expression == "" {
		return false
	}
	re, err := regexp.Compile(expression)
	return err == nil && re.MatchString("/0") && re.MatchString("/login") && re.MatchString("/Zq-7/x_y/w.php")
}

func (s *subject) serves(scope waap.Scope) bool {
	return scope.AnyDomain() || slices.ContainsFunc(s.spec.Domains, func(domain string) bool {
		return scope.Overlaps(waap.Scope{Domain: waap.Hostname(domain)})
	})
}
