package history

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// clockSkew is how far apart two clocks may date one write.
const clockSkew = time.Minute

// A subject is the objects whose changes are wanted.
type subject struct {
	namespaces []string
	// objects has a site's objects, each with the time of its last write if XC gives one.
	// It is nil if the subject is all that is in the namespaces.
	objects map[object.Ref]time.Time
}

// Namespaces returns a namespace and shared, whose objects it may use. For
// an empty one, it returns all that are allowed.
func Namespaces(view *tenant.View, namespace string) []string {
	const shared = "shared"
	namespaces := view.Namespaces(namespace)
	if view.XC.Allows(shared) && !slices.Contains(namespaces, shared) {
		namespaces = append(namespaces, shared)
	}
	return namespaces
}

func subjectOf(ctx context.Context, view *tenant.View, q Question) (subject, error) {
	if q.Site == (object.Ref{}) {
		var err error
		if q.Namespace != "" {
			err = view.XC.Verify(ctx, q.Namespace) // otherwise a misspelt name would give the changes in "shared"
		}
		return subject{namespaces: Namespaces(view, q.Namespace)}, err
	}
	site, err := view.WholeSite(ctx, q.Site)
	if err != nil {
		return subject{}, err
	}
	s := subject{objects: map[object.Ref]time.Time{site.Ref: site.Changed}}
	for _, link := range site.Links() {
		if part := site.Find(link.To); part != nil {
			s.objects[link.To] = part.Changed
		}
	}
	s.addHealthChecks(ctx, view)
	for _, ref := range s.refs() {
		if view.XC.Allows(ref.Namespace) && !slices.Contains(s.namespaces, ref.Namespace) { // the others are gaps of the site
			s.namespaces = append(s.namespaces, ref.Namespace)
		}
	}
	return s, nil
}

// addHealthChecks adds the health checks of the site's origin pools. A [waap.Site] leaves them
// out, but a wrong one takes a pool down.
func (s subject) addHealthChecks(ctx context.Context, view *tenant.View) {
	get := func(ref object.Ref) (xc.Object, error) { return view.Get(ctx, ref) }
	var checks []object.Ref
	pools := slices.DeleteFunc(s.refs(), func(ref object.Ref) bool { return ref.Kind != catalog.OriginPool })
	for _, pool := range fanout.Map(pools, get) {
		var spec struct {
			Checks []waap.Reference `json:"healthcheck"`
		}
		if pool.Err == nil { // or else it is a gap of the site
			view.Tolerate(pool.Item.Namespace, pool.Item.String(), pool.Value.Decode(&spec))
		}
		checks = append(checks, waap.ResolveAll(spec.Checks, catalog.Healthcheck, pool.Item.Namespace)...)
	}
	for _, check := range fanout.Map(checks, get) {
		s.objects[check.Item] = check.Value.Changed()
		view.Tolerate(check.Item.Namespace, check.Item.String(), unlessMissing(check.Err))
	}
}

func (s subject) refs() []object.Ref {
	return slices.SortedStableFunc(maps.Keys(s.objects), func(a, b object.Ref) int { return strings.Compare(a.String(), b.String()) })
}

func (s subject) has(ref object.Ref) bool {
	_, used := s.objects[ref]
	return slices.Contains(s.namespaces, ref.Namespace) && (used || s.objects == nil)
}

// unlogged returns the writes that only the objects' own dates show.
func (s subject) unlogged(known []Change, window logs.Window) (changes []Change) {
	for _, ref := range s.refs() {
		at := s.objects[ref]
		explainsIt := func(c Change) bool { return c.Ref == ref && at.Sub(c.Time) < clockSkew }
		if within(window, at) && !slices.ContainsFunc(known, explainsIt) {
			changes = append(changes, Change{Time: at, Verb: logs.Replaced, Ref: ref, Note: notInTheLog})
		}
	}
	return changes
}

func within(window logs.Window, t time.Time) bool {
	return !t.Before(window.Start) && !t.After(window.End)
}
