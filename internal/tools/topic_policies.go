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
		tool.Plan("plan_block_client", "Plan blocking a client",
			"Plan blocking an address, prefix or AS on one load balancer for a limited time, with the traffic it would hit. investigate_client shows where it got through.",
			planBlockClient),
		tool.Plan("plan_unblock_client", "Plan unblocking a client",
			"Plan removing a rule from a load balancer's blocked_clients; rule_name may also be the blocked address.",
			planUnblockClient),
	)
}
