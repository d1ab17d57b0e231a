package spike

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// The fields of the access log by which traffic is divided.
const (
	// Address is the field of the clients. An IPv6 /64 is one client.
	Address      = "src_ip"
	asField      = "asn"
	countryField = "country"
	ja4Field     = "ja4"
	pathField    = "path"
	detailsField = "details"
)

var sourceFields = []string{Address, asField, countryField, ja4Field, pathField}

// maxIdentified is how many of the heaviest clients get a role.
const maxIdentified = 20

// A Source is the requests of a spike that share a value.
type Source struct {
	Value    logs.Text `json:"value"`
	Requests int       `json:"requests"`
	// Share is the percentage of the whole rise that its own rise makes up.
	Share int `json:"percent_of_rise"`
	// Role, Crawler and ServedBefore are known only of the heaviest clients. Crawler is a name.
	Role    triage.Role `json:"role,omitempty"`
	Crawler string      `json:"crawler,omitempty"`
	// ServedBefore says that the logs show it served before the spike, as an office is.
	ServedBefore bool `json:"served_before,omitempty"`
	// BlockedBy is the rule that now denies it.
	BlockedBy string `json:"blocked_by,omitempty"`

	rise float64
	// isNew says that the logs of the days before were read, and do not show it served.
	isNew bool
}

// riseOf returns how many of a source's requests are more than usual, given how many it
// sent in the history.
func (a *analysis) riseOf(requests, inHistory int) float64 {
	// The source's share of the history is applied to the usual rate, so that an earlier
	// flood does not count as usual.
	share := float64(inHistory) / float64(max(1, a.inHistory.Total))
	return max(0, float64(requests)-share*a.usual.Mean*a.span.Length().Minutes())
}

func (a *analysis) wholeRise() float64 { return a.riseOf(a.inSpan.Total, a.inHistory.Total) }

// beforeSpike returns the days before the spike, including the part of the window before it.
func (a *analysis) beforeSpike() logs.Window { return a.daysBefore(a.span.Start) }

// findSources returns the sources of each field, and the number of clients.
func (a *analysis) findSources(ctx context.Context, rules []DDoSRule) (who map[string][]Source, clients int) {
	who = map[string][]Source{}
	for _, field := range sourceFields {
		groups := a.inSpan.Groups[field]
		earlier := a.inHistory.Groups[field]
		if field == Address {
			groups, clients = a.countClients(ctx)
			earlier, _ = mergeByClient(earlier)
		}
		inHistory := map[logs.Text]int{}
		for _, g := range earlier {
			inHistory[g.Value] = g.Count
		}
		sources := []Source{}
		for _, g := range groups {
			rise := a.riseOf(g.Count, inHistory[g.Value])
			sources = append(sources, Source{
				Value:     g.Value,
				Requests:  g.Count,
				Share:     percent(rise, a.wholeRise()),
				BlockedBy: a.blockedBy(field, string(g.Value), rules),
				rise:      rise,
			})
		}
		slices.SortStableFunc(sources, func(a, b Source) int { return cmp.Compare(b.rise, a.rise) })
		who[field] = sources
	}
	a.identify(ctx, heavyClients(who[Address]))
	return who, clients
}

// heavyClients returns the first clients, as far as they make up the spike. A customer who
// happens to be there is not part of a flood that is ten times faster.
func heavyClients(clients []Source) []Source {
	for i, client := range clients {
		if i == maxIdentified || client.Share < 1 || client.rise < clients[0].rise/10 {
			return clients[:i]
		}
	}
	return clients
}

// mergeByClient adds up the groups of each client's addresses, and counts those addresses.
func mergeByClient(addresses []logs.Group) (clients []logs.Group, addressesOf map[logs.Text]int) {
	addressesOf = map[logs.Text]int{}
	for _, g := range addresses {
		client := logs.Text(evidence.ClientOf(string(g.Value)))
		if addressesOf[client] == 0 {
			clients = append(clients, logs.Group{Value: client})
		}
		addressesOf[client]++
		i := slices.IndexFunc(clients, func(c logs.Group) bool { return c.Value == client })
		clients[i].Count += g.Count
	}
	return clients, addressesOf
}

