package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func loadBalancingTools() []tool.Tool {
	return topic(catalog.LoadBalancing,
		tool.Read("get_lb_dns_info", "DNS info",
			"Where a load balancer's DNS should point, and the records its automatic certificate needs.",
			getDNSInfo),
		tool.Read("get_lb_performance", "Performance",
			"A load balancer's requests, errors and latency over time (default 1h).",
			getPerformance),
		tool.Read("list_certificate_expiry", "Certificate expiry",
			"Automatic, uploaded and inline certificates and their load balancers, soonest expiry first.",
			listCertificates),

		tool.Read("diagnose_errors", "Diagnose errors",
			"Why a site answers 4xx or 5xx: each cause, XC's side or the origin's, since when, the setting to check, and the changes just before. Default: last 24h.",
			diagnoseErrors),
	)
}
