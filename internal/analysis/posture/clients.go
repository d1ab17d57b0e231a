package posture

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// The widest prefixes that are taken for one organisation's addresses.
const (
	widestIPv4 = 16
	widestIPv6 = 32
)

// trusted returns a spot for each live trusted client that is wanted.
func (s *subject) trusted(what string, wanted func(waap.ClientRule) bool) (found []spot) {
	for i, rule := range s.spec.TrustedClients {
		if rule.Live(s.now) && wanted(rule) {
			found = append(found, spotf(s.at(item("trusted_clients", i)), "trusted client %q (%s) %s", rule.Name(), rule.Client(), what))
		}
	}
	return found
}

// skippingClients returns the trusted clients that skip the WAF and hold every address,
// or else those that hold fewer.
func (s *subject) skippingClients(catchAll bool) []spot {
	return s.trusted("skips the WAF", func(rule waap.ClientRule) bool {
		prefix, ok := rule.Prefix()
		return rule.SkipsWAF() && (ok && prefix.Bits() == 0) == catchAll
	})
}

func broadlyTrusted(s *subject) []spot {
	return s.trusted("can be matched by strangers", func(rule waap.ClientRule) bool {
		if prefix, ok := rule.Prefix(); ok {
			return prefix.Bits() < widestIPv4 || prefix.Addr().Is6() && prefix.Bits() < widestIPv6
		}
		return rule.ASNumber != 0 || rule.Header != nil
	})
}

func expiredClients(s *subject) (found []spot) {
	search := func(path string, rules []waap.ClientRule) {
		for i, rule := range rules {
			if rule.Expired(s.now) {
				found = append(found, spotf(s.at(item(path, i)), "client rule %q expired on %s", rule.Name(), day(rule.Expires.Time)))
			}
		}
	}
	search("blocked_clients", s.spec.BlockedClients)
	search("trusted_clients", s.spec.TrustedClients)
	return found
}

func trustedHeaders(s *subject) []spot {
	if s.spec.ClientIPHeaders == nil {
		return nil
	}
	return []spot{spotf(s.at("enable_trust_client_ip_headers"), "the client's address is taken from %.400s", prose.List(s.spec.ClientIPHeaders.Names))}
}
