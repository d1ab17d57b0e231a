package waap

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A ClientRule is an entry of blocked_clients or trusted_clients. Only the list
// that holds it decides what it does.
type ClientRule struct {
	Rule
	IPv4Prefix string   `json:"ip_prefix,omitempty"`
	IPv6Prefix string   `json:"ipv6_prefix,omitempty"`
	ASNumber   uint32   `json:"as_number,omitempty"`
	User       User     `json:"user_identifier,omitzero"`
	Header     *Headers `json:"http_header,omitempty"`
	Actions    []string `json:"actions,omitempty"`
	// SkipAll, SkipWAF and SkipBots are an older way to write actions.
	SkipBots *Marker `json:"bot_skip_processing,omitempty"`
	SkipAll  *Marker `json:"skip_processing,omitempty"`
	SkipWAF  *Marker `json:"waf_skip_processing,omitempty"`
}

// SkipsWAF reports whether, as a trusted client, it may get past the WAF.
func (r ClientRule) SkipsWAF() bool {
	trust, _ := r.trust()
	return trust.waf.Skip != nil
}

// skippable are the stages that a trusted client's actions can name, besides the WAF.
var skippable = map[string]Stage{
	"SKIP_PROCESSING_BOT": BotDefense, "SKIP_PROCESSING_MUM": MaliciousUsers, "SKIP_PROCESSING_IP_REPUTATION": IPReputation,
	"SKIP_PROCESSING_API_PROTECTION": APIRules, "SKIP_PROCESSING_OAS_VALIDATION": APIValidation,
	"SKIP_PROCESSING_DDOS_PROTECTION": DDoSRules, "SKIP_PROCESSING_THREAT_MESH": ThreatMesh,
	"SKIP_PROCESSING_MALWARE_PROTECTION": Malware,
}

// trust returns what the rule does as a trusted client. F5 does not say what an entry
// without actions skips, so it may be anything.
func (r ClientRule) trust() (a action, documented bool) {
	if r.SkipAll != nil || r.SkipWAF != nil || slices.Contains(r.Actions, "SKIP_PROCESSING_WAF") {
		a.waf.Skip = &Marker{}
	}
	if r.SkipAll != nil || r.SkipBots != nil {
		a.skips = append(a.skips, BotDefense)
	}
	for _, name := range r.Actions {
		if stage, ok := skippable[name]; ok {
			a.skips = append(a.skips, stage)
		}
	}
	if len(r.Actions) == 0 && !a.relaxes() {
		return action{waf: Effect{Skip: &Marker{}}, skips: slices.Collect(maps.Values(skippable))}, false
	}
	return a, true
}

// block returns what the rule does as a blocked client.
func (ClientRule) block() (a action, documented bool) { return action{verb: Deny}, true }

func (r ClientRule) conditions() conditions {
	var user condition
	if r.User.unmasked != "" {
		user = Texts{Exact: []string{r.User.unmasked}}.of((*query).user)
	}
	var network condition
	if r.ASNumber != 0 {
		network = ASNumbers{[]uint32{r.ASNumber}}.condition()
	}
	list := nonEmpty(fromPrefixes([]string{r.IPv4Prefix, r.IPv6Prefix}), network, user)
	if r.Header != nil {
		list = append(list, valueConditions(r.Header.All, (*query).header, (*pattern).matches)...)
	}
	if len(list) == 0 {
		return conditions{needing(FactUndocumented)}
	}
	return list
}

// Names reports whether a request may come from the rule's client, and whether it certainly does.
func (r ClientRule) Names(request Request) (may, certain bool) {
	matches := r.conditions().all(queryWithoutSite(request, time.Time{}))
	return matches != no, matches == yes
}

// clients compiles one of the two lists of clients. does is [ClientRule.block] or [ClientRule.trust].
func (c *compiler) clients(path string, list []ClientRule, does func(ClientRule) (action, bool)) []*rule[action] {
	var rules []*rule[action]
	for i, client := range list {
		if client.Metadata.Disable {
			continue
		}
		then, documented := does(client)
		when := client.conditions()
		if !documented {
			when = append(when, needing(FactUndocumented))
		}
		at := c.place(item(path, i), client.Name())
		rules = append(rules, &rule[action]{when: when, expires: client.Expires.Time, at: at, then: then})
	}
	return rules
}

// matchingTrustedClients returns the trusted clients that a request may match. All that do apply.
func (s *Site) matchingTrustedClients(q *query) relaxations {
	var list relaxations
	for _, r := range s.own.trusted {
		match := r.matches(q)
		switch match {
		case no:
		case yes:
			list = append(list, choice[action]{options: []*rule[action]{r}})
		default:
			list = append(list, ruleOrNone(r, match.needs()))
		}
	}
	return list
}

// Prefix returns the addresses that the rule matches, if it matches by address.
func (r ClientRule) Prefix() (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(strings.TrimPrefix(r.User.unmasked, "IP-")); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(cmp.Or(r.IPv4Prefix, r.IPv6Prefix))
	return prefix, err == nil
}

// Client says whom the rule matches.
func (r ClientRule) Client() string {
	switch {
	case r.ASNumber != 0:
		return fmt.Sprintf("AS%d", r.ASNumber)
	case r.Header != nil:
		return "requests with a certain header"
	}
	return cmp.Or(r.IPv4Prefix, r.IPv6Prefix, r.User.String())
}

// A User is XC's name for a client. It can hold a cookie's value, which is masked
// wherever it is printed.
type User struct{ unmasked string }

func (u User) String() string { return sanitize.User(u.unmasked) }

// MarshalText masks the value.
func (u User) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText keeps the value, to compare it with a request's.
func (u *User) UnmarshalText(text []byte) error {
	u.unmasked = string(text)
	return nil
}

// Headers is a client that is known by its headers, all of which must match.
type Headers struct {
	All []HeaderMatch `json:"headers"`
}

// MarshalJSON leaves out the values, which act as passwords.
func (Headers) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }

// A DDoSRule is an entry of ddos_mitigation_rules, which blocks the clients it names.
type DDoSRule struct {
	Rule
	Addresses PrefixList `json:"ip_prefix_list"`
	Source    struct {
		Countries []string     `json:"country_list"`
		ASNs      ASNumbers    `json:"asn_list"`
		JA3       Fingerprints `json:"tls_fingerprint_matcher"`
		JA4       Fingerprints `json:"ja4_tls_fingerprint_matcher"`
	} `json:"ddos_client_source"`
}

// condition is certain only where it does not matter whether the members of a source
// must all match or only one, which F5 does not say.
func (r DDoSRule) condition() condition {
	source := r.Source
	members := nonEmpty(r.Addresses.condition(), fromCountries(source.Countries), source.ASNs.condition(), source.JA3.ja3(), source.JA4.ja4())
	if len(members) == 1 {
		return members[0]
	}
	return func(q *query) truth { return either(members.all(q), members.any(q), FactUndocumented) }
}

func (c *compiler) ddosRules(list []DDoSRule) []*rule[action] {
	var rules []*rule[action]
	for i, r := range list {
		if !r.Metadata.Disable {
			at := c.place(item("ddos_mitigation_rules", i), r.Name())
			rules = append(rules, &rule[action]{when: conditions{r.condition()}, expires: r.Expires.Time, at: at, then: action{verb: Deny}})
		}
	}
	return rules
}
