package tools

import (
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/catalog"
)

// PlanArgs name a plan.
type PlanArgs struct {
	PlanID Word `json:"plan_id"`
}

// All returns every tool. An entry here is all that a tool needs: its schema,
// annotations, quota, audit and documentation follow from it.
func All() []Tool {
	return slices.Concat(
		topic(catalog.Core,
			Read("list_supported_kinds", "List kinds",
				"List the kinds of XC object that list_objects and get_object can read.",
				listSupportedKinds),
			Read("list_namespaces", "List namespaces",
				"List the namespaces that this server may read, and whether each exists.",
				listNamespaces),
			Read("list_objects", "List objects",
				"List the configuration objects of one kind, by name.",
				listObjects),
			Read("get_object", "Get an object",
				"Read one configuration object: a summary (default), its spec with secrets masked, or what refers to it.",
				getObject),
			Plan(createObject, "Plan a new object",
				"Plan creating an app_firewall, waf_exclusion_policy, service_policy, ip_prefix_set, rate_limiter, rate_limiter_policy or healthcheck. It cannot be reverted.",
				planCreate),
			Plan(planRevert, "Plan a revert",
				"Plan undoing an applied plan, keeping later changes.",
				planRevertChange),
			Tool{
				Name: ApplyPlan, Title: "Apply a plan", Arguments: reflect.TypeFor[PlanArgs](),
				Description: "Apply a plan made by a plan_* tool. The server shows the person the whole diff and they must type a confirmation; " +
					"you cannot answer for them. A plan expires in minutes and is spent by any answer.",
			},
		),
		topic(catalog.LoadBalancing,
			Read("get_lb_dns_info", "DNS info",
				"Where a load balancer's DNS should point, and the records its automatic certificate needs.",
				getDNSInfo),
			Read("get_lb_performance", "Performance",
				"A load balancer's requests, errors and latency over time (default 1h).",
				getPerformance),
			Read("list_certificate_expiry", "Certificate expiry",
				"Automatic, uploaded and inline certificates and their load balancers, soonest expiry first.",
				listCertificates),

			// (diagnose_errors)
			// (diagnose_errors, end)
		),
		topic(catalog.WAF,
			Read("get_waf_signatures_version", "Signature releases",
				"The latest WAF signature releases, and those staged on a load balancer.",
				getSignaturesVersion),

			// (log reads)
			// (log reads, end)

			Plan("plan_set_lb_waf", "Plan attaching a WAF",
				"Plan attaching an app_firewall to a load balancer, or turning its WAF off.",
				planLoadBalancerWAF),
			Plan("plan_set_waf_mode", "Plan a WAF mode",
				"Plan switching a firewall to blocking or monitoring, with the effect on recent traffic.",
				planWAFMode),
			Plan("plan_add_waf_exclusion_rule", "Plan an exclusion",
				"Fix a false positive: plan a WAF exclusion from a support ID alone (narrowest), or from load_balancer and rule. It is placed in first-match order, with what it would let through.",
				planAddExclusion),
			Plan("plan_remove_waf_exclusion_rule", "Plan removing an exclusion",
				"Plan removing a WAF exclusion rule from a load balancer or its exclusion policy.",
				planRemoveExclusion),
		),
		topic(catalog.Policies,
			Read("get_active_service_policies", "Active policies",
				"The service policies in force for a namespace or a load balancer, in order.",
				getActivePolicies),

			Plan("plan_update_ip_prefix_set", "Plan a prefix set change",
				"Plan adding or removing entries of an ip_prefix_set. For a temporary block use plan_block_client.",
				planPrefixSet),
			Plan("plan_block_client", "Plan blocking a client",
				"Plan blocking an address, prefix or AS on one load balancer for a limited time, with the traffic it would hit.",
				planBlockClient),
			Plan("plan_unblock_client", "Plan unblocking a client",
				"Plan removing a rule from a load balancer's blocked_clients.",
				planUnblockClient),
		),
		topic(catalog.DDoS,
			Read("get_lb_dos_mitigation_rules", "DoS rules",
				"Whom a load balancer's automatic and manual DDoS rules block.",
				getDoSRules),
		),
		topic(catalog.APISecurity,
			Read("list_api_endpoints", "API endpoints",
				"A load balancer's discovered and shadow API endpoints, riskiest first.",
				listEndpoints),
		),
		topic(catalog.Observability),// (alerts)
		// (alerts, end)

		topic(catalog.EventsLogs),// (log reads)
		// (log reads, end)

		topic(catalog.Posture,
			Read("get_lb_security_posture", "Security posture",
				"Whether one load balancer's WAF blocks, and each weakness in its configuration, with evidence and a fix.",
				getPosture),
			Read("audit_namespace_security", "Audit a namespace",
				"Find unprotected or weak load balancers: WAF state and findings for each, worst first.",
				auditNamespace),
		),
	)
}
