package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func postureTools() []tool.Tool {
	return topic(catalog.Posture,
		tool.Read("security_briefing", "Security briefing",
			"What needs attention, worst first: attacks that got through, false positives, errors, alerts, changes, expiries. Default: last 24h.",
			securityBriefing),
		tool.Read("get_lb_security_posture", "Security posture",
			"Whether one load balancer's WAF blocks, and each weakness in its configuration, with evidence and a fix.",
			getPosture),
		tool.Read("audit_namespace_security", "Audit a namespace",
			"Find unprotected or weak load balancers: WAF state and findings for each, worst first.",
			auditNamespace),
		tool.Read("review_exceptions", "Review exceptions",
			"Clean up exclusions, trusted and blocked clients and WAF-relaxing policy rules: expired, permanent, broad, shadowed or unused, and the call that removes each. Default: last 7d.",
			reviewExceptions),

		tool.PlanSeveral("plan_fix_finding", "Plan fixing a finding",
			"Plan the fix of a posture finding (HSTS, TLS, IP reputation, API validation...) on the load balancers that have it.",
			planFixFinding),
	)
}
