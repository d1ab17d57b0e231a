package posture

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// trusted returns a flaw for each live trusted client that is wanted.
func (s *subject) trusted(what string, wanted func(waap.ClientRule, waap.Place) bool) (found []flaw) {
	for i, rule := range s.Spec.TrustedClients {
		at := waap.Place{Ref: s.Ref, Path: item("trusted_clients", i), Rule: rule.Name()}
		if rule.Live(s.now) && wanted(rule, at) {
			found = append(found, flawAt(evidence(at), "trusted client %q (%s) %s", rule.Name(), rule.Client(), what))
		}
	}
	return found
}

// skippingClients returns the trusted clients that skip the WAF and hold every address,
// alone or between them, or else those that hold fewer.
func (s *subject) skippingClients(catchAll bool) []flaw {
	return s.trusted("skips the WAF", func(rule waap.ClientRule, at waap.Place) bool {
		prefix, ok := rule.Prefix()
		everyone := (ok && prefix.Bits() == 0) || s.blindsALane(at)
		return rule.SkipsWAF() && everyone == catchAll
	})
}

func broadlyTrusted(s *subject) []flaw {
	return s.trusted("can be matched by strangers", func(rule waap.ClientRule, _ waap.Place) bool { return rule.MatchesStrangers() })
}

func expiredClients(s *subject) (found []flaw) {
	search := func(path string, rules []waap.ClientRule) {
		for i, rule := range rules {
			if rule.Expired(s.now) {
				found = append(found, flawAt(s.at(item(path, i)), "client rule %q expired on %s", rule.Name(), day(rule.Expires.Time)))
			}
		}
	}
	search("blocked_clients", s.Spec.BlockedClients)
	search("trusted_clients", s.Spec.TrustedClients)
	return found
}

func trustedHeaders(s *subject) []flaw {
	if s.Spec.ClientIPHeaders == nil {
		return nil
	}
	return []flaw{flawAt(s.at("enable_trust_client_ip_headers"), "the client's address is taken from %.400s", prose.List(s.Spec.ClientIPHeaders.Names))}
}
