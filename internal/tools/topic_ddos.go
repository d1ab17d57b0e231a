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
	)
}
