package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A roster says who is behind the requests that a change affects.
type roster struct {
	// judge is nil if the change affects no request and names no address.
	judge   *triage.Judge
	clients map[string]triage.Client
	// examined has the clients whose role rests on their whole access log. The role of any
	// other rests on a part of it, so "unknown" says nothing about them.
	examined map[string]bool
}

func (who roster) clientOf(q request) triage.Client { return who.clients[who.judge.Sender(q.Request)] }

// isAttack judges a request by what the WAF found in it or, if it never got that far, by its sender.
func (who roster) isAttack(q request) bool {
	if q.hasWAFEvent() {
		return slices.ContainsFunc(q.events, func(e logs.Event) bool { return who.judge.Request(e).Judgement == triage.Attack })
	}
	return q.wasBlocked() && who.clientOf(q).Role == triage.Attacker
}

// countUnclear counts the flipped requests that tripped a firewall, are unclear and pass a test.
func (who roster) countUnclear(flips []flip, passes func(triage.Ruling) bool) int64 {
	var requests float64
	for _, f := range flips {
		if !f.hasWAFEvent() {
			continue
		}
		ruling := who.judge.Request(triage.Decisive(f.events))
		if ruling.Judgement == triage.Unclear && passes(ruling) {
			requests += f.requests
		}
	}
	return round(requests)
}

// isUnexamined reports whether a closer look at a flip's client could have shown it to be ordinary.
func (who roster) isUnexamined(f flip) bool {
	client := who.clientOf(f.request)
	return client.Role == triage.Unknown && !who.examined[client.Address] && !f.hasDetection()
}

// identify finds the roles of the clients that matter to the result. It first goes by the records
// that the replay holds, and then has XC look up some of the clients.
func (r *replay) identify(ctx context.Context, found gathered) roster {
	named := r.reach.NamedAddresses()
	flips := slices.Concat(r.stopped, r.freed)
	who := roster{examined: map[string]bool{}}
	if len(r.sites) == 0 || (len(flips)+len(named) == 0 && !found.hasFloods) {
		return who
	}
	who.judge = r.judgeFor(ctx, found)

	flipped := map[string]float64{}
	for _, q := range found.requests {
		if q.flood != nil {
			flipped[who.judge.Sender(q.Request)] = 0 // list it, since its unread requests may flip
		}
	}
	for _, f := range flips {
		flipped[who.judge.Sender(f.Request)] += f.requests
	}
	ranked := slices.Concat(named, largestFirst(flipped))

	// If the records were cut short, one record of a bot that has many would make it a visitor.
	var records []logs.Access
	flooding := map[string]bool{}
	if !found.accessCutShort {
		hasWholeLogs := r.gathersWholeLogs()
		for _, sample := range found.access {
			records = append(records, sample.Record)
			client := who.judge.Sender(sample.Record.Request)
			who.examined[client] = hasWholeLogs
			flooding[client] = flooding[client] || sample.Flood != nil
		}
	}
	who.clients = who.judge.Roles(ranked, records)

	// First come the clients that the result will name, and then those that would lose something.
	toLookUp := slices.Clone(ranked[:min(len(ranked), len(named)+maxTopClients)])
	for _, f := range r.stopped {
		if who.isUnexamined(f) && !f.foundNoPage() {
			toLookUp = append(toLookUp, who.judge.Sender(f.Request))
		}
	}
	for _, address := range ranked {
		client := evidence.ClientOf(address)
		if who.clients[address].Role == triage.Unknown && (!who.examined[client] || flooding[client]) {
			toLookUp = append(toLookUp, address)
		}
	}
	who.lookUp(ctx, toLookUp, named)
	return who
}

// gathersWholeLogs reports whether the searches of the access log return all the records of each
// client that they find. One for a path or a method returns only a part of what a client did.
func (r *replay) gathersWholeLogs() bool {
	if r.reach.Requests.All {
		return true
	}
	byRequest := len(r.reach.Requests.Values(rules.ByPath))+len(r.reach.Requests.Values(rules.ByMethod)) > 0
	return !byRequest && r.reach.Uninspected.Empty() && len(r.reach.Refused) == 0
}

// lookUp reads the logs of as many of the addresses as fit one search, from the start of the list.
// named are those that the change itself names.
func (who roster) lookUp(ctx context.Context, addresses, named []string) {
	var distinct []string
	for _, address := range addresses {
		if len(distinct) < logs.MaxGroups && address != "" && !slices.Contains(distinct, address) {
			distinct = append(distinct, address)
		}
	}
	if len(distinct) == 0 {
		return
	}
	firstBatch := logs.ByClient.Batches(distinct)[0]
	for address, client := range who.judge.IdentifyNamed(ctx, firstBatch, named) {
		// The newest page of a busy batch may show less than the whole log that the replay holds.
		knownToBeOrdinary := who.examined[client.Address] && who.clients[address].Role.Ordinary()
		if client.Role != triage.Unknown || !knownToBeOrdinary {
			who.clients[address] = client
		}
		who.examined[client.Address] = true
	}
}

// judgeFor returns a judge that knows all the WAF's events on the sites, since a request is judged
// among them all. A change for single clients that raised no event does not need to read them.
func (r *replay) judgeFor(ctx context.Context, found gathered) *triage.Judge {
	hasEvents := slices.ContainsFunc(found.requests, func(q request) bool { return len(q.events) > 0 })
	if len(r.reach.NamedAddresses()) > 0 && !hasEvents {
		return triage.WithoutEvents(ctx, r.Gatherer, r.traffic)
	}
	judge, err := triage.Gather(ctx, r.Gatherer, r.traffic)
	if err != nil {
		r.markUnread(logs.Events.Source, err)
		return triage.WithoutEvents(ctx, r.Gatherer, r.traffic)
	}
	return judge
}

// namesOnlyAttackers reports whether the change is about single clients, all shown to be attackers.
func (r *replay) namesOnlyAttackers(who roster) bool {
	named := r.reach.NamedAddresses()
	return len(named) > 0 && !slices.ContainsFunc(named, func(address string) bool { return who.clients[address].Role != triage.Attacker })
}
