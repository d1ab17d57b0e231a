package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// people is who is behind the requests that a change touches.
type people struct {
	// judge is nil if the change touches no request and names no address.
	judge   *triage.Judge
	clients map[string]triage.Client
	// examined has the clients whose access logs were read.
	examined map[string]bool
}

func (p people) clientOf(q request) triage.Client { return p.clients[p.judge.Sender(q.Request)] }

// isAttack judges a request by what the WAF found in it or, if it never got that far, by its sender.
func (p people) isAttack(q request) bool {
	if q.metWAF() {
		return slices.ContainsFunc(q.events, func(e logs.Event) bool { return p.judge.Request(e).Judgement == triage.Attack })
	}
	return q.blocked() && p.clientOf(q).Role == triage.Attacker
}

// countUnclear counts the flipped requests that tripped a firewall, are unclear and pass a test.
func (p people) countUnclear(flips []flip, passes func(triage.Ruling) bool) int64 {
	var requests float64
	for _, f := range flips {
		if !f.metWAF() {
			continue
		}
		ruling := p.judge.Request(triage.Decisive(f.events))
		if ruling.Judgement == triage.Unclear && passes(ruling) {
			requests += f.requests
		}
	}
	return round(requests)
}

// isUnexamined reports whether a flip's client could be an ordinary one for all that was read of it.
// A request that tripped a firewall is judged in itself.
func (p people) isUnexamined(f flip) bool {
	client := p.clientOf(f.request)
	isJudged := slices.ContainsFunc(f.events, triage.IsDetection)
	return client.Role == triage.Unknown && !p.examined[client.Address] && !isJudged
}

// identify finds the roles of the clients that matter to the result. A request is judged among
// all the WAF's events on its sites, not only those that the change touches.
func (r *replay) identify(ctx context.Context, l logged) people {
	named := r.reach.NamedAddresses()
	flips := slices.Concat(r.stopped, r.freed)
	p := people{examined: map[string]bool{}}
	if len(r.sites) == 0 || (len(flips)+len(named) == 0 && !l.floods) {
		return p
	}
	p.judge = r.judgeFor(ctx, l)

	requests := map[string]float64{}
	for _, q := range l.requests {
		if q.flood != nil {
			requests[p.judge.Sender(q.Request)] = 0
		}
	}
	for _, f := range flips {
		requests[p.judge.Sender(f.Request)] += f.requests
	}
	var records []logs.Access
	flooding := map[string]bool{}
	for _, s := range l.access {
		if l.accessCutShort {
			break // one record of a client that has many would make any bot a visitor
		}
		records = append(records, s.Record)
		client := p.judge.Sender(s.Record.Request)
		p.examined[client] = true
		flooding[client] = flooding[client] || s.Flood != nil
	}
	all := slices.Concat(named, largestFirst(requests))
	p.clients = p.judge.Roles(all, records)

	// One more look, at those that the result will name and those that are still unknown.
	var inDoubt []string
	for i, client := range all {
		isNamed := i < len(named)+maxTop
		hasRecords := p.examined[evidence.ClientOf(client)] && !flooding[evidence.ClientOf(client)]
		unknown := p.clients[client].Role == triage.Unknown
		if (isNamed || (unknown && !hasRecords)) && client != "" && !slices.Contains(inDoubt, client) && len(inDoubt) < logs.MaxGroups {
			inDoubt = append(inDoubt, client)
		}
	}
	if len(inDoubt) > 0 {
		batch := logs.ByClient.Batches(inDoubt)[0]
		for address, client := range p.judge.Identify(ctx, batch) {
			p.examined[client.Address] = true
			// The newest page of a busy batch may show less than the records that the replay holds.
			if client.Role != triage.Unknown || !p.clients[address].Role.Ordinary() {
				p.clients[address] = client
			}
		}
	}
	return p
}

// judgeFor spares a block of clients that tripped no firewall the reading of everyone else's events.
func (r *replay) judgeFor(ctx context.Context, l logged) *triage.Judge {
	if len(r.reach.NamedAddresses()) == 0 || slices.ContainsFunc(l.requests, func(q request) bool { return len(q.events) > 0 }) {
		judge, err := triage.Gather(ctx, r.Gatherer, r.traffic)
		if err == nil {
			return judge
		}
		r.miss("the %s could not be read (%s)", logs.Events.Name, fault.From(err).Code)
	}
	return triage.WithoutEvents(ctx, r.Gatherer, r.traffic)
}

// namesOnlyAttackers reports whether the change is about single clients, all shown to be attackers.
func (r *replay) namesOnlyAttackers(who people) bool {
	named := r.reach.NamedAddresses()
	return len(named) > 0 && !slices.ContainsFunc(named, func(address string) bool { return who.clients[address].Role != triage.Attacker })
}

// countServedUnknown counts the clients of no known role who lose a request that the origin
// served and that tripped nothing. The readers of a site with one page are such clients.
func (p people) countServedUnknown(stopped []flip) int64 {
	var clients evidence.ClientCount
	for _, f := range stopped {
		const successClass = 2 // the statuses 200 to 299
		served := len(f.events) == 0 && !f.blocked() && f.Status/100 == successClass
		if client := p.clientOf(f.request); served && client.Role == triage.Unknown {
			clients.Add(client.Address, f.flood)
		}
	}
	return int64(clients.Total())
}
