package tools

import (
	"reflect"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func coreTools() []tool.Tool {
	return topic(catalog.Core,
		tool.Read("list_supported_kinds", "List kinds",
			"List the kinds of XC object that list_objects and get_object can read.",
			listSupportedKinds),
		tool.Read("list_namespaces", "List namespaces",
			"List the namespaces that this server may read, and whether each exists.",
			listNamespaces),
		tool.Read("list_objects", "List objects",
			"List the configuration objects of one kind, by name.",
			listObjects),
		tool.Read("get_object", "Get an object",
			"Read one configuration object: a summary (default), its spec with secrets masked, or what refers to it.",
			getObject),
		tool.Plan(createObject, "Plan a new object",
			"Plan creating an app_firewall, waf_exclusion_policy, service_policy, ip_prefix_set, rate_limiter, rate_limiter_policy or healthcheck. It cannot be reverted.",
			planCreate),
		tool.PlanSeveral(planRevert, "Plan a revert",
			"Plan undoing an applied plan, keeping later changes.",
			planRevertChange),
		tool.Tool{
			Name: ApplyPlan, Title: "Apply a plan", Arguments: reflect.TypeFor[ApplyArgs](),
			Description: "Apply a plan made by a plan_* tool. The server shows the person the whole diff to confirm, in a form or at a link; " +
				"you cannot answer for them. After approval_pending, show the link and call again. A plan expires in minutes.",
		},
	)
}
