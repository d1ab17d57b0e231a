package rules

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The lists of exclusions. PlainExclusions is both an exclusion policy's list and a load
// balancer's older one.
var (
	InlineExclusions = Path{"waf_exclusion", "waf_exclusion_inline_rules", "rules"}
	PlainExclusions  = Path{"waf_exclusion_rules"}
	// ExclusionPolicy is where a site refers to a policy in place of its inline rules.
	ExclusionPolicy = Path{"waf_exclusion", "waf_exclusion_policy"}
)

// Exclusion is the WAF exclusions of a site or of an exclusion policy.
var Exclusion = &Kind{
	Name:      "exclusion",
	Label:     "exclusion",
	noun:      "exclusion",
	holders:   append(slices.Clone(siteKinds), catalog.WAFExclusionPolicy),
	stages:    []waap.Stage{waap.AppFirewall},
	lists:     []list{sharedListOf(PlainExclusions, readExclusion), sharedListOf(InlineExclusions, readExclusion)},
	ordered:   true,
	derived:   joint.IsName,
	elsewhere: exclusionsOf,
	reviewed:  everyRule,
	inspect:   inspectExclusions,
	members:   ExclusionPolicy[:1],
	compare:   compareExclusionPolicy,
}

func readExclusion(entry waap.Exclusion) Rule {
	var m Match
	if entry.Domain != "" {
		m.Domains = []string{entry.Domain}
	} else if entry.Suffix != "" {
		m.otherDomains = []string{"domains ending in " + diff.Quote(entry.Suffix)}
	}
	if entry.PathRegex != "" {
		m.paths = []pathPattern{pathsMatching(entry.PathRegex)}
	} else {
		m.addPathPrefix(entry.PathPrefix)
	}
	m.addMethods(waap.Methods{Methods: entry.Methods})
	return Rule{Rule: entry.Rule, Match: m, Action: Exclude{entry}}
}

// exclusionsOf returns every exclusion that applies to a site: its own, and those of the
// policies that it uses.
func exclusionsOf(site *waap.Site, _ time.Time) []Rule {
	var all []Rule
	for _, l := range site.ExclusionLists() {
		for i, entry := range l.Rules {
			all = append(all, readExclusion(entry).at(l.At.Ref, ParsePath(l.At.Path), i))
		}
	}
	return all
}

// inspectExclusions fills in, for each of a site's exclusions, how broad it is, which earlier
// rule hides it, and which later rules would take over if it were removed.
func inspectExclusions(site *waap.Site, exceptions []*Exception, now time.Time) {
	for _, l := range site.ExclusionLists() {
		takingOver := joint.BroaderSuccessors(l.Rules, now)
		for _, e := range exceptions {
			if e.In != l.At.Ref || e.List.String() != l.At.Path {
				continue
			}
			if len(l.Rules) == 1 && l.At.Kind == catalog.WAFExclusionPolicy {
				e.ByHand = "detach its policy, which cannot be left empty"
			}
			if !e.Live(now) {
				continue
			}
			e.Breadth = l.Traits()[e.Index].Breadth
			for _, earlier := range joint.Shadowing(l, e.Index) {
				if !earlier.Metadata.Disable && earlier.Outlasts(e.Rule.Rule) {
					e.ShadowedBy = cmp.Or(e.ShadowedBy, earlier.Name())
				}
			}
			if e.ShadowedBy == "" {
				e.Wakes = takingOver(e.Index)
			}
		}
	}
}

func compareExclusionPolicy(c *comparison) {
	before, after, ok := decode[waap.Reference](c, ExclusionPolicy...)
	if !ok {
		return
	}
	for _, spec := range []object.Doc{c.before, c.after} {
		extract(spec, ExclusionPolicy...)
	}
	was := c.refer(catalog.WAFExclusionPolicy, &before)
	is := c.refer(catalog.WAFExclusionPolicy, &after)
	if was == is {
		return
	}
	change := c.addChange(EitherWay)
	if was != (object.Ref{}) {
		change.say(clause{verb: "Detaches exclusion policy", what: was.ID(), link: "from"})
	}
	if is != (object.Ref{}) {
		change.say(clause{verb: "Attaches exclusion policy", what: is.ID(), link: "to", term: permanently})
	}
	change.addRisk(BroadExclusion, "It attaches or detaches an exclusion policy.")
	change.affects((*Reach).everything)
}

// Exclude turns off some of the WAF's detections for the requests.
type Exclude struct{ waap.Exclusion }

