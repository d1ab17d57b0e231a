package tenant

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Each is [xc.Reader.Each] with the View's drafts in place of the objects that they
// change. A selection by labels includes no draft.
func (v *View) Each(ctx context.Context, s xc.Selection, visit func(context.Context, xc.Object) error) error {
	for ref, draft := range v.drafts {
		if draft.destroyed || ref.Kind != s.Kind || ref.Namespace != s.Namespace || s.Labels != "" {
			continue
		}
		if err := visit(ctx, draft.object); err != nil {
			return err
		}
	}
	return v.XC.Each(ctx, s, func(ctx context.Context, o xc.Object) error {
		if v.isDrafted(o.Ref) {
			return nil
		}
		return visit(ctx, o)
	})
}

// eachOf is Each for several lists, one after the other. It reads them all, and returns the
// first error.
func (v *View) eachOf(ctx context.Context, lists []xc.Selection, visit func(context.Context, xc.Object) error) error {
	var failure error
	for _, list := range lists {
		failure = cmp.Or(failure, v.Each(ctx, list, visit))
	}
	return failure
}

// Collect calls keep on each selected object, and returns its results in order of namespace and
// name. The objects themselves are not retained. With no namespace it reads all that are
// allowed, and calls keep for them concurrently. keep runs while the list is open, so it must
// not read the tenant. Gaps and errors are as for [Gather].
func Collect[T any](ctx context.Context, v *View, s xc.Selection, keep func(xc.Object) (T, bool)) ([]T, error) {
	lists := func(namespace string) []xc.Selection {
		list := s
		list.Namespace = namespace
		return []xc.Selection{list}
	}
	return objectScan("the "+string(s.Kind)+" list", lists, keep).run(ctx, v, v.Namespaces(s.Namespace))
}

// CollectLoadBalancers is [Collect] for HTTP and CDN load balancers, with their specs.
func CollectLoadBalancers[T any](ctx context.Context, v *View, namespace string, keep func(xc.Object) (T, bool)) ([]T, error) {
	fleet := v.Fleet(namespace)
	return objectScan("load balancers", loadBalancerLists(fleet.mayHaveSome), keep).run(ctx, v, fleet.Namespaces)
}

// objectScan returns a scan that needs nothing beside the objects themselves.
func objectScan[T any](what string, lists func(namespace string) []xc.Selection, keep func(xc.Object) (T, bool)) listScan[xc.Object, T] {
	return listScan[xc.Object, T]{
		what:     what,
		lists:    lists,
		includes: everyObject,
		atOnce:   1,
		complete: func(_ context.Context, o xc.Object) xc.Object { return o },
		keep:     keep,
	}
}

func everyObject(object.Ref) bool { return true }

// A listScan goes through lists as they arrive, and keeps a little of each object. Whole is
// an object with all that was read for it, such as a site, and T is what is kept.
type listScan[Whole, T any] struct {
	// what names the objects, for gaps and progress.
	what string
	// lists returns those to read in a namespace.
	lists func(namespace string) []xc.Selection
	// includes says which of their objects are looked at.
	includes func(object.Ref) bool
	// complete adds what keep needs beside the object. It may read more, with ctx.
	complete func(ctx context.Context, o xc.Object) Whole
	// atOnce is how many objects are completed concurrently, so that their waits overlap.
	atOnce int
	// keep returns what is kept of an object, or false for nothing.
	keep func(Whole) (T, bool)
}

// run scans namespaces concurrently. Gaps and errors are as for [Gather].
func (s listScan[Whole, T]) run(ctx context.Context, v *View, namespaces []string) ([]T, error) {
	advance := s.startProgress(ctx)
	perNamespace, err := GatherIn(ctx, v, namespaces, s.what, func(namespace string) ([][]T, error) {
		values, listed, err := s.read(ctx, v, namespace, advance)
		if listed == 0 {
			return nil, err
		}
		return [][]T{values}, err // the namespace has answered, even if nothing was kept
	})
	return slices.Concat(perNamespace...), err
}

// startProgress returns the function to call after each object.
func (s listScan[Whole, T]) startProgress(ctx context.Context) func() {
	const unknownTotal = 0
	return progress.Start(ctx, "reading "+s.what, unknownTotal)
}

// read scans one namespace. It returns what keep made of the objects, in the order of the objects' names,
// and how many objects were listed. Both are valid even with an error.
func (s listScan[Whole, T]) read(ctx context.Context, v *View, namespace string, advance func()) (values []T, listed int, err error) {
	type named struct {
		name  string
		value T
	}
	var all []named
	var batch []xc.Object
	finishBatch := func(ctx context.Context) error {
		results := fanout.Map(batch, func(o xc.Object) (Whole, error) { return s.complete(ctx, o), nil })
		batch = nil
		for _, result := range results {
			if result.Err != nil {
				return result.Err
			}
			if value, ok := s.keep(result.Value); ok {
				all = append(all, named{result.Item.Name, value})
			}
			advance()
		}
		return nil
	}
	err = v.eachOf(ctx, s.lists(namespace), func(ctx context.Context, o xc.Object) error {
		listed++
		if s.includes(o.Ref) {
			batch = append(batch, o)
		}
		if len(batch) < s.atOnce {
			return nil
		}
		return finishBatch(ctx)
	})
	err = cmp.Or(err, finishBatch(ctx))

	slices.SortStableFunc(all, func(a, b named) int { return cmp.Compare(a.name, b.name) })
	values = make([]T, len(all))
	for i := range all {
		values[i] = all[i].value
	}
	return values, listed, err
}
