package investigate

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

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
	GotThrough int `json:"got_through"`
	// BlockedNow says that today's configuration blocks the client, or all its requests that got through.
	BlockedNow bool             `json:"blocked_now,omitempty"`
	Tried      []activity.Tally `json:"tried,omitempty"`
	Reached    []activity.Tally `json:"reached,omitempty"`

	span           evidence.Span
	tried, reached map[activity.Tally]int
	// passed are the records that got through.
	passed []logs.Request
}

// profiles are by namespace and load balancer.
type profiles map[[2]string]*Profile

// at returns the profile of a record's site, with the record's time counted.
func (ps profiles) at(s logs.Sighting) *Profile {
	key := [2]string{s.Namespace, s.LoadBalancer}
	if ps[key] == nil {
		ps[key] = &Profile{Namespace: s.Namespace, LoadBalancer: s.LoadBalancer, tried: map[activity.Tally]int{}, reached: map[activity.Tally]int{}}
	}
	p := ps[key]
	p.span.Add(s.Time)
	p.FirstSeen = p.span.First
	p.LastSeen = p.span.Last
	return p
}

// threatRank orders XC's threat levels.
func threatRank(level string) int {
	return slices.Index([]string{"low", "medium", "high"}, strings.ToLower(level))
}

func (p *Profile) addPassed(r logs.Request, requests int) {
	p.GotThrough += requests
	p.passed = append(p.passed, r)
	p.reached[activity.Tally{What: logs.Text(r.Method+" ") + r.Path, Status: r.Status}] += requests
}

// profilesOf groups one client's records by load balancer, with the most worrying
// first. A request that is in both logs counts once.
func profilesOf(events []logs.Event, records []logs.Access) []Profile {
	all := profiles{}
	requests := map[string][]logs.Event{}
	for _, e := range events {
		p := all.at(e.Sighting)
		if threatRank(e.ThreatLevel) > threatRank(p.ThreatLevel) {
			p.ThreatLevel = e.ThreatLevel
		}
		if e.Outcome != "" {
			key := cmp.Or(e.ID, e.Time.String())
			requests[key] = append(requests[key], e)
			for _, cause := range triage.Causes(e) {
				p.tried[activity.Tally{What: logs.Text(cause.Label())}]++
			}
		}
	}
	turnedAway := map[string]bool{}
	// Weights are fractions. Carry each rounding error to the next record, so that they do not add up.
	carry := 0.0
	for _, a := range records {
		n := int(math.Round(carry + a.Weight()))
		carry += a.Weight() - float64(n)
		p := all.at(a.Sighting)
		switch {
		case requests[a.ID] != nil:
			turnedAway[a.ID] = activity.Refused(a)
		case a.Blocked():
			p.Blocked += n
		case activity.Refused(a):
			p.Refused += n
		default:
			p.addPassed(a.Request, n)
		}
	}
	for id, raised := range requests {
		e := triage.Decisive(raised)
		p := all.at(e.Sighting)
		switch {
		case e.Outcome == logs.Blocked:
			p.Blocked++
		case turnedAway[id]:
			p.Refused++
		case e.Outcome == logs.WouldBlock:
			p.WouldBlock++
			p.addPassed(e.Request, 1)
		default:
			p.addPassed(e.Request, 1)
		}
	}
	return all.sorted()
}

func (ps profiles) sorted() []Profile {
	list := make([]Profile, 0, len(ps))
	for _, p := range ps {
		p.Tried = activity.Commonest(p.tried)
		p.Reached = activity.Commonest(p.reached)
		list = append(list, *p)
	}
	slices.SortFunc(list, func(a, b Profile) int {
		return cmp.Or(b.WouldBlock-a.WouldBlock, b.GotThrough-a.GotThrough, b.Blocked-a.Blocked,
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.LoadBalancer, b.LoadBalancer))
	})
	return list
}