func (Exclude) direction() Direction { return Looser }

func (e Exclude) does(Match) string {
	path := cmp.Or(e.PathPrefix, "/") + "*"
	if e.PathRegex != "" {
		path = " paths matching " + e.PathRegex
	}
	requests := strings.Join(e.Methods, ",") + " " + cmp.Or(e.Domain, "*"+e.Suffix) + path
	return effectPhrase(e.Effect) + " for " + strings.TrimSpace(requests)
}

func (e Exclude) includes(other Action) bool {
	exclude, ok := other.(Exclude)
	return ok && e.Includes(exclude.Effect)
}

func (e Exclude) added(c *Change, rule Rule) {
	for _, breadth := range e.Breadth() {
		c.addRisk(BroadExclusion, "Exclusion %q %s.", rule.Name(), breadth)
	}
	c.extendReach = reachOfExclusions(c)
	if joint.Is(e.Exclusion) && joint.MatchesParts(e.Exclusion, exclusionsIn(c.entries.after)) {
		sayJointRulesUpdated(c)
		return
	}
	c.tunes = !slices.ContainsFunc(ignoredBy(e.Effect), ignored.isWholesale)
	detections := e.detectionsToMention(c.entries.after, c.entries.before, c.now)
	unchanged := stillIgnoredBy(c.Old, rule, c.now)
	for _, d := range without(detections, unchanged) {
		c.say(clause{verb: "Makes the WAF ignore", what: d.what, link: d.where + "for " + rule.Match.requests() + " in", term: lifetime(rule, c.now)})
	}
}

func (e Exclude) removed(c *Change, rule Rule) {
	c.extendReach = reachOfExclusions(c)
	before := exclusionsIn(c.entries.before)
	if joint.Is(e.Exclusion) && joint.MatchesParts(e.Exclusion, before) {
		sayJointRulesUpdated(c)
		return
	}
	detections := e.detectionsToMention(c.entries.before, c.entries.after, c.now)
	unchanged := stillIgnoredBy(c.New, rule, c.now)
	for _, d := range without(detections, unchanged) {
		c.say(clause{verb: "Removes the exclusion of", what: d.what, link: d.where + "for " + rule.Match.requests() + " from"})
	}
	if c.New != nil && sameRequestsAndLifetime(*c.New, rule, c.now) {
		return
	}
	c.addCheck(func(_ context.Context, _ Tenant, c *Change) {
		for _, next := range joint.Successors(before, rule.Name(), c.now) {
			if !e.Includes(next.Effect) {
				c.addRisk(RuleTakesOver, "Without %q, the later rule %q takes over its requests, and excludes more.", rule.Name(), next.Name())
			}
		}
	})
}

// detectionsToMention returns the detections to name in the sentence about an added or removed
// exclusion. version is the list that has the exclusion. XC applies only the first match, so a
// narrow rule may repeat the detections of a wider one. If the wider rule is added or removed
// too, it has a sentence of its own, and its detections are left out here.
func (e Exclude) detectionsToMention(version, otherVersion []any, now time.Time) []ignored {
	isInBoth := func(name string) bool {
		return slices.ContainsFunc(otherVersion, func(entry any) bool { return object.RuleName(entry) == name })
	}
	all := ignoredBy(e.Effect)
	if isInBoth(e.Name()) {
		return all
	}
	own := slices.Clone(all)
	for _, other := range exclusionsIn(version) {
		hasSentence := !isInBoth(other.Name()) && !joint.Is(other)
		holdsAsLong := other.Live(now) && other.Outlasts(e.Rule)
		if hasSentence && holdsAsLong && other.PlainlyCovers(e.Scope) && !e.PlainlyCovers(other.Scope) {
			own = without(own, ignoredBy(other.Effect))
		}
	}
	if len(own) == 0 {
		return all // no rule goes unmentioned
	}
	return own
}

// sayJointRulesUpdated gives all changes to joint rules one sentence. It names no detection,
// since a joint rule only repeats what other rules exclude.
func sayJointRulesUpdated(c *Change) {
	c.minor = true
	c.say(clause{verb: "Updates", what: "the joint rules", link: "in", term: ", so that exclusions which overlap all apply"})
}

func sameRequestsAndLifetime(a, b Rule, now time.Time) bool {
	return a.Match.requests() == b.Match.requests() && lifetime(a, now) == lifetime(b, now)
}

