package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// Blocked is a site's blocked clients.
var Blocked = &Kind{
	Name:     "blocked_client",
	Label:    "blocked",
	noun:     "block",
	holders:  siteKinds,
	stages:   []waap.Stage{waap.BlockedClients, waap.DDoSRules},
	lists:    []list{listOf(Path{"blocked_clients"}, func(spec *waap.Spec) []waap.ClientRule { return spec.BlockedClients }, readBlocked)},
	reviewed: everyRule,
}

func readBlocked(entry waap.ClientRule) Rule {
	return Rule{Rule: entry.Rule, Match: matchOfClient(entry), Action: Block{}}
}

// matchOfClient reads whom a blocked or a trusted client names.
func matchOfClient(entry waap.ClientRule) Match {
	m := Match{Test: entry.Test(), openToAnyone: entry.MatchesStrangers()}
	prefix, byAddress := entry.Prefix()
	switch {
	case byAddress:
		m.Clients = []Client{{Prefix: prefix}}
	case entry.ASNumber != 0:
		m.Clients = []Client{{AS: entry.ASNumber}}
	case entry.Header != nil:
		m.otherClients = []string{"anyone who sends a certain header"}
	case entry.User != waap.User{}:
		m.otherClients = []string{"the user " + diff.Quote(entry.User.String())}
	default:
		m.otherClients = []string{"the clients of rule " + diff.Quote(entry.Name())}
	}
	return m
}

// ClientKinds returns the kinds whose rules are about nothing but clients.
func ClientKinds() []*Kind { return []*Kind{Blocked, DDoS, Trusted} }
