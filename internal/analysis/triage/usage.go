package triage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Logging says what a site's access log can show.
type Logging struct {
	// SampleRate is the smallest share of requests that XC is seen to log.
	SampleRate float64
	// Empty says that the log has no ordinary request, or could not be read.
	Empty bool
	// Proxied says that most requests come through a proxy, such as a CDN. The visitors are
	// then in x_forwarded_for, and XC's rules on addresses see only the proxy.
	Proxied bool
}

// Sampled reports whether XC leaves some requests out of the log.
func (l Logging) Sampled() bool { return l.SampleRate < 1 }

// showsAbsence reports whether a client that has no record can be taken to have made no request.
func (l Logging) showsAbsence() bool { return !l.Empty && !l.Sampled() }

// A Survey is the newest ordinary requests of some traffic, in each namespace.
type Survey struct {
	// pages has them by namespace. One that could not be read is missing.
	pages map[string]logs.Found[logs.Access]
	// logging has each site that is in a page, and under the name "" each whole namespace.
	logging map[site]Logging
}

type site struct{ namespace, loadBalancer string }

func siteOf(r logs.Request) site { return site{r.Namespace, r.LoadBalancer} }

// SurveyOf takes one request for each namespace, once in a call.
func SurveyOf(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) *Survey {
	survey, _ := evidence.Remember(g, fmt.Sprint("survey ", t), func() (*Survey, error) {
		s := &Survey{pages: map[string]logs.Found[logs.Access]{}, logging: map[site]Logging{}}
		for _, r := range fanout.Map(t.Scopes(), func(scope logs.Scope) (logs.Found[logs.Access], error) {
			return logs.AccessLogs.Read(ctx, g.View.XC, scope.WithoutEvents(), 0)
		}) {
			namespace := r.Item.Namespaces[0]
			g.View.Tolerate(namespace, "access logs, and so who uses the site", r.Err)
			if r.Err == nil {
				s.add(namespace, r.Value)
			}
		}
		return s, nil
	})
	return survey
}

func (s *Survey) add(namespace string, page logs.Found[logs.Access]) {
	s.pages[namespace] = page
	bySite := map[site][]logs.Access{{namespace: namespace}: page.Records}
	for _, a := range page.Records {
		bySite[siteOf(a.Request)] = append(bySite[siteOf(a.Request)], a)
	}
	for site, records := range bySite {
		s.logging[site] = loggingOf(records)
	}
}

// loggingOf takes a site as proxied only if most of its addresses forward too, and not just
// one that sends many forged headers.
func loggingOf(records []logs.Access) Logging {
	l := Logging{SampleRate: 1, Empty: len(records) == 0}
	addresses := set{}
	proxies := set{}
	forwarded := 0
	for _, a := range records {
		l.SampleRate = min(l.SampleRate, 1/a.Weight())
		addresses[a.IP] = true
		if a.ForwardedFor().IsValid() {
			proxies[a.IP] = true
			forwarded++
		}
	}
	l.Proxied = 2*forwarded > len(records) && 4*len(proxies) >= min(len(addresses), 40)
	return l
}

// Logging returns what is known of a site's log. A site that is too quiet to be among the
// newest records is taken to be like the rest of its namespace.
func (s *Survey) Logging(namespace, loadBalancer string) Logging {
	if l, seen := s.logging[site{namespace, loadBalancer}]; seen {
		return l
	}
	if l, seen := s.logging[site{namespace: namespace}]; seen {
		return l
	}
	return Logging{SampleRate: 1, Empty: true}
}

// Records returns the requests that were read. Do not change them.
func (s *Survey) Records() []logs.Access {
	var records []logs.Access
	for _, namespace := range slices.Sorted(maps.Keys(s.pages)) {
		records = append(records, s.pages[namespace].Records...)
	}
	return records
}

// Sender returns the client that sent a request, which on a proxied site is the one behind the proxy.
func (s *Survey) Sender(r logs.Request) string {
	return senderOf(r, s.Logging(r.Namespace, r.LoadBalancer))
}

