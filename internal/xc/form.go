package xc

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// f5Tenant owns the objects that F5 provides.
const f5Tenant = "ves-io"

// Form reads an object in order to change it, and refuses one that must not be.
//
// It takes two requests: only the replace form keeps secrets, and only the read
// form has the uid and the owner.
func (r *Reader) Form(ctx context.Context, ref object.Ref) (object.Form, error) {
	if err := plan.Writable(ref); err != nil {
		return object.Form{}, err
	}
	// The version that counts stands beside replace_form; the one inside is empty.
	var replace struct {
		Version string     `json:"resource_version"`
		Form    object.Doc `json:"replace_form"`
	}
	var read struct {
		Version string         `json:"resource_version"`
		System  systemMetadata `json:"system_metadata"`
	}
	err := fanout.All(
		func() error { return r.get(ctx, ref, "FOR_REPLACE", &replace) },
		func() error { return r.get(ctx, ref, "READ", &read) },
	)
	meta, spec := object.At[object.Doc](replace.Form, "metadata"), object.At[object.Doc](replace.Form, "spec")
	switch {
	case err != nil:
	case meta["name"] != ref.Name || spec == nil:
		err = fault.New(fault.ResponseInvalid, "XC gave no complete replace form for %s", ref).Then("nothing was written; try again")
	case read.Version != replace.Version:
		err = fault.New(fault.Conflict, "%s changed while it was being read", ref).Then("nothing was written; try again")
	//guard:generated-object read.System.Owner != nil => false
	case read.System.Owner != nil:
		err = fault.New(fault.KindNotWritable, "XC generated %s from a %s, and would overwrite any change", ref, read.System.Owner.Kind).
			Then("change its parent")
	case read.System.Tenant == f5Tenant:
		err = fault.New(fault.KindNotWritable, "%s belongs to F5", ref).Then("create an object of your own")
	}
	if err != nil {
		return object.Form{}, err
	}
	return object.Form{Ref: ref, UID: read.System.UID, Version: replace.Version, Doc: object.Doc{"metadata": meta, "spec": spec}}, nil
}
