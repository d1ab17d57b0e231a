package briefing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// changeFindings gives one finding for all that was written.
func (b *briefer) changeFindings(ctx context.Context) []Finding {
	var namespaces []string
	for _, namespace := range b.fleet.Namespaces {
		namespaces = append(namespaces, history.Namespaces(b.view, namespace)...)
	}
	slices.Sort(namespaces)
	// What cannot be read becomes a gap, so the error adds nothing.
	writes, _ := tenant.GatherIn(ctx, b.view, slices.Compact(namespaces), "the audit log", func(namespace string) ([]logs.Write, error) {
		found, err := history.Writes(ctx, b.view, logs.WriteSearch{Namespace: namespace, Window: b.window})
		return found.Records, err
	})
	writes = slices.DeleteFunc(writes, func(w logs.Write) bool { return b.leavesOut(w.Target) || b.onlyOtherSitesUse(w.Target) })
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

// undoneReminder is how long an overwritten change is reported, even in briefings of a
// shorter window. After that, it is taken to have been overwritten on purpose.
const undoneReminder = 30 * logs.Day

// undoneFindings gives a finding for each change of this server that someone has overwritten.
func (b *briefer) undoneFindings(ctx context.Context) []Finding {
	since := b.view.Now.Add(-undoneReminder)
	if b.window.Start.Before(since) {
		since = b.window.Start
	}
	var findings []Finding
	for _, undone := range history.UndoneSince(ctx, b.view, b.plans, b.fleet.Namespaces, since) {
		if !b.leavesOut(undone.Target) && !b.onlyOtherSitesUse(undone.Target) {
			findings = append(findings, Finding{
				Severity: posture.High, Kind: ChangeUndone, What: undone.String(), About: undone.Target, Since: undone.Applied,
				rank: int(undone.Applied.Unix()),
			})
		}
	}
	return findings
}

// partKinds are the kinds of object that bear on a site only if it refers to them.
var partKinds = []catalog.Kind{
	catalog.AppFirewall, catalog.WAFExclusionPolicy, catalog.ServicePolicy, catalog.IPPrefixSet,
	catalog.Route, catalog.OriginPool, catalog.Certificate,
}

// onlyOtherSitesUse reports whether the briefing is about some sites, and none of them refers to
// an object. In doubt it is false.
func (b *briefer) onlyOtherSitesUse(ref object.Ref) bool {
	if b.fleet.Selected == nil || ref.Name == "" || !slices.Contains(partKinds, ref.Kind) {
		return false
	}
	used, err := b.usedParts()
	return err == nil && !used[ref]
}

var errPartsUnknown = errors.New("the sites may refer to more objects than could be read")

// readUsedParts returns every object that the fleet's sites refer to. It fails if there may be more.
func (b *briefer) readUsedParts(ctx context.Context) (map[object.Ref]bool, error) {
	type siteLinks struct {
		links    []waap.Link
		complete bool
	}
	sites, err := tenant.MapFleetWith(ctx, b.view, b.fleet, tenant.EveryKind, func(site *waap.Site) (siteLinks, bool) {
		links := site.Links()
		return siteLinks{links: links, complete: site.Err == nil && !slices.ContainsFunc(links, waap.Link.HidesLinks)}, true
	})
	if err != nil {
		return nil, err
	}
	if b.view.MissedSites() {
		return nil, errPartsUnknown
	}
	used := map[object.Ref]bool{}
	for _, site := range sites {
		if !site.complete {
			return nil, errPartsUnknown
		}
		for _, link := range site.links {
			used[link.To] = true
		}
	}
	return used, nil
}
