package rules

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// This file has the actions that several kinds share. One that belongs to a single kind is in that kind's file.

// linkFor returns the preposition that goes before the object that holds a rule: "on" as in
// "Blocks 192.0.2.1 on shop", and "in" if the rule names requests or is not a site's own.
func linkFor(rule Rule) string {
	if isSite(rule.In.Kind) && !rule.Match.namesRequests() {
		return "on"
	}
	return "in"
}

// sayOfEach adds a sentence for each client or other subject of a rule. In "Blocks 192.0.2.1 on
// shop for 1 hour", the verb is "Blocks", the link is "on", and the term is "for 1 hour".
// The term may be empty.
func (c *Change) sayOfEach(rule Rule, verb, link, term string) {
	for _, subject := range rule.Match.subjects() {
		c.say(clause{verb: verb, what: subject, link: link, term: term})
	}
}

// addRiskIfInUse is [Change.addRisk] for a risk that a new object only has if a site will use it.
func (c *Change) addRiskIfInUse(code, format string, args ...any) {
	if !c.creates || isSite(c.Object.Kind) {
		c.addRisk(code, format, args...)
		return
	}
	c.addCheck(func(ctx context.Context, t Tenant, c *Change) {
		if t.inUse(ctx, c.Object) {
			c.addRisk(code, format, args...)
		}
	})
}

// Block refuses the requests.
type Block struct{}

func (Block) direction() Direction { return Stricter }

func (Block) does(m Match) string { return "blocks " + m.phrase() }

func (Block) includes(other Action) bool { return other == Block{} }

func (Block) added(c *Change, rule Rule) {
	c.sayOfEach(rule, "Blocks", linkFor(rule), lifetime(rule, c.now))
	if rule.Match.inverted {
		c.addRiskIfInUse(BlocksNetwork, "Rule %q blocks everyone but some addresses.", rule.Name())
	}
	// This does not wait for the replay, which may be unable to tell that a site's clients are ordinary.
	if IsOwnPolicy(rule.In) && rule.Match.matchesWholeDomains() {
		c.addRiskIfInUse(BlocksNetwork, "Rule %q blocks every request, from everyone.", rule.Name())
	}
	addWideBlockRisks(rule.Match.Clients, c.addRiskIfInUse)
}

// addWideBlockRisks adds a risk for each blocked client that stands for many people.
func addWideBlockRisks(clients []Client, risk func(code, format string, args ...any)) {
	for _, client := range clients {
		switch {
		case client.AS != 0:
			risk(BlocksNetwork, "It blocks a whole network, %s, and every customer in it.", client)
		case client.Country != "":
			risk(BlocksNetwork, "It blocks a whole country, %s, and every customer in it.", client.Country)
		case client.Prefix.IsValid() && waap.SharedAddresses(client.Prefix):
			risk(BlocksPrivateRange, "It blocks %s, in a private or translation range: many clients may stand behind one such address.", client.Prefix)
		}
	}
}

func (Block) removed(c *Change, rule Rule) {
	if c.New != nil && c.New.Replaces(rule) {
		return
	}
	c.sayOfEach(rule, "Removes the block of", "from", "")
	c.addCheck(func(_ context.Context, t Tenant, c *Change) {
		if !t.isOwnBlock(rule) {
			c.addRisk(UnblocksClient, "It unblocks %s (rule %q).", rule.Match.phrase(), rule.Name())
		}
	})
}

// Allow lets the requests past the rules that come after it. The firewall still inspects
// them, except for what the field WAF turns off.
type Allow struct {
	// past names those later rules.
	past string
	WAF  waap.Effect
}

func (Allow) direction() Direction { return Looser }

func (a Allow) does(m Match) string {
	if relaxes(a.WAF) {
		return effectPhrase(a.WAF) + " for " + m.phrase()
	}
	return "lets " + m.phrase() + " past " + a.past
}

func (a Allow) includes(other Action) bool {
	allow, ok := other.(Allow)
	return ok && a.WAF.Includes(allow.WAF)
}

func (a Allow) added(c *Change, rule Rule) {
	link := "past " + a.past
	if relaxes(a.WAF) {
		link += ", and past some or all of the WAF,"
		c.addRisk(PolicyRelaxesWAF, "Rule %q relaxes the WAF or turns it off.", rule.Name())
	}
	c.sayOfEach(rule, "Lets", link+" "+linkFor(rule), lifetime(rule, c.now))
	// Most policies end by allowing the rest, so that is no risk in a new one. If it keeps
	// requests from later policies, that is reported when it is attached.
	endsNewPolicy := c.creates && rule.Match.MatchesAll()
	if !relaxes(a.WAF) && !endsNewPolicy {
		c.addRiskIfInUse(AllowsRequests, "It lets %s past %s.", rule.Match.phrase(), a.past)
	}
}

func (a Allow) removed(c *Change, rule Rule) {
	if c.New != nil && c.New.Replaces(rule) {
		return
	}
	c.sayOfEach(rule, "Stops letting", "past "+a.past+" "+linkFor(rule), "")
}
