package tenant

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Each is [xc.Reader.Each] with the View's drafts, which no label selects.
func (v *View) Each(ctx context.Context, s xc.Selection, visit func(context.Context, xc.Object) error) error {
	for ref, draft := range v.drafts {
		if ref.Kind == s.Kind && ref.Namespace == s.Namespace && s.Labels == "" {
			if err := visit(ctx, draft); err != nil {
				return err
			}
		}
	}
	return v.XC.Each(ctx, s, func(ctx context.Context, o xc.Object) error {
		if _, drafted := v.drafts[o.Ref]; drafted {
			return nil
		}
		return visit(ctx, o)
	})
}

// Collect returns what keep makes of the selected objects, by namespace and name, and
// holds nothing else of them. With no namespace it reads all that are allowed, and calls
// keep for them side by side. keep runs while the list is open, so it must not read the
// tenant. Gaps and errors are as for [Gather].
func Collect[T any](ctx context.Context, v *View, s xc.Selection, keep func(xc.Object) (T, bool)) ([]T, error) {
	return collect(ctx, v, s, func(_ context.Context, o xc.Object) (T, bool) { return keep(o) })
}

// A keeper returns what is to be kept of an object, if anything. It may read more, with ctx.
type keeper[T any] = func(ctx context.Context, o xc.Object) (T, bool)

func collect[T any](ctx context.Context, v *View, s xc.Selection, keep keeper[T]) ([]T, error) {
	keep = reporting(ctx, s.Kind, keep)
	lists, err := Gather(ctx, v, s.Namespace, "the "+string(s.Kind)+" list", func(namespace string) ([][]T, error) {
		one := s
		one.Namespace = namespace
		kept, seen, err := keepOf(ctx, v, one, keep)
		if seen == 0 {
			return nil, err
		}
		return [][]T{kept}, err // the namespace has answered, even if nothing was kept
	})
	return slices.Concat(lists...), err
}

// reporting makes each call of keep a step of progress.
func reporting[T any](ctx context.Context, kind catalog.Kind, keep keeper[T]) keeper[T] {
	step := progress.Start(ctx, "reading objects of kind "+string(kind), 0)
	return func(ctx context.Context, o xc.Object) (T, bool) {
		defer step()
		return keep(ctx, o)
	}
}

// keepOf reads one namespace. It returns what was kept, by name, even beside an error.
func keepOf[T any](ctx context.Context, v *View, s xc.Selection, keep keeper[T]) (kept []T, seen int, err error) {
	type named struct {
		name  string
		value T
	}
	var all []named
	err = v.Each(ctx, s, func(ctx context.Context, o xc.Object) error {
		seen++
		if value, ok := keep(ctx, o); ok {
			all = append(all, named{o.Name, value})
		}
		return nil
	})
	slices.SortFunc(all, func(a, b named) int { return cmp.Compare(a.name, b.name) })
	kept = make([]T, len(all))
	for i := range all {
		kept[i] = all[i].value
	}
	return kept, seen, err
}

// Paged returns the whole list of which a call shows one page. A first page always
// reads it. A later one, which has a cursor, gets the same list and the same gaps if
// the same token asked the same question in the last few minutes.
//
// question names the tool and every argument that read depends on. The list must
// marshal as JSON, and nobody may change it.
func Paged[T any](v *View, cursor string, question []any, read func() ([]T, error)) ([]T, error) {
	type answer struct {
		items []T
		gaps  []Gap
	}
	key := string(object.Encode(question))
	if earlier, ok := v.XC.Kept(key).(answer); ok && cursor != "" {
		v.note(earlier.gaps...)
		return earlier.items, nil
	}
	items, err := read()
	if err == nil {
		bytes := len(key)
		for _, item := range items {
			bytes += 2 * len(object.Encode(item)) // Go's headers and pointers take about as much again
		}
		v.XC.Keep(key, answer{items, v.Incomplete()}, bytes)
	}
	return items, err
}
