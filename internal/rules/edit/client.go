package edit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	skipWAF  = rules.SkipPrefix + "WAF"
	skipDDoS = rules.SkipPrefix + "DDOS_PROTECTION"
)

// NeedsDDoSRule reports whether a client is a country or a JA4 fingerprint. A DDoS rule can
// name those, and the lists of blocked and trusted clients cannot.
func NeedsDDoSRule(client rules.Client) bool { return client.Country != "" || client.JA4 != "" }

// Block blocks some clients on some load balancers, until a time.
func Block(drafts []*Draft, clients []rules.Client, expires time.Time, reason string) error {
	reason = descriptionFor(clients, reason)
	return addForEach(drafts, clients, "blocked", func(d *Draft, client rules.Client) (string, error) {
		return d.block(client, expires, reason)
	})
}

// Trust lets some clients skip some controls on some load balancers, until a time.
func Trust(drafts []*Draft, clients []rules.Client, skips []string, expires time.Time, reason string) error {
	reason = descriptionFor(clients, reason)
	return addForEach(drafts, clients, "trusted", func(d *Draft, client rules.Client) (string, error) {
		return d.trust(client, skips, expires, reason)
	})
}

// descriptionFor returns the reason as each rule's description, unless that many copies
// would not fit one confirmation. The plan and the audit trail keep it either way.
func descriptionFor(clients []rules.Client, reason string) string {
	const maxDescribed = 16
	if len(clients) > maxDescribed {
		return ""
	}
	return reason
}

// addForEach gives each draft a rule for each client. If a present rule makes a new one
// needless, add returns its name. state is "blocked" or "trusted", for messages.
func addForEach(drafts []*Draft, clients []rules.Client, state string, add func(*Draft, rules.Client) (string, error)) error {
	var failures []error
	var alreadyDone []string
	changed := false
	for _, client := range clients {
		var sites, names []string
		for _, d := range drafts {
			coveringRule, err := add(d, client)
			failures = append(failures, err)
			if coveringRule == "" {
				changed = true
				continue
			}
			sites = append(sites, d.Base.ID())
			names = append(names, strconv.Quote(coveringRule))
		}
		if len(sites) > 0 {
			alreadyDone = append(alreadyDone, fmt.Sprintf("%s is already %s for at least that long on %s, by rule %s", client, state, prose.Few(sites), prose.Few(distinct(names))))
		}
	}
	if !changed {
		return fault.New(fault.NoChange, "%s", strings.Join(alreadyDone, "; ")).
			Then("there is nothing to apply; to end it sooner, call plan_remove_rules, and then this again with add_to")
	}
	for _, text := range alreadyDone {
		WarnAll(drafts, "%s, which stays as it is.", text)
	}
	return fault.Join(failures...)
}

// A clientRule is a block or a trust that is wanted.
type clientRule struct {
	rules.Rule
	client rules.Client
	// stem starts its name.
	stem    string
	actions []string
}

func newClientRule(kind *rules.Kind, client rules.Client, action rules.Action, expires time.Time, reason string) clientRule {
	wanted := clientRule{client: client}
	wanted.Kind = kind
	wanted.Match.Clients = []rules.Client{client}
	wanted.Action = action
	wanted.Expires.Time = expires
	wanted.Metadata.Description = reason
	return wanted
}

func (d *Draft) block(client rules.Client, expires time.Time, reason string) (coveringRule string, err error) {
	spec, err := view[waap.Spec](d)
	if err != nil {
		return "", err
	}
	wanted := newClientRule(rules.Blocked, client, rules.Block{}, expires, reason)
	wanted.stem = "block-"
	if NeedsDDoSRule(client) {
		wanted.Kind = rules.DDoS
	} else {
		// XC's schema requires actions of a block too, where they mean nothing. This is its own default.
		wanted.actions = []string{skipWAF}
	}
	coveringRule, err = d.addClientRule(&spec, wanted)
	if coveringRule != "" || err != nil {
		return coveringRule, err
	}

	tls, _ := spec.TLS()
	if tls == nil && client.JA4 != "" {
		d.Warn("A JA4 rule matches nothing on a load balancer without TLS.")
	}
	for _, trusted := range spec.TrustedClients {
		if NeedsDDoSRule(client) && trusted.Live(d.now) && slices.Contains(trusted.Actions, skipDDoS) {
			d.Warn("The trusted client %q skips DDoS rules, and so is not blocked by country or JA4.", trusted.Name())
		}
	}
	d.warnOfTrust(&spec, client)
	return "", nil
}

func (d *Draft) trust(client rules.Client, skips []string, expires time.Time, reason string) (coveringRule string, err error) {
	spec, err := view[waap.Spec](d)
	if err != nil {
		return "", err
	}
	wanted := newClientRule(rules.Trusted, client, rules.Trust{Skips: skips}, expires, reason)
	wanted.stem = "trust-"
	wanted.actions = skips
	return d.addClientRule(&spec, wanted)
}

// addClientRule adds a rule. If the same rule is there with an earlier expiry, it extends that
// one instead. If a present rule makes the new one needless, it returns that rule's name.
func (d *Draft) addClientRule(spec *waap.Spec, wanted clientRule) (coveringRule string, err error) {
	list := wanted.Kind.List()
	others := d.overlapping(spec, wanted.Kind, wanted.client)
	for _, present := range others {
		//guard:shorter-block present.Replaces(wanted.Rule) => true
		if present.Replaces(wanted.Rule) {
			return present.Name(), nil
		}
	}
	for _, present := range others {
		extended := present
		extended.Expires = wanted.Expires
		if extended.Replaces(wanted.Rule) && wanted.Replaces(extended) {
			entry := object.At[object.Doc](d.items(list)[present.Index])
			entry[rules.ExpiryMember] = rfc3339(wanted.Expires.Time)
			return "", nil
		}
	}

	for _, present := range others {
		if wanted.Kind == rules.Trusted {
			d.Warn("%s also matches the trusted client rule %q, which stays.", wanted.client, present.Name())
		} else if present.Match.Covers(wanted.client) {
			d.Warn("Rule %q already blocks %s until %s; this adds a longer one beside it.", present.Name(), wanted.client, rfc3339(present.Expires.Time))
		}
	}
	name := unusedName(wanted.stem+wanted.client.String(), func(name string) bool { return d.index(list, name) >= 0 })
	return "", d.insertRule(list, len(d.items(list)), wanted.doc(name))
}

