package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func ddosTools() []tool.Tool {
	return topic(catalog.DDoS,
		tool.Read("get_lb_dos_mitigation_rules", "DoS rules",
			"Whom a load balancer's automatic and manual DDoS rules block.",
			getDoSRules),
		tool.Read("analyze_traffic_spike", "Analyze a traffic spike",
			"A flood or DDoS on a site: onset, size, who sends it, what already stops it, and the narrowest block or limit. Default: last 6h.",
			analyzeSpike),
	)
}
