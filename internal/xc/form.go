package xc

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// f5Tenant owns the objects that F5 provides.
const f5Tenant = "ves-io"

// Form reads the replace form of an object that was listed or read, in order to change it,
// and refuses one that must not be changed. Only that form keeps secrets, but it lacks the
// uid and the owner, which come from o.
func (r *Reader) Form(ctx context.Context, o Object) (object.Form, error) {
	//guard:generated-object o.Owner != nil => false
	if o.Owner != nil {
		return object.Form{Ref: o.Ref}, fault.New(fault.KindNotWritable, "XC generated %s from a %s, and would overwrite any change", o.Ref, o.Owner.Kind).
			Then("change its parent")
	}
	if o.Tenant == f5Tenant {
		return object.Form{Ref: o.Ref}, fault.New(fault.KindNotWritable, "%s belongs to F5", o.Ref).Then("create an object of your own")
	}
	return r.Reread(ctx, o.PreviewForm())
}

// Reread returns the current version of an earlier form, in one request.
// With an error, the form has only its Ref.
func (r *Reader) Reread(ctx context.Context, earlier object.Form) (object.Form, error) {
	form := object.Form{Ref: earlier.Ref}
	if err := plan.Writable(form.Ref); err != nil {
		return form, err
	}
	if form.Kind == catalog.ActivePolicies {
		return r.activePoliciesForm(ctx, form.Ref)
	}
	// The version that counts stands beside replace_form; the one inside is empty.
	var reply struct {
		Version string     `json:"resource_version"`
		Form    object.Doc `json:"replace_form"`
	}
	if err := r.get(ctx, form.Ref, "FOR_REPLACE", &reply); err != nil {
		return form, err
	}
	metadata := object.At[object.Doc](reply.Form, "metadata")
	spec := object.At[object.Doc](reply.Form, "spec")
	if metadata["name"] != form.Name || spec == nil {
		return form, fault.New(fault.ResponseInvalid, "XC gave no complete replace form for %s", form.Ref).Then("try again")
	}
	form.UID = earlier.UID
	form.ReadDigest = earlier.ReadDigest
	form.Version = reply.Version
	form.Doc = object.Doc{"metadata": metadata, "spec": spec}
	return form, nil
}

// PreviewForm returns the object in the shape of a form, for judging a change to it. It cannot
// be sent: it has no version, XC has stripped its secrets, and it has read-only members.
func (o Object) PreviewForm() object.Form {
	var spec object.Doc
	_ = object.Decode(o.spec, &spec) // a missing spec stays nil, and a change to it then fails
	metadata := object.Normalize(object.Doc{
		"name": o.Name, "namespace": o.Namespace, "description": o.Description,
		"labels": o.Labels, "annotations": o.Annotations, "disable": o.Disabled,
	})
	// With %v, a map that is absent reads the same as one that is empty.
	content := fmt.Appendf(nil, "%q %v %q %q %v %v %t %s", o.UID, o.Owner, o.Modified, o.Description, o.Labels, o.Annotations, o.Disabled, object.Encode(spec))
	return object.Form{Ref: o.Ref, UID: o.UID, Doc: object.Doc{"metadata": metadata, "spec": spec}, ReadDigest: object.Digest(content)}
}