// countClients returns the spike's largest clients, and the number of all. XC lists only
// the largest addresses, so a /64 that has several of them is counted again as a whole.
func (a *analysis) countClients(ctx context.Context) (largest []logs.Group, total int) {
	const maxRecounted = 4
	listed := a.inSpan.Groups[Address]
	largest, addressesOf := mergeByClient(listed)
	total = a.inSpan.Clients - (len(listed) - len(largest))
	slices.SortStableFunc(largest, func(a, b logs.Group) int { return b.Count - a.Count })
	recounted := 0
	for i, client := range largest {
		if len(listed) < logs.MaxGroups || addressesOf[client.Value] == 1 || recounted == maxRecounted {
			continue
		}
		recounted++
		whole, err := a.view.CountRequests(ctx, a.scope(a.span).Among(logs.ByClient, string(client.Value)), logs.Breakdown{})
		a.view.Tolerate(a.site.Namespace, "the requests of an IPv6 network", err)
		largest[i].Count = max(client.Count, whole.Total)
		total -= max(0, whole.Clients-addressesOf[client.Value])
	}
	return largest, max(total, len(largest))
}

// addressOfLargest returns the busiest address of the first client, if there is one.
func (a *analysis) addressOfLargest(clients []Source) string {
	for _, g := range a.inSpan.Groups[Address] {
		if evidence.ClientOf(string(g.Value)) == string(clients[0].Value) {
			return string(g.Value)
		}
	}
	return ""
}

// prefixOf returns the addresses of a client, which is written as one address or as a /64.
func prefixOf(client string) netip.Prefix {
	if addr, err := netip.ParseAddr(client); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	prefix, _ := netip.ParsePrefix(client)
	return prefix
}

// identify gives each client the role that every other tool gives it, and says whether
// it was served before the spike.
func (a *analysis) identify(ctx context.Context, clients []Source) {
	if len(clients) == 0 {
		return
	}
	names := prose.Each(clients, func(s Source) string { return string(s.Value) })
	var identified map[string]triage.Client
	var served logs.Counts
	findRoles := func() error {
		week := evidence.On(a.view.Recent(evidence.Lookback), a.site.Ref)
		judge, err := triage.Gather(ctx, evidence.For(a.view), week)
		a.view.Tolerate(a.site.Namespace, "the roles of the clients", err)
		if err == nil {
			identified = judge.Identify(ctx, names)
		}
		return nil
	}
	countServed := func() (err error) {
		scope := a.scope(a.beforeSpike(), evidence.Served()...).Among(logs.ByClient, names...)
		served, err = a.view.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{By: []string{Address}})
		return err
	}
	errServed := fanout.All(findRoles, countServed)
	a.view.Tolerate(a.site.Namespace, "who was served before the spike", errServed)
	isComplete := errServed == nil && len(served.Gaps) == 0 && len(served.Groups[Address]) < logs.MaxGroups
	_, servedAddresses := mergeByClient(served.Groups[Address])
	for i, c := range clients {
		who := identified[string(c.Value)]
		clients[i].Role = cmp.Or(who.Role, triage.Unknown)
		if who.Role == triage.Crawler {
			clients[i].Crawler = who.Bot
		}
		clients[i].ServedBefore = servedAddresses[c.Value] > 0
		clients[i].isNew = isComplete && !clients[i].ServedBefore
	}
}

// crawlersAmong returns the names of the crawlers among some clients, and their percentage of the rise.
func crawlersAmong(clients []Source) (names []string, share int) {
	for _, c := range clients {
		if c.Role == triage.Crawler {
			names = append(names, cmp.Or(c.Crawler, string(c.Value)))
			share += c.Share
		}
	}
	slices.Sort(names)
	return slices.Compact(names), share
}

func asNumber(logged string) uint32 { return logs.Sighting{AS: logged}.ASNumber() }

// blockedBy names the rule that denies every request of a source, if one does.
func (a *analysis) blockedBy(field, value string, rules []DDoSRule) string {
	var request waap.Request
	switch field {
	case Address:
		client := prefixOf(value)
		for _, rule := range rules {
			if rule.blocksAll(client) {
				return rule.Name
			}
		}
		request.IP = client.Addr()
	case asField:
		request.ASN = asNumber(value)
	case countryField:
		request.Country = value
	case ja4Field:
		request.JA4 = value
	default:
		return ""
	}
	step, denied := a.site.Decide(request, a.view.Now).DecidedBy()
	if !denied {
		return ""
	}
	return cmp.Or(step.At.Rule, step.At.Name, string(step.Stage))
}
