package rules

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A Match says which requests a rule is for. A request must satisfy all of its parts, and an
// empty part matches anything. It serves to describe the rule and to search logs. Only package
// waap decides requests.
type Match struct {
	// The sender must be in Clients, prefixSets or otherClients. otherClients has a phrase for
	// each sender that the logs cannot be searched for.
	Clients      []Client
	prefixSets   []waap.Reference
	otherClients []string
	// inverted says that the sender is everyone but some clients.
	inverted bool
	// unlisted says that the match is only for what the rest of its policy does not name.
	unlisted bool
	// ambiguous says that F5 does not document whether one of the clients is enough.
	ambiguous bool
	// openToAnyone says that the sender need not belong to one organisation.
	openToAnyone bool

	// Domains are names or wildcards. otherDomains are phrases, for any other sort.
	Domains      []string
	otherDomains []string
	methods      []string
	paths        []pathPattern
	// conditions are phrases for all else that a request must have. They hold no value that could be a secret.
	conditions []string

	// matchers are what the match was read from, for a policy's rule or a challenge rule.
	matchers *waap.Matchers
	// Test asks package waap about one request.
	Test waap.Test
}

// A pathPattern is a set of paths, as a rule names it.
type pathPattern struct {
	phrase string
	// start is text with which they all begin, and may be empty.
	start string
}

func exactPath(path string) pathPattern { return pathPattern{phrase: diff.Quote(path), start: path} }

func pathsStarting(prefix string) pathPattern {
	return pathPattern{phrase: "paths starting " + diff.Quote(prefix), start: prefix}
}

func pathsMatching(regex string) pathPattern {
	scope := waap.Scope{PathRegex: regex}
	if path, only := scope.OnePath(); only {
		return exactPath(path)
	}
	return pathPattern{phrase: "paths matching " + diff.Quote(regex), start: scope.PathStart()}
}

// pathTemplate takes a path in which {name} stands for one segment.
func pathTemplate(template string) pathPattern {
	start, _, _ := strings.Cut(template, "{")
	return pathPattern{phrase: diff.Quote(template), start: start}
}

func (m *Match) addPathPrefix(prefix string) {
	if prefix != "" && prefix != "/" {
		m.paths = append(m.paths, pathsStarting(prefix))
	}
}

func (m *Match) addMethods(matcher waap.Methods) {
	switch {
	case matcher.Invert:
		m.conditions = append(m.conditions, "a method other than "+prose.List(matcher.Methods))
	case !slices.Contains(matcher.Methods, "ANY"):
		m.methods = matcher.Methods
	}
}

// invertClients makes the match one of everyone but its present clients.
func (m *Match) invertClients() {
	spared := cmp.Or(prose.List(m.senders()), "nobody")
	m.Clients = nil
	m.prefixSets = nil
	m.otherClients = []string{"EVERYONE EXCEPT " + spared}
	m.inverted = true
}

// senders has a phrase for each alternative sender.
func (m Match) senders() []string {
	sets := prose.Each(m.prefixSets, func(set waap.Reference) string { return "the addresses in prefix set " + diff.Quote(set.Name) })
	return slices.Concat(prose.Each(m.Clients, Client.phrase), sets, m.otherClients)
}

func (m Match) namesSenders() bool { return len(m.Clients)+len(m.prefixSets)+len(m.otherClients) > 0 }

// namesRequests reports whether the match is about anything but the sender.
func (m Match) namesRequests() bool {
	return len(m.Domains)+len(m.otherDomains)+len(m.methods)+len(m.paths)+len(m.conditions) > 0
}

// MatchesAll reports whether the match holds for every request.
func (m Match) MatchesAll() bool { return !m.namesSenders() && !m.namesRequests() }

// matchesWholeDomains reports whether the match holds for every request to its domains.
func (m Match) matchesWholeDomains() bool {
	anyPath := len(m.paths) == 0 || slices.Contains(m.paths, pathsStarting("/"))
	return anyPath && !m.namesSenders() && len(m.methods)+len(m.conditions) == 0
}