// usage says which clients use the sites of one namespace, by their requests that raised no event.
type usage struct {
	// records counts those of each client that was asked about, and is 0 for one that has none.
	records map[string]int
	// everyone says that a client that is not in records has none either.
	everyone bool
	// paths are the commonest that people use.
	paths set
}

func (u usage) of(client string) (records int, known bool) {
	records, known = u.records[client]
	return records, known || u.everyone
}

// useIn narrows a scope of the access log to the requests that [isUse] holds for.
func useIn(scope logs.Scope) logs.Scope {
	return scope.Where(logs.Is("details", "via_upstream")).
		Among(logs.ByStatus, "200", "201", "202", "204", "206", "207", "304").
		Except(logs.ByPath, frontPages...)
}

// isServed reports whether the origin answered the request, and XC did not.
func isServed(a logs.Access) bool { return a.Details == "via_upstream" && !a.Blocked() }

// readUsage finds out whether some clients use a namespace's sites. It lets XC count, so it
// costs the same on the busiest site. It asks about as many of the first as fit maxBatches.
func readUsage(ctx context.Context, g *evidence.Gatherer, survey *Survey, scope logs.Scope, clients []string, maxBatches int) usage {
	namespace := scope.Namespaces[0]
	page, read := survey.pages[namespace]
	u := usage{records: map[string]int{}, paths: set{}, everyone: read && !page.Sampled() && len(page.Gaps) == 0}
	for _, a := range page.Records {
		if isServed(a) && isUse(a.Request) {
			u.records[survey.Sender(a.Request)]++
			u.paths[pathPattern(a.RawPath())] = true
		}
	}
	if u.everyone || !read {
		return u
	}

	lookUp := countUse
	if survey.Logging(namespace, "").Proxied {
		lookUp = readForwardedUse
	}
	batches := logs.ByClient.Batches(clients)
	for _, r := range fanout.Map(batches[:min(len(batches), maxBatches)], func(batch []string) (map[string]int, error) {
		return lookUp(ctx, g, useIn(scope).WithoutEvents(), batch)
	}) {
		g.View.Tolerate(namespace, "access logs, and so who uses the site", r.Err)
		for client, records := range r.Value {
			u.records[client] = max(u.records[client], records)
		}
	}
	return u
}

// countUse counts the records of some clients in a scope. It leaves out those that XC's answer does not settle.
func countUse(ctx context.Context, g *evidence.Gatherer, scope logs.Scope, clients []string) (map[string]int, error) {
	counts, err := g.View.Count(ctx, logs.AccessLogs.Source, scope.Among(logs.ByClient, clients...), logs.Breakdown{Traits: []logs.Trait{logs.ByClient}})
	if err != nil {
		return nil, err
	}
	groups := counts.Groups[logs.ByClient.Name]
	records := noRecords(clients, len(groups) < logs.MaxGroups && len(counts.Gaps) == 0)
	for _, group := range groups {
		records[evidence.ClientOf(string(group.Value))] += group.Count
	}
	return records, nil
}

// readForwardedUse is [countUse] for clients behind a proxy, by which XC cannot count.
func readForwardedUse(ctx context.Context, g *evidence.Gatherer, scope logs.Scope, clients []string) (map[string]int, error) {
	page, err := logs.AccessLogs.Read(ctx, g.View.XC, scope.Among(logs.ByForwardedClient, clients...), 0)
	if err != nil {
		return nil, err
	}
	// XC may not know the key, so an answer with no record at all settles nothing.
	records := noRecords(clients, len(page.Records) > 0 && !page.Sampled() && len(page.Gaps) == 0)
	for _, a := range page.Records {
		records[senderOf(a.Request, Logging{Proxied: true})]++
	}
	return records, nil
}

// noRecords starts every client at 0 if the answer is complete, and otherwise none.
func noRecords(clients []string, complete bool) map[string]int {
	records := map[string]int{}
	for _, client := range clients {
		if complete {
			records[client] = 0
		}
	}
	return records
}
