package edit

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// This file reads and writes the entries of a custom rule, in a service policy or among a site's challenges.

// handOnName is the name of the rule that ends this server's own policy.
const handOnName = "mcp-end"

// handOnRule returns a rule that hands every request on to the next policy, as the end of a
// policy does anyway. It is there because XC refuses a policy with no rules.
func handOnRule() object.Doc {
	return object.Doc{
		"metadata": metadataDoc(handOnName, ""),
		"spec":     object.Doc{"action": waap.NextPolicy, "waf_action": object.Doc{"none": object.Doc{}}},
	}
}

// entriesNamed returns the entries of a custom rule in one of a draft's lists.
func (d *Draft) entriesNamed(l List, name string) []any {
	return filter(d.items(l), func(entry any) bool { return rules.CustomName(object.RuleName(entry)) == name })
}

// notMatchers are the members of an entry's spec that say where, until when and what it does.
var notMatchers = []string{
	"domain_matcher", rules.ExpiryMember, "action", "waf_action", "log_rule_evaluation",
	"enable_javascript_challenge", "enable_captcha_challenge", "disable_challenge",
}

// matchersOf returns the different matchers that some entries have.
func matchersOf(entries []any) []object.Doc {
	var all []object.Doc
	for _, entry := range entries {
		matchers := object.Clone(object.At[object.Doc](entry, "spec"))
		maps.DeleteFunc(matchers, func(member string, _ any) bool { return slices.Contains(notMatchers, member) })
		isSame := func(other object.Doc) bool { return sameMatchers(matchers, other) }
		if !slices.ContainsFunc(all, isSame) {
			all = append(all, matchers)
		}
	}
	return all
}

// sameMatchers compares two sets of matchers as package waap reads them, so that the defaults which XC fills in do not count.
func sameMatchers(a, b object.Doc) bool {
	encode := func(doc object.Doc) []byte {
		var matchers waap.Matchers
		if object.Convert(rules.WithoutUnset(doc), &matchers) != nil {
			return object.Encode(doc)
		}
		return object.Encode(matchers)
	}
	return bytes.Equal(encode(a), encode(b))
}

// domainMatchers splits some domains among as many matchers as XC's limits need. Each goes
// into an entry of its own. For no domains it returns one nil matcher, which matches any.
func domainMatchers(domains []string) []object.Doc {
	// XC's limits for one matcher.
	const (
		maxExact   = 64
		maxRegexes = 16
	)
	isWildcard := func(domain string) bool { return strings.HasPrefix(domain, "*") }
	exact := filter(domains, func(domain string) bool { return !isWildcard(domain) })
	regexes := prose.Each(filter(domains, isWildcard), rules.WildcardRegex)

	var all []object.Doc
	for len(exact)+len(regexes) > 0 {
		matcher := object.Doc{}
		exactCount := min(len(exact), maxExact)
		if exactCount > 0 {
			matcher["exact_values"] = exact[:exactCount]
			exact = exact[exactCount:]
		}
		regexCount := min(len(regexes), maxRegexes)
		if regexCount > 0 {
			matcher["regex_values"] = regexes[:regexCount]
			regexes = regexes[regexCount:]
		}
		all = append(all, object.Normalize(matcher))
	}
	if len(all) == 0 {
		return []object.Doc{nil}
	}
	return all
}

// description is the reason, or else the present description, with the note that marks a custom rule.
func (c Custom) description(present []any) (string, error) {
	text := strings.Join(strings.Fields(sanitize.Paths(c.reason)), " ")
	text = strings.ReplaceAll(text, secret.Mask, "*")
	if text == "" && len(present) > 0 {
		text = strings.TrimSuffix(object.At[string](present[0], "metadata", "description"), sanitize.CustomRuleNote)
	}
	text = strings.TrimRight(text, ". ")
	if text != "" {
		text += ". "
	}
	text += sanitize.CustomRuleNote
	over := utf8.RuneCountInString(text) - joint.MaxDescription
	if over > 0 {
		return "", fault.Invalid("the reason is too long for a rule's description").Then("shorten it by %d characters", over)
	}
	return text, nil
}

// spec writes one entry's spec. present are the entries that the rule has now.
func (c Custom) spec(matchers, domains object.Doc, present []any) object.Doc {
	spec := object.Clone(matchers)
	if domains != nil {
		spec["domain_matcher"] = domains
	}
	if !c.expires.IsZero() {
		spec[rules.ExpiryMember] = rfc3339(c.expires)
	}
	if c.Action == Challenge {
		spec[challengeOf(present)] = object.Doc{}
		return spec
	}
	spec["waf_action"] = object.Doc{"none": object.Doc{}}
	spec["action"] = waap.Deny
	if c.Action == Allow {
		spec["action"] = waap.Allow
	}
	if c.Action == Log {
		spec["log_rule_evaluation"] = true
	}
	return spec
}