// HasOtherDomains reports whether the match picks domains in a way that Domains cannot hold.
func (m Match) HasOtherDomains() bool { return len(m.otherDomains) > 0 }

// WholeClients returns the clients of which the rule certainly matches every request.
func (m Match) WholeClients() []Client {
	if m.ambiguous || m.namesRequests() {
		return nil
	}
	return m.Clients
}

// SoleClient returns the client that the rule is about, if it is about nothing else.
func (m Match) SoleClient() (Client, bool) {
	if len(m.WholeClients()) != 1 || len(m.prefixSets)+len(m.otherClients) > 0 {
		return Client{}, false
	}
	return m.Clients[0], true
}

// Covers reports whether the rule certainly matches every request of a client.
func (m Match) Covers(client Client) bool {
	return slices.ContainsFunc(m.WholeClients(), func(own Client) bool { return own.Covers(client) })
}

// Overlaps reports whether the rule names the client, a part of it or a wider one.
func (m Match) Overlaps(client Client) bool { return slices.ContainsFunc(m.Clients, client.Overlaps) }

func (m Match) coversClientsOf(other Match) bool {
	if len(other.Clients) == 0 || len(other.prefixSets)+len(other.otherClients) > 0 {
		return false
	}
	return !slices.ContainsFunc(other.Clients, func(client Client) bool { return !m.Covers(client) })
}

// coversDomainsOf reports whether the match is the same as another, on the same domains or more.
func (m Match) coversDomainsOf(other Match) bool {
	if m.matchers == nil || other.matchers == nil || len(m.otherDomains)+len(other.otherDomains) > 0 {
		return false
	}
	anyDomain := len(m.Domains) == 0
	if !anyDomain && (len(other.Domains) == 0 || len(without(other.Domains, m.Domains)) > 0) {
		return false
	}
	mine := *m.matchers
	mine.Domain = other.matchers.Domain
	return reflect.DeepEqual(mine, *other.matchers)
}

// subjects returns what a sentence about the rule is about: each of its senders, or else
// its requests in one phrase.
func (m Match) subjects() []string {
	switch {
	case m.namesRequests():
		return []string{m.requests()}
	case m.namesSenders():
		return m.senders()
	case m.unlisted:
		return []string{"every other request"}
	}
	return []string{"every request"}
}

func (m Match) phrase() string { return prose.Few(m.subjects()) }

// requests gives a phrase such as: POST "/login" on any domain from 192.0.2.1.
func (m Match) requests() string {
	methods := cmp.Or(prose.List(m.methods), "requests to")
	paths := cmp.Or(prose.Few(prose.Each(m.paths, func(p pathPattern) string { return p.phrase })), "any path")
	domains := cmp.Or(prose.Few(slices.Concat(quoteEach(m.Domains), m.otherDomains)), "any domain")
	phrase := methods + " " + paths + " on " + domains
	if m.namesSenders() {
		phrase += " from " + prose.Few(m.senders())
	}
	if len(m.conditions) > 0 {
		phrase += " with " + prose.List(m.conditions)
	}
	return phrase
}

func quoteEach(values []string) []string {
	return prose.Each(values, func(value string) string { return diff.Quote(value) })
}

// MayServe reports whether the rule may match a request to a site with the given domains.
func (m Match) MayServe(domains []string) bool {
	if len(m.Domains) == 0 || len(m.otherDomains) > 0 {
		return true
	}
	for _, own := range m.Domains {
		for _, served := range domains {
			if waap.DomainFit([]string{served}, waap.Hostname(own)) > 0 || waap.DomainFit([]string{own}, waap.Hostname(served)) > 0 {
				return true
			}
		}
	}
	return false
}

// An Example is a request that a rule is likely to match. What is left empty does not matter.
type Example struct {
	Client               Client
	Domain, Method, Path string
}

func (m Match) example() Example {
	example := Example{Client: first(m.Clients), Domain: first(m.Domains), Method: first(m.methods)}
	example.Path = first(m.paths).start
	return example
}

// first returns the zero value for an empty list.
func first[T any](items []T) (item T) {
	if len(items) > 0 {
		return items[0]
	}
	return item
}
