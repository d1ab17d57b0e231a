package xc

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// ActivePolicies returns a namespace's service policies, in order.
func (r *Reader) ActivePolicies(ctx context.Context, namespace string) ([]object.Ref, error) {
	var reply struct {
		Policies []waap.Reference `json:"service_policies"`
	}
	err := r.readActivePolicies(ctx, namespace, &reply)
	return waap.ResolveAll(reply.Policies, catalog.ServicePolicy, namespace), err
}

func (r *Reader) readActivePolicies(ctx context.Context, namespace string, into any) error {
	return r.Query(ctx, Query{Op: catalog.ActiveServicePolicies, Namespace: namespace, About: "the active service policies of " + namespace}, into)
}

// activePoliciesForm reads a namespace's list in the shape of an object, so that a plan can
// change it like one. XC gives it no metadata, no uid and no version.
func (r *Reader) activePoliciesForm(ctx context.Context, ref object.Ref) (object.Form, error) {
	var reply object.Doc
	if err := r.readActivePolicies(ctx, ref.Namespace, &reply); err != nil {
		return object.Form{Ref: ref}, err
	}
	spec := object.Doc{"service_policies": append([]any{}, object.At[[]any](reply, "service_policies")...)}
	return object.Form{Ref: ref, Doc: object.Doc{"metadata": object.Doc{}, "spec": spec}}, nil
}
