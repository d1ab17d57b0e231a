package waap

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A RuleForClient is a rule that singles a client out by its address, network or country.
type RuleForClient struct {
	At Place
	// Does is [Deny], [Allow], another of a policy's actions, or [Trust].
	Does string
	// SomeRequests says that the rule asks more of a request than who sent it.
	SomeRequests bool
	Expires      time.Time
}

// Trust is what an entry of trusted_clients does.
const Trust = "TRUST"

// RulesFor returns every rule that singles out the sender of a request, expired ones too,
// whether or not an earlier rule decides first. It also counts the live rules that may,
// and for which the request says too little of its sender.
func (s *Site) RulesFor(sender Request, at time.Time) (found []RuleForClient, undecided int) {
	const who = FactIP | FactASN | FactCountry
	anyone, this := s.newQuery(Request{}, at), s.newQuery(sender, at)
	search := func(rules []*rule[action], does string, aboutClients bool) {
		for _, r := range rules {
			match, byWho := r.when.all(this), r.when.all(anyone).needs()&who != 0
			switch {
			case match == no, !byWho && !aboutClients:
			case match == yes, byWho && match.needs()&who == 0:
				found = append(found, RuleForClient{r.at, cmp.Or(does, r.then.verb), match != yes, r.expires})
			case r.live(at):
				undecided++
			}
		}
	}
	search(s.own.trusted, Trust, true)
	search(s.own.ddos, "", true)
	search(s.own.blocked, "", true)
	for _, p := range s.policies.policies {
		search(p.rules, "", false)
	}
	search(s.own.api, "", false)
	return found, undecided
}

// LimitsBy reports whether a set of addresses has a say in whom the site's rate limits count.
func (s *Site) LimitsBy(set object.Ref) bool {
	return slices.ContainsFunc(s.Links(), func(l Link) bool {
		return l.To == set && (l.From.Kind == catalog.RateLimiterPolicy || strings.Contains(l.From.Path, "rate_limit."))
	})
}

// Expiries returns when each of the site's temporary rules that is live at a time ends.
func (s *Site) Expiries(at time.Time) (ends []time.Time) {
	lists := [][]*rule[action]{s.own.ddos, s.own.blocked, s.own.trusted}
	for _, list := range s.ExclusionLists() {
		lists = append(lists, list.compiled)
	}
	for _, p := range s.policies.policies {
		lists = append(lists, p.rules)
	}
	for _, r := range slices.Concat(lists...) {
		if r.expires.After(at) {
			ends = append(ends, r.expires)
		}
	}
	return ends
}

// Never is a time by which every temporary rule has expired: XC's years have four digits.
var Never = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)

// Future returns now, each later moment at which another exclusion may take over from one
// that has expired, and last a time by which every temporary rule has.
func (s *Site) Future(now time.Time) []time.Time {
	moments := []time.Time{now}
	for _, list := range s.ExclusionLists() {
		for _, e := range list.Rules {
			if e.Live(now) && !e.Expires.IsZero() {
				moments = append(moments, e.Expires.Add(time.Second))
			}
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	return append(slices.CompactFunc(moments, time.Time.Equal), Never)
}
