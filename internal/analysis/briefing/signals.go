package briefing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// alerts gives a finding for each alert that is firing in a namespace, with all that it fires for.
func (b *briefer) alerts(ctx context.Context) []Finding {
	findings, _ := tenant.GatherIn(ctx, b.view, b.fleet.Namespaces, "alerts", func(namespace string) (findings []Finding, err error) { // it notes its gaps
		alerts, err := logs.Alerts(ctx, b.view.XC, namespace, nil)
		type key struct{ name, severity string }
		firing := map[key][]logs.Alert{}
		for _, a := range alerts {
			silenced := a.State == "suppressed"
			site, aboutSite := strings.CutPrefix(a.Identifier, waap.VirtualHostPrefix)
			leftOut := aboutSite && b.leavesOut(object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: site})
			if !silenced && !leftOut {
				firing[key{a.Name, a.Severity}] = append(firing[key{a.Name, a.Severity}], a)
			}
		}
		for _, alike := range firing {
			findings = append(findings, alertFinding(namespace, alike))
		}
		return findings, err
	})
	return findings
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

// changes gives one finding for all that was written.
func (b *briefer) changes(ctx context.Context) []Finding {
	var namespaces []string
	for _, namespace := range b.fleet.Namespaces {
		namespaces = append(namespaces, history.Namespaces(b.view, namespace)...)
	}
	slices.Sort(namespaces)
	writes, _ := tenant.GatherIn(ctx, b.view, slices.Compact(namespaces), "the audit log", func(namespace string) ([]logs.Write, error) { // it notes its gaps
		found, err := history.Writes(ctx, b.view, logs.WriteSearch{Namespace: namespace, Window: b.window})
		return found.Records, err
	})
	writes = slices.DeleteFunc(writes, func(w logs.Write) bool { return b.leavesOut(w.Target) })
	if len(writes) == 0 {
		return nil
	}
	users := map[string]int{}
	objects := map[string]int{}
	for _, w := range writes {
		users[cmp.Or(w.User, "someone unknown")]++
		objects[w.Target.String()]++
	}
	return []Finding{{
		Severity: posture.Low, Kind: Changes, About: object.Ref{Namespace: b.namespace},
		What: fmt.Sprintf("%s made %s, to %s.", prose.Few(largestFirst(users)), prose.Count(len(writes), "change"), prose.Few(largestFirst(objects))),
	}}
}
