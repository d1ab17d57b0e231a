package triage

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// maxTallied is how many of the commonest values a profile lists.
const maxTallied = 8

// A Profile is what one client did on one load balancer.
type Profile struct {
	Namespace    string    `json:"namespace"`
	LoadBalancer string    `json:"load_balancer"`
	FirstSeen    time.Time `json:"first_seen,omitzero"`
	LastSeen     time.Time `json:"last_seen,omitzero"`
	// Blocked and WouldBlock count requests by their security events.
	Blocked    int `json:"blocked"`
	WouldBlock int `json:"would_block"`
	// GotThrough includes WouldBlock, and is estimated from sampled access logs.
	GotThrough int     `json:"got_through"`
	Tried      []Tally `json:"tried,omitempty"`
	Reached    []Tally `json:"reached,omitempty"`

	tried, reached map[string]int
}

// A Tally is a value and how often it was seen.
type Tally struct {
	What  query.Text `json:"what"`
	Count int        `json:"count"`
}

func commonest(counts map[string]int) []Tally {
	var tallies []Tally
	for what, n := range counts {
		tallies = append(tallies, Tally{query.Text(what), n})
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.What, b.What)) })
	return tallies[:min(len(tallies), maxTallied)]
}

type profiles map[[2]string]*Profile

func (ps profiles) at(s query.Sighting) *Profile {
	key := [2]string{s.Namespace, s.LoadBalancer}
	if ps[key] == nil {
		ps[key] = &Profile{Namespace: s.Namespace, LoadBalancer: s.LoadBalancer, tried: map[string]int{}, reached: map[string]int{}}
	}
	p := ps[key]
	p.FirstSeen, p.LastSeen = widen(p.FirstSeen, p.LastSeen, s.Time)
	return p
}

func widen(first, last, t time.Time) (time.Time, time.Time) {
	if first.IsZero() || t.Before(first) {
		first = t
	}
	if t.After(last) {
		last = t
	}
	return first, last
}

func (p *Profile) pass(r query.Request, requests int) {
	p.GotThrough += requests
	p.reached[r.Method+" "+string(r.Path)] += requests
}

// Profiles sorts one client's records by load balancer, with the most worrying
// first. A request that is in both logs counts once.
func Profiles(events []query.Event, logs []query.Access) []Profile {
	all := profiles{}
	requests := map[string][]query.Event{}
	for _, e := range events {
		if p := all.at(e.Sighting); e.Outcome != "" {
			key := cmp.Or(e.ID, e.Time.String())
			requests[key] = append(requests[key], e)
			for _, place := range Places(e) {
				p.tried[place.label()]++
			}
		}
	}
	for _, raised := range requests {
		e := Decisive(raised)
		p := all.at(e.Sighting)
		if e.Outcome == query.Blocked {
			p.Blocked++
			continue
		}
		if p.pass(e.Request, 1); e.Outcome == query.WouldBlock {
			p.WouldBlock++
		}
	}
	for _, a := range logs {
		switch p := all.at(a.Sighting); {
		case requests[a.ID] != nil:
		case a.Blocked():
			p.Blocked += a.Requests()
		default:
			p.pass(a.Request, a.Requests())
		}
	}
	return all.sorted()
}

func (p Place) label() string {
	if p.Name == "" {
		return p.Detection
	}
	return p.Detection + ": " + p.Name
}

func (ps profiles) sorted() []Profile {
	list := make([]Profile, 0, len(ps))
	for p := range maps.Values(ps) {
		p.Tried, p.Reached = commonest(p.tried), commonest(p.reached)
		list = append(list, *p)
	}
	slices.SortFunc(list, func(a, b Profile) int {
		return cmp.Or(b.WouldBlock-a.WouldBlock, b.GotThrough-a.GotThrough, b.Blocked-a.Blocked,
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.LoadBalancer, b.LoadBalancer))
	})
	return list
}

// Matches reports whether a client rule names the address or its autonomous
// system, and whether that could be told: as is 0 when no record gave it.
func Matches(rule waap.ClientRule, addr netip.Addr, as uint32) (matches, known bool) {
	if prefix, ok := rule.Prefix(); ok {
		return prefix.Contains(addr), true
	}
	known = rule.ASNumber != 0 && as != 0
	return known && rule.ASNumber == as, known
}
