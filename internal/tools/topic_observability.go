package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func observabilityTools() []tool.Tool {
	return topic(catalog.Observability,
		tool.Read("list_alerts", "List alerts",
			"Current alerts, gravest first."+filterFieldsNote(logs.AlertHistory.Source),
			listAlerts),
		tool.Read("query_alerts_history", "Alert history",
			"Alert notifications sent; not every alert sends one. Default: last 24h. Fields as in list_alerts.",
			queryAlertsHistory),
	)
}
