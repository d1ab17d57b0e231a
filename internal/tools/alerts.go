package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type alertsArgs struct {
	Namespace string `json:"namespace,omitempty" case:"lower"`
	Filters
	tool.Paging
}

func alertKey(a logs.Alert) string {
	return fmt.Sprint(a.Namespace, a.Name, a.Identifier, a.State, a.Started)
}

func listAlerts(ctx context.Context, call *tool.Call, in alertsArgs) (tool.Page[logs.Alert], error) {
	alerts, err := tenant.Gather(ctx, call.View, in.Namespace, "alerts", func(namespace string) ([]logs.Alert, error) {
		return logs.Alerts(ctx, call.XC, namespace, in.list())
	})
	if err != nil {
		return tool.Page[logs.Alert]{}, err
	}
	severityRank := func(a logs.Alert) int { return slices.Index([]string{"minor", "major", "critical"}, a.Severity) }
	slices.SortFunc(alerts, func(a, b logs.Alert) int {
		return cmp.Or(severityRank(b)-severityRank(a), b.Started.Compare(a.Started), cmp.Compare(alertKey(a), alertKey(b)))
	})
	return tool.Paginate(call, alerts, in.Paging, alertKey)
}

// queryAlertsHistory reads the whole window for each page. The time in an entry may differ
// from the time by which XC searches, so a cursor cannot use it.
func queryAlertsHistory(ctx context.Context, call *tool.Call, in historyArgs) (records[logs.Alert], error) {
	scope, err := trafficScope(ctx, call, Traffic{Namespace: in.Namespace, Window: in.Resumed(in.Window)}, logs.Day, in.list()...)
	if err != nil {
		return records[logs.Alert]{}, err
	}
	found, err := tenant.Search(ctx, call.View, logs.AlertHistory, scope, tenant.DeepSample)
	if err != nil {
		return records[logs.Alert]{}, err
	}
	call.NoteSample("", "alerts", len(found.Records), found.Total)
	page, err := tool.PaginateIn(call, scope, found.Records, in.Paging, alertKey)
	page.Total = found.Total
	out := records[logs.Alert]{newSearchInfo(call, scope.Window, found.Query), page}
	out.Caveats = []string{"these are the notifications that XC sent: an alert that no alert_policy routes to a receiver leaves none, so see list_alerts for what is firing"}
	return out, err
}
