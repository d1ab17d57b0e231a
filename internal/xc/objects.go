package xc

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// An Object is a configuration object as read. Its spec comes out only masked, or through a typed
// view, which is a struct with just the members that its reader needs.
type Object struct {
	object.Ref
	// UID tells the object from an earlier one of the same name. A draft has none.
	UID string
	// Tenant is the ID of the tenant that owns it, which is F5's for F5's own objects.
	Tenant      string
	Description string
	Labels      map[string]string
	Annotations map[string]string
	Disabled    bool
	// Owner is the parent from which XC generated the object, if any.
	Owner *object.Ref
	// Created and Modified are RFC 3339, or empty.
	Created, Modified string
	Creator           string

	spec json.RawMessage
}

// Decode fills a typed view from the spec.
func (o Object) Decode(view any) error {
	err := object.Decode(o.spec, view)
	if err != nil || string(o.spec) == "null" {
		return o.badSpec(err)
	}
	return nil
}

func (o Object) badSpec(cause error) error {
	return fault.New(fault.ResponseInvalid, "the spec of %s is missing or has a shape that this server does not know", o.Ref).
		Then("look at it in the XC console").Because(cause)
}

// Spec returns the spec with its secrets masked.
func (o Object) Spec() (object.Doc, error) {
	var spec object.Doc
	if err := o.Decode(&spec); err != nil {
		return nil, err
	}
	//guard:mask-spec sanitize.Object(o.Kind, object.Doc{"spec": spec}) =>
	sanitize.Object(o.Kind, object.Doc{"spec": spec})
	return spec, nil
}

type metadata struct {
	Description string            `json:"description"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Disable     bool              `json:"disable"`
}

type systemMetadata struct {
	UID      string      `json:"uid"`
	Tenant   string      `json:"tenant"`
	Created  string      `json:"creation_timestamp"`
	Modified string      `json:"modification_timestamp"`
	Creator  string      `json:"creator_id"`
	Owner    *object.Ref `json:"owner_view"`
}

type getReply struct {
	Metadata metadata        `json:"metadata"`
	System   systemMetadata  `json:"system_metadata"`
	Spec     json.RawMessage `json:"spec"`
}

func (g getReply) object(ref object.Ref) Object {
	return Object{
		Ref: ref, UID: g.System.UID, Tenant: g.System.Tenant, Description: g.Metadata.Description, Disabled: g.Metadata.Disable,
		Labels: sanitize.Labels(g.Metadata.Labels), Annotations: sanitize.Labels(g.Metadata.Annotations),
		Owner: g.System.Owner, Created: g.System.Created, Modified: g.System.Modified, Creator: g.System.Creator,
		spec: g.Spec,
	}
}

// Drafted returns the object that XC would hold once form had been written, at that time.
func Drafted(form object.Form, at time.Time) Object {
	var reply getReply
	_ = object.Convert(form.Doc["metadata"], &reply.Metadata) // what has another shape is left out
	reply.Spec = form.Spec()
	reply.System.Modified = at.UTC().Format(time.RFC3339Nano)
	return reply.object(form.Ref)
}

// Changed returns when the object was last written, or the zero time if XC does not say.
func (o Object) Changed() time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(o.Modified, o.Created))
	return at
}

// get reads one object. format is one of XC's response formats, such as READ, and decides which
// members the reply has.
func (r *Reader) get(ctx context.Context, ref object.Ref, format string, into any) error {
	return r.Query(ctx, Query{
		Op: ref.Kind.Get(), Namespace: ref.Namespace, Name: ref.Name, About: ref.String(),
		Params: url.Values{"response_format": {"GET_RSP_FORMAT_" + format}},
	}, into)
}

// Get reads one object.
func (r *Reader) Get(ctx context.Context, ref object.Ref) (Object, error) {
	if ref.Kind == catalog.ActivePolicies {
		form, err := r.activePoliciesForm(ctx, ref)
		return Object{Ref: ref, spec: form.Spec()}, err
	}
	var reply getReply
	err := r.get(ctx, ref, "READ", &reply)
	return reply.object(ref), err
}

// Referrers are the objects that refer to one.
type Referrers struct {
	Refs []object.Ref
	// Hidden counts those outside the allowed namespaces.
	Hidden int
}

// Referrers asks XC what refers to an object.
func (r *Reader) Referrers(ctx context.Context, ref object.Ref) (Referrers, error) {
	var reply struct {
		Refs []object.Ref `json:"referring_objects"`
	}
	err := r.get(ctx, ref, "REFERRING_OBJECTS", &reply)
	total := len(reply.Refs)
	visible := slices.DeleteFunc(reply.Refs, func(ref object.Ref) bool { return !r.Allows(ref.Namespace) })
	slices.SortFunc(visible, func(a, b object.Ref) int { return cmp.Compare(a.String(), b.String()) })
	return Referrers{Refs: visible, Hidden: total - len(visible)}, err
}
