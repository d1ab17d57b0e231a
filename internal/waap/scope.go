package waap

import (
	"cmp"
	"slices"
	"strings"
)

// A Scope is the requests that an exclusion matches. An empty part matches all.
type Scope struct {
	Domain     string   `json:"exact_value,omitempty"`
	Suffix     string   `json:"suffix_value,omitempty"`
	PathPrefix string   `json:"path_prefix,omitempty"`
	PathRegex  string   `json:"path_regex,omitempty"`
	Methods    []string `json:"methods,omitempty"`
}

// AnyDomain reports whether the scope names no domain.
func (s Scope) AnyDomain() bool { return s.Domain == "" && s.Suffix == "" }

// AnyPath reports whether the scope plainly holds every path.
func (s Scope) AnyPath() bool {
	return (s.PathPrefix == "" || s.PathPrefix == "/") && slices.Contains([]string{"", ".*", "^.*$", "/.*", "^/.*", "^/.*$"}, s.PathRegex)
}

// AnyMethod reports whether the scope names no method.
func (s Scope) AnyMethod() bool { return len(s.Methods) == 0 || slices.Contains(s.Methods, "ANY") }

// Covers reports whether every request in other is certainly in s.
func (s Scope) Covers(other Scope) bool {
	methods := s.AnyMethod() || !other.AnyMethod() &&
		!slices.ContainsFunc(other.Methods, func(m string) bool { return !slices.Contains(s.Methods, m) })
	return methods && s.coversDomain(other) && s.coversPath(other)
}

// Overlaps reports whether a request may be in both scopes. What cannot be
// compared, such as a regular expression, may.
func (s Scope) Overlaps(other Scope) bool {
	methods := s.AnyMethod() || other.AnyMethod() ||
		slices.ContainsFunc(other.Methods, func(m string) bool { return slices.Contains(s.Methods, m) })
	domains := s.coversDomain(other) || other.coversDomain(s) || strings.Contains(s.host()+other.host(), "*")
	paths := s.coversPath(other) || other.coversPath(s) || s.PathRegex != "" || other.PathRegex != ""
	return methods && domains && paths
}

func (s Scope) host() string {
	return strings.ToLower(cmp.Or(s.Domain, strings.TrimPrefix(s.Suffix, ".")))
}

func (s Scope) coversDomain(other Scope) bool {
	if s.Suffix != "" {
		return strings.HasSuffix("."+other.host(), "."+s.host())
	}
	return s.AnyDomain() || other.Domain != "" && s.host() == other.host()
}

func (s Scope) coversPath(other Scope) bool {
	if s.PathRegex != "" {
		return s.AnyPath() || s.PathRegex == other.PathRegex
	}
	return s.AnyPath() || strings.HasPrefix(other.PathPrefix, s.PathPrefix)
}

func (s Scope) conditions() conditions {
	var path PathMatcher
	if s.PathRegex != "" {
		path.Regexes = []string{s.PathRegex}
	} else if s.PathPrefix != "" {
		path.Prefixes = []string{s.PathPrefix}
	}
	return present(Methods{Methods: s.Methods}.condition(), path.condition(), s.domainCondition())
}

func (s Scope) domainCondition() condition {
	if s.AnyDomain() {
		return nil
	}
	host := s.host()
	subdomains := "." + host
	return func(q *query) truth {
		switch {
		case q.Domain == "":
			return unknown(FactDomain)
		case strings.Contains(host, "*"): // F5 does not say whether this is a wildcard
			return either(no, known(Fit([]string{host}, q.Domain) > 0), FactUndocumented)
		case q.Domain == host, s.Suffix != "" && strings.HasSuffix(q.Domain, subdomains):
			return yes
		case !q.oneDomain() && Fit([]string{q.Domain}, host) > 0:
			return unknown(FactDomain)
		}
		return no
	}
}
