package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func apiSecurityTools() []tool.Tool {
	return topic(catalog.APISecurity,
		tool.Read("list_api_endpoints", "API endpoints",
			"A load balancer's discovered and shadow API endpoints, riskiest first.",
			listEndpoints),
	)
}
