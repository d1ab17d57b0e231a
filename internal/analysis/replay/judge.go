package replay

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// people is who is behind the requests that a change touches.
type people struct {
	standings map[string]evidence.Standing
	// attackers has the clients of which any request is judged an attack.
	attackers map[string]bool
	judge     *triage.Judge
}

func (p people) ordinary(client string) bool {
	return p.standings[client].Ordinary(p.attackers[client])
}

func (p people) settled(client string) bool {
	return p.ordinary(client) || p.standings[client].Settled(p.attackers[client])
}

// attack judges a request by what the WAF found in it, or, if it never got that far, by its sender.
func (p people) attack(q request) bool {
	if q.metWAF() {
		return slices.ContainsFunc(q.events, func(e logs.Event) bool {
			return e.Type == logs.TypeWAF && p.judge.Request(e).Judgement == triage.Attack
		})
	}
	return q.blocked() && p.attackers[q.IP] && !p.ordinary(q.IP)
}

// identify judges the clients that matter to the result. A request is judged among all
// the WAF's events on its sites, not only those that the change touches.
func (r *replay) identify(ctx context.Context, l logged) people {
	clients, served := r.clientsThatMatter(l)
	var events []logs.Event
	for _, q := range l.requests {
		events = append(events, q.events...)
	}
	p := people{attackers: map[string]bool{}}
	var around evidence.Set[logs.Event]
	_ = fanout.All(func() error {
		p.standings = r.Standings(ctx, r.traffic, clients)
		for client, s := range p.standings {
			s.Served = max(s.Served, served[client])
			p.standings[client] = s
		}
		return nil
	}, func() (err error) {
		if len(clients) > 0 && (len(events) > 0 || len(r.reach.namedAddresses()) == 0) {
			around, err = r.WAFEvents(ctx, r.traffic)
		}
		return err // the touched events are then judged among themselves
	})
	p.judge = triage.New(around.Samples, p.standings, events...)
	for _, client := range clients {
		p.attackers[client] = p.judge.Attacked(client)
	}
	return p
}

// clientsThatMatter returns them in the order in which to ask XC whether they are ordinary,
// and how many served records each has among those already read.
func (r *replay) clientsThatMatter(l logged) (clients []string, served map[string]int) {
	served, rating := map[string]int{}, map[string]int{}
	note := func(q request) {
		worst := rating[q.IP]
		for _, e := range q.events {
			worst = max(worst, e.Rating)
		}
		rating[q.IP] = worst
	}
	for _, address := range r.reach.namedAddresses() {
		rating[address] = 0
	}
	for _, f := range slices.Concat(r.stopped, r.freed) {
		note(f.request)
	}
	for _, q := range l.requests {
		if q.flood != nil && q.flood.Client != "" {
			note(q)
		}
		if evidence.IsServed(q.access) {
			served[q.IP]++
		}
	}
	for _, s := range l.metered {
		if evidence.IsServed(s.Record) {
			served[s.Record.IP]++
		}
	}
	// A low rating is the best cheap sign of a customer.
	return slices.SortedStableFunc(maps.Keys(rating), func(a, b string) int {
		return cmp.Or(min(served[a], 1)-min(served[b], 1), rating[a]-rating[b], cmp.Compare(a, b))
	}), served
}
