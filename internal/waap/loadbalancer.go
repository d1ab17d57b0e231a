package waap

import (
	"net"
	"strings"
)

// LoadBalancer is the part of a load balancer's spec about its domains, its WAF and its lists of clients.
type LoadBalancer struct {
	Domains []string `json:"domains"`
	// Firewall is nil when the WAF is off.
	Firewall *Reference `json:"app_firewall"`
	Routes   []Route    `json:"routes"`

	Exclusion struct {
		Inline struct {
			Rules []Exclusion `json:"rules"`
		} `json:"waf_exclusion_inline_rules"`
		Policy *Reference `json:"waf_exclusion_policy"`
	} `json:"waf_exclusion"`
	// OlderExclusions is a list that F5 no longer documents and still returns.
	OlderExclusions []Exclusion `json:"waf_exclusion_rules"`

	BlockedClients []ClientRule `json:"blocked_clients"`
	TrustedClients []ClientRule `json:"trusted_clients"`
}

// ExactFit is the [DomainFit] of a domain that is the host itself. It is above the fit of
// any wildcard, which is the wildcard's length.
const ExactFit = 1 << 10

// DomainFit says how closely one of domains matches host: 0 for not at all, more for a
// longer wildcard, and [ExactFit] for the exact name.
func DomainFit(domains []string, host string) int {
	best := 0
	for _, domain := range domains {
		domain = Hostname(domain)
		before, after, wild := strings.Cut(domain, "*")
		switch {
		case domain == host:
			return ExactFit
		case wild && len(host) >= len(domain) && strings.HasPrefix(host, before) && strings.HasSuffix(host, after):
			best = max(best, len(domain))
		}
	}
	return best
}

// Hostname returns a domain in lower case, without its port or final dot.
func Hostname(domain string) string {
	if strings.Contains(domain, ":") {
		if host, _, err := net.SplitHostPort(domain); err == nil {
			domain = host
		}
	}
	return strings.TrimSuffix(strings.ToLower(domain), ".")
}

// VirtualHostPrefix comes before a load balancer's name in logs and metrics.
const VirtualHostPrefix = "ves-io-http-loadbalancer-"
