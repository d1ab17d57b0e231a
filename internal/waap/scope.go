package waap

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/pathset"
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

// AnyPath reports whether the scope certainly holds every path.
func (s Scope) AnyPath() bool { return s.paths().IsAll() }

// AnyMethod reports whether the scope names no method.
func (s Scope) AnyMethod() bool { return len(s.Methods) == 0 || slices.Contains(s.Methods, "ANY") }

// ExactPath returns the path_regex that matches one path, however XC anchors it.
func ExactPath(path string) string { return "^" + regexp.QuoteMeta(path) + "$" }

// OnePath returns the path of a scope whose expression matches only that one.
func (s Scope) OnePath() (path string, ok bool) { return s.paths().OnePath() }

// PathStart returns text with which every path in the scope begins.
func (s Scope) PathStart() string { return s.paths().Start() }

// DependsOnAnchoring reports whether the scope's paths depend on whether XC's regular
// expressions must match a whole path, which F5 does not say.
func (s Scope) DependsOnAnchoring() bool { return s.paths().DependsOnAnchoring() }

func (s Scope) paths() pathset.Set {
	if s.PathRegex != "" {
		return pathset.Regex(s.PathRegex)
	}
	return pathset.Prefix(s.PathPrefix)
}

// Covers reports whether every request in other is certainly in s.
func (s Scope) Covers(other Scope) bool {
	return s.coversMethods(other) && s.coversDomain(other) && !pathset.Compare(s.paths(), other.paths()).OnlySecond
}

// PlainlyCovers is [Scope.Covers] without running any expression, for when there are
// many pairs to compare.
func (s Scope) PlainlyCovers(other Scope) bool {
	return s.coversMethods(other) && s.coversDomain(other) && !pathset.CompareStarts(s.paths(), other.paths()).OnlySecond
}

// Overlaps reports whether a request may be in both scopes.
func (s Scope) Overlaps(other Scope) bool {
	_, overlap, _ := s.Intersect(other)
	return overlap
}

// Intersect returns the requests that are in both scopes. overlap is false if there are
// certainly none. exact is false if no scope can name just those. The result then includes
// other requests too.
func (s Scope) Intersect(other Scope) (both Scope, overlap, exact bool) {
	both = other
	exact = true

	both.Methods, overlap = s.sharedMethods(other)
	if !overlap {
		return Scope{}, false, false
	}

	switch {
	case s.coversDomain(other): // other's domain is the narrower, and is already in both
	case other.coversDomain(s):
		both.Domain = s.Domain
		both.Suffix = s.Suffix
	case s.mayBeWildcardFor(other), other.mayBeWildcardFor(s):
		exact = false
	default:
		return Scope{}, false, false
	}

	paths := pathset.Compare(s.paths(), other.paths())
	switch {
	case !paths.Both:
		return Scope{}, false, false
	case !paths.OnlySecond: // other's paths are the narrower, and are already in both
	case !paths.OnlyFirst:
		both.PathPrefix = s.PathPrefix
		both.PathRegex = s.PathRegex
	default:
		exact = false
	}
	return both, true, exact
}

// sharedMethods returns the methods of both scopes, and whether there are any.
func (s Scope) sharedMethods(other Scope) ([]string, bool) {
	switch {
	case s.coversMethods(other):
		return other.Methods, true
	case other.AnyMethod():
		return s.Methods, true
	}
	shared := slices.DeleteFunc(slices.Clone(s.Methods), func(m string) bool { return !slices.Contains(other.Methods, m) })
	return shared, len(shared) > 0
}

// Overlaps answers [Scope.Overlaps] for many pairs of one list of exclusions, and compiles
// each expression only once. It is for one goroutine.
type Overlaps struct {
	// rest has each rule's scope without its path.
	rest  []Scope
	paths *pathset.Overlaps
}

// NewOverlaps prepares to compare the rules of a list.
func NewOverlaps(list []Exclusion) *Overlaps {
	var o Overlaps
	var paths []pathset.Set
	for _, rule := range list {
		o.rest = append(o.rest, Scope{Domain: rule.Domain, Suffix: rule.Suffix, Methods: rule.Methods})
		paths = append(paths, rule.paths())
	}
	o.paths = pathset.NewOverlaps(paths)
	return &o
}

// Between reports whether a request may be in the scopes of both rule i and rule j.
func (o *Overlaps) Between(i, j int) bool {
	return o.rest[i].Overlaps(o.rest[j]) && o.paths.Between(i, j)
}

// mayBeWildcardFor reports whether s has a * in its domain that may take in other's. F5 does
// not say whether that is a wildcard.
func (s Scope) mayBeWildcardFor(other Scope) bool {
	return strings.Contains(s.host(), "*") && (other.Domain == "" || DomainFit([]string{s.host()}, other.host()) > 0)
}

func (s Scope) coversMethods(other Scope) bool {
	if s.AnyMethod() {
		return true
	}
	return !other.AnyMethod() && len(missingFrom(s.Methods, other.Methods)) == 0
}

func (s Scope) host() string {
	return strings.ToLower(cmp.Or(s.Domain, strings.TrimPrefix(s.Suffix, ".")))
}

func (s Scope) coversDomain(other Scope) bool {
	if s.Suffix != "" {
		return strings.HasSuffix("."+other.host(), "."+s.host())
	}
	return s.AnyDomain() || (other.Domain != "" && s.host() == other.host())
}

func (s Scope) conditions() conditions {
	var path PathMatcher
	if s.PathRegex != "" {
		path.Regexes = []string{s.PathRegex}
	} else if s.PathPrefix != "" {
		path.Prefixes = []string{s.PathPrefix}
	}
	return nonEmpty(Methods{Methods: s.Methods}.condition(), path.condition(), s.domainCondition())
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
			return either(no, known(DomainFit([]string{host}, q.Domain) > 0), FactUndocumented)
		case q.Domain == host, s.Suffix != "" && strings.HasSuffix(q.Domain, subdomains):
			return yes
		case !q.hasOneDomain() && DomainFit([]string{q.Domain}, host) > 0:
			return unknown(FactDomain)
		}
		return no
	}
}
