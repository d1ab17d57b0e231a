package posture

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A trustedClient is a live entry of trusted_clients.
type trustedClient struct {
	waap.ClientRule
	at waap.Place
}

func (s *subject) trustedClients() []trustedClient {
	var live []trustedClient
	for i, rule := range s.Spec.TrustedClients {
		if rule.Live(s.now) {
			at := waap.Place{Ref: s.Ref, Path: item("trusted_clients", i), Rule: rule.Name()}
			live = append(live, trustedClient{rule, at})
		}
	}
	return live
}

func (c trustedClient) flaw(what string) flaw {
	return flawAt(evidence(c.at), "trusted client %q (%s) %s", c.Name(), c.Client(), what)
}

// clientsSkippingWAF returns the trusted clients that skip the WAF. everyone has the rules that
// cover every address, alone or together with others. some has the rest.
func (s *subject) clientsSkippingWAF() (everyone, some []flaw) {
	for _, client := range s.trustedClients() {
		if !client.SkipsWAF() {
			continue
		}
		prefix, byAddress := client.Prefix()
		if (byAddress && prefix.Bits() == 0) || s.skipsAWholeRoute(client.at) {
			everyone = append(everyone, client.flaw("skips the WAF"))
		} else {
			some = append(some, client.flaw("skips the WAF"))
		}
	}
	return everyone, some
}

func trustedPastTheWAF(s *subject) []flaw {
	_, some := s.clientsSkippingWAF()
	return some
}

func broadlyTrusted(s *subject) (found []flaw) {
	for _, client := range s.trustedClients() {
		if client.MatchesStrangers() {
			found = append(found, client.flaw("can be matched by strangers"))
		}
	}
	return found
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
