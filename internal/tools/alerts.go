package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type alertsArgs struct {
	Namespace Word `json:"namespace,omitempty"`
	Filters
	Paging
}

func alertKey(a logs.Alert) string {
	return fmt.Sprint(a.Namespace, a.Name, a.Identifier, a.State, a.Started)
}

func listAlerts(ctx context.Context, env *Env, in alertsArgs) (Page[logs.Alert], error) {
	alerts, err := gather(ctx, env, in.Namespace, "alerts", func(namespace string) ([]logs.Alert, error) {
		return logs.Alerts(ctx, env.XC, namespace, in.list())
	})
	if err != nil {
		return Page[logs.Alert]{}, err
	}
	gravity := func(a logs.Alert) int { return slices.Index([]string{"minor", "major", "critical"}, a.Severity) }
	slices.SortFunc(alerts, func(a, b logs.Alert) int {
		return cmp.Or(gravity(b)-gravity(a), b.Started.Compare(a.Started), cmp.Compare(alertKey(a), alertKey(b)))
	})
	return paginate(env, alerts, in.Paging, alertKey)
}

// queryAlertsHistory reads the window whole. An entry need not show the time under
// which XC files it, so a cursor cannot rest on that.
func queryAlertsHistory(ctx context.Context, env *Env, in historyArgs) (records[logs.Alert], error) {
	scope, err := env.scope(ctx, Traffic{Namespace: in.Namespace, Window: in.resumed(in.Window)}, logs.Day, in.list()...)
	if err != nil {
		return records[logs.Alert]{}, err
	}
	found, err := search(ctx, env, logs.AlertHistory, scope, deepSample)
	if err != nil {
		return records[logs.Alert]{}, err
	}
	env.noteSample("", "alerts", len(found.Records), found.Total)
	page, err := paginateIn(env, scope, found.Records, in.Paging, alertKey)
	page.Total = found.Total
	return records[logs.Alert]{env.basis(scope.Window, found.Query), page}, err
}
