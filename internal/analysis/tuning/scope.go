package tuning

import (
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// namedMethods are those that an exclusion can name.
var namedMethods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "COPY"}

// scopedOccurrences are the occurrences that one scope holds.
type scopedOccurrences struct {
	scope       waap.Scope
	occurrences []occurrence
}

// scopesOf returns a few scopes that cover the logged occurrences in one input, and likely future ones.
func scopesOf(site *waap.Site, occurrences []occurrence) []scopedOccurrences {
	const anyID = true
	byPattern := map[string][]occurrence{}
	for _, o := range occurrences {
		pattern := withoutEnds(edit.PathPattern(site.NormalPath(o.Path), anyID))
		byPattern[pattern] = append(byPattern[pattern], o)
	}
	domainOf := domainsOf(site, occurrences)
	cause := occurrences[0].cause
	if cause.SentEverywhere() && !keepsToFewEndpoints(byPattern) {
		return forEachDomain(waap.Scope{}, occurrences, domainOf)
	}

	var scopes []scopedOccurrences
	for _, family := range familiesOf(cause, slices.Sorted(maps.Keys(byPattern))) {
		var held []occurrence
		for _, pattern := range family {
			held = append(held, byPattern[pattern]...)
		}
		scope := scopeOfPaths(family)
		scope.Methods = methodsOf(held)
		scopes = append(scopes, forEachDomain(scope, held, domainOf)...)
	}
	return scopes
}

// keepsToFewEndpoints reports whether a cookie, a header or a bot is seen again and again on a
// few paths, as a webhook's signature or a monitor is. Any other needs every path.
func keepsToFewEndpoints(byPattern map[string][]occurrence) bool {
	const maxEndpoints = 3
	const minRequests = 5
	for _, occurrences := range byPattern {
		requests := 0
		for _, o := range occurrences {
			requests += o.count
		}
		if requests < minRequests {
			return false
		}
	}
	return len(byPattern) <= maxEndpoints
}

// forEachDomain returns a scope once for each domain that some occurrences need.
func forEachDomain(scope waap.Scope, occurrences []occurrence, domainOf map[string]string) []scopedOccurrences {
	byDomain := map[string][]occurrence{}
	for _, o := range occurrences {
		domain := domainOf[o.Domain]
		byDomain[domain] = append(byDomain[domain], o)
	}
	var scopes []scopedOccurrences
	for _, domain := range slices.Sorted(maps.Keys(byDomain)) {
		scoped := scopedOccurrences{scope, byDomain[domain]}
		suffix, isWildcard := strings.CutPrefix(domain, "*.")
		if isWildcard {
			scoped.scope.Suffix = suffix
		} else {
			scoped.scope.Domain = domain
		}
		scopes = append(scopes, scoped)
	}
	return scopes
}

// methodsOf returns the methods of some occurrences, or nil, which means any method,
// if there are more than two or XC cannot name one of them.
func methodsOf(occurrences []occurrence) []string {
	const maxMethods = 2
	var methods []string
	for _, o := range occurrences {
		methods = appendNew(methods, o.Method)
		if len(methods) > maxMethods || !slices.Contains(namedMethods, o.Method) {
			return nil
		}
	}
	slices.Sort(methods)
	return methods
}

// domainsOf returns the domain that a rule names for each host: the host itself, or the site's
// wildcard domain where several hosts came through that, as when each customer has a subdomain.
func domainsOf(site *waap.Site, occurrences []occurrence) map[string]string {
	domains := map[string]string{}
	for _, o := range occurrences {
		domains[o.Domain] = o.Domain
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
