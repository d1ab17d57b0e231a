package waap

import (
	"regexp"
	"slices"
	"strings"
)

// An APIScope says which requests an API protection rule or an API rate limit is for.
type APIScope struct {
	Domain string `json:"specific_domain"`
	// Endpoint is a whole path, in which {name} stands for one segment.
	Endpoint string    `json:"api_endpoint_path"`
	Method   Methods   `json:"api_endpoint_method"`
	BasePath string    `json:"base_path"`
	Group    string    `json:"api_group"`
	Client   *Matchers `json:"client_matcher"`
	Request  *Matchers `json:"request_matcher"`
}

// An APIEndpoint is how some rules spell the endpoint and the methods of their scope.
type APIEndpoint struct {
	Path    string   `json:"path"`
	Methods []string `json:"methods"`
}

// narrowedTo returns the scope limited to an endpoint, for the rules that keep theirs in a separate member.
func (s APIScope) narrowedTo(endpoint APIEndpoint) *APIScope {
	s.Endpoint = endpoint.Path
	s.Method.Methods = endpoint.Methods
	return &s
}

func (s *APIScope) conditions(c *compiler, path string) conditions {
	var base PathMatcher
	if s.BasePath != "" {
		base.Prefixes = []string{s.BasePath}
	}
	list := nonEmpty(s.Method.condition(), s.domainCondition(), base.condition(), endpointCondition(s.Endpoint))
	if s.Client != nil {
		list = append(list, s.Client.conditions(c, path+".client_matcher")...)
	}
	if s.Request != nil {
		list = append(list, s.Request.conditions(c, path+".request_matcher")...)
	}
	if s.Group != "" {
		list = append(list, needing(FactAPIGroup))
	}
	return list
}

// domainCondition reads a * as a wildcard, because the domain is one of the load balancer's own.
func (s *APIScope) domainCondition() condition {
	if s.Domain == "" {
		return nil
	}
	domains := []string{s.Domain}
	return func(q *query) truth {
		if !q.hasOneDomain() {
			return unknown(FactDomain)
		}
		return known(DomainFit(domains, q.Domain) > 0)
	}
}

var placeholder = regexp.MustCompile(`\{[^/{}]*\}`)

// endpointCondition matches the paths that fit a template, such as /users/{id}.
func endpointCondition(template string) condition {
	if template == "" {
		return nil
	}
	literals := placeholder.Split(template, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	return PathMatcher{Texts: Texts{Regexes: []string{"^" + strings.Join(literals, "[^/]+") + "$"}}}.condition()
}

// APIProtection allows or denies endpoints, and then groups of them.
type APIProtection struct {
	Endpoints []APIRule `json:"api_endpoint_rules"`
	Groups    []APIRule `json:"api_groups_rules"`
}

// An APIRule is an entry of either list of an [APIProtection].
type APIRule struct {
	Rule
	APIScope
	Action struct {
		Deny *Marker `json:"deny"`
	} `json:"action"`
}

// rules makes one list of the two, since a match among the endpoints skips the groups.
func (p APIProtection) rules(c *compiler) []*rule[action] {
	compile := func(path string, list []APIRule) (rules []*rule[action]) {
		for i, r := range list {
			if r.Metadata.Disable {
				continue
			}
			verb := Allow
			if r.Action.Deny != nil {
				verb = Deny
			}
			rulePath := item(path, i)
			rules = append(rules, &rule[action]{when: r.conditions(c, rulePath), at: c.place(rulePath, r.Name()), then: action{verb: verb}})
		}
		return rules
	}
	return slices.Concat(compile("api_protection_rules.api_endpoint_rules", p.Endpoints), compile("api_protection_rules.api_groups_rules", p.Groups))
}
