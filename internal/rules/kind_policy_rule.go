package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The names of the service policies that this server keeps in a namespace. They are stored
// in tenants, and must not change.
const (
	// OwnPolicyName holds the custom rules.
	OwnPolicyName = "mcp-rules"
	// AllowRestPolicyName allows everything. It follows [OwnPolicyName] where no policy was in force,
	// since XC denies what no policy in force allows.
	AllowRestPolicyName = "mcp-allow-rest"
)

// IsOwnPolicy reports whether an object is one of those policies.
func IsOwnPolicy(ref object.Ref) bool {
	return ref.Kind == catalog.ServicePolicy && (ref.Name == OwnPolicyName || ref.Name == AllowRestPolicyName)
}

var (
	policyRules  = Path{"rule_list", "rules"}
	policyStages = []waap.Stage{waap.ServicePolicies, waap.AppFirewall, waap.BotDefense, waap.MaliciousUsers}
)

// PolicyRule is the rules of a service policy. A policy that is written as a list of
// clients, or that allows or denies everything, is read as rules too.
var PolicyRule = &Kind{
	Name:      "policy_rule",
	Label:     "policy",
	noun:      "policy rule",
	holders:   []catalog.Kind{catalog.ServicePolicy},
	stages:    policyStages,
	lists:     []list{sharedListOf(policyRules, readPolicyRule)},
	ordered:   true,
	elsewhere: policyRulesOf,
	reviewed:  isPolicyException,
	inspect:   inspectPolicyRules,
	members:   []string{"rule_list", "allow_all_requests", "deny_all_requests", "allow_list", "deny_list"},
	compare:   comparePolicyForms,
}

const laterPolicies = "the later service policy rules"

func readPolicyRule(entry waap.PolicyRule) Rule {
	spec := entry.Spec
	rule := Rule{Rule: entry.Rule, Match: matchOf(spec.Matchers)}
	rule.Expires = spec.Expires
	if spec.HasUnknownMatchers() {
		rule.Match.conditions = append(rule.Match.conditions, "conditions that only the list of changes shows")
		rule.Match.Test = nil
		rule.Match.matchers = nil
	}
	skipsMore := relaxes(spec.WAF) || spec.Bots.Skip != nil || spec.Users.Skip != nil
	switch {
	case spec.LogOnly && !skipsMore:
		rule.Action = Trial{}
	case spec.Action == waap.Deny && !spec.LogOnly:
		rule.Action = Block{}
	case spec.Action == waap.Allow && !spec.LogOnly:
		rule.Action = Allow{past: laterPolicies, WAF: spec.WAF}
	default:
		rule.Action = HandOn{WAF: spec.WAF, onlyNextPolicy: spec.Action == waap.NextPolicy && !skipsMore}
	}
	if spec.Action == waap.Deny {
		rule.showRefusedValues(spec.Matchers)
	}
	return rule
}

// policyRulesOf returns the rules of the policies that are in force on a site.
func policyRulesOf(site *waap.Site, now time.Time) []Rule {
	var all []Rule
	policies, _ := site.Policies(now) // those that cannot be read have no rules to list
	for _, policy := range policies {
		if policy.Spec == nil {
			continue
		}
		for i, entry := range policy.Spec.RuleList.Rules {
			rule := readPolicyRule(entry).at(policy.To, policyRules, i)
			isLast := i == len(policy.Spec.RuleList.Rules)-1
			if rule.Match.MayServe(site.Spec.Domains) && (!isLast || !handsEverythingOn(rule)) {
				all = append(all, rule)
			}
		}
	}
	// Older policies keep each rule in an object of its own. Those that relax the WAF matter most.
	for _, relief := range site.Reliefs(now) {
		if relief.At.Kind != catalog.ServicePolicyRule {
			continue
		}
		rule := Rule{In: relief.At.Ref, Index: NoIndex, Action: HandOn{WAF: relief.Effect}}
		if relief.Action == waap.Allow && !relief.LogOnly {
			rule.Action = Allow{past: laterPolicies, WAF: relief.Effect}
		}
		rule.Metadata.Name = relief.At.Rule
		rule.Expires.Time = relief.Expires
		rule.Match.otherClients = []string{"the requests that it matches"}
		all = append(all, rule)
	}
	return all
}

