package waap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// ErrTwoLists is why an exclusion has no certain place beside the older list.
var ErrTwoLists = errors.New("has exclusions for these requests in the older waf_exclusion_rules, beside waf_exclusion, and F5 does not say which apply")

// A PartError says which object stands in the way of an answer.
type PartError struct {
	Ref object.Ref
	Err error
}

func (e *PartError) Error() string { return fmt.Sprintf("%s %v", e.Ref, e.Err) }

func (e *PartError) Unwrap() error { return e.Err }

// ListsFor returns every list of exclusions in which a request in scope may be looked up,
// whichever route takes it. Its error is a [*PartError].
func (s *Site) ListsFor(scope Scope, now time.Time) ([]Place, error) {
	if s.Err != nil {
		return nil, &PartError{s.Ref, s.Err}
	}
	var lists []Place
	var certain []routeShare
	paths := scope.paths()
	for _, route := range s.routes {
		if route.then.unread {
			return nil, s.unreadRoute(route.at)
		}
		for _, match := range *route.then.matches {
			share, overlap := match.shareOf(scope, paths)
			if !overlap || slices.ContainsFunc(certain, share.takenBy) {
				continue
			}
			list, err := s.listOn(&route.then, scope, now)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(lists, list) {
				lists = append(lists, list)
			}
			if share.certain && share.allPaths && share.methods.coversMethods(scope) {
				return lists, nil
			} else if share.certain {
				certain = append(certain, share)
			}
		}
	}
	return lists, nil
}

func (s *Site) unreadRoute(at Place) error {
	for _, l := range s.Links() {
		if l.Err != nil && l.From.Ref == at.Ref && strings.HasPrefix(l.From.Path, at.Path+".") {
			return &PartError{l.To, l.Err}
		}
	}
	return &PartError{s.Ref, ErrNotRead}
}

// A routeShare is the part of a scope that a route may take.
type routeShare struct {
	methods Scope
	paths   pathSet
	// allPaths says that the route matches every path in the scope.
	allPaths bool
	// certain says that it takes them whatever else they hold.
	certain bool
}

func (r routeShare) takenBy(earlier routeShare) bool {
	return earlier.methods.coversMethods(r.methods) && (earlier.allPaths || !r.paths.plainRelation(earlier.paths).onlyFirst)
}

func (m *RouteMatch) shareOf(scope Scope, paths pathSet) (share routeShare, overlap bool) {
	methods, shared := Scope{Methods: []string{cmp.Or(m.Method, "ANY")}}.intersect(Scope{Methods: scope.Methods})
	// A route sees a path before it is decoded, and an exclusion after.
	own := pathSet{start: unescape(m.Path.Prefix + m.Path.Exact), exact: m.Path.Exact != ""}
	encoded := strings.Contains(m.paths(), "%")
	if m.Path.Regex != "" && !encoded {
		own = regexPaths("^(?:" + m.Path.Regex + ")$")
		own.start = regexPaths("^" + m.Path.Regex).start
	}
	r := own.relation(paths)
	return routeShare{methods, own, !r.onlySecond, !m.Conditional() && !encoded}, shared != no && r.both
}

// listOn is the list that [Site.exclusionsOn] reads, provided that a new rule there
// certainly applies.
func (s *Site) listOn(route *destination, scope Scope, now time.Time) (Place, error) {
	inline, older, policy := s.own.inline, s.own.older, route.exclusions
	if policy == (key{}) {
		policy = s.own.inherited.exclusions
		if policy == (key{}) && len(inline.Rules) == 0 && len(older.Rules) > 0 {
			return older.At, nil
		}
		if slices.ContainsFunc(older.Rules, func(e Exclusion) bool { return e.Live(now) && e.Overlaps(scope) }) {
			return Place{}, &PartError{s.Ref, ErrTwoLists}
		}
	}
	if policy == (key{}) {
		return inline.At, nil
	}
	list, err := compiled[*ExclusionList](s, policy)
	if err != nil {
		return Place{}, &PartError{policy.Value(), err}
	}
	return list.At, nil
}

// NormalPath returns a path as the site's routes see it. Exclusions see that, decoded.
func (s *Site) NormalPath(sent string) string {
	return s.newQuery(Request{Path: sent}, time.Time{}).encodedPath
}

// InScope reports whether a request to the site is certainly in a scope.
func (s *Site) InScope(scope Scope, r Request) bool {
	return scope.conditions().all(s.newQuery(r, time.Time{})) == yes
}
