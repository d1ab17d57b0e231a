package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func policiesTools() []tool.Tool {
	return topic(catalog.Policies,
		tool.Read("get_active_service_policies", "Active policies",
			"The service policies in force for a namespace or a load balancer, in order.",
			getActivePolicies),
		tool.Read("trace_request", "Trace a request",
			"What today's configuration does with one request, described or logged: blocked, allowed or unknown, by which rule, and which WAF it meets.",
			traceRequest),

		tool.Plan("plan_update_ip_prefix_set", "Plan a prefix set change",
			"Plan adding or removing entries of an ip_prefix_set. For a temporary block use plan_block_client.",
			planPrefixSet),
		tool.PlanSeveral("plan_block_client", "Plan blocking clients",
			"Plan blocking clients for a limited time, with the traffic it would hit. One plan covers all clients and load balancers.",
			planBlockClient),
		tool.PlanSeveral("plan_unblock_client", "Plan unblocking a client",
			"Plan removing one block from a load balancer; rule_name may be the address. For several, use plan_remove_rules.",
			planUnblockClient),
		tool.PlanSeveral("plan_trust_client", "Plan trusting clients",
			"Plan letting clients, such as a pentester, skip the WAF for a limited time. It lifts no block or service policy.",
			planTrustClient),
		tool.PlanSeveral("plan_set_rate_limit", "Plan a rate limit",
			"Plan a rate limit for a site or a path, with the clients it would have limited.",
			planSetRateLimit),
		tool.PlanSeveral("plan_add_rule", "Plan a custom rule",
			"Plan a rule for the requests that match all that is given: a virtual patch, a permanent block, or a way past a policy's block "+
				"(allow; the WAF still inspects). log tries it first.",
			planAddRule),
		tool.PlanSeveral("plan_attach_service_policy", "Plan attaching a policy",
			"Plan attaching, moving or detaching a service policy, keeping the others in force.",
			planAttachPolicy),
		tool.PlanSeveral("plan_remove_rules", "Plan removing rules",
			"Plan removing blocks, trusted clients, exclusions, rate limits or custom rules.",
			planRemoveRules),
	)
}
