// Package tenant is one call's view of an XC tenant. It finds what people name,
// remembers what it has read, and collects what it could not read, so that no
// answer takes "unreadable" for "empty".
//
// Its terms:
//   - A part is one object, compiled for the model in package waap.
//   - A site is a load balancer with the parts that it refers to.
//   - A fleet is the sites that a job is about: all of some namespaces, or a selection.
//   - A draft is an object as a plan would leave it.
//   - A lookup is the search for the load balancers that fit one name or hostname.
//   - An object's users are the sites that use it, and not people. Its referrers are the
//     objects that refer to it directly.
//   - A collection is all objects of one kind in one namespace.
//   - A gap is something that the call should have read and could not.
//
// XC limits requests, so a View reads an object once, and reads a list where it would
// otherwise read many objects of one kind. It goes through a list of load balancers as that
// arrives and keeps only those that it was asked for, so memory does not grow with the tenant.
package tenant

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A View is the tenant as one call sees it. It must not outlive the call: what it
// remembers was read with that caller's token. Its methods may be called concurrently.
type View struct {
	XC     *xc.Reader
	Now    time.Time
	Limits config.Limits
	// Subject is the address or support ID that the call is about, for the audit trail.
	// It is set once parsed, and is never a caller's raw text.
	Subject string

	// base and drafts are set only in a View made by [View.With]. Such a View keeps its reads
	// and gaps in base.
	base   *View
	drafts map[object.Ref]draft

	target    atomic.Pointer[object.Ref]
	gaps      gapList
	objects   memo[object.Ref, xc.Object]
	referrers memo[object.Ref, xc.Referrers]
	policies  memo[string, []object.Ref]
	shared    memo[reflect.Type, any]
	parts     partCache
	// users depend on the drafts, so each View has its own.
	users memo[object.Ref, *userSearch]
}

// SetTarget records the object that the call is about, for the audit trail. Finding one
// object does this too.
func (v *View) SetTarget(ref object.Ref) { v.actual().target.Store(&ref) }

// Target returns what [View.SetTarget] last recorded, or the zero Ref.
func (v *View) Target() object.Ref {
	if ref := v.actual().target.Load(); ref != nil {
		return *ref
	}
	return object.Ref{}
}

// Shared returns the call's one value of type T, and calls create for it the first time.
// create gets the View of the tenant as it is.
func Shared[T any](v *View, create func(*View) T) T {
	actual := v.actual()
	value, err := actual.shared.get(reflect.TypeFor[T](), func() (any, error) { return create(actual), nil })
	if err != nil {
		panic(err) // create panicked, and the memo caught that
	}
	shared, _ := value.(T)
	return shared
}

// Namespaces returns the one that was asked for, or else all that are allowed.
func (v *View) Namespaces(namespace string) []string {
	if namespace == "" {
		return v.XC.Namespaces()
	}
	return []string{namespace}
}

// Gather calls read for the namespace, or for all allowed ones concurrently, and
// joins the answers. A namespace that fails is a gap, and an empty one is checked
// to exist. It is an error only if no namespace could be read.
func Gather[T any](ctx context.Context, v *View, namespace string, what string, read func(namespace string) ([]T, error)) ([]T, error) {
	return GatherIn(ctx, v, v.Namespaces(namespace), what, read)
}

// GatherIn is [Gather] for one or more namespaces of the caller's choice.
func GatherIn[T any](ctx context.Context, v *View, namespaces []string, what string, read func(namespace string) ([]T, error)) ([]T, error) {
	results := fanout.Map(namespaces, func(namespace string) ([]T, error) {
		items, err := read(namespace)
		if err == nil && len(items) == 0 {
			err = v.XC.Verify(ctx, namespace)
		}
		return items, err
	})
	var all []T
	answered := false
	for _, r := range results {
		all = append(all, r.Value...)
		answered = answered || r.Err == nil || len(r.Value) > 0
		if r.Err != nil {
			v.Missed(r.Item, what, r.Err)
		}
	}
	if !answered {
		return nil, results[0].Err
	}
	return all, nil
}