// doc writes the rule in XC's shape.
func (r clientRule) doc(name string) object.Doc {
	doc := object.Doc{"metadata": metadataDoc(name, r.Metadata.Description), rules.ExpiryMember: rfc3339(r.Expires.Time)}
	client := r.client
	switch {
	case client.Country != "":
		doc["ddos_client_source"] = object.Doc{"country_list": []any{"COUNTRY_" + client.Country}}
	case client.JA4 != "":
		doc["ddos_client_source"] = object.Doc{"ja4_tls_fingerprint_matcher": object.Doc{"exact_values": []any{client.JA4}}}
	case client.AS != 0:
		doc["as_number"] = client.AS
	case client.Prefix.Addr().Is4():
		doc["ip_prefix"] = client.Prefix.String()
	default:
		doc["ipv6_prefix"] = client.Prefix.String()
	}
	if r.Kind == rules.DDoS {
		doc["block"] = object.Doc{}
	} else {
		doc["actions"] = r.actions
	}
	return object.Normalize(doc)
}

func metadataDoc(name, description string) object.Doc {
	metadata := object.Doc{"name": name}
	if description != "" {
		metadata["description"] = description
	}
	return metadata
}

// overlapping returns the live rules of a kind that match some of a client's requests.
func (d *Draft) overlapping(spec *waap.Spec, kind *rules.Kind, client rules.Client) []rules.Rule {
	return filter(rules.InSpec(d.Base.Ref, spec, kind), func(r rules.Rule) bool { return r.Live(d.now) && r.Match.Overlaps(client) })
}

func (d *Draft) warnOfTrust(spec *waap.Spec, blocked rules.Client) {
	trusted := d.overlapping(spec, rules.Trusted, blocked)
	if len(trusted) > 0 {
		d.Warn("%s also matches the trusted client rule %s, so someone wanted it let in. No trust is known to skip a block.", blocked, quoted(trusted))
	}
}

const stillBlocked = "%s is still blocked by %s."

// WarnOfOtherControls says what would still stop a client on a site, as the draft leaves it.
func (d *Draft) WarnOfOtherControls(site *waap.Site, client rules.Client) {
	blocks := d.overlapping(site.Spec, rules.Blocked, client)
	if len(blocks) > 0 {
		d.Warn("Some or all of %s stays blocked by %s, which no trust skips.", client, quoted(blocks))
	}
	stopAll, mayStop := d.otherControls(site, client)
	if len(stopAll) > 0 {
		d.Warn(stillBlocked, client, prose.List(stopAll))
	}
	if len(mayStop) > 0 {
		d.Warn("Some requests of %s may still be blocked by %s.", client, prose.List(mayStop))
	}
	if slices.Contains(slices.Concat(stopAll, mayStop), string(waap.ServicePolicies)) {
		d.Warn("No trust skips a service policy. plan_add_rule with action allow lets a client past one, and keeps the WAF on.")
	}
}

// unblocked returns the addresses and networks whose live blocks the draft removes.
func (d *Draft) unblocked() []rules.Client {
	var clients []rules.Client
	for _, change := range rules.Diff(d.Draft, d.now) {
		if change.Kind == rules.Blocked && change.New == nil && change.Direction == rules.Looser {
			clients = append(clients, change.Old.Match.Clients...)
		}
	}
	return slices.Compact(clients)
}

// WarnOfOtherDenials says where lifting a block does not let the client in, since another control stops all its requests.
func WarnOfOtherDenials(ctx context.Context, t Tenant, drafts []*Draft) error {
	unblocking := filter(drafts, func(d *Draft) bool { return len(d.unblocked()) > 0 })
	return VisitPlannedSites(ctx, t, unblocking, func(d *Draft, site *waap.Site) {
		for _, client := range d.unblocked() {
			stopAll, _ := d.otherControls(site, client)
			if len(stopAll) > 0 {
				d.Warn(stillBlocked, client, prose.List(stopAll))
			}
		}
	})
}

// otherControls returns the controls, besides the blocked clients, that stop all of a
// client's requests, and those that may stop some.
func (d *Draft) otherControls(site *waap.Site, client rules.Client) (stopAll, mayStop []string) {
	// All else about the request is left unknown, so that the answer holds for every one.
	anyRequest := waap.Request{ASN: client.AS}
	if client.Prefix.IsSingleIP() {
		anyRequest.IP = client.Prefix.Addr()
	}
	// With no address package waap cannot see that a prefix is trusted. Its first address shows that.
	firstAddress := site.Decide(waap.Request{ASN: client.AS, IP: client.Prefix.Addr()}, d.now)
	for _, step := range site.Decide(anyRequest, d.now).Steps {
		isSkipped := firstAddress.Step(step.Stage).Result == waap.Skipped
		switch {
		case step.Stage == waap.BlockedClients, step.Result == waap.Passes, isSkipped:
		case step.Result == waap.Denies:
			stopAll = append(stopAll, string(step.Stage))
		default:
			mayStop = append(mayStop, string(step.Stage))
		}
	}
	return stopAll, mayStop
}