// challengeOf returns the member that chooses a rule's challenge. One that is a CAPTCHA stays so.
func challengeOf(present []any) string {
	const captcha = "enable_captcha_challenge"
	if len(present) > 0 && object.At[any](present[0], "spec", captcha) != nil {
		return captcha
	}
	return "enable_javascript_challenge"
}

// putCustom writes a rule's entries into a list: where it has them now, or else at the front.
func (d *Draft) putCustom(l List, rule Custom, domains []string) error {
	present := d.entriesNamed(l, rule.Name)
	description, err := rule.description(present)
	if err != nil {
		return err
	}
	schema := d.schema(l).Item().Member("spec")
	var entries []object.Doc
	for _, matchers := range rule.matchers {
		for _, domainMatcher := range domainMatchers(domains) {
			spec := rule.spec(matchers, domainMatcher, present)
			// A rule that moves between a policy and the challenges brings defaults that the other lacks.
			maps.DeleteFunc(spec, func(member string, value any) bool { return schema.Member(member) == nil && !narrows(member, value) })
			entry := object.Doc{"metadata": metadataDoc(partName(rule.Name, len(entries)), description), "spec": spec}
			entries = append(entries, withUnsetMembersOf(entry, present))
		}
	}

	at := 0
	if len(present) > 0 {
		at = d.index(l, object.RuleName(present[0]))
	}
	d.removeCustom(l, rule.Name)
	for _, entry := range entries {
		if err := d.insertRule(l, min(at, len(d.items(l))), entry); err != nil {
			return err
		}
		at = d.index(l, object.RuleName(entry)) + 1 // an expired rule may have been removed, which shifts the indexes
	}
	return nil
}

// narrows reports whether a member of an entry's spec is a matcher that has content.
func narrows(member string, value any) bool {
	return !sameMatchers(object.Doc{member: value}, object.Doc{})
}

// withUnsetMembersOf returns an entry with the unset members of the present entry of its name, if
// there is one, so that the diff shows only what changes.
func withUnsetMembersOf(entry object.Doc, present []any) object.Doc {
	i := slices.IndexFunc(present, func(old any) bool { return object.RuleName(old) == object.RuleName(entry) })
	if i < 0 {
		return entry
	}
	for _, part := range []string{"metadata", "spec"} {
		doc := object.At[object.Doc](entry, part)
		for member, old := range object.At[object.Doc](present[i], part) {
			if object.Equal(rules.WithoutUnset(old), doc[member]) || (object.Unset(old) && doc[member] == nil) {
				doc[member] = old
			}
		}
	}
	return entry
}

func (d *Draft) removeCustom(l List, name string) {
	for _, entry := range d.entriesNamed(l, name) {
		d.removeAt(l, d.index(l, object.RuleName(entry)))
	}
}

const policyChallenge = "policy_based_challenge"

// enableChallengeRules gives a site a policy_based_challenge that treats every request as today.
// XC has one choice for all forms of challenge, so this replaces the present form.
func (d *Draft) enableChallengeRules() error {
	present, err := view[waap.Protections](d)
	switch {
	case err != nil || present.PolicyChallenge != nil:
		return err
	case present.JSChallenge != nil || present.Captcha != nil:
		return fault.New(fault.Conflict, "%s already challenges every client, and a rule would end that", d.Base.Ref).Then("leave it out of load_balancer")
	case present.Challenge == nil && (present.DetectsUsers() || present.MultiApp != nil):
		return fault.New(fault.Conflict, "%s detects malicious users and does not act on them, and with challenge rules XC would", d.Base.Ref).
			Then("turn on the mitigation of malicious users first, or deny the requests instead")
	}
	// An enable_challenge has the same settings for malicious users, which carry over.
	settings := object.Doc{"no_challenge": object.Doc{}}
	maps.Copy(settings, object.At[object.Doc](rules.WithoutUnset(d.spec()["enable_challenge"])))
	choose(d.Base.Kind.Schema(), d.spec(), policyChallenge, settings)
	return nil
}

// dropEmptyChallenges tidies a policy_based_challenge that has lost its last rule.
func (d *Draft) dropEmptyChallenges() error {
	present, err := view[waap.Protections](d)
	if err != nil {
		return err
	}
	settings := object.At[object.Doc](d.spec(), policyChallenge)
	delete(settings, "rule_list")
	onlyDefaults := true
	for member, value := range settings {
		onlyDefaults = onlyDefaults && (object.Unset(value) || member == "no_challenge" || strings.HasPrefix(member, "default_"))
	}
	if onlyDefaults && !present.DetectsUsers() && present.MultiApp == nil {
		d.Choose("no_challenge")
	}
	return nil
}
