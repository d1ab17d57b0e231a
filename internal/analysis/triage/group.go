// Package triage draws conclusions from log records: what is an attack and what a false
// positive, and why a site fails. A judgement is definite only on positive evidence,
// which comes with it.
package triage

import (
	"cmp"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Judgement says who is behind a request.
type Judgement string

// The judgements.
const (
	FalsePositive Judgement = "likely_false_positive"
	Attack        Judgement = "likely_attack"
	Unclear       Judgement = "unclear"
)

// A Group is the requests that tripped in one place and got the same judgement.
type Group struct {
	Place
	Requests  int       `json:"requests"`
	Clients   int       `json:"clients"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Judgement Judgement `json:"-"`
	// Why is the evidence on the newest request, which is the example.
	Why           string `json:"why"`
	Example       string `json:"example_request_id,omitempty"`
	ExampleClient string `json:"-"`
	// Alone says that one client trips there, and no crowd does the same on other paths.
	Alone bool `json:"-"`
}

// Groups sorts some of a firewall's events, which come newest first. The groups with the
// most clients lead.
func (j *Judge) Groups(samples []evidence.Sample[logs.Event]) []Group {
	type key struct {
		Place
		Judgement
	}
	var groups []Group
	index, clients, exploits := map[key]int{}, map[key]set{}, map[string]bool{}
	// unexplained has the clients of each input, on any path, that are not shown to attack.
	unexplained := map[Place]set{}
	for i := range samples {
		r := newRequest(&samples[i].Record, samples[i].Count, exploits)
		r.attack = j.signOfAttack(r, j.clientOf(r))
		ruling := j.rule(r)
		for _, t := range r.trips {
			k := key{t.Place, ruling.Judgement}
			if clients[k] == nil {
				index[k], clients[k] = len(groups), set{}
				groups = append(groups, Group{Place: t.Place, LastSeen: r.Time, Judgement: k.Judgement, Why: ruling.Why, Example: r.ID, ExampleClient: r.IP})
			}
			clients[k].add(r.IP)
			g := &groups[index[k]]
			g.Requests, g.Clients = g.Requests+r.count, len(clients[k])
			if unexplained[t.anyPath()] == nil {
				unexplained[t.anyPath()] = set{}
			}
			if k.Judgement != Attack {
				unexplained[t.anyPath()].add(r.IP)
			}
		}
	}
	for i, g := range groups {
		groups[i].Alone = j.everyone[g.Place].besides(g.ExampleClient) == 0 && len(unexplained[g.anyPath()]) < many
	}
	slices.SortFunc(groups, func(a, b Group) int {
		if order := cmp.Or(b.Clients-a.Clients, b.Requests-a.Requests); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.key(), b.key()), cmp.Compare(a.Judgement, b.Judgement))
	})
	return groups
}

// Decisive returns the event, of one request's, that says most about its fate.
func Decisive(events []logs.Event) logs.Event {
	rank := func(e logs.Event) int {
		return slices.Index([]logs.Outcome{logs.Allowed, logs.MayBlock, logs.WouldBlock, logs.Blocked}, e.Outcome)
	}
	return slices.MaxFunc(events, func(a, b logs.Event) int { return rank(a) - rank(b) })
}
