package tuning

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

const (
	anySegment = "[^/]+"
	// A section is the paths of a site that share their first segment. minSiblings paths in one
	// section show that there will be more.
	minSiblings = 3
	// minSections sections of a site show that an input is sent all over it.
	minSections = 4
)

// namedMethods are those that an exclusion can name.
var namedMethods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "COPY"}

// scopedUses are the uses that one scope holds.
type scopedUses struct {
	scope waap.Scope
	uses  []use
}

// scopesOf returns a few scopes that cover the logged uses of one input, and likely future ones.
func scopesOf(site *waap.Site, uses []use) []scopedUses {
	byPattern := map[string][]use{}
	for _, u := range uses {
		anchored := edit.PathPattern(site.NormalPath(u.Path), true)
		pattern := anchored[1 : len(anchored)-1]
		byPattern[pattern] = append(byPattern[pattern], u)
	}
	domainOf := domainsOf(site, uses)

	var scopes []scopedUses
	for _, family := range familiesOf(byPattern) {
		var held []use
		for _, pattern := range family {
			held = append(held, byPattern[pattern]...)
		}
		scope := pathsOf(family)
		if isSentEverywhere(byPattern) {
			scope = waap.Scope{}
		} else {
			scope.Methods = methodsOf(held)
		}
		byDomain := map[string][]use{}
		for _, u := range held {
			byDomain[domainOf[u.Domain]] = append(byDomain[domainOf[u.Domain]], u)
		}
		for _, domain := range slices.Sorted(maps.Keys(byDomain)) {
			scoped := scopedUses{scope, byDomain[domain]}
			if suffix, isWildcard := strings.CutPrefix(domain, "*."); isWildcard {
				scoped.scope.Suffix = suffix
			} else {
				scoped.scope.Domain = domain
			}
			scopes = append(scopes, scoped)
		}
	}
	return scopes
}

// isSentEverywhere reports whether a cookie, a header or a bot needs every path. It does not
// if it keeps to a few endpoints, as a webhook's signature or a monitor does.
func isSentEverywhere(byPattern map[string][]use) bool {
	const maxEndpoints = 3
	const minRequests = 5
	keepsToEndpoints := len(byPattern) <= maxEndpoints
	sentWithAll := false
	for _, uses := range byPattern {
		sentWithAll = uses[0].cause.SentEverywhere()
		requests := 0
		for _, u := range uses {
			requests += u.count
		}
		keepsToEndpoints = keepsToEndpoints && requests >= minRequests
	}
	return sentWithAll && !keepsToEndpoints
}

// familiesOf divides path patterns into lists that each get one scope.
func familiesOf(byPattern map[string][]use) [][]string {
	patterns := slices.Sorted(maps.Keys(byPattern))
	bySection := map[string][]string{}
	for _, pattern := range patterns {
		section := segmentsOf(pattern)[0]
		bySection[section] = append(bySection[section], pattern)
	}
	// A signature in the path or in a whole body is never turned off for a whole site.
	cause := byPattern[patterns[0]][0].cause
	isNarrow := cause.InputName() != "" && cause.Input != "header (path)"
	isViolation := !strings.HasPrefix(cause.Detection, "signature ")
	if isSentEverywhere(byPattern) || (len(bySection) >= minSections && (isNarrow || isViolation || commonEnd(patterns) > 0)) {
		return [][]string{patterns}
	}

	var families [][]string
	for _, section := range slices.Sorted(maps.Keys(bySection)) {
		siblings := bySection[section]
		isWholeSite := section == anySegment
		willGrow := len(siblings) >= minSiblings && (!isWholeSite || isNarrow || isViolation)
		if willGrow || commonEnd(siblings) > 0 {
			families = append(families, siblings)
			continue
		}
		families = append(families, slices.Collect(slices.Chunk(siblings, 1))...)
	}
	return families
}

