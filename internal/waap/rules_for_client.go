package waap

import (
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
	// SomeRequests says that the rule has further conditions, such as a path, and so matches only some of the client's requests.
	SomeRequests bool
	Expires      time.Time
}

// Trust is what an entry of trusted_clients does.
const Trust = "TRUST"

// RulesFor returns every rule that singles out the sender of a request, expired ones too,
// whether or not an earlier rule decides first. undecided counts the live rules that
// may single it out, where the request says too little about its sender to tell.
func (s *Site) RulesFor(sender Request, at time.Time) (found []RuleForClient, undecided int) {
	const senderFacts = FactIP | FactASN | FactCountry
	anyRequest := s.newQuery(Request{}, at)
	fromSender := s.newQuery(sender, at)
	testsSender := func(r *rule[action]) bool { return r.when.all(anyRequest).needs()&senderFacts != 0 }
	check := func(r *rule[action], does string) {
		match := r.when.all(fromSender)
		senderFits := testsSender(r) && match.needs()&senderFacts == 0
		switch {
		case match == no:
		case match == yes, senderFits:
			found = append(found, RuleForClient{At: r.at, Does: does, SomeRequests: match != yes, Expires: r.expires})
		case r.live(at):
			undecided++
		}
	}

	// Every rule of these lists is about a client.
	for _, r := range s.own.trusted {
		check(r, Trust)
	}
	for _, r := range slices.Concat(s.own.ddos, s.own.blocked) {
		check(r, Deny)
	}
	// Of the others, only some are.
	var others []*rule[action]
	for _, p := range s.policies.policies {
		others = append(others, p.rules...)
	}
	for _, r := range append(others, s.own.api...) {
		if testsSender(r) {
			check(r, r.then.verb)
		}
	}
	return found, undecided
}

// LimitsBy reports whether a set of addresses affects which clients the site's rate limits count.
func (s *Site) LimitsBy(set object.Ref) bool {
	return slices.ContainsFunc(s.Links(), func(l Link) bool {
		return l.To == set && (l.From.Kind == catalog.RateLimiterPolicy || strings.Contains(l.From.Path, "rate_limit."))
	})
}
