package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func wafTools() []tool.Tool {
	return topic(catalog.WAF,
		tool.Read("get_waf_signatures_version", "Signature releases",
			"The latest WAF signature releases, and those staged on a load balancer.",
			getSignaturesVersion),
		tool.Read("check_signature_coverage", "Check signature coverage",
			"Are we protected against a CVE or signature? For each site: enforced, staged, excluded, monitoring, none or unknown.",
			checkCoverage),

		tool.Read("get_waf_rule_hits", "WAF rule hits",
			"The WAF signatures, violations and attack types that fire most. Default: last 24h.",
			getRuleHits),
		tool.Read("suggest_waf_exclusion_rule", "Suggest an exclusion",
			"XC's suggested exclusion for a request that tripped the WAF. Changes nothing.",
			suggestExclusion),
		tool.Read("assess_blocking_readiness", "Assess blocking readiness",
			"Can a firewall go from monitoring to blocking? A verdict, all that uses it, and likely false positives apart from attacks. Default: last 7d.",
			assessReadiness),

		tool.Plan("plan_set_lb_waf", "Plan attaching a WAF",
			"Plan attaching an app_firewall to a load balancer, or turning its WAF off.",
			planLoadBalancerWAF),
		tool.Plan("plan_set_waf_mode", "Plan a WAF mode",
			"Plan switching a firewall to blocking or monitoring, with the effect on recent traffic.",
			planWAFMode),
		tool.PlanSeveral("plan_tune_firewall", "Plan tuning a firewall",
			"Plan excluding all of a firewall's likely false positives, and with then_block switching it to blocking, in one confirmation.",
			planTuneFirewall),
		tool.PlanSeveral("plan_add_waf_exclusion_rule", "Plan an exclusion",
			"Fix a false positive: plan a WAF exclusion from a support ID alone (narrowest), or from load_balancer and rule. Says what it would let through.",
			planAddExclusion),
		tool.PlanSeveral("plan_remove_waf_exclusion_rule", "Plan removing an exclusion",
			"Plan removing a WAF exclusion rule from a load balancer or its exclusion policy.",
			planRemoveExclusion),
	)
}
