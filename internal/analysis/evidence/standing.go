package evidence

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// An address carries a site if it has one in largeShare of its served records,
	// and at least leastCarried: a share of next to nothing shows nothing.
	largeShare, leastCarried = 5, 30
	// maxBatches and maxCarriers bound the requests for one question in one namespace.
	maxBatches, maxCarriers = 4, 4
)

// A Standing is what the access logs say of a client.
type Standing struct {
	// Known is false if they could not be asked.
	Known bool
	// Served counts its records that the origin answered without an error, and in
	// which nothing was detected.
	Served int
	// Carries says that it has a large share of a site's served traffic, as a CDN or an office does.
	Carries bool

	// minor says that it is not among the largest clients, even where Known is false.
	minor bool
}

// Settled reports whether [Standing.Ordinary] is right when it says no.
func (s Standing) Settled(attacked bool) bool { return s.Known || (attacked && s.minor) }

// Ordinary reports whether the client is known to be an ordinary one, given
// whether any of its requests was judged an attack.
func (s Standing) Ordinary(attacked bool) bool {
	//guard:ordinary-carrier s.Carries || => false ||
	return s.Carries || (s.Served > 0 && !attacked)
}

// Served returns the filters for the requests that an origin answered without an
// error. Some of those raised a security event too.
func Served() []logs.Filter {
	return []logs.Filter{logs.Is("details", "via_upstream"), {Field: "status", Op: logs.Regex, Value: "[123].."}}
}

// IsServed reports whether a record is one that makes its client ordinary.
func IsServed(a logs.Access) bool {
	return a.Details == "via_upstream" && a.Status/100 >= 1 && a.Status/100 <= 3 && !a.HasEvent && !a.Blocked()
}

// Standings asks XC about some clients of some traffic. It takes a few counts and
// reads no record, so it suits the busiest site. Beyond a site's largest clients it
// asks about some two hundred, so put first those that matter most.
func (g *Gatherer) Standings(ctx context.Context, t Traffic, clients []string) map[string]Standing {
	standings := make(map[string]Standing, len(clients))
	if len(clients) == 0 {
		return standings
	}
	for _, client := range clients {
		standings[client] = Standing{Known: true, minor: true}
	}
	for _, r := range fanout.Map(t.Scopes(Served()...), func(scope logs.Scope) (map[string]Standing, error) {
		return g.standingsIn(ctx, t, scope, clients)
	}) {
		g.View.Tolerate(r.Item.Namespaces[0], "access logs, and so which clients are ordinary", r.Err)
		for client, s := range standings {
			here := r.Value[client]
			standings[client] = Standing{s.Known && here.Known, s.Served + here.Served, s.Carries || here.Carries, s.minor && (here.minor || here.Known)}
		}
	}
	return standings
}

// CountAhead makes the counts with which [Gatherer.Standings] starts, which need no
// clients, and so saves it a round trip. Any error is met again there.
func (g *Gatherer) CountAhead(ctx context.Context, t Traffic) {
	fanout.Map(t.Scopes(Served()...), func(scope logs.Scope) (servedCounts, error) { return g.countServed(ctx, scope) })
}

func (g *Gatherer) standingsIn(ctx context.Context, t Traffic, scope logs.Scope, clients []string) (map[string]Standing, error) {
	whole, err := g.countServed(ctx, scope)
	if err != nil {
		return nil, err
	}
	standings := map[string]Standing{}
	var unsettled []string
	for _, client := range clients {
		if n, known := whole.of("src_ip", client); known {
			standings[client] = Standing{Known: true, Served: n}
		} else if _, err := logs.ParseAddr(client); err == nil {
			standings[client], unsettled = Standing{minor: n == 0}, append(unsettled, client)
		}
	}
	asked := batches(unsettled)
	for _, r := range fanout.Map(asked[:min(len(asked), maxBatches)], func(batch []string) (servedCounts, error) {
		return g.countServed(ctx, scope.Where(logs.AnyOf("src_ip", batch...)))
	}) {
		if r.Err != nil {
			err = r.Err
			continue
		}
		for _, client := range r.Item {
			n, known := r.Value.of("src_ip", client)
			standings[client] = Standing{Known: known, Served: n}
		}
	}
	g.findCarriers(ctx, t, scope, whole, standings)
	return standings, err
}

// findCarriers marks the clients that carry a site. Most are settled by their total;
// for one that may carry only a small site among several, XC is asked.
func (g *Gatherer) findCarriers(ctx context.Context, t Traffic, scope logs.Scope, whole servedCounts, standings map[string]Standing) {
	sites := map[string]int{}
	total, smallest := 0, whole.all.Total
	for _, site := range whole.all.Groups["load_balancer"] {
		n, _ := whole.of("load_balancer", string(site.Value))
		if total += n; n >= leastCarried && t.Has(scope.Namespaces[0], string(site.Value)) {
			sites[string(site.Value)], smallest = n, min(smallest, n)
		}
	}
	carries := func(own, site int) bool { return own >= leastCarried && own*largeShare >= site }
	var doubtful []string
	for client, s := range standings {
		if s.Carries = carries(s.Served, total); !s.Carries && carries(s.Served, smallest) {
			doubtful, s.Known = append(doubtful, client), false
		}
		standings[client] = s
	}
	slices.SortFunc(doubtful, func(a, b string) int { return standings[b].Served - standings[a].Served })
	for _, r := range fanout.Map(doubtful[:min(len(doubtful), maxCarriers)], func(client string) (servedCounts, error) {
		return g.countServed(ctx, scope.Where(logs.Is("src_ip", client)))
	}) {
		s := standings[r.Item]
		s.Known = r.Err == nil
		for site, n := range sites {
			own, _ := r.Value.of("load_balancer", site)
			s.Carries = s.Carries || carries(own, n)
		}
		standings[r.Item] = s
	}
}

// servedCounts are the served records by client and by site, and those of them with a detection.
type servedCounts struct{ all, detected logs.Counts }

// countServed subtracts the records with a detection, rather than filter them out.
// Should XC not know that key, too many clients are then ordinary, and not none.
func (g *Gatherer) countServed(ctx context.Context, scope logs.Scope) (servedCounts, error) {
	return remember(g, fmt.Sprintf("served %q", scope), func() (c servedCounts, err error) {
		count := func(into *logs.Counts, scope logs.Scope) func() error {
			return func() (err error) {
				*into, err = logs.AccessLogs.Count(ctx, g.View.XC, scope, logs.Breakdown{By: []string{"src_ip", "load_balancer"}})
				if err == nil && len(into.Gaps) > 0 {
					err = into.Gaps[0].Err
				}
				return err
			}
		}
		err = fanout.All(count(&c.all, scope), count(&c.detected, scope.WithEvents()))
		return c, err
	})
}

// of returns the records without a detection that have some value, and whether XC's lists reach far enough to tell.
func (c servedCounts) of(field, value string) (n int, known bool) {
	find := func(counts logs.Counts) (int, bool) {
		groups := counts.Groups[field]
		if i := slices.IndexFunc(groups, func(g logs.Group) bool { return string(g.Value) == value }); i >= 0 {
			return groups[i].Count, len(groups) < logs.MaxGroups || !counts.Merged
		}
		return 0, len(groups) < logs.MaxGroups
	}
	all, allKnown := find(c.all)
	detected, detectedKnown := find(c.detected)
	return max(0, all-detected), allKnown && detectedKnown
}
