package edit

import (
	"cmp"
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file finds the objects that a site is to refer to. Each may be in the site's namespace or in the shared one.

const sharedNamespace = "shared"

// FindPolicy finds a service policy that a site can use. namespace may be empty.
func FindPolicy(ctx context.Context, view *tenant.View, site object.Ref, namespace, name string) (object.Ref, error) {
	ref := object.Ref{Kind: catalog.ServicePolicy, Namespace: cmp.Or(namespace, sharedNamespace), Name: name}
	if waap.IsBuiltInPolicy(name) && ref.Protected() {
		return ref, nil
	}
	if ref.Namespace != site.Namespace && ref.Namespace != sharedNamespace {
		return ref, fault.Invalid("a load balancer in %s cannot use a policy of %.64q", site.Namespace, namespace).Then("use one of its own namespace, or of shared")
	}
	ref.Namespace = namespace
	return findOwnOrShared(ctx, view, site, ref)
}

// FindFirewall finds a firewall for a site. namespace may be empty. XC may accept a reference to
// nothing, so one that is known not to exist is refused. One that was named in full and cannot be
// read is left to the risk assessment.
func FindFirewall(ctx context.Context, view *tenant.View, site object.Ref, namespace, name string) (object.Ref, error) {
	if err := CheckName(name); err != nil {
		return object.Ref{}, err
	}
	ref, err := findOwnOrShared(ctx, view, site, object.Ref{Kind: catalog.AppFirewall, Namespace: namespace, Name: name})
	isGuess := namespace == "" && ref.Namespace != site.Namespace
	isOutOfBounds := fault.Is(err, fault.NamespaceForbidden) && ref.Namespace != sharedNamespace
	if fault.Is(err, fault.NotFound) || isOutOfBounds || isGuess {
		return ref, err
	}
	return ref, nil
}

// findOwnOrShared reads an object. If wanted has no namespace, it tries the site's, and then the shared one.
func findOwnOrShared(ctx context.Context, view *tenant.View, site, wanted object.Ref) (object.Ref, error) {
	ref := wanted
	ref.Namespace = cmp.Or(wanted.Namespace, site.Namespace)
	_, err := view.Get(ctx, ref)
	if wanted.Namespace != "" || !fault.Is(err, fault.NotFound) || !view.XC.Allows(sharedNamespace) {
		return ref, err
	}
	wanted.Namespace = sharedNamespace
	_, sharedErr := view.Get(ctx, wanted)
	if fault.Is(sharedErr, fault.NotFound) {
		return ref, err
	}
	return wanted, sharedErr
}
