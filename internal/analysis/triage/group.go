// Package triage draws conclusions from log records: what is an attack and what
// a false positive, whether a firewall can block, and why a site fails. It reads
// nothing itself, and every conclusion comes with its evidence.
package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	manyClients, severalClients = 5, 3
	manyTricks                  = 3
	doubtfulRating              = 3
)

// A Judgement is a guess at who is behind some requests.
type Judgement string

// The judgements.
const (
	FalsePositive Judgement = "likely_false_positive"
	Attack        Judgement = "likely_attack"
	Unclear       Judgement = "unclear"
)

// A Group is the requests that tripped in one place.
type Group struct {
	Place
	Requests  int       `json:"requests"`
	Clients   int       `json:"clients"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Judgement Judgement `json:"-"`
	Why       string    `json:"why"`
	// Example is the ID of a request, from an ordinary client if there is one.
	Example string `json:"example_request_id,omitempty"`

	// stopped says that XC blocked one of the requests, or says that it would have.
	stopped bool
}

// Evidence is a set of events, arranged for judging.
type Evidence struct {
	places map[Place][]logs.Event
	// clients has those of each [Place.anyPath], and spread those among them that may
	// all be using one feature.
	clients, spread map[Place]set
	// tricks has each client's different sets of detections, and targets where it aimed them.
	tricks, targets map[string]set
	// known has the clients that F5 recognised as a campaign or a malicious bot.
	known set
}

func add[K comparable](sets map[K]set, key K, member string) {
	if sets[key] == nil {
		sets[key] = set{}
	}
	sets[key][member] = true
}

// Weigh arranges events, which come newest first. One that is given twice counts once.
func Weigh(events []logs.Event) Evidence {
	ev := Evidence{map[Place][]logs.Event{}, map[Place]set{}, map[Place]set{}, map[string]set{}, map[string]set{}, set{}}
	seen := set{}
	for _, e := range events {
		key := fmt.Sprint(e.ID, e.Type, e.Time, e.IP)
		if e.Outcome == "" || e.ID != "" && seen[key] {
			continue
		}
		seen[key] = true
		for _, p := range Places(e) {
			ev.places[p] = append(ev.places[p], e)
			add(ev.clients, p.anyPath(), e.IP)
			if e.Rating <= doubtfulRating || e.Rating < certainRating && !p.inURL() {
				add(ev.spread, p.anyPath(), e.IP)
			}
		}
		ev.known[e.IP] = ev.known[e.IP] || len(e.ThreatCampaigns) > 0 || e.Bot.Malicious()
	}
	for _, e := range events {
		if e.Type == logs.TypeWAF && e.MayStop() {
			ev.charge(e)
		}
	}
	return ev
}

// charge holds an event against its client. A busy editor trips many signatures
// too, but in the same few inputs as other editors, and with low ratings.
func (ev Evidence) charge(e logs.Event) {
	places := Places(e)
	common := !slices.ContainsFunc(places, func(p Place) bool { return len(ev.clients[p.anyPath()]) < severalClients })
	doubtful := e.Rating <= doubtfulRating
	if common && doubtful {
		return
	}
	trick := prose.List(slices.Sorted(slices.Values(prose.Each(places, func(p Place) string { return p.Detection }))))
	target := trick
	if doubtful || common && e.Rating < certainRating {
		target = places[0].input()
	}
	add(ev.tricks, e.IP, trick)
	add(ev.targets, e.IP, target)
}

// Hostile says why a client looks like an attacker, or gives "".
func (ev Evidence) Hostile(ip string) string {
	switch {
	case ev.known[ip]:
		return "F5 recognised this client as a threat campaign or a malicious bot"
	case min(len(ev.tricks[ip]), len(ev.targets[ip])) >= manyTricks:
		return fmt.Sprintf("this client tripped %d different sets of detections", len(ev.tricks[ip]))
	}
	return ""
}

// Groups returns the group of every place, those with the most clients first.
func (ev Evidence) Groups() []Group {
	groups := make([]Group, 0, len(ev.places))
	for p := range maps.Keys(ev.places) {
		groups = append(groups, ev.Group(p))
	}
	slices.SortFunc(groups, func(a, b Group) int {
		if order := cmp.Or(b.Clients-a.Clients, b.Requests-a.Requests); order != 0 {
			return order
		}
		return cmp.Compare(a.key(), b.key())
	})
	return groups
}

// Group judges one place.
func (ev Evidence) Group(p Place) Group {
	g := Group{Place: p, Requests: len(ev.places[p])}
	clients, ordinary, rating := set{}, set{}, certainRating
	for _, e := range slices.Backward(ev.places[p]) {
		clients[e.IP], g.LastSeen, g.stopped = true, e.Time, g.stopped || e.Stops()
		if ev.Hostile(e.IP) == "" {
			ordinary[e.IP], rating, g.Example = true, min(rating, e.Rating), e.ID
		} else if len(ordinary) == 0 {
			g.Example = e.ID
		}
	}
	g.Clients = len(clients)
	g.Judgement, g.Why = judge(len(ordinary), ev.ordinary(ev.spread[p.anyPath()]), rating)
	return g
}

// ordinary counts the clients that do not look hostile, as far as makes a difference.
func (ev Evidence) ordinary(clients set) (n int) {
	for ip := range clients {
		if ev.Hostile(ip) == "" {
			if n++; n == manyClients {
				break
			}
		}
	}
	return n
}

// judge weighs a place by its ordinary clients, those on any path, and the lowest
// rating that the WAF gave them.
func judge(here, anyPath, rating int) (Judgement, string) {
	who := prose.Count(here, "client")
	switch doubtful := rating <= doubtfulRating; {
	case here == 0:
		return Attack, "every client here also tries other attacks, or is known to F5"
	case here >= manyClients && rating >= certainRating:
		return Unclear, who + " with no other sign of attack, but the WAF rates every request 5 of 5: a botnet looks like this too"
	case here >= manyClients, here >= severalClients && doubtful:
		return FalsePositive, who + " with no other sign of attack, all in one place"
	case anyPath >= manyClients && rating < certainRating:
		return FalsePositive, "many clients with no other sign of attack trip this in the same input on other paths"
	case doubtful:
		return Unclear, "only " + who + ", and the WAF does not rate it as a clear attack"
	}
	return Attack, fmt.Sprintf("only %s, and the WAF rates it at least %d of 5", who, rating)
}
