package tenant

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxGets is how many objects of one kind in one namespace are read one by one. For
// more, their list is cheaper, and spares XC's rate limit.
const maxGets = 16

// compiled holds what Sites share, each part read and compiled once.
type compiled struct {
	parts memo[object.Ref, *waap.Part]
	lists memo[shelf, map[string]*waap.Part]
	// drafts are kept by their content, since each View may have its own of one object.
	drafts memo[string, *waap.Part]
}

// A shelf is the objects of one kind in one namespace.
type shelf struct {
	kind      catalog.Kind
	namespace string
}

func shelfOf(ref object.Ref) shelf { return shelf{ref.Kind, ref.Namespace} }

// A resolver turns load balancers into Sites.
type resolver struct {
	view     *View
	wanted   func(catalog.Kind) bool
	compiled *compiled
	// byList is for many Sites, whose requests must not grow with their number. They
	// get a compiled of their own, so that an open list never waits for a read that is
	// itself waiting for a place among the open lists.
	byList bool
	// known maps the Ref of each part that has been looked for to its *reading.
	known sync.Map
}

// A reading is what became of looking for a part. gap is set if it could not be read.
type reading struct {
	ref  object.Ref
	part *waap.Part
	gap  Gap
}

func unreadable(ref object.Ref, what string, err error) *reading {
	return &reading{ref, waap.Absent(ref, err), newGap(ref.Namespace, what, err)}
}

// resolve reads what the load balancer refers to, then what that refers to, each round
// side by side. It also returns the parts that could not be read.
func (r *resolver) resolve(ctx context.Context, lb *waap.Part) (*waap.Site, []*reading) {
	for {
		var unread []*reading
		site := waap.NewSite(lb, func(ref object.Ref) *waap.Part {
			known, ok := r.known.Load(ref)
			if !ok {
				return nil
			}
			got := known.(*reading)
			if got.gap != (Gap{}) {
				unread = append(unread, got)
			}
			return got.part
		})
		needs := slices.DeleteFunc(site.Needs(), func(ref object.Ref) bool { return !r.wanted(ref.Kind) })
		if len(needs) == 0 {
			return site, unread
		}
		r.readAll(ctx, needs)
	}
}

// siteOf is resolve with the gaps noted.
func (r *resolver) siteOf(ctx context.Context, lb *waap.Part) *waap.Site {
	site, unread := r.resolve(ctx, lb)
	for _, u := range unread {
		r.view.note(u.gap)
	}
	return site
}

func (r *resolver) readAll(ctx context.Context, refs []object.Ref) {
	perShelf := map[shelf]int{}
	for _, ref := range refs {
		perShelf[shelfOf(ref)]++
	}
	for _, got := range fanout.Map(refs, func(ref object.Ref) (*reading, error) {
		return r.read(ctx, ref, r.byList || perShelf[shelfOf(ref)] > maxGets), nil
	}) {
		if got.Err != nil {
			got.Value = unreadable(got.Item, got.Item.String(), got.Err)
		}
		r.known.Store(got.Item, got.Value)
	}
}

func (r *resolver) read(ctx context.Context, ref object.Ref, byList bool) *reading {
	draft, drafted := r.view.drafts[ref]
	switch {
	case drafted:
		return &reading{part: compile(draft)}
	case ref.Kind == waap.ActivePolicies:
		active, err := r.view.ActivePolicies(ctx, ref.Namespace)
		if err != nil {
			return unreadable(ref, "the active service policies", err)
		}
		return &reading{part: waap.ActiveList(ref.Namespace, active)}
	case byList:
		return r.fromList(ctx, ref)
	}
	o, err := r.view.Get(ctx, ref)
	switch {
	case fault.Is(err, fault.NotFound):
		return missing(ref)
	case err != nil:
		return unreadable(ref, ref.String(), err)
	}
	return &reading{part: r.compile(o)}
}

// fromList calls an object missing only if a complete list lacks it.
func (r *resolver) fromList(ctx context.Context, ref object.Ref) *reading {
	parts, err := r.compiled.lists.get(shelfOf(ref), func() (map[string]*waap.Part, error) {
		parts := map[string]*waap.Part{}
		all := xc.Selection{Kind: ref.Kind, Namespace: ref.Namespace, Specs: waap.NeedsSpec(ref.Kind)}
		err := r.view.XC.Each(ctx, all, func(_ context.Context, o xc.Object) error {
			parts[o.Name] = compile(o)
			return nil
		})
		return parts, err
	})
	if part, ok := parts[ref.Name]; ok {
		return &reading{part: part}
	}
	if err != nil {
		return unreadable(ref, "the "+string(ref.Kind)+" list", err)
	}
	return missing(ref)
}

func missing(ref object.Ref) *reading {
	err := waap.ErrMissing
	if strings.HasPrefix(ref.Name, "ves-io-") {
		err = fault.New(fault.NotFound, "it is not in the tenant's list, and may be one of F5's own").Then("look at it in the XC console")
	}
	return &reading{part: waap.Absent(ref, err)}
}

// compile does the work once for the Views before and after a plan.
func (r *resolver) compile(o xc.Object) *waap.Part {
	work := func() (*waap.Part, error) { return compile(o), nil }
	if _, drafted := r.view.drafts[o.Ref]; drafted {
		part, _ := r.compiled.drafts.get(o.Content(), work)
		return part
	}
	part, _ := r.compiled.parts.get(o.Ref, work)
	return part
}

func compile(o xc.Object) *waap.Part {
	return waap.Compile(waap.Object{Ref: o.Ref, Labels: o.Labels, Disabled: o.Disabled, Changed: o.Changed(), Decode: o.Decode})
}
