package waap

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/pathset"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// ErrTwoLists says that a new exclusion may not apply, because the older list has a rule for the same requests.
var ErrTwoLists = errors.New("has exclusions for these requests in the older waf_exclusion_rules, beside waf_exclusion, and F5 does not say which apply")

// A PartError is a problem with one object of a site, such as that it could not be read.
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
	// taken are the parts of the scope that earlier routes certainly take.
	var taken []routeShare
	for _, route := range s.routes {
		if route.then.unread {
			return nil, s.unreadRoute(route.at)
		}
		for _, match := range *route.then.matches {
			share, overlap := match.shareOf(scope)
			if !overlap || slices.ContainsFunc(taken, share.takenBy) {
				continue
			}
			list, err := s.listOn(&route.then, scope, now)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(lists, list) {
				lists = append(lists, list)
			}
			if !share.certain {
				continue
			}
			if share.allPaths && share.methods.coversMethods(scope) {
				return lists, nil // nothing of the scope is left for later routes
			}
			taken = append(taken, share)
		}
	}
	return lists, nil
}

// unreadRoute returns why the route object that a route refers to could not be read.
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
	paths   pathset.Set
	// allPaths says that the route matches every path in the scope.
	allPaths bool
	// certain says that the route takes every request with those methods and paths, whatever its headers and port.
	certain bool
}

// takenBy reports whether an earlier route leaves none of the share's requests.
func (r routeShare) takenBy(earlier routeShare) bool {
	coversPaths := earlier.allPaths || !pathset.CompareStarts(earlier.paths, r.paths).OnlySecond
	return coversPaths && earlier.methods.coversMethods(r.methods)
}

// shareOf returns the part of a scope that the route may take, and whether there is any.
func (m *RouteMatch) shareOf(scope Scope) (share routeShare, overlap bool) {
	methods, overlap := m.methods().sharedMethods(scope)
	paths, sure := m.decodedPathSet()
	relation := pathset.Compare(paths, scope.paths())
	share = routeShare{
		methods:  Scope{Methods: methods},
		paths:    paths,
		allPaths: !relation.OnlySecond,
		certain:  sure && !m.Conditional(),
	}
	return share, overlap && relation.Both
}

// decodedPathSet returns the route's paths as an exclusion sees them, which is after they are
// decoded. For a route that is written with escapes, sure is false and the set may hold more.
func (m *RouteMatch) decodedPathSet() (paths pathset.Set, sure bool) {
	if !strings.Contains(m.paths(), "%") {
		return m.pathSet(), true
	}
	if m.Path.Exact != "" {
		return pathset.Exact(unescape(m.Path.Exact)), false
	}
	return pathset.Prefix(unescape(m.Path.Prefix)), false
}

// listOn returns the list in which [Site.exclusionsOn] looks up a route's requests. It fails
// if a new rule in that list might not apply.
func (s *Site) listOn(route *destination, scope Scope, now time.Time) (Place, error) {
	inline := s.own.inline
	older := s.own.older
	policy := route.exclusions
	if policy == (partKey{}) {
		policy = s.own.inherited.exclusions
		if policy == (partKey{}) && len(inline.Rules) == 0 && len(older.Rules) > 0 {
			return older.At, nil
		}
		if slices.ContainsFunc(older.Rules, func(e Exclusion) bool { return e.Live(now) && e.Overlaps(scope) }) {
			return Place{}, &PartError{s.Ref, ErrTwoLists}
		}
	}
	if policy == (partKey{}) {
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
