package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// DDoS is a site's DDoS mitigation rules. They are blocks too, and the only ones that can
// name a country or a TLS fingerprint.
var DDoS = &Kind{
	Name:     "ddos_rule",
	Label:    "blocked",
	noun:     "DDoS rule",
	holders:  siteKinds,
	stages:   []waap.Stage{waap.BlockedClients, waap.DDoSRules},
	lists:    []list{listOf(Path{"ddos_mitigation_rules"}, func(spec *waap.Spec) []waap.DDoSRule { return spec.DDoSRules }, readDDoS)},
	reviewed: everyRule,
}

func readDDoS(entry waap.DDoSRule) Rule {
	m := Match{Test: entry.Test()}
	sorts := 0
	// add calls addSort, and counts that sort of source (addresses, countries, ...) if it added any.
	add := func(addSort func()) {
		named := len(m.Clients) + len(m.otherClients)
		addSort()
		if len(m.Clients)+len(m.otherClients) > named {
			sorts++
		}
	}
	add(func() { m.addPrefixList(entry.Addresses) })
	add(func() { m.addNetworks(entry.Source.ASNs.Numbers) })
	add(func() { m.addCountries(entry.Source.Countries) })
	add(func() { m.addJA4(entry.Source.JA4.Exact) })
	add(func() { m.addJA3(entry.Source.JA3) })

	// F5 does not say whether a request must match sources of several sorts, or just one.
	m.ambiguous = sorts > 1
	m.openToAnyone = m.inverted || len(entry.Source.Countries)+len(entry.Source.ASNs.Numbers) > 0
	if sorts == 0 {
		m.otherClients = []string{"the clients of rule " + diff.Quote(entry.Name())}
	}
	return Rule{Rule: entry.Rule, Match: m, Action: Block{}}
}
