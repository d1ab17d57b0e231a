package triage

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxTallied is how many of the commonest values a profile lists.
const maxTallied = 8

// A Profile is what one client did on one load balancer.
type Profile struct {
	Namespace    string    `json:"namespace"`
	LoadBalancer string    `json:"load_balancer"`
	FirstSeen    time.Time `json:"first_seen,omitzero"`
	LastSeen     time.Time `json:"last_seen,omitzero"`
	// ThreatLevel is the highest that XC's malicious user detection gave the client.
	ThreatLevel string `json:"threat_level,omitempty"`
	// Blocked and WouldBlock count requests by their security events.
	Blocked    int `json:"blocked"`
	WouldBlock int `json:"would_block"`
	// Refused counts those that XC answered itself, as for a rate limit, a bad token or a missing route.
	Refused int `json:"refused,omitempty"`
	// GotThrough includes WouldBlock, and is estimated from sampled access logs.
	GotThrough int     `json:"got_through"`
	Tried      []Tally `json:"tried,omitempty"`
	Reached    []Tally `json:"reached,omitempty"`

	tried, reached map[Tally]int
}

// A Tally is a value and how often it was seen.
type Tally struct {
	What   logs.Text `json:"what"`
	Status int       `json:"status,omitempty"`
	Count  int       `json:"count"`
}

// commonest takes the count of each tally, which has none yet.
func commonest(counts map[Tally]int) []Tally {
	var tallies []Tally
	for t, n := range counts {
		tallies = append(tallies, Tally{t.What, t.Status, n})
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.What, b.What), a.Status-b.Status) })
	return tallies[:min(len(tallies), maxTallied)]
}

type profiles map[[2]string]*Profile

func (ps profiles) at(s logs.Sighting) *Profile {
	key := [2]string{s.Namespace, s.LoadBalancer}
	if ps[key] == nil {
		ps[key] = &Profile{Namespace: s.Namespace, LoadBalancer: s.LoadBalancer, tried: map[Tally]int{}, reached: map[Tally]int{}}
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

// threat ranks XC's threat levels.
func threat(level string) int {
	return slices.Index([]string{"low", "medium", "high"}, strings.ToLower(level))
}

func (p *Profile) pass(r logs.Request, requests int) {
	p.GotThrough += requests
	p.reached[Tally{What: logs.Text(r.Method+" ") + r.Path, Status: r.Status}] += requests
}

// Profiles sorts one client's records by load balancer, with the most worrying
// first. A request that is in both logs counts once.
func Profiles(events []logs.Event, records []logs.Access) []Profile {
	all := profiles{}
	requests := map[string][]logs.Event{}
	for _, e := range events {
		p := all.at(e.Sighting)
		if threat(e.ThreatLevel) > threat(p.ThreatLevel) {
			p.ThreatLevel = e.ThreatLevel
		}
		if e.Outcome != "" {
			key := cmp.Or(e.ID, e.Time.String())
			requests[key] = append(requests[key], e)
			for _, place := range Places(e) {
				p.tried[Tally{What: logs.Text(place.label())}]++
			}
		}
	}
	turnedAway := set{}
	for _, a := range records {
		switch p := all.at(a.Sighting); {
		case requests[a.ID] != nil:
			turnedAway[a.ID] = refused(a)
		case a.Blocked():
			p.Blocked += a.Requests()
		case refused(a):
			p.Refused += a.Requests()
		default:
			p.pass(a.Request, a.Requests())
		}
	}
	for id, raised := range requests {
		e := Decisive(raised)
		switch p := all.at(e.Sighting); {
		case e.Outcome == logs.Blocked:
			p.Blocked++
		case turnedAway[id]:
			p.Refused++
		case e.Outcome == logs.WouldBlock:
			p.WouldBlock++
			fallthrough
		default:
			p.pass(e.Request, 1)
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
