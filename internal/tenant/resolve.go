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

// A partRead is the outcome of reading one part.
type partRead struct {
	part *waap.Part
	// gap is set if the part could not be read. One that does not exist is no gap.
	gap *fault.Gap
}

// A partCache holds the parts of the tenant as it is, which all Sites of a call share.
type partCache struct {
	lists memo[collection, map[string]*waap.Part]

	mu    sync.RWMutex
	reads map[object.Ref]partRead
	// wanted has the names that Sites have needed from each collection.
	wanted map[collection]map[string]bool
}

func (c *partCache) find(ref object.Ref) (partRead, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	read, ok := c.reads[ref]
	return read, ok
}

// add stores a read, unless one of that part is stored already. It returns the stored one.
func (c *partCache) add(read partRead) partRead {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier, ok := c.reads[read.part.Ref]; ok {
		return earlier
	}
	if c.reads == nil {
		c.reads = map[object.Ref]partRead{}
	}
	c.reads[read.part.Ref] = read
	return read
}

// want records that parts are needed. For each of their collections, it reports whether the
// call has now needed so many that one list is cheaper than a Get for each.
func (c *partCache) want(refs []object.Ref) map[collection]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted == nil {
		c.wanted = map[collection]map[string]bool{}
	}
	worthListing := map[collection]bool{}
	for _, ref := range refs {
		from := collectionOf(ref)
		if c.wanted[from] == nil {
			c.wanted[from] = map[string]bool{}
		}
		c.wanted[from][ref.Name] = true
		worthListing[from] = len(c.wanted[from]) > maxGets
	}
	return worthListing
}

// A resolver turns load balancers into Sites, by reading what they refer to.
type resolver struct {
	view *View
	// wanted says which kinds of part are read.
	wanted func(catalog.Kind) bool
	// byList reads every part from its collection's list. It is for many Sites, whose
	// requests must not grow with their number.
	byList bool
}

// resolve reads what the load balancer refers to, then what that refers to, and so on.
// It also returns the parts that could not be read.
func (r resolver) resolve(ctx context.Context, lb *waap.Part) (*waap.Site, []partRead) {
	for {
		var unread []partRead
		site := waap.NewSite(lb, func(ref object.Ref) *waap.Part {
			if !r.wanted(ref.Kind) {
				return nil
			}
			read, _ := r.view.knownPart(ref)
			if read.gap != nil {
				unread = append(unread, read)
			}
			return read.part
		})
		needs := slices.DeleteFunc(site.Needs(), func(ref object.Ref) bool { return !r.wanted(ref.Kind) })
		if len(needs) == 0 {
			return site, unread
		}
		r.readParts(ctx, needs)
	}
}

// siteOf is resolve, with what could not be read noted as the View's gaps.
func (r resolver) siteOf(ctx context.Context, lb *waap.Part) *waap.Site {
	site, unread := r.resolve(ctx, lb)
	for _, read := range unread {
		r.view.addGaps(*read.gap)
	}
	return site
}

// knownPart returns a part that is drafted or has been read. It makes no request.
func (v *View) knownPart(ref object.Ref) (partRead, bool) {
	if draft, ok := v.drafts[ref]; ok {
		return partRead{part: draft.part()}, true
	}
	return v.actual().parts.find(ref)
}

// readParts reads parts concurrently, into the cache.
func (r resolver) readParts(ctx context.Context, refs []object.Ref) {
	actual := r.view.actual()
	worthListing := actual.parts.want(refs)
	results := fanout.Map(refs, func(ref object.Ref) (partRead, error) {
		from := collectionOf(ref)
		switch {
		case ref.Kind == waap.ActivePolicies:
			return actual.readActivePolicies(ctx, ref), nil
		case r.byList, actual.parts.lists.has(from):
			return actual.readListedPart(ctx, ref), nil
		case worthListing[from] && !actual.objects.has(ref):
			return actual.readListedPart(ctx, ref), nil
		default:
			return actual.readPart(ctx, ref), nil
		}
	})
	for _, result := range results {
		if result.Err != nil { // the read panicked
			result.Value = unreadablePart(result.Item, result.Item.String(), result.Err)
		}
		actual.parts.add(result.Value)
	}
}

func (v *View) readActivePolicies(ctx context.Context, ref object.Ref) partRead {
	active, err := v.ActivePolicies(ctx, ref.Namespace)
	if err != nil {
		return unreadablePart(ref, "the active service policies", err)
	}
	return partRead{part: waap.ActiveList(ref.Namespace, active)}
}

func (v *View) readPart(ctx context.Context, ref object.Ref) partRead {
	o, err := v.Get(ctx, ref)
	switch {
	case fault.Is(err, fault.NotFound):
		return missingPart(ref)
	case err != nil:
		return unreadablePart(ref, ref.String(), err)
	}
	return partRead{part: compile(o)}
}

// readListedPart takes a part from its collection's list, which the call reads once. The
// part is missing only if the whole list was read and lacks it.
func (v *View) readListedPart(ctx context.Context, ref object.Ref) partRead {
	byName, err := v.parts.lists.get(collectionOf(ref), func() (map[string]*waap.Part, error) {
		byName := map[string]*waap.Part{}
		all := xc.Selection{Kind: ref.Kind, Namespace: ref.Namespace, Specs: waap.NeedsSpec(ref.Kind)}
		// Lists of load balancers that are being read wait for this one, so it must not queue behind them.
		err := v.XC.EachNow(ctx, all, func(_ context.Context, o xc.Object) error {
			byName[o.Name] = compile(o)
			return nil
		})
		return byName, err
	})
	if part, ok := byName[ref.Name]; ok {
		return partRead{part: part}
	}
	if err != nil {
		return unreadablePart(ref, "the "+string(ref.Kind)+" list", err)
	}
	return missingPart(ref)
}

func unreadablePart(ref object.Ref, what string, err error) partRead {
	gap := fault.NewGap(ref.Namespace, what, err)
	return partRead{part: waap.Absent(ref, err), gap: &gap}
}

func missingPart(ref object.Ref) partRead {
	err := waap.ErrMissing
	if strings.HasPrefix(ref.Name, "ves-io-") {
		err = fault.New(fault.NotFound, "it is not in the tenant's list, and may be one of F5's own").Then("look at it in the XC console")
	}
	return partRead{part: waap.Absent(ref, err)}
}

func compile(o xc.Object) *waap.Part {
	return waap.Compile(waap.Object{Ref: o.Ref, Labels: o.Labels, Disabled: o.Disabled, Changed: o.Changed(), Decode: o.Decode})
}