// RelaxesWAF reports whether a policy's rule turns off some or all of the WAF for its requests.
func (r Rule) RelaxesWAF() bool {
	switch action := r.Action.(type) {
	case Allow:
		return relaxes(action.WAF)
	case HandOn:
		return relaxes(action.WAF)
	}
	return false
}

// isPolicyException picks trials, the rules that relax the WAF, and this server's own.
// The rest are what a tenant's policies are for.
func isPolicyException(rule Rule) bool {
	return rule.RelaxesWAF() || rule.Action == Trial{} || IsOwnPolicy(rule.In)
}

func inspectPolicyRules(site *waap.Site, exceptions []*Exception, now time.Time) {
	reliefs := site.Reliefs(now)
	for _, e := range exceptions {
		e.Changed = site.Find(e.In).Changed
		if e.In.Name != OwnPolicyName {
			e.ByHand = "edit its policy; its requests then meet the later rules, or the default deny"
		}
		i := slices.IndexFunc(reliefs, func(relief waap.Relief) bool { return relief.At == e.Place() })
		switch {
		case i < 0 || !e.Live(now): // it does not relax the WAF now
		case !reliefs[i].Reachable:
			e.ShadowedBy = "an earlier rule or policy"
		case reliefs[i].CatchAll:
			e.Breadth = "applies to every request"
		}
	}
}

// comparePolicyForms compares the forms of a policy other than its list of rules.
func comparePolicyForms(c *comparison) {
	before, after, ok := decode[waap.ServicePolicy](c)
	if !ok {
		return
	}
	otherForms := c.kind.members[1:] // all but rule_list
	for _, member := range otherForms {
		schema := Path{member}.Schema(c.object.Kind)
		if UnknownMember(schema, c.after[member]) == "" {
			c.markExplained(member)
		}
	}
	c.addRuleChanges(rulesOfForm(before), rulesOfForm(after))

	// A change that only adds denials can neither hide a policy nor expose the default deny.
	for _, change := range c.changesOfKind() {
		if !c.creates && change.phase != blocking && change.phase != noPhase {
			change.addCheck(checkPoliciesInForce)
			return
		}
	}
}

// OfPolicy returns a policy's rules in order, whatever its form. They do not say where they are.
func OfPolicy(policy waap.ServicePolicy) []Rule {
	all := rulesOfForm(policy)
	for _, entry := range policy.RuleList.Rules {
		all = append(all, readPolicyRule(entry))
	}
	return all
}

// rulesOfForm reads a policy that has no list of rules as if it had: one for each client
// that it names, and one for everyone else.
func rulesOfForm(policy waap.ServicePolicy) []Rule {
	named := func(name string, m Match, action Action) Rule {
		rule := Rule{Match: m, Action: action}
		rule.Metadata.Name = name
		return rule
	}
	allow := Allow{past: laterPolicies}
	var listed *waap.SourceList
	var action Action
	switch {
	case policy.AllowAll != nil:
		return []Rule{named(policy.Form(), Match{}, allow)}
	case policy.DenyAll != nil:
		return []Rule{named(policy.Form(), Match{}, Block{})}
	case policy.AllowList != nil:
		listed = policy.AllowList
		action = allow
	case policy.DenyList != nil:
		listed = policy.DenyList
		action = Block{}
	default:
		return nil
	}

	var all Match
	all.addPrefixes(listed.Prefixes.IPv4, listed.Prefixes.IPv6)
	all.addNetworks(listed.ASNs.Numbers)
	all.addCountries(listed.Countries)
	all.addNetworkSets(listed.ASNSets)
	for _, fingerprint := range slices.Concat(listed.JA3, listed.JA3Classes) {
		all.otherClients = append(all.otherClients, "clients with TLS fingerprint "+diff.Quote(fingerprint))
	}
	var found []Rule
	for _, client := range all.Clients {
		found = append(found, named(policy.Form(), Match{Clients: []Client{client}}, action))
	}
	for _, set := range listed.PrefixSets {
		found = append(found, named(policy.Form(), Match{prefixSets: []waap.Reference{set}}, action))
	}
	for _, phrase := range all.otherClients {
		found = append(found, named(policy.Form(), Match{otherClients: []string{phrase}}, action))
	}

	everyoneElse := Match{unlisted: true}
	switch {
	case listed.ThenAllow != nil:
		found = append(found, named("default_action_allow", everyoneElse, allow))
	case listed.ThenDeny != nil:
		found = append(found, named("default_action_deny", everyoneElse, Block{}))
	}
	return found
}

