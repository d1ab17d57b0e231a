package rules

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Challenge is a site's challenge rules, and its choice of whom else to challenge.
var Challenge = &Kind{
	Name:     "challenge_rule",
	Label:    "challenge",
	noun:     "challenge rule",
	holders:  siteKinds,
	stages:   []waap.Stage{waap.Challenges},
	lists:    []list{listOf(Path{"policy_based_challenge", "rule_list", "rules"}, challengeRules, readChallengeRule)},
	ordered:  true,
	reviewed: everyRule,
	members:  []string{"no_challenge", "enable_challenge", "js_challenge", "captcha_challenge", "policy_based_challenge"},
	compare:  compareChallenges,
}

func challengeRules(spec *waap.Spec) []waap.ChallengeRule {
	if spec.PolicyChallenge == nil {
		return nil
	}
	return spec.PolicyChallenge.RuleList.Rules
}

func readChallengeRule(entry waap.ChallengeRule) Rule {
	rule := Rule{Rule: entry.Rule, Match: matchOf(entry.Spec.Matchers), Action: Allow{past: "the challenges"}}
	rule.Expires = entry.Spec.Expires
	if entry.Challenges() {
		rule.Action = Prove{Captcha: entry.Spec.Captcha != nil}
		rule.showRefusedValues(entry.Spec.Matchers)
	}
	return rule
}

// Prove makes the client answer a challenge before it is served. A browser can, and a program cannot.
type Prove struct {
	// Captcha says that it takes a person to answer.
	Captcha bool
}

func (Prove) direction() Direction { return Stricter }

func (Prove) does(m Match) string { return "challenges " + m.phrase() }

func (p Prove) includes(other Action) bool { return other == p || other == Prove{} }

func (Prove) added(c *Change, rule Rule) {
	c.sayOfEach(rule, "Challenges", linkFor(rule), lifetime(rule, c.now))
}

func (Prove) removed(c *Change, rule Rule) {
	if c.New != nil && c.New.Replaces(rule) {
		return
	}
	c.sayOfEach(rule, "Stops challenging", linkFor(rule), "")
	c.addRisk(UnblocksClient, "It stops challenging %s (rule %q).", rule.Match.phrase(), rule.Name())
}

// compareChallenges compares a site's challenge settings, apart from its rules. The forms of
// challenge are one oneof group, so setting one form removes another.
func compareChallenges(c *comparison) {
	before, after, ok := decode[waap.Protections](c)
	if !ok {
		return
	}
	sameSettings := object.Equal(challengeSettings(c.before), challengeSettings(c.after))
	c.markExplained(c.kind.members...)

	challengesAll := func(p waap.Protections) bool {
		byPolicy := p.PolicyChallenge != nil && (p.PolicyChallenge.AlwaysJS != nil || p.PolicyChallenge.AlwaysCaptcha != nil)
		return byPolicy || p.JSChallenge != nil || p.Captcha != nil
	}
	mitigates := func(p waap.Protections) bool {
		return (p.Challenge != nil || p.PolicyChallenge != nil) && (p.DetectsUsers() || p.MultiApp != nil)
	}
	switched := false
	if challengesAll(before) != challengesAll(after) {
		c.addSwitchChange(protection{name: "a challenge for every client", stops: true}, challengesAll(after))
		switched = true
	}
	if mitigates(before) != mitigates(after) {
		c.addSwitchChange(protection{name: "the mitigation of malicious users", stops: true}, mitigates(after))
		switched = true
	}
	if !sameSettings && !switched && !c.creates {
		c.addUnexplained("the settings of the challenges")
	}
}

// challengeSettings returns the settings of whichever form a spec has, without its defaults.
func challengeSettings(spec object.Doc) object.Doc {
	settings := object.Doc{"js_challenge": spec["js_challenge"], "captcha_challenge": spec["captcha_challenge"]}
	for _, form := range []string{"enable_challenge", "policy_based_challenge"} {
		for member, value := range object.At[object.Doc](spec, form) {
			if !strings.HasPrefix(member, "default_") && member != "no_challenge" {
				settings[member] = value
			}
		}
	}
	return settings
}
