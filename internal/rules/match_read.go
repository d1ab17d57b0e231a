package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// This file reads XC's matchers into a [Match].

// matchOfAPI reads the scope of an API protection rule or of a path's rate limit.
func matchOfAPI(scope waap.APIScope) Match {
	var m Match
	if scope.Client != nil {
		m = matchOf(*scope.Client)
		m.matchers = nil // they are only a part of the scope
	}
	if scope.Request != nil {
		m.conditions = append(m.conditions, matchOf(*scope.Request).conditions...)
	}
	if scope.Domain != "" {
		m.Domains = []string{scope.Domain}
	}
	if scope.Endpoint != "" {
		m.paths = []pathPattern{pathTemplate(scope.Endpoint)}
	}
	if scope.Group != "" {
		m.conditions = append(m.conditions, "an endpoint of API group "+diff.Quote(scope.Group))
	}
	m.addPathPrefix(scope.BasePath)
	m.addMethods(scope.Method)
	m.Test = scope.Test()
	return m
}

// matchOf reads the matchers of a policy's rule or of a challenge rule.
func matchOf(matchers waap.Matchers) Match {
	var m Match
	// A sender must fit every matcher. The first one names the clients, and the others become conditions.
	for _, senders := range sendersOf(matchers) {
		switch {
		case !senders.namesSenders(): // the rule lacks this sort of matcher
		case !m.namesSenders():
			m = senders
		default:
			m.conditions = append(m.conditions, "a sender among "+prose.Few(senders.senders()))
		}
	}
	m.addMethods(matchers.Method)
	m.addPaths(matchers.Path)
	m.addDomains(matchers.Domain)
	m.addNamed("header", matchers.Headers)
	m.addNamed("query parameter", matchers.Query)
	m.addNamed("cookie", matchers.Cookies)
	m.addNamed("argument", matchers.Args)
	m.addNamed("claim", matchers.Claims)
	if comparesText(matchers.Body) {
		m.conditions = append(m.conditions, "a certain body")
	}
	if len(matchers.Port.Ranges) > 0 || matchers.Port.Invert {
		m.conditions = append(m.conditions, "a certain port")
	}
	m.matchers = &matchers
	m.Test = matchers.Test()
	return m
}

// countrySelector matches a client selector that is only about countries.
var countrySelector = regexp.MustCompile(`^\s*geoip\.ves\.io/country\s+in\s*\(([A-Z, ]+)\)\s*$`)

// sendersOf returns a match for each sort of matcher that is about the sender.
func sendersOf(matchers waap.Matchers) []Match {
	var addresses, sets, networks, labels, ja4, ja3, threats, users Match
	addresses.addPrefixList(matchers.Prefixes)
	sets.prefixSets = matchers.Addresses.PrefixSets
	if matchers.Addresses.Invert {
		sets.invertClients()
	}
	networks.addNetworks(matchers.ASNs.Numbers)
	networks.addNetworkSets(matchers.ASNSets.Sets)
	for _, expression := range matchers.Selector.Expressions {
		countries := countrySelector.FindStringSubmatch(expression)
		if countries == nil {
			labels.otherClients = append(labels.otherClients, "clients that fit "+diff.Quote(expression))
			continue
		}
		labels.addCountries(strings.Fields(strings.ReplaceAll(countries[1], ",", " ")))
	}
	ja4.addJA4(matchers.JA4.Exact)
	ja3.addJA3(matchers.JA3)
	if categories := matchers.Threats.Categories; len(categories) > 0 {
		threats.otherClients = []string{"addresses that F5 lists as " + prose.Few(categories)}
	}
	if comparesText(matchers.User) {
		users.otherClients = []string{"certain users"}
	}
	return []Match{addresses, sets, networks, labels, ja4, ja3, threats, users}
}

func (m *Match) addNetworkSets(sets []waap.Reference) {
	for _, set := range sets {
		m.otherClients = append(m.otherClients, "the networks in set "+diff.Quote(set.Name))
	}
}

func comparesText(t waap.Texts) bool {
	return len(t.Exact)+len(t.Prefixes)+len(t.Suffixes)+len(t.Regexes) > 0
}

func (m *Match) addPaths(matcher waap.PathMatcher) {
	var paths []pathPattern
	for _, path := range matcher.Exact {
		paths = append(paths, exactPath(path))
	}
	for _, prefix := range matcher.Prefixes {
		paths = append(paths, pathsStarting(prefix))
	}
	for _, regex := range matcher.Regexes {
		paths = append(paths, pathsMatching(regex))
	}
	for _, suffix := range matcher.Suffixes {
		paths = append(paths, pathPattern{phrase: "paths ending " + diff.Quote(suffix)})
	}
	if matcher.Invert {
		phrases := prose.Each(paths, func(p pathPattern) string { return p.phrase })
		m.paths = []pathPattern{{phrase: "ALL PATHS EXCEPT " + cmp.Or(prose.List(phrases), "none")}}
		return
	}
	if matcher.Encoded || len(matcher.Transformers) > 0 {
		// The matcher does not see the path as a search of the logs does.
		for i := range paths {
			paths[i].start = ""
		}
	}
	m.paths = paths
}

// wildcardRegex matches the expression that [WildcardRegex] writes.
var wildcardRegex = regexp.MustCompile(`^\^\.\+((?:[a-z0-9-]|\\\.)+)\$$`)

// WildcardRegex returns the expression for the hosts of a domain such as *.example.com.
func WildcardRegex(domain string) string {
	return "^.+" + regexp.QuoteMeta(strings.TrimPrefix(domain, "*")) + "$"
}

func (m *Match) addDomains(matcher waap.Texts) {
	m.Domains = slices.Clone(matcher.Exact)
	for _, regex := range matcher.Regexes {
		wildcard := wildcardRegex.FindStringSubmatch(regex)
		if wildcard == nil {
			m.otherDomains = append(m.otherDomains, "domains matching "+diff.Quote(regex))
			continue
		}
		m.Domains = append(m.Domains, "*"+strings.ReplaceAll(wildcard[1], `\`, ""))
	}
}

// addNamed adds matchers of headers and the like. It leaves out their values, which may act as passwords.
func (m *Match) addNamed(noun string, matchers []waap.Named) {
	for _, matcher := range matchers {
		name := noun + " " + diff.Quote(cmp.Or(matcher.Name, matcher.Key))
		absent := matcher.Absent != nil || (matcher.Presence != nil && !*matcher.Presence)
		switch {
		case comparesText(matcher.Item) && matcher.Invert:
			name = "anything but a certain value in " + name
		case comparesText(matcher.Item):
			name = certainValueIn + name
		case absent != matcher.Invert:
			name = "no " + name
		}
		m.conditions = append(m.conditions, name)
	}
}
