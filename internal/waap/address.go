package waap

import (
	"net/netip"
	"slices"
	"sync"

	"go4.org/netipx"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// SharedAddresses reports whether a prefix overlaps a range whose addresses do not identify one
// client, because a proxy, a gateway or a network's address translator uses them.
func SharedAddresses(prefix netip.Prefix) bool { return sharedRanges().set.OverlapsPrefix(prefix) }

var sharedRanges = sync.OnceValue(func() *addresses {
	return newAddresses([]string{
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16", "fc00::/7", "fe80::/10", "::1/128", // private
		"100.64.0.0/10", "192.0.0.0/29", "64:ff9b::/96", "64:ff9b:1::/48", "2002::/16", "2001::/32", // carriers' NAT, DS-Lite, NAT64, 6to4, Teredo
	})
})

// addresses is a list of prefixes, compiled.
type addresses struct {
	set *netipx.IPSet
	// malformed says that an entry could not be parsed, so the list may hold any address.
	malformed bool
}

func newAddresses(lists ...[]string) *addresses {
	var a addresses
	var builder netipx.IPSetBuilder
	for _, text := range slices.Concat(lists...) {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			builder.AddPrefix(prefix.Masked())
		} else if addr, err := netip.ParseAddr(text); err == nil {
			builder.Add(addr)
		} else if text != "" {
			a.malformed = true
		}
	}
	a.set, _ = builder.IPSet() // it was given only valid prefixes
	return &a
}

// contain matches a client at one of the addresses. In a survey, the client is a whole prefix.
func (a *addresses) contain(q *query) truth {
	switch {
	case q.IP.IsValid():
		if a.set.Contains(q.IP) {
			return yes
		}
	case !q.from.IsValid():
		if len(a.set.Ranges()) > 0 {
			return unknown(FactIP)
		}
	case a.set.ContainsPrefix(q.from):
		return yes
	case a.set.OverlapsPrefix(q.from):
		return unknown(FactIP)
	}
	if a.malformed {
		return unknown(FactUndocumented)
	}
	return no
}

// fromPrefixes matches a client in any of the lists.
func fromPrefixes(lists ...[]string) condition {
	if !slices.ContainsFunc(slices.Concat(lists...), func(text string) bool { return text != "" }) {
		return nil
	}
	return newAddresses(lists...).contain
}

// A PrefixList is a matcher that lists its prefixes itself.
type PrefixList struct {
	IPv4 []string `json:"ip_prefixes"`
	// IPv6 is missing from F5's documents, but XC enforces it.
	IPv6   []string `json:"ipv6_prefixes"`
	Invert bool     `json:"invert_match"`
}

func (l PrefixList) condition() condition { return fromPrefixes(l.IPv4, l.IPv6).inverted(l.Invert) }

// Prefixes is how source lists and rate limits list addresses. Unlike a [PrefixList], it cannot be inverted.
type Prefixes struct {
	IPv4 []string `json:"prefixes"`
	IPv6 []string `json:"ipv6_prefixes"`
}

func (l Prefixes) condition() condition { return fromPrefixes(l.IPv4, l.IPv6) }

// prefixSet is the spec of an ip_prefix_set, which has two forms for each family.
type prefixSet struct {
	IPv4 []struct {
		Prefix string `json:"ipv4_prefix"`
	} `json:"ipv4_prefixes"`
	IPv6 []struct {
		Prefix string `json:"ipv6_prefix"`
	} `json:"ipv6_prefixes"`
	OlderIPv4 []string `json:"prefix"`
	OlderIPv6 []string `json:"ipv6_prefix"`
}

func (s *prefixSet) compile(*compiler) any {
	all := slices.Concat(s.OlderIPv4, s.OlderIPv6)
	for _, entry := range s.IPv4 {
		all = append(all, entry.Prefix)
	}
	for _, entry := range s.IPv6 {
		all = append(all, entry.Prefix)
	}
	return condition(newAddresses(all).contain)
}

// ASNumbers is a matcher of autonomous systems, and the spec of a bgp_asn_set.
type ASNumbers struct {
	Numbers []uint32 `json:"as_numbers"`
}

func (a ASNumbers) condition() condition {
	return oneOf(a.Numbers, FactASN, func(q *query) uint32 { return q.ASN })
}

func (a *ASNumbers) compile(*compiler) any {
	if len(a.Numbers) == 0 {
		return condition(func(*query) truth { return no })
	}
	return a.condition()
}

// inSets matches a client that is in any of some sets of prefixes or of autonomous systems.
// path is where the spec refers to them.
func (c *compiler) inSets(path string, kind catalog.Kind, sets []Reference) condition {
	if len(sets) == 0 {
		return nil
	}
	keys := make([]partKey, len(sets))
	for i, set := range sets {
		keys[i] = c.refer(item(path, i), kind, set)
	}
	return func(q *query) truth {
		return some(keys, func(k partKey) truth {
			if holds, err := compiled[condition](q.site, k); err == nil {
				return holds(q)
			}
			return unknown(FactObject)
		})
	}
}
