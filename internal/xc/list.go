package xc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Selection says which objects to list.
type Selection struct {
	Kind      catalog.Kind
	Namespace string
	// Labels is a Kubernetes-style selector.
	Labels string
	// Specs asks for every object's spec in the same request.
	Specs bool
}

func (s Selection) query() Query {
	q := Query{Op: s.Kind.List(), Namespace: s.Namespace, Params: url.Values{}, About: "the " + string(s.Kind) + " list of " + s.Namespace}
	if s.Specs {
		q.Params.Set("report_fields", "")
	}
	if s.Labels != "" {
		q.Params.Set("label_filter", s.Labels)
	}
	return q
}

type listItem struct {
	metadata
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	UID       string          `json:"uid"`
	Tenant    string          `json:"tenant"`
	Disabled  bool            `json:"disabled"`
	Owner     *object.Ref     `json:"owner_view"`
	System    systemMetadata  `json:"system_metadata"`
	Spec      json.RawMessage `json:"get_spec"`
}

func (item listItem) object(s Selection) Object {
	// A list item has at its top what a Get has in its metadata and system metadata.
	reply := getReply{Metadata: item.metadata, System: item.System, Spec: item.Spec}
	reply.Metadata.Disable = item.Disabled
	reply.System.UID = cmp.Or(item.UID, item.System.UID)
	reply.System.Tenant = cmp.Or(item.Tenant, item.System.Tenant)
	reply.System.Owner = cmp.Or(item.Owner, item.System.Owner)
	return reply.object(object.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: item.Name})
}

func (o Object) lacksSpec() bool {
	// Other kinds can be all defaults, but a load balancer has domains.
	impossiblyEmpty := waap.IsLoadBalancer(o.Kind) && string(o.spec) == "{}"
	return len(o.spec) == 0 || string(o.spec) == "null" || impossiblyEmpty
}

// Each calls visit for the objects of one namespace as they arrive, one at a time and
// in no order, so a list of any length takes little memory. It may first wait for
// other lists to end. visit may read more, with the context that it gets.
//
// After an error, visit may have seen some of the objects. If it saw none, the
// namespace may not exist: see [Reader.Verify].
func (r *Reader) Each(ctx context.Context, s Selection, visit func(context.Context, Object) error) error {
	return r.client.budget.list(ctx, func(ctx context.Context) error { return r.EachNow(ctx, s, visit) })
}

// EachNow is [Reader.Each] without the wait for other lists. It is for a list that an open
// list may be waiting for, where queueing behind that one would never end.
func (r *Reader) EachNow(ctx context.Context, s Selection, visit func(context.Context, Object) error) error {
	req, err := r.request(s.query())
	if err != nil {
		return err
	}
	var withoutSpec []object.Ref
	leftOut, err := r.client.streamList(ctx, r.token, req, func(item listItem) error {
		// XC mixes in objects of other namespaces, which may not be allowed.
		//guard:foreign-items item.Namespace != s.Namespace => false
		if item.Namespace != s.Namespace {
			return nil
		}
		o := item.object(s)
		if s.Specs && o.lacksSpec() {
			withoutSpec = append(withoutSpec, o.Ref)
			return nil
		}
		return visit(ctx, o)
	})
	if err != nil {
		return err
	}
	if err := r.getEach(ctx, withoutSpec, visit); err != nil {
		return err
	}
	if leftOut > 0 {
		return fault.New(fault.UpstreamError, "XC left %d objects out of %s", leftOut, req.about).Then("look for them in the XC console")
	}
	return nil
}

// getEach reads the objects that XC listed without the specs that were asked for.
func (r *Reader) getEach(ctx context.Context, refs []object.Ref, visit func(context.Context, Object) error) error {
	const atOnce = 16
	for batch := range slices.Chunk(refs, atOnce) {
		var failure error
		results := fanout.Map(batch, func(ref object.Ref) (Object, error) { return r.Get(ctx, ref) })
		for _, got := range results {
			switch {
			case fault.Is(got.Err, fault.NotFound): // deleted since it was listed
			case got.Err != nil:
				failure = got.Err
			case got.Value.lacksSpec():
				failure = got.Value.badSpec(nil)
			default:
				if err := visit(ctx, got.Value); err != nil {
					return err
				}
			}
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

// List returns the objects that [Reader.Each] visits, sorted by name. With an error it may
// return some of them. Since it holds them all, the limit on a reply's size applies to their total.
func (r *Reader) List(ctx context.Context, s Selection) ([]Object, error) {
	const bytesPerObject = 256 // roughly, besides its description and spec
	var objects []Object
	room := r.client.config.MaxResponseBytes
	err := r.Each(ctx, s, func(_ context.Context, o Object) error {
		room -= int64(bytesPerObject + len(o.Description) + len(o.spec))
		if room < 0 {
			return r.client.tooLarge(request{about: s.query().About})
		}
		objects = append(objects, o)
		return nil
	})
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.Name, b.Name) })
	return objects, err
}

// First returns the first object of a list, or the zero Object, and reads no further. Unlike
// [Reader.Each], it does not fetch a spec that XC left out of the list.
func (r *Reader) First(ctx context.Context, s Selection) (first Object, err error) {
	req, err := r.request(s.query())
	if err != nil {
		return Object{}, err
	}
	enough := errors.New("one is enough")
	_, err = r.client.streamList(ctx, r.token, req, func(item listItem) error {
		if item.Namespace != s.Namespace {
			return nil
		}
		first = item.object(s)
		return enough
	})
	if first.Name != "" {
		return first, nil
	}
	return first, err
}
