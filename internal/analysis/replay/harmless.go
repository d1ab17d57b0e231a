package replay

import (
	"net/netip"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// mayStopRequestsTo reports whether the change could stop any request to a site, whatever the logs
// hold. It is false only where the configuration shows that it cannot. An example is the removal
// of a trust from a site whose firewall only monitors.
func (r *replay) mayStopRequestsTo(site Pair) bool {
	if len(r.reach.Refused) > 0 || site.changesDefaultDeny(r.View.Now) {
		return true
	}
	var changes []rules.Change
	for _, changesOfDraft := range r.changes[site.Before.Ref] {
		changes = append(changes, changesOfDraft()...)
	}
	changes = slices.DeleteFunc(changes, func(change rules.Change) bool { return isForOtherDomains(change, site) })
	if len(changes) == 0 {
		return false
	}

	// The model is asked about a request of which at most the address is known.
	addresses := r.singleAddresses()
	onlyTrusts := !slices.ContainsFunc(changes, func(change rules.Change) bool { return change.Kind != rules.Trusted })
	for _, at := range site.timesToCompare(r.View.Now) {
		for _, address := range addresses {
			before := site.Before.Decide(waap.Request{IP: address}, at)
			after := site.After.Decide(waap.Request{IP: address}, at)
			for _, step := range after.Steps {
				passes := step.Result == waap.Passes || step.Result == waap.Skipped
				// A trust only makes an address skip stages. A stage that it did not skip is as it was.
				isAsBefore := onlyTrusts && address.IsValid() && step == before.Step(step.Stage)
				if !passes && !isAsBefore {
					return true
				}
			}
		}
	}
	return false
}

// isForOtherDomains reports whether a change is to a rule that matches no domain of a site, as
// a rule in a policy that several sites share can be.
func isForOtherDomains(change rules.Change, site Pair) bool {
	domains := slices.Concat(site.Before.Spec.Domains, site.After.Spec.Domains)
	mayServe := func(rule *rules.Rule) bool { return rule != nil && rule.Match.MayServe(domains) }
	isOfRule := change.Old != nil || change.New != nil
	return isOfRule && len(domains) > 0 && !mayServe(change.Old) && !mayServe(change.New)
}

// singleAddresses returns the addresses that the change is about. If it is about anything wider,
// it returns only the zero address, which the model takes for any.
func (r *replay) singleAddresses() []netip.Addr {
	anyAddress := []netip.Addr{{}}
	var addresses []netip.Addr
	for _, client := range r.reach.NamedAddresses() {
		address, err := netip.ParseAddr(client)
		if err != nil {
			return anyAddress
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return anyAddress
	}
	return addresses
}
