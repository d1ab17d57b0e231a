package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type policyArgs struct {
	LoadBalancer    tool.List `json:"load_balancer" jsonschema:"Names, * or labels"`
	Name            string    `json:"name" case:"lower"`
	PolicyNamespace string    `json:"policy_namespace,omitempty" case:"lower"`
	Position        string    `json:"position,omitempty" jsonschema:"first (default), last or a number" case:"lower"`
	Detach          bool      `json:"detach,omitempty"`
	Namespace       string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planAttachPolicy(ctx context.Context, call *tool.Call, in policyArgs) ([]*edit.Draft, error) {
	// Results name a policy as namespace/name, and people copy that.
	in.PolicyNamespace, in.Name = tenant.CutNamespace(in.PolicyNamespace, in.Name)
	position, badPosition := edit.ParsePosition(in.Position)
	if in.Detach && in.Position != "" {
		badPosition = fault.Invalid("a policy that is detached has no position").Then("give either position or detach")
	}
	drafts, err := draftListed(ctx, call, in.Namespace, in.LoadBalancer, edit.CheckName(in.Name), badPosition)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, d := range drafts {
		err := editPolicyList(ctx, call, d, in, position)
		if fault.Is(err, fault.NoChange) && len(drafts) > 1 {
			// One site that is already as asked does not hold up the others.
			*d = *edit.Start(d.Base, call.Now)
			d.Warn("%s.", fault.From(err).What)
			continue
		}
		failures = append(failures, err)
	}
	if err := fault.Join(failures...); err != nil {
		return nil, err
	}
	return drafts, edit.VisitPlannedSites(ctx, call, drafts, (*edit.Draft).WarnOfPolicyOrder)
}

// editPolicyList attaches the policy to one site, or detaches it.
func editPolicyList(ctx context.Context, call *tool.Call, d *edit.Draft, in policyArgs, position int) error {
	choice, _, err := edit.Views[waap.PolicyChoice](d)
	var inherited []object.Ref
	if err == nil && choice.InheritsPolicies() {
		inherited, err = call.ActivePolicies(ctx, d.Base.Namespace)
	}
	if err != nil {
		return err
	}
	if in.Detach {
		return d.DetachPolicy(in.PolicyNamespace, in.Name, inherited, call.User.Tenant)
	}
	policy, err := edit.FindPolicy(ctx, call.View, d.Base.Ref, in.PolicyNamespace, in.Name)
	if err != nil {
		return err
	}
	return d.AttachPolicy(policy, position, inherited, call.User.Tenant)
}
