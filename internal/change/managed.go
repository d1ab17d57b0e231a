package change

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxHCLBytes leaves most of a result for the plan itself.
const maxHCLBytes = 8000

// warnIfManaged warns that a tool such as Terraform will undo a plan, and gives the plan
// the HCL that prevents it. It makes no request, since drafting has read the objects.
func warnIfManaged(ctx context.Context, view *tenant.View, p *plan.Plan, drafts []plan.Draft) {
	var managers []terraform.Manager
	managed := map[terraform.Manager][]string{}
	var edits, creations []terraform.Edit
	for _, draft := range drafts {
		edit := terraform.Edit{Target: draft.Base.Ref, Before: draft.Base.Doc, After: draft.After}
		if !draft.Base.Exists() {
			creations = append(creations, edit)
			continue
		}
		manager, isManaged := managerOf(ctx, view, edit.Target)
		if !isManaged {
			continue
		}
		if managed[manager] == nil {
			managers = append(managers, manager)
		}
		managed[manager] = append(managed[manager], edit.Target.ID())
		if manager.MayBeTerraform {
			edits = append(edits, edit)
		}
	}

	for _, manager := range managers {
		p.Warnings = append(p.Warnings, managedWarning(manager, managed[manager]))
	}
	if len(edits) == 0 {
		return
	}
	// The changed objects may refer to the new ones, so those belong in the code too.
	lines := terraform.HCL(append(creations, edits...))
	if len(object.Encode(lines)) > maxHCLBytes {
		p.Warnings = append(p.Warnings, "The HCL for this plan is too long to show. Make smaller plans to get it.")
		return
	}
	p.Terraform = lines
}

func managerOf(ctx context.Context, view *tenant.View, target object.Ref) (terraform.Manager, bool) {
	if target.Kind == waap.ActivePolicies {
		return terraform.Manager{}, false // the list has no labels and no creator
	}
	current, err := view.Get(ctx, target)
	if err != nil {
		return terraform.Manager{}, false
	}
	return terraform.ManagerOf(current.Labels, current.Creator)
}

func managedWarning(manager terraform.Manager, names []string) string {
	switch {
	case manager.Label == "":
		return fmt.Sprintf("A service credential created %s, so Terraform or a pipeline may manage it. If so, the next apply will undo this change unless it is also made in that code.", prose.Few(names))
	case manager.MayBeTerraform:
		return fmt.Sprintf("Terraform manages %s (label %q). Its next apply will undo this change unless it is also made in the Terraform code.", prose.Few(names), manager.Label)
	}
	return fmt.Sprintf("Another tool manages %s (label %q). Its next apply will undo this change unless it is also made there.", prose.Few(names), manager.Label)
}
