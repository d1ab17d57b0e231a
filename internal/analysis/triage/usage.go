package triage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// usage says which clients use the sites of one namespace, by their requests that raised no event.
// All its sites count, whichever were asked about. So a shop's customers are known at its API's
// site too, and a question about one site gets the same ruling as a question about several.
type usage struct {
	// records counts those of each client that XC was asked about, and is 0 for one that has none.
	records map[string]int
	// isComplete says that a client that is not in records has none either.
	isComplete bool
	// endpoints are those that the newest such requests got.
	endpoints set
}

// recordedUse is what the access log says of one client's use of the site.
type recordedUse struct {
	// records counts its requests that use the site, and raised no detection.
	records int
	// known says that XC was asked, so that no records means that the log has none.
	known bool
}

func (u usage) of(client string) recordedUse {
	records, wasAsked := u.records[client]
	return recordedUse{records: records, known: wasAsked || u.isComplete}
}

// isUse reports whether a request that was not blocked shows that its client uses the site.
func isUse(r logs.Request) bool {
	return isSuccess(r.Status) && !isFrontPage(r.RawPath()) && !r.AsksForPrivateFile()
}

// useIn narrows a scope of the access log to the requests that [isUse] holds for. Requests for a
// private file stay in. They nearly always raise an event, and use is counted without events.
func useIn(scope logs.Scope) logs.Scope {
	return scope.Where(logs.Is("details", "via_upstream")).
		Among(logs.ByStatus, "200", "201", "202", "203", "204", "205", "206", "207", "304").
		Except(logs.ByPath, frontPages...)
}

// originAnswered reports whether the origin answered the request, and XC did not.
func originAnswered(a logs.Access) bool { return a.Details == "via_upstream" && !a.Blocked() }

// readUsage finds out, in each namespace, which of the requests' clients use its sites.
func (j *Judge) readUsage(ctx context.Context, requests []*request, maxLookUps int) {
	byNamespace := map[string][]*request{}
	for _, r := range requests {
		byNamespace[r.Namespace] = append(byNamespace[r.Namespace], r)
	}
	results := fanout.Map(j.traffic.Scopes(), func(scope logs.Scope) (usage, error) {
		namespace := scope.Namespaces[0]
		return j.usageIn(ctx, namespace, byNamespace[namespace], maxLookUps), nil
	})
	j.usage = map[string]usage{}
	for _, result := range results {
		j.usage[result.Item.Namespaces[0]] = result.Value
	}
}

// usageIn starts from the survey's page of one namespace. If the namespace's log may have more, XC
// is asked about the first clients of the requests, so that it costs the same on the busiest site.
func (j *Judge) usageIn(ctx context.Context, namespace string, requests []*request, maxLookUps int) usage {
	u := usage{records: map[string]int{}, endpoints: set{}}
	page, wasRead := j.pages[namespace]
	if !wasRead {
		return u
	}
	forwardedUsers := map[string]int{}
	for _, a := range page.Records {
		if !originAnswered(a) || !isUse(a.Request) {
			continue
		}
		client := j.Sender(a.Request)
		u.records[client]++
		u.endpoints[endpointOf(a.RawPath())] = true
		if client != evidence.ClientOf(a.IP) {
			forwardedUsers[client]++
		}
	}
	u.isComplete = !page.Sampled() && len(page.Gaps) == 0 && j.traffic.HasAllOf(namespace)
	if u.isComplete {
		return u
	}

	scope := useIn(logs.Scope{Namespaces: []string{namespace}, Window: j.traffic.Window}).WithoutEvents()
	lookUps := planLookUps(requests, quietestOf(forwardedUsers), maxLookUps)
	results := fanout.Map(lookUps, func(l lookUp) (map[string]int, error) {
		return l.ask(ctx, j.gatherer, scope, l.clients)
	})
	for _, result := range results {
		j.gatherer.View.Tolerate(namespace, "access logs, and so who uses the site", result.Err)
		for client, records := range result.Value {
			u.records[client] = max(u.records[client], records)
		}
	}
	return u
}

// A lookUp is one request to XC about some clients' use of the sites.
type lookUp struct {
	ask     func(ctx context.Context, g *evidence.Gatherer, scope logs.Scope, clients []string) (map[string]int, error)
	clients []string
}

// planLookUps returns up to maxLookUps for the clients that connect themselves, and as many for
// those behind a proxy. Each of the latter also asks about knownUsers: if their records come back,
// XC has understood the filter.
func planLookUps(requests []*request, knownUsers []string, maxLookUps int) []lookUp {
	isDirect := func(r *request) bool { return r.client == evidence.ClientOf(r.IP) }
	isForwarded := func(r *request) bool { return !isDirect(r) }
	direct := clientsToLookUp(filter(requests, isDirect))
	forwarded := clientsToLookUp(filter(requests, isForwarded))

	var lookUps []lookUp
	for _, batch := range firstBatches(direct, maxLookUps) {
		lookUps = append(lookUps, lookUp{ask: countUse, clients: batch})
	}
	for _, batch := range firstBatches(forwarded, maxLookUps) {
		lookUps = append(lookUps, lookUp{ask: readForwardedUse, clients: slices.Concat(batch, knownUsers)})
	}
	return lookUps
}

// firstBatches divides clients into lists that each fit one request, and returns at most limit of them.
func firstBatches(clients []string, limit int) [][]string {
	batches := logs.ByClient.Batches(clients)
	return batches[:min(len(batches), limit)]
}

// quietestOf returns a list with the user that has the fewest records. It is empty if there is no user.
func quietestOf(records map[string]int) []string {
	users := slices.SortedFunc(maps.Keys(records), func(a, b string) int {
		return cmp.Or(records[a]-records[b], cmp.Compare(a, b))
	})
	return users[:min(1, len(users))]
}

// countUse counts the records of some clients in a scope. It leaves out those that XC's answer does not settle.
func countUse(ctx context.Context, g *evidence.Gatherer, scope logs.Scope, clients []string) (map[string]int, error) {
	counts, err := g.View.Count(ctx, logs.AccessLogs.Source, scope.Among(logs.ByClient, clients...), logs.Breakdown{Traits: []logs.Trait{logs.ByClient}})
	if err != nil {
		return nil, err
	}
	groups := counts.Groups[logs.ByClient.Name]
	records := map[string]int{}
	if len(groups) < logs.MaxGroups && len(counts.Gaps) == 0 {
		records = zeroForEach(clients)
	}
	for _, group := range groups {
		records[evidence.ClientOf(string(group.Value))] += group.Count
	}
	return records, nil
}

// readForwardedUse is [countUse] for clients behind a proxy, by which XC cannot count.
func readForwardedUse(ctx context.Context, g *evidence.Gatherer, scope logs.Scope, clients []string) (map[string]int, error) {
	page, err := logs.AccessLogs.Read(ctx, g.View.XC, scope.Among(logs.ByForwardedClient, clients...), newestPage)
	if err != nil {
		return nil, err
	}
	// XC may not know the key, so an answer with no record at all settles nothing.
	records := map[string]int{}
	if len(page.Records) > 0 && !page.Sampled() && len(page.Gaps) == 0 {
		records = zeroForEach(clients)
	}
	for _, a := range page.Records {
		records[senderOf(a.Request, Logging{Proxied: true})]++
	}
	return records, nil
}

func zeroForEach(clients []string) map[string]int {
	records := make(map[string]int, len(clients))
	for _, client := range clients {
		records[client] = 0
	}
	return records
}
