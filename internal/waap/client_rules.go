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
	const senderFacts = FactIP | FactASN | FactCountry
	anyRequest := s.newQuery(Request{}, at)
	fromSender := s.newQuery(sender, at)
	search := func(rules []*rule[action], does string, listsClients bool) {
		for _, r := range rules {
			match := r.when.all(fromSender)
			testsSender := r.when.all(anyRequest).needs()&senderFacts != 0
			senderFits := testsSender && match.needs()&senderFacts == 0
			switch {
			case match == no, !testsSender && !listsClients:
			case match == yes, senderFits:
				found = append(found, RuleForClient{At: r.at, Does: cmp.Or(does, r.then.verb), SomeRequests: match != yes, Expires: r.expires})
			case r.live(at):
				undecided++
			}
		}
	}
	search(s.own.trusted, Trust, true)
	search(s.own.ddos, Deny, true)
	search(s.own.blocked, Deny, true)
	for _, p := range s.policies.policies {
		search(p.rules, "", false)
	}
	search(s.own.api, "", false)
	return found, undecided
}

// LimitsBy reports whether a set of addresses affects which clients the site's rate limits count.
func (s *Site) LimitsBy(set object.Ref) bool {
	return slices.ContainsFunc(s.Links(), func(l Link) bool {
		return l.To == set && (l.From.Kind == catalog.RateLimiterPolicy || strings.Contains(l.From.Path, "rate_limit."))
	})
}