// Trial logs the requests and decides nothing, so that a rule can be tried first.
type Trial struct{}

func (Trial) direction() Direction { return Neutral }

func (Trial) does(m Match) string { return "only logs " + m.phrase() }

func (Trial) includes(other Action) bool { return other == Trial{} }

func (Trial) added(c *Change, rule Rule) {
	c.sayOfEach(rule, "Logs, and does not block,", linkFor(rule), lifetime(rule, c.now))
}

func (Trial) removed(c *Change, rule Rule) {
	if c.New == nil {
		c.sayOfEach(rule, "Stops logging", linkFor(rule), "")
	}
}

// HandOn leaves the decision to a later rule or policy.
type HandOn struct {
	// WAF is the part of the WAF that it turns off.
	WAF waap.Effect
	// onlyNextPolicy says that it goes on to the next policy, and does nothing else.
	onlyNextPolicy bool
}

// handsEverythingOn reports whether a rule does just what the end of its policy would.
func handsEverythingOn(rule Rule) bool {
	handOn, ok := rule.Action.(HandOn)
	return ok && handOn.onlyNextPolicy && rule.Match.MatchesAll()
}

func (HandOn) direction() Direction { return EitherWay }

func (h HandOn) does(m Match) string {
	if relaxes(h.WAF) {
		return effectPhrase(h.WAF) + " for " + m.phrase()
	}
	return "hands " + m.phrase() + " on to a later policy"
}

func (HandOn) includes(Action) bool { return false }

func (h HandOn) added(c *Change, rule Rule) {
	if c.Old == nil && handsEverythingOn(rule) && rule.Index == len(c.entries.after)-1 {
		c.changesNothing()
		return
	}
	c.sayOfEach(rule, "Hands", "on to a later rule or policy in", lifetime(rule, c.now))
	if relaxes(h.WAF) {
		c.addRisk(PolicyRelaxesWAF, "Rule %q relaxes the WAF or turns it off.", rule.Name())
	} else {
		c.addRiskIfInUse(AllowsRequests, "Rule %q takes %s past later rules or controls.", rule.Name(), rule.Match.phrase())
	}
}

func (HandOn) removed(c *Change, rule Rule) {
	if c.New == nil && handsEverythingOn(rule) && rule.Index == len(c.entries.before)-1 {
		c.changesNothing()
		return
	}
	c.sayOfEach(rule, "Stops handing", "on to a later rule or policy in", "")
}

func (c *Change) changesNothing() {
	c.Direction = Neutral
	c.extendReach = nil
	c.Examples = nil
}

// PartSeparator joins a custom rule's name to the number of each further entry that it
// needs, as in geo-part-2. One entry holds only one sort of client, and 64 domains.
const PartSeparator = "-part-"

// CustomName returns the name that a person gave a rule, given the name of one of its entries.
func CustomName(entry string) string {
	name, number, isPart := strings.Cut(entry, PartSeparator)
	if !isPart || strings.Trim(number, "0123456789") != "" {
		return entry
	}
	return name
}

// IsCustom reports whether the rule is where plan_add_rule keeps its rules.
func (r Rule) IsCustom() bool { return r.Kind == Challenge || IsOwnPolicy(r.In) }