// stillIgnoredBy returns what the other version of a rule ignores, if that is for the same
// requests and lifetime. other is nil if the rule has no other version.
func stillIgnoredBy(other *Rule, rule Rule, now time.Time) []ignored {
	if other == nil || !sameRequestsAndLifetime(*other, rule, now) {
		return nil
	}
	exclude, _ := other.Action.(Exclude)
	return ignoredBy(exclude.Effect)
}

// exclusionsIn decodes a list, and ignores errors: [Diff] reports a change to a malformed entry separately.
func exclusionsIn(entries []any) (all []waap.Exclusion) {
	_ = object.Convert(entries, &all)
	return all
}

// reachOfExclusions selects the detections on the paths of a changed rule. Only the first
// match applies, so the change can also undo what an overlapping rule excludes.
func reachOfExclusions(c *Change) func(context.Context, Tenant, *Reach) {
	return func(_ context.Context, _ Tenant, reach *Reach) {
		others := exclusionsIn(c.entries.before)
		for _, rule := range c.rules() {
			changed, _ := rule.Action.(Exclude)
			start := changed.PathStart()
			reach.Detections.add(ByPath, start)
			for _, other := range append(slices.Clip(others), changed.Exclusion) {
				if !other.Overlaps(changed.Scope) {
					continue
				}
				if other.SkipsInspection() {
					reach.Uninspected.add(ByPath, start)
				}
				reach.Detections.addSignatures(other.Effect)
			}
		}
		if c.Old == nil {
			return
		}
		onlyGrows := c.New != nil && c.New.Action.includes(c.Old.Action) && c.New.Match.requests() == c.Old.Match.requests()
		if !onlyGrows {
			reach.LosingExclusion.addPaths(c.Old.Match)
		}
	}
}

// addSignatures adds the signatures that an exclusion turns off. If it turns off anything
// else, or every signature, the selection can no longer be narrowed by signature.
func (s *Selection) addSignatures(effect waap.Effect) {
	signatures := effect.Control.Signatures
	if effect.Skip != nil || len(signatures) < len(effect.Control.All()) {
		s.anySignature = true
	}
	for _, d := range signatures {
		s.anySignature = s.anySignature || d.SignatureID == 0
		s.signatures = append(s.signatures, strconv.FormatUint(uint64(d.SignatureID), 10))
	}
}

// relaxes reports whether an effect skips the WAF, or turns off any detection.
func relaxes(effect waap.Effect) bool { return effect.Skip != nil || len(effect.Control.All()) > 0 }

func effectPhrase(effect waap.Effect) string {
	switch {
	case effect.Skip != nil:
		return "skips the WAF"
	case !relaxes(effect):
		return "excludes nothing"
	}
	return "excludes " + prose.List(prose.Each(effect.Control.All(), waap.Detection.String))
}

// An ignored detection is one thing that an exclusion turns off, in words: what is like
// "signature 200002147", and where like "in the url ". where is empty, or ends with a space.
type ignored struct{ what, where string }

// isWholesale reports whether it is every detection, or every one of a sort.
func (d ignored) isWholesale() bool { return strings.HasPrefix(d.what, "EVERY") }

func ignoredBy(effect waap.Effect) []ignored {
	switch {
	case effect.Skip != nil:
		return []ignored{{what: "EVERYTHING"}}
	case !relaxes(effect):
		return []ignored{{what: "nothing"}}
	}
	var all []ignored
	add := func(noun, name string, d waap.Detection) {
		what := noun + " " + diff.ASCII(name)
		if name == "" || name == "0" {
			what = "EVERY " + noun
		}
		all = append(all, ignored{what: what, where: partOfRequest(d) + " "})
	}
	for _, d := range effect.Control.Signatures {
		add("signature", strconv.FormatUint(uint64(d.SignatureID), 10), d)
	}
	for _, d := range effect.Control.Violations {
		add("violation", d.Violation, d)
	}
	for _, d := range effect.Control.AttackTypes {
		add("attack type", d.AttackType, d)
	}
	for _, d := range effect.Control.Bots {
		all = append(all, ignored{what: "bot " + diff.Quote(d.Bot)})
	}
	return all
}

func partOfRequest(d waap.Detection) string {
	part := strings.ToLower(strings.TrimPrefix(d.Context, "CONTEXT_"))
	switch {
	case part == "" || part == "any":
		return "anywhere"
	case d.ContextName != "":
		return "in " + part + " " + diff.Quote(d.ContextName)
	case d.Unplaced():
		return "in any " + part
	}
	return "in the " + part
}
