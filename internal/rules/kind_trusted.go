package rules

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// Trusted is a site's trusted clients.
var Trusted = &Kind{
	Name:    "trusted_client",
	Label:   "trusted",
	noun:    "trusted client",
	holders: siteKinds,
	stages: []waap.Stage{
		waap.DDoSRules, waap.IPReputation, waap.ThreatMesh, waap.APIRules, waap.APIValidation,
		waap.MaliciousUsers, waap.BotDefense, waap.Malware, waap.AppFirewall,
	},
	lists:    []list{listOf(Path{"trusted_clients"}, func(spec *waap.Spec) []waap.ClientRule { return spec.TrustedClients }, readTrusted)},
	reviewed: everyRule,
}

// SkipPrefix starts XC's name for each control that a trusted client can skip.
const SkipPrefix = "SKIP_PROCESSING_"

func readTrusted(entry waap.ClientRule) Rule {
	trust := Trust{Skips: entry.Actions}
	if entry.SkipWAF != nil {
		trust.Skips = union(trust.Skips, SkipPrefix+"WAF")
	}
	if entry.SkipBots != nil {
		trust.Skips = union(trust.Skips, SkipPrefix+"BOT")
	}
	if entry.SkipAll != nil {
		trust.Skips = nil
	}
	return Rule{Rule: entry.Rule, Match: matchOfClient(entry), Action: trust}
}

// Trust lets the requests skip some controls.
type Trust struct {
	// Skips has XC's names for them. It is empty where F5 does not say what is skipped.
	Skips []string
}

var controlNames = strings.NewReplacer(
	"waf", "the WAF", "mum", "malicious user mitigation", "bot", "bot defense", "ip_", "IP ", "api_", "API ", "ddos", "DDoS", "_", " ",
)

func (t Trust) skipped() string {
	if len(t.Skips) == 0 {
		return "the WAF and perhaps more"
	}
	return prose.List(prose.Each(t.Skips, func(action string) string {
		return controlNames.Replace(strings.ToLower(strings.TrimPrefix(action, SkipPrefix)))
	}))
}

func (Trust) direction() Direction { return Looser }

func (t Trust) does(m Match) string { return "skips " + t.skipped() + " for " + m.phrase() }

func (t Trust) includes(other Action) bool {
	trust, ok := other.(Trust)
	return ok && len(trust.Skips) > 0 && len(without(trust.Skips, t.Skips)) == 0
}

func (t Trust) added(c *Change, rule Rule) {
	c.sayOfEach(rule, "Lets", "skip "+t.skipped()+" on", lifetime(rule, c.now))
	c.addRisk(TrustsClient, "It trusts %s, whose requests then skip some protection.", rule.Match.phrase())
}

func (Trust) removed(c *Change, rule Rule) { c.sayOfEach(rule, "Stops trusting", "on", "") }
