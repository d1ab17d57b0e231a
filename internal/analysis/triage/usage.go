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

// quietestUser returns a list with the user that has the fewest records. It is empty if there is no user.
func (u usage) quietestUser() []string {
	users := slices.SortedFunc(maps.Keys(u.records), func(a, b string) int {
		return cmp.Or(u.records[a]-u.records[b], cmp.Compare(a, b))
	})
	return users[:min(1, len(users))]
}

// isUse reports whether a request that was not blocked shows that its client uses the site.
func isUse(r logs.Request) bool {
	return isSuccess(r.Status) && !isFrontPage(r.RawPath()) && !r.AsksForPrivateFile()
}

// useIn narrows a scope of the access log to the requests that [isUse] holds for.
func useIn(scope logs.Scope) logs.Scope {
	return scope.Where(logs.Is("details", "via_upstream")).
		Among(logs.ByStatus, "200", "201", "202", "204", "206", "207", "304").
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
		return j.usageIn(ctx, namespace, clientsToLookUp(byNamespace[namespace]), maxLookUps), nil
	})
	j.usage = map[string]usage{}
	for _, result := range results {
		j.usage[result.Item.Namespaces[0]] = result.Value
	}
}

// usageIn starts from the survey's page of one namespace. If the namespace's log may have more, XC
// counts the records of the first clients, so that it costs the same on the busiest site.
func (j *Judge) usageIn(ctx context.Context, namespace string, clients []string, maxLookUps int) usage {
	u := usage{records: map[string]int{}, endpoints: set{}}
	page, wasRead := j.pages[namespace]
	if !wasRead {
		return u
	}
	for _, a := range page.Records {
		if originAnswered(a) && isUse(a.Request) {
			u.records[j.Sender(a.Request)]++
			u.endpoints[endpointOf(a.RawPath())] = true
		}
	}
	u.isComplete = !page.Sampled() && len(page.Gaps) == 0
	if u.isComplete && j.traffic.HasAllOf(namespace) {
		return u
	}

	scope := logs.Scope{Namespaces: []string{namespace}, Window: j.traffic.Window}
	lookUp := countUse
	batches := logs.ByClient.Batches(clients)
	batches = batches[:min(len(batches), maxLookUps)]
	if j.Logging(namespace, "").Proxied {
		lookUp = readForwardedUse
		// With a known user in each batch, an answer with no other record shows that XC understood the question.
		for i, batch := range batches {
			batches[i] = slices.Concat(batch, u.quietestUser())
		}
	}
	results := fanout.Map(batches, func(batch []string) (map[string]int, error) {
		return lookUp(ctx, j.gatherer, useIn(scope).WithoutEvents(), batch)
	})
	for _, result := range results {
		j.gatherer.View.Tolerate(namespace, "access logs, and so who uses the site", result.Err)
		for client, records := range result.Value {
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
