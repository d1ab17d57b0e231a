package review

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A currentObject is an object as the tenant holds it now.
type currentObject struct {
	// doc has its metadata and spec. It is nil if there is no such object.
	doc object.Doc
	// alwaysExists is set for a namespace's list of policies, which Terraform
	// "creates" by overwriting it.
	alwaysExists bool
	// err says why the object could not be read.
	err error
}

// readCurrent returns the object of each change, in the same order.
func readCurrent(ctx context.Context, view *tenant.View, changes []terraform.Change) []currentObject {
	current := make([]currentObject, len(changes))
	var refs []object.Ref
	var positions []int
	for i, change := range changes {
		target := change.Target
		current[i].err = view.XC.Permit(target.Namespace)
		switch {
		case current[i].err != nil, change.NameUnknown: // it cannot be read
		case target.Kind == waap.ActivePolicies:
			current[i] = readActivePolicies(ctx, view, target.Namespace)
		default:
			refs = append(refs, target)
			positions = append(positions, i)
		}
	}
	for i, read := range view.GetEach(ctx, refs) {
		switch {
		case read.Err == nil:
			current[positions[i]] = documentOf(read.Value)
		case !fault.Is(read.Err, fault.NotFound):
			current[positions[i]].err = read.Err
		}
	}
	return current
}

func documentOf(read xc.Object) currentObject {
	var spec object.Doc
	if err := read.Decode(&spec); err != nil {
		return currentObject{err: err}
	}
	metadata := object.Doc{
		"name":        read.Name,
		"namespace":   read.Namespace,
		"labels":      read.Labels,
		"annotations": read.Annotations,
		"description": read.Description,
		"disable":     read.Disabled,
	}
	return currentObject{doc: object.Doc{"metadata": object.Normalize(metadata), "spec": spec}}
}

func readActivePolicies(ctx context.Context, view *tenant.View, namespace string) currentObject {
	policies, err := view.ActivePolicies(ctx, namespace)
	references := []any{}
	for _, policy := range policies {
		references = append(references, object.Doc{"name": policy.Name, "namespace": policy.Namespace})
	}
	doc := object.Doc{"metadata": object.Doc{"namespace": namespace}, "spec": object.Doc{"service_policies": references}}
	return currentObject{doc: doc, alwaysExists: true, err: err}
}
