package edit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	skipPrefix = "SKIP_PROCESSING_"
	skipDDoS   = skipPrefix + "DDOS_PROTECTION"
)

// skipNames maps the names that a trace gives controls to XC's, where they differ.
var skipNames = map[string]string{
	"BOT_DEFENSE": "BOT", "BOTS": "BOT", "MALICIOUS_USERS": "MUM", "API_VALIDATION": "OAS_VALIDATION",
	"DDOS": "DDOS_PROTECTION", "DDOS_RULES": "DDOS_PROTECTION", "MALWARE": "MALWARE_PROTECTION",
}

// ParseSkips returns XC's actions for the controls that a trusted client is to skip: by
// default, the WAF.
func ParseSkips(items []string) (actions []string, err error) {
	if len(items) == 0 {
		items = []string{"waf"}
	}
	known := catalog.HTTPLoadBalancer.Schema().Member(TrustedClients[0]).Item().Member("actions").Item().Enum()
	names := prose.Each(known, func(action string) string { return strings.ToLower(strings.TrimPrefix(action, skipPrefix)) })
	var bad []error
	for _, item := range items {
		name := strings.TrimPrefix(strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToUpper(item)), skipPrefix)
		if action := skipPrefix + cmp.Or(skipNames[name], name); !slices.Contains(known, action) {
			bad = append(bad, fault.Invalid("a trusted client cannot skip %.40q", item).Then("it can skip %s", prose.List(names)))
		} else if !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	return actions, fault.Join(bad...)
}

// Trust adds a rule that lets c skip some controls until it expires. If a rule does so
// already for at least that long, it adds none, and returns that one's name.
func (d *Draft) Trust(c Client, actions []string, expires time.Time, reason string) (already string, err error) {
	trusted, err := view[[]waap.ClientRule](d, TrustedClients...)
	if err != nil {
		return "", err
	}
	others := d.overlapping(trusted, c)
	for _, r := range others {
		skipsAll := !slices.ContainsFunc(actions, func(action string) bool { return !slices.Contains(r.Actions, action) })
		if skipsAll && ClientOf(r).covers(c) && outlasts(r.Expires.Time, expires) {
			return r.Name(), nil
		}
	}
	if len(others) > 0 {
		d.Warn("%s also matches the trusted client rule %s, which stays.", c, quoted(others))
	}
	return "", d.addClientRule(TrustedClients, "trust-", c, expires, reason, actions)
}

// WarnOfOtherControls says what would still stop c on a site, as the draft leaves it.
func (d *Draft) WarnOfOtherControls(site *waap.Site, c Client) {
	if blocks := d.overlapping(site.Spec.BlockedClients, c); len(blocks) > 0 {
		d.Warn("Some or all of %s stays blocked by %s, which no trust skips.", c, quoted(blocks))
	}
	does, may := d.otherControls(site, c)
	if len(does) > 0 {
		d.Warn(stillBlocked, c, prose.List(does))
	}
	if len(may) > 0 {
		d.Warn("Some requests of %s may still be blocked by %s.", c, prose.List(may))
	}
}

const stillBlocked = "%s is still blocked by %s."

// Unblocked returns the clients whose live blocks the draft removes.
func (d *Draft) Unblocked() (clients []Client) {
	before, after, _ := Views[[]waap.ClientRule](d, BlockedClients...) // a spec that cannot be read is a risk
	for _, r := range waap.OnlyIn(before, after) {
		if c := ClientOf(r); r.Live(d.now) && c != (Client{}) && !slices.Contains(clients, c) {
			clients = append(clients, c)
		}
	}
	return clients
}

// WarnOfOtherDenials says what stops all the requests of an unblocked client on a site, as the draft leaves it.
func (d *Draft) WarnOfOtherDenials(site *waap.Site) {
	for _, c := range d.Unblocked() {
		if does, _ := d.otherControls(site, c); len(does) > 0 {
			d.Warn(stillBlocked, c, prose.List(does))
		}
	}
}

// otherControls returns the controls, besides the blocked clients, that stop all of c's requests, and those that may stop some.
func (d *Draft) otherControls(site *waap.Site, c Client) (does, may []string) {
	// All else is left unknown, so that the answer holds for every request. So is the
	// address within a prefix, whose trust must then be taken as read.
	request := waap.Request{ASN: c.AS}
	if c.Prefix.IsSingleIP() {
		request.IP = c.Prefix.Addr()
	}
	skipped := site.Decide(waap.Request{ASN: c.AS, IP: c.Prefix.Addr()}, d.now)
	for _, step := range site.Decide(request, d.now).Steps {
		switch {
		case step.Stage == waap.BlockedClients, step.Result == waap.Passes, skipped.Step(step.Stage).Result == waap.Skipped:
		case step.Result == waap.Denies:
			does = append(does, string(step.Stage))
		default:
			may = append(may, string(step.Stage))
		}
	}
	return does, may
}
