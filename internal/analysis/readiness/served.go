package readiness

import (
	"context"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// countServed returns how many records each site has of requests that its origin served. XC counts
// only the busiest load balancers, so those that it leaves out are asked about by name.
func (a *assessment) countServed(ctx context.Context, t evidence.Traffic) (served map[*Site]int, complete bool) {
	const maxCountsByName = 13 // low enough that a plan stays within 40 requests even if it counts twice
	served = map[*Site]int{}
	cutShort, complete := a.countBySite(ctx, t.Scopes(evidence.Served()...), served)

	var byName []logs.Scope
	for _, namespace := range cutShort {
		var unlisted []string
		for _, s := range a.Sites {
			if s.Namespace == namespace && served[s] == 0 {
				unlisted = append(unlisted, s.Name)
			}
		}
		for _, names := range alternations(unlisted) {
			filters := append(evidence.Served(), logs.Filter{Field: "load_balancer", Op: logs.Regex, Value: names})
			byName = append(byName, evidence.In(t.Window, namespace).Scopes(filters...)...)
		}
	}
	if len(byName) > maxCountsByName {
		tooMany := fault.New(fault.ResponseTooLarge, "the firewall has too many sites for XC to count").
			Then("the events of all were judged; check that the quieter ones have had traffic for a day")
		a.view.Missed(byName[maxCountsByName].Namespaces[0], "the traffic of some sites", tooMany)
		byName = byName[:maxCountsByName]
		complete = false
	}
	_, completeByName := a.countBySite(ctx, byName, served)
	return served, complete && completeByName
}

// countBySite puts each site's records in some scopes into counts. It returns the namespaces that
// have more load balancers than XC lists.
func (a *assessment) countBySite(ctx context.Context, scopes []logs.Scope, counts map[*Site]int) (cutShort []string, complete bool) {
	results := fanout.Map(scopes, func(scope logs.Scope) (logs.Counts, error) {
		return a.view.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{By: []string{"load_balancer"}})
	})
	complete = true
	for _, result := range results {
		namespace := result.Item.Namespaces[0]
		groups := result.Value.Groups["load_balancer"]
		for _, g := range groups {
			s := a.sites[siteKey{namespace, string(g.Value)}]
			if s != nil {
				counts[s] = g.Count
			}
		}
		if len(groups) >= logs.MaxGroups {
			cutShort = append(cutShort, namespace)
		}
		a.view.Tolerate(namespace, "access logs", result.Err)
		complete = complete && result.Err == nil && len(result.Value.Gaps) == 0
	}
	return cutShort, complete
}

// alternations joins load balancers' names into expressions, such as "a|b", that each take one
// count. A list would hold far fewer, since it repeats XC's long prefix for every name.
func alternations(names []string) []string {
	const maxLength = 900
	var all []string
	for _, name := range names {
		last := len(all) - 1
		hasRoom := last >= 0 && len(all[last])+len(name) <= maxLength && strings.Count(all[last], "|") < logs.MaxGroups-1
		if hasRoom {
			all[last] += "|" + name
		} else {
			all = append(all, name)
		}
	}
	return all
}
