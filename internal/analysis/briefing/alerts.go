package briefing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// alertFindings gives a finding for each alert that is firing in a namespace, which names the objects concerned.
func (b *briefer) alertFindings(ctx context.Context, namespace string) ([]Finding, error) {
	alerts, err := logs.Alerts(ctx, b.view.XC, namespace, nil)
	type nameAndSeverity struct{ name, severity string }
	firing := map[nameAndSeverity][]logs.Alert{}
	for _, alert := range alerts {
		silenced := alert.State == "suppressed"
		site, isAboutSite := strings.CutPrefix(alert.Identifier, waap.VirtualHostPrefix)
		if silenced || (isAboutSite && b.leavesOut(siteRef(namespace, site))) {
			continue
		}
		key := nameAndSeverity{alert.Name, alert.Severity}
		firing[key] = append(firing[key], alert)
	}
	var findings []Finding
	for _, alike := range firing {
		findings = append(findings, alertFinding(namespace, alike))
	}
	return findings, err
}

func alertFinding(namespace string, alike []logs.Alert) Finding {
	slices.SortFunc(alike, func(a, b logs.Alert) int { return a.Started.Compare(b.Started) })
	first := alike[0]
	f := Finding{Severity: posture.Low, Kind: Alert, About: object.Ref{Namespace: namespace}, rank: len(alike)}
	switch strings.ToLower(first.Severity) {
	case "critical":
		f.Severity = posture.High
	case "major":
		f.Severity = posture.Medium
	}
	subjects := prose.Each(alike, func(a logs.Alert) string {
		return strings.TrimSuffix(namespace+"/"+strings.TrimPrefix(a.Identifier, waap.VirtualHostPrefix), "/")
	})
	f.What = fmt.Sprintf("XC's alert %s is firing for %s, since %s.", first.Name, prose.Few(subjects), logs.Stamp(first.Started))
	return f
}
