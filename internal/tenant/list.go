package tenant

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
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
	return collect(ctx, v, s, keeper[xc.Object, T]{1, func(_ context.Context, o xc.Object) xc.Object { return o }, keep})
}

// A keeper says what is to be kept of each object of a list.
type keeper[Whole, T any] struct {
	// atOnce is how many objects are completed side by side, so that their waits overlap.
	atOnce int
	// complete may read more, with ctx.
	complete func(ctx context.Context, o xc.Object) Whole
	keep     func(Whole) (T, bool)
}

func collect[Whole, T any](ctx context.Context, v *View, s xc.Selection, k keeper[Whole, T]) ([]T, error) {
	k = k.reporting(ctx, s.Kind)
	lists, err := Gather(ctx, v, s.Namespace, "the "+string(s.Kind)+" list", func(namespace string) ([][]T, error) {
		one := s
		one.Namespace = namespace
		kept, seen, err := k.read(ctx, v, one)
		if seen == 0 {
			return nil, err
		}
		return [][]T{kept}, err // the namespace has answered, even if nothing was kept
	})
	return slices.Concat(lists...), err
}

// reporting makes each object a step of progress.
func (k keeper[Whole, T]) reporting(ctx context.Context, kind catalog.Kind) keeper[Whole, T] {
	keep, step := k.keep, progress.Start(ctx, "reading objects of kind "+string(kind), 0)
	k.keep = func(whole Whole) (T, bool) {
		defer step()
		return keep(whole)
	}
	return k
}

// read reads one namespace. It returns what was kept, by name, even beside an error.
func (k keeper[Whole, T]) read(ctx context.Context, v *View, s xc.Selection) (kept []T, seen int, err error) {
	type named struct {
		name  string
		value T
	}
	var all []named
	var batch []xc.Object
	// The last batch still counts as work inside the list: others may be waiting for its reads.
	var inList context.Context
	flush := func() error {
		defer func() { batch = nil }()
		for _, r := range fanout.Map(batch, func(o xc.Object) (Whole, error) { return k.complete(inList, o), nil }) {
			if r.Err != nil {
				return r.Err
			}
			if value, ok := k.keep(r.Value); ok {
				all = append(all, named{r.Item.Name, value})
			}
		}
		return nil
	}
	err = v.Each(ctx, s, func(ctx context.Context, o xc.Object) error {
		seen++
		if inList, batch = ctx, append(batch, o); len(batch) < k.atOnce { //nolint:fatcontext // it is kept, not derived
			return nil
		}
		return flush()
	})
	err = cmp.Or(err, flush())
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
