package spike

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A DDoSRule blocks some clients of a load balancer. XC makes automatic ones during an
// attack, and people write manual ones.
type DDoSRule struct {
	Name string `json:"name"`
	// Source is automatic or manual.
	Source  string    `json:"source"`
	Active  bool      `json:"active"`
	Created waap.Time `json:"created,omitzero"`
	Expires waap.Time `json:"expiration_timestamp,omitzero"`
	// TTL is given in place of Expires if XC does not say when the rule was made.
	TTL uint32 `json:"expiration_ttl,omitempty"`
	// Prefixes are of both IPv4 and IPv6.
	Prefixes     []string            `json:"ip_prefixes,omitempty"`
	ASNumbers    logs.Few[uint32]    `json:"as_numbers,omitempty"`
	Countries    logs.Few[string]    `json:"countries,omitempty"`
	Fingerprints logs.Few[string]    `json:"tls_fingerprints,omitempty"`
	Paths        logs.Few[logs.Text] `json:"paths,omitempty"`
	// Inverted means that the rule blocks every address but these.
	Inverted bool `json:"all_but_these_prefixes,omitempty"`
}

// DDoSRules returns the automatic rules, then the manual ones. If the automatic ones cannot
// be read that is a gap, or an error if nothing else is left.
func DDoSRules(ctx context.Context, view *tenant.View, lb xc.Object) ([]DDoSRule, error) {
	var spec struct {
		Rules []waap.DDoSRule `json:"ddos_mitigation_rules"`
	}
	if err := lb.Decode(&spec); err != nil {
		return nil, err
	}
	automatic, err := view.XC.DoSRules(ctx, lb.Ref)
	if err != nil && len(spec.Rules) == 0 {
		return nil, err
	}
	view.Tolerate(lb.Namespace, "the automatic rules", err)
	var rules []DDoSRule
	for _, r := range automatic {
		rules = append(rules, fromAutomatic(r, view.Now))
	}
	for _, r := range spec.Rules {
		rules = append(rules, fromManual(r, view.Now))
	}
	return rules, nil
}

func fromAutomatic(r xc.DoSRule, now time.Time) DDoSRule {
	item := r.Item
	rule := DDoSRule{
		Name:         r.Name,
		Source:       "automatic",
		Created:      r.Created,
		Expires:      item.Expires,
		TTL:          item.TTL,
		Prefixes:     slices.Concat(item.IPv4, item.IPv6),
		ASNumbers:    item.ASNumbers,
		Countries:    item.Countries,
		Fingerprints: item.Fingerprints,
	}
	if item.TTL > 0 && !r.Created.IsZero() {
		rule.Expires = waap.Time{Time: r.Created.Add(time.Duration(item.TTL) * time.Second)}
		rule.TTL = 0
	}
	for _, path := range item.Paths {
		rule.Paths = append(rule.Paths, logs.Text(path))
	}
	rule.Active = waap.Rule{Expires: rule.Expires}.Live(now)
	return rule
}

func fromManual(r waap.DDoSRule, now time.Time) DDoSRule {
	clients := r.Source
	return DDoSRule{
		Name:         r.Name(),
		Source:       "manual",
		Active:       r.Live(now),
		Expires:      r.Expires,
		Prefixes:     slices.Concat(r.Addresses.IPv4, r.Addresses.IPv6),
		Inverted:     r.Addresses.Invert,
		ASNumbers:    clients.ASNs.Numbers,
		Countries:    clients.Countries,
		Fingerprints: slices.Concat(clients.JA3.Classes, clients.JA3.Exact, clients.JA4.Exact),
	}
}

// blocksAll reports whether an automatic rule blocks all that a client sends. Manual
// rules are part of the configuration, so the model answers for them.
func (r DDoSRule) blocksAll(client netip.Prefix) bool {
	onlyAddresses := len(r.ASNumbers)+len(r.Countries)+len(r.Fingerprints)+len(r.Paths) == 0
	if r.Source != "automatic" || !r.Active || !onlyAddresses {
		return false
	}
	return slices.ContainsFunc(r.Prefixes, func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(client.Addr()) && prefix.Bits() <= client.Bits()
	})
}
