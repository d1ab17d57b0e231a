package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type createArgs struct {
	Kind        string            `json:"kind" case:"lower"`
	Namespace   string            `json:"namespace" case:"lower"`
	Name        string            `json:"name" case:"lower"`
	Spec        object.Doc        `json:"spec" jsonschema:"XC's shape, as get_object shows it"`
	Description string            `json:"description,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	tool.AddTo
}

func planCreate(ctx context.Context, call *tool.Call, in createArgs) (*edit.Draft, error) {
	kind, err := call.Kind(in.Kind)
	if err != nil {
		return nil, err
	}
	if !kind.Creatable() {
		creatable := slices.DeleteFunc(catalog.Kinds(), func(k catalog.Kind) bool { return !k.Creatable() })
		return nil, fault.New(fault.KindNotWritable, "objects of kind %s cannot be created", kind).
			Then("those that can are %s", prose.List(prose.Each(creatable, func(k catalog.Kind) string { return string(k) })))
	}
	ref := object.Ref{Kind: kind, Namespace: in.Namespace, Name: in.Name}
	d := edit.Start(object.Form{Ref: ref}, call.Now)
	if err := cmp.Or(plan.Writable(ref), call.XC.Permit(ref.Namespace)); err != nil {
		return nil, err
	}
	if err := d.Create(in.Spec, in.Description, in.Labels, prefixLimit(call)); err != nil {
		return nil, err
	}
	_, err = call.Get(ctx, ref)
	switch {
	case err == nil:
		return nil, fault.New(fault.Conflict, "%s already exists", ref).Then("choose another name; an object is never replaced whole")
	case !fault.Is(err, fault.NotFound):
		return nil, err
	}
	return d, call.XC.Verify(ctx, ref.Namespace)
}
