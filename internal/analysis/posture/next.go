package posture

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Why a person must act, for the checks that no tool helps with.
const (
	needsKeyOrDNS = "This server handles no private key and no DNS zone, so a person must do it in the XC console or at the DNS provider."
	paidAddOn     = "It is a paid add-on, which this server never turns on, so a person must do it in the XC console."
	needsAccess   = "Only a person can give this user or this server more access."
	notEdited     = "No tool here edits that setting, so a person must do it in the XC console."
)

// A followUp returns the call that helps with a finding of a site.
type followUp func(site object.Ref, f Finding) plan.Call

// onSite makes the follow-up that calls a tool for the site.
func onSite(tool, why string) followUp {
	return func(site object.Ref, _ Finding) plan.Call {
		return plan.Call{Tool: tool, Why: why, Arguments: map[string]any{"load_balancer": site.ID()}}
	}
}

var (
	reviewRules  = onSite("review_exceptions", "whether the rule is used, and the call that removes it")
	listPolicies = onSite("get_active_service_policies", "the policies in force, in order")
)

func listFirewalls(site object.Ref, _ Finding) plan.Call {
	arguments := map[string]any{"kind": string(catalog.AppFirewall), "namespace": site.Namespace}
	return plan.Call{Tool: "list_objects", Why: "to choose a firewall for plan_set_lb_waf", Arguments: arguments}
}

func assessReadiness(_ object.Ref, f Finding) plan.Call {
	arguments := map[string]any{"namespace": f.Evidence.Namespace, "name": f.Evidence.Name}
	return plan.Call{Tool: "assess_blocking_readiness", Why: "whether it can start to block", Arguments: arguments}
}

func tryRateLimit(site object.Ref, _ Finding) plan.Call {
	arguments := map[string]any{"load_balancer": site.ID(), "limit": 600, "per": "minute"}
	return plan.Call{Tool: "plan_set_rate_limit", Why: "a first guess; its impact shows whom it would limit", Arguments: arguments}
}

// Next returns the call that fixes a site's finding or helps to. If there is none, manual
// says why a person must act.
func (f Finding) Next(site object.Ref) (call *plan.Call, manual string) {
	check, _ := FindCheck(f.ID) // a finding has the ID of its check
	switch {
	case f.Obstacle != "":
		return nil, f.Obstacle
	case check.Repairable():
		return &plan.Call{Tool: "plan_fix_finding", Arguments: map[string]any{"finding": f.ID, "load_balancer": site.ID()}}, ""
	case check.next != nil:
		return new(check.next(site, f)), ""
	}
	return nil, check.Manual
}
