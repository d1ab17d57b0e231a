package risk

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			all = append(all, prefix)
		}
	}
	return all
}

func (a *assessment) blockedClients(context.Context) {
	before, after := views[[]waap.ClientRule](a, "blocked_clients")
	for _, r := range waap.OnlyIn(before, after) {
		if r.Live(a.View.Now) && !a.ownBlock(a.target, r) {
			//guard:unblock a.because(UnblocksClient => new(assessment).because(UnblocksClient
			a.because(UnblocksClient, "It unblocks %s (rule %q).", r.Client(), r.Name())
		}
	}
	for _, r := range waap.OnlyIn(after, before) {
		//guard:whole-network r.ASNumber != 0 => false
		if r.ASNumber != 0 {
			a.blocksNetwork(r.ASNumber)
		}
		if prefix, ok := r.Prefix(); ok {
			a.blocksPrefixes(prefix)
		}
	}
}

func (a *assessment) ddosRules(context.Context) {
	before, after := views[[]waap.DDoSRule](a, "ddos_mitigation_rules")
	for _, r := range waap.OnlyIn(before, after) {
		if r.Live(a.View.Now) {
			a.because(UnblocksClient, "It unblocks the clients of DDoS rule %q.", r.Name())
		}
	}
	for _, r := range waap.OnlyIn(after, before) {
		for _, network := range r.Source.ASNs.Numbers {
			a.blocksNetwork(network)
		}
		for _, country := range r.Source.Countries {
			a.because(BlocksNetwork, "It blocks a whole country, %s, and every customer in it.", strings.TrimPrefix(country, "COUNTRY_"))
		}
		if r.Addresses.Invert {
			a.because(BlocksNetwork, "DDoS rule %q blocks everyone but some addresses.", r.Name())
		} else {
			a.blocksPrefixes(prefixes(slices.Concat(r.Addresses.IPv4, r.Addresses.IPv6)...)...)
		}
	}
}

func (a *assessment) blocksNetwork(number uint32) {
	a.because(BlocksNetwork, "It blocks a whole network, AS%d, and every customer in it.", number)
}

func (a *assessment) blocksPrefixes(blocked ...netip.Prefix) {
	for _, prefix := range blocked {
		//guard:private-range waap.SharedAddresses(prefix) => false
		if waap.SharedAddresses(prefix) {
			a.because(BlocksPrivateRange, "It blocks %s, in a private or translation range: many clients may stand behind one such address.", prefix)
		}
	}
}

func (a *assessment) trustedClients(context.Context) {
	before, after := views[[]waap.ClientRule](a, "trusted_clients")
	//guard:trust OnlyIn(after, before) => OnlyIn(after, before)[:0]
	for _, r := range waap.OnlyIn(after, before) {
		a.because(TrustsClient, "It trusts %s, whose requests then skip some protection.", r.Client())
	}
}

// ownBlock reports whether a rule blocks one address, and stands as this user's own plan added it.
func (c Change) ownBlock(lb object.Ref, rule waap.ClientRule) bool {
	prefix, _ := rule.Prefix()
	adds := func(change diff.Change) bool {
		var added waap.ClientRule
		if change.Op != diff.Add || !change.Path.Under("spec", "blocked_clients") || object.Convert(change.New, &added) != nil {
			return false
		}
		return added.Name() == rule.Name() && added.Client() == rule.Client() && added.Expires.Equal(rule.Expires.Time)
	}
	//guard:own-block !prefix.IsSingleIP() => false && !prefix.IsSingleIP()
	if !prefix.IsSingleIP() {
		return false
	}
	for record := range c.Own(plan.RecordQuery{Rule: rule.Name(), Objects: []object.Ref{lb}}) {
		if slices.ContainsFunc(diff.Itemize(record.Step(lb).Changes), adds) {
			return true
		}
	}
	return false
}

// onlyLiftsOwnBlocks reports whether the plan does nothing but take back blocks of its
// user's own. That returns the sites to how they were, so it is no risk even if it frees an attacker.
func (c Change) onlyLiftsOwnBlocks() bool {
	for _, d := range c.Drafts {
		for _, change := range diff.Itemize(d.Changes()) {
			var rule waap.ClientRule
			lifts := change.Op == diff.Remove && change.Path.Under("spec", "blocked_clients") && object.Convert(change.Old, &rule) == nil
			if !lifts || !c.ownBlock(d.Base.Ref, rule) {
				return false
			}
		}
	}
	return true
}
