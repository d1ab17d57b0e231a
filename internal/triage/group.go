// Package triage draws conclusions from log records: what is an attack and what
// a false positive, whether a firewall can block, and why a site fails. It reads
// nothing itself, and every conclusion comes with its evidence.
package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
)

const (
	// manyClients in one place are a pattern, and severalClients are if the WAF
	// itself has doubts.
	manyClients, severalClients = 5, 3
	// manyTricks is more different detections than a customer trips by accident.
	manyTricks = 3
	// F5's violation ratings: up to 3 needs a look, and 5 is most likely an attack.
	doubtfulRating, certainRating = 3, 5
)

// A Judgement is a guess at who is behind some requests.
type Judgement string

// The judgements.
const (
	FalsePositive Judgement = "likely_false_positive"
	Attack        Judgement = "likely_attack"
	Unclear       Judgement = "unclear"
)

// A Place is one detection on one path.
type Place struct {
	Namespace    string     `json:"namespace"`
	LoadBalancer string     `json:"load_balancer"`
	Path         query.Text `json:"path"`
	// Detection is a signature, a violation, a threat campaign, a bot or a policy.
	Detection string     `json:"detection"`
	Name      string     `json:"name,omitempty"`
	Context   query.Text `json:"context,omitempty"`
}

func (p Place) key() string {
	return strings.Join([]string{p.Namespace, p.LoadBalancer, string(p.Path), p.Detection, string(p.Context)}, "\x00")
}

// anyPath is the same detection in the same input, all over the load balancer.
func (p Place) anyPath() Place {
	p.Path = ""
	return p
}

// Places returns what the event was raised for, which is at least one thing.
func Places(e query.Event) []Place {
	var places []Place
	add := func(detection, name string, context query.Text) {
		if p := (Place{e.Namespace, e.LoadBalancer, e.Path, detection, name, context}); !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	for _, f := range e.Causes() {
		if f.ID == "" {
			add(f.Label(), "", f.Context)
		} else {
			add(f.Label(), f.Name, f.Context)
		}
	}
	for _, campaign := range e.ThreatCampaigns {
		add("threat campaign", campaign, "")
	}
	for _, rule := range e.Policies {
		if strings.Contains(rule.Result, "deny") {
			add("policy "+rule.Policy, rule.Rule, "")
		}
	}
	if e.Bot.Malicious() {
		add("malicious bot", cmp.Or(e.Bot.Name, e.Bot.Type), "")
	}
	if places == nil {
		add(cmp.Or(e.Name, e.Type, "unknown"), e.Summary, "")
	}
	return places
}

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
}

// Evidence is a set of events, arranged for judging.
type Evidence struct {
	places map[Place][]query.Event
	// doubted has the clients of low-rated events, by [Place.anyPath].
	doubted map[Place]set
	// tricks has each client's different sets of detections.
	tricks map[string]set
	// known has the clients that F5 recognised as a campaign or a malicious bot.
	known set
}

type set map[string]bool

func add[K comparable](sets map[K]set, key K, member string) {
	if sets[key] == nil {
		sets[key] = set{}
	}
	sets[key][member] = true
}

// Weigh arranges events, which come newest first. One that is given twice counts once.
func Weigh(events []query.Event) Evidence {
	ev := Evidence{map[Place][]query.Event{}, map[Place]set{}, map[string]set{}, set{}}
	seen := set{}
	for _, e := range events {
		key := fmt.Sprint(e.ID, e.Type, e.Time, e.IP)
		if e.Outcome == "" || e.ID != "" && seen[key] {
			continue
		}
		seen[key] = true
		places := Places(e)
		for _, p := range places {
			ev.places[p] = append(ev.places[p], e)
			if e.Rating <= doubtfulRating {
				add(ev.doubted, p.anyPath(), e.IP)
			}
		}
		if e.Type == query.TypeWAF && e.Stops() {
			add(ev.tricks, e.IP, prose.List(slices.Sorted(slices.Values(prose.Each(places, func(p Place) string { return p.Detection })))))
		}
		ev.known[e.IP] = ev.known[e.IP] || len(e.ThreatCampaigns) > 0 || e.Bot.Malicious()
	}
	return ev
}

// Hostile says why a client looks like an attacker, or gives "".
func (ev Evidence) Hostile(ip string) string {
	switch {
	case ev.known[ip]:
		return "F5 recognised this client as a threat campaign or a malicious bot"
	case len(ev.tricks[ip]) >= manyTricks:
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
		clients[e.IP], g.LastSeen = true, e.Time
		if ev.Hostile(e.IP) == "" {
			ordinary[e.IP], rating, g.Example = true, min(rating, e.Rating), e.ID
		} else if len(ordinary) == 0 {
			g.Example = e.ID
		}
	}
	g.Clients = len(clients)
	g.Judgement, g.Why = judge(len(ordinary), ev.ordinary(ev.doubted[p.anyPath()]), rating)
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
	case anyPath >= manyClients && doubtful:
		return FalsePositive, "many clients with no other sign of attack trip this in the same input on other paths"
	case doubtful:
		return Unclear, "only " + who + ", and the WAF does not rate it as a clear attack"
	}
	return Attack, fmt.Sprintf("only %s, and the WAF rates it at least %d of 5", who, rating)
}