// segmentsOf splits a path pattern at its slashes, which are not those in [^/].
func segmentsOf(pattern string) []string {
	const standIn = "[^\x00]"
	segments := strings.Split(strings.ReplaceAll(pattern, "[^/]", standIn), "/")[1:]
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(segment, standIn, "[^/]")
	}
	return segments
}

// commonEnd returns how many segments all the patterns end with. A final slash alone is no such end.
func commonEnd(patterns []string) int {
	n := commonStart(patterns, slices.Reverse)
	if n == 1 && strings.HasSuffix(patterns[0], "/") {
		return 0
	}
	return n
}

// commonStart returns how many segments all the patterns start with, after arrange has reordered
// each one's segments.
// It leaves each pattern at least one of its own.
func commonStart(patterns []string, arrange func([]string)) int {
	first := segmentsOf(patterns[0])
	arrange(first)
	n := len(first) - 1
	for _, pattern := range patterns[1:] {
		segments := segmentsOf(pattern)
		arrange(segments)
		shared := 0
		for shared < min(n, len(segments)-1) && segments[shared] == first[shared] {
			shared++
		}
		n = shared
	}
	return n
}

var plainPath = regexp.MustCompile(`^[\w/-]+$`)

// pathsOf returns the scope of a family's paths: what they share, with a wildcard for the rest.
func pathsOf(family []string) waap.Scope {
	if len(family) == 1 {
		return waap.Scope{PathRegex: "^" + family[0] + "$"}
	}
	first := segmentsOf(family[0])
	start := commonStart(family, func([]string) {})
	end := commonEnd(family)
	if slices.ContainsFunc(family, func(pattern string) bool { return len(segmentsOf(pattern)) <= start+end }) {
		return waap.Scope{PathRegex: "^(" + strings.Join(family, "|") + ")$"}
	}
	prefix := strings.Join(slices.Concat([]string{""}, first[:start], []string{""}), "/")
	sameSection := !slices.ContainsFunc(family, func(pattern string) bool { return segmentsOf(pattern)[0] != first[0] })
	switch {
	case end > 0:
		middle := strings.Repeat(anySegment+"/", len(first)-start-end)
		if slices.ContainsFunc(family, func(pattern string) bool { return len(segmentsOf(pattern)) != len(first) }) {
			middle = ".+/"
		}
		return waap.Scope{PathRegex: "^" + prefix + middle + strings.Join(first[len(first)-end:], "/") + "$"}
	case start == 0 && sameSection: // the section's own page is among them
		return waap.Scope{PathRegex: "^/" + first[0] + "(/.*)?$"}
	case start == 0:
		return waap.Scope{}
	case plainPath.MatchString(prefix):
		return waap.Scope{PathPrefix: prefix}
	}
	return waap.Scope{PathRegex: "^" + prefix + ".*$"}
}

// methodsOf returns the methods of some uses, or none for any: if there are several, or one that XC cannot name.
func methodsOf(uses []use) []string {
	const maxMethods = 2
	var methods []string
	for _, u := range uses {
		methods = appendNew(methods, u.Method)
		if len(methods) > maxMethods || !slices.Contains(namedMethods, u.Method) {
			return nil
		}
	}
	slices.Sort(methods)
	return methods
}

// domainsOf returns the domain that a rule names for each host: the host itself, or the site's
// wildcard domain where several hosts came through that, as each customer's own does.
func domainsOf(site *waap.Site, uses []use) map[string]string {
	domains := map[string]string{}
	for _, u := range uses {
		domains[u.Domain] = u.Domain
	}
	for _, own := range site.Spec.Domains {
		own = waap.Hostname(own)
		var hosts []string
		for host := range domains {
			if strings.HasPrefix(own, "*.") && waap.DomainFit([]string{own}, host) == waap.DomainFit(site.Spec.Domains, host) {
				hosts = append(hosts, host)
			}
		}
		if len(hosts) > 1 {
			for _, host := range hosts {
				domains[host] = own
			}
		}
	}
	return domains
}
