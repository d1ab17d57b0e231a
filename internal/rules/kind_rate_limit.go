package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// XC limits either a whole site or some of its paths. The limits of paths have no names,
// and the first match applies.
var (
	SiteLimit      = Path{"rate_limit"}
	EndpointLimits = Path{"api_rate_limit", "api_endpoint_rules"}
	BasePathLimits = Path{"api_rate_limit", "server_url_rules"}
)

// RateLimit is a site's rate limits.
var RateLimit = &Kind{
	Name:    "rate_limit",
	Label:   "rate",
	noun:    "rate limit",
	holders: siteKinds,
	stages:  []waap.Stage{waap.RateLimits},
	lists: []list{
		{path: SiteLimit, inSpec: func(spec *waap.Spec) []Rule { return readSiteLimit(spec.RateLimit) }},
		listOf(EndpointLimits, func(spec *waap.Spec) []waap.APIRate { return spec.APIRateLimit.Endpoints }, readPathLimit),
		listOf(BasePathLimits, func(spec *waap.Spec) []waap.APIRate { return spec.APIRateLimit.Servers }, readPathLimit),
	},
	members: []string{"rate_limit", "api_rate_limit", "disable_rate_limit"},
	compare: compareRateLimits,
}

// readSiteLimit returns one rule or none.
func readSiteLimit(setting waap.RateLimit) []Rule {
	if setting.Limiter == nil && len(setting.Own.Policies) == 0 {
		return nil
	}
	rule := Rule{Action: Limit{APIRate: waap.APIRate{Inline: setting.Limiter}, wholeSite: true, exempt: exemptions(setting.Exempt)}}
	rule.Metadata.Name = SiteLimit.String()
	return []Rule{rule}
}

func readPathLimit(entry waap.APIRate) Rule {
	rule := Rule{Match: matchOfAPI(entry.APIScope), Action: Limit{APIRate: entry}}
	rule.Metadata.Name = LimitName(entry)
	return rule
}

// LimitName stands in for the name that a path's limit lacks: "POST /login", or "/api/*".
func LimitName(limit waap.APIRate) string {
	switch {
	case limit.Endpoint == "":
		return limit.BasePath + "*"
	case limit.Method.Invert, slices.Contains(limit.Method.Methods, "ANY"):
		return limit.Endpoint
	}
	return strings.TrimSpace(strings.Join(limit.Method.Methods, "|") + " " + limit.Endpoint)
}

// Limit holds each client to a rate.
type Limit struct {
	// APIRate has the rate, and the requests that count towards it.
	waap.APIRate
	wholeSite bool
	// exempt names the clients that a whole site's limit leaves alone.
	exempt []string
}

func (l Limit) rate() string {
	if l.Limiter != nil {
		return "the rate in limiter " + diff.Quote(l.Limiter.Name)
	}
	if l.Inline == nil {
		return "the rates of its policies"
	}
	period := strings.ToLower(cmp.Or(l.Inline.Unit, "SECOND"))
	if l.Inline.Periods > 1 {
		period = prose.Count(l.Inline.Periods, period)
	}
	rate := fmt.Sprintf("%d requests per %s", cmp.Or(l.Inline.Total, l.Inline.Threshold), period)
	if l.Inline.Burst > 1 {
		rate += fmt.Sprintf(" (%d times that in a burst)", l.Inline.Burst)
	}
	if l.Inline.Lockout != (waap.Rate{}).Lockout {
		rate += " (and locks offenders out)"
	}
	return rate
}

func (Limit) direction() Direction { return Stricter }

func (l Limit) does(m Match) string { return "limits " + m.phrase() + " to " + l.rate() }

// includes reports whether the limit certainly refuses every client that another would.
func (l Limit) includes(other Action) bool {
	limit, ok := other.(Limit)
	switch {
	case !ok:
		return false
	case l.Inline != nil && limit.Inline != nil:
		return l.Inline.AsStrictAs(*limit.Inline)
	case limit.Limiter != nil:
		return l.Limiter != nil && *l.Limiter == *limit.Limiter
	}
	return limit.Inline == nil
}

func (l Limit) added(c *Change, rule Rule) {
	sentence := clause{verb: "Limits each client to", what: l.rate(), link: "for " + rule.Match.requests() + " in", term: permanently}
	if l.wholeSite {
		sentence.link = "on all of"
	}
	if len(l.exempt) > 0 {
		sentence.rest = ", except " + prose.List(l.exempt)
	}
	c.say(sentence)
	c.affects(func(reach *Reach) { reach.RateCounted.addPaths(rule.Match) })
}

func (l Limit) removed(c *Change, rule Rule) {
	c.affects(func(reach *Reach) { reach.RateCounted.addPaths(rule.Match) })
	switch {
	case !l.wholeSite:
		c.say(clause{verb: "Removes the rate limit of", what: l.rate(), link: "for " + rule.Match.requests() + " from"})
	case c.New == nil:
		c.say(clause{verb: "Removes the rate limit of", what: l.rate(), link: "from"})
	}
}

// exemptions has a phrase for each address and prefix set that the limits leave alone.
func exemptions(exempt waap.Exempt) []string {
	m := Match{prefixSets: exempt.Sets.Sets}
	m.addPrefixes(exempt.Prefixes.IPv4, exempt.Prefixes.IPv6)
	return m.senders()
}

// rateSettings is all that a site's spec says about rates.
type rateSettings struct {
	Site  waap.RateLimit    `json:"rate_limit"`
	Paths waap.APIRateLimit `json:"api_rate_limit"`
}

// limits returns the site's limits in the order in which a request is taken to meet them. F5 does not say
// that a base path's limit also counts the requests of an endpoint's, so it is assumed not to.
func (s rateSettings) limits() []Rule {
	var all []Rule
	for _, entry := range slices.Concat(s.Paths.Endpoints, s.Paths.Servers) {
		all = append(all, readPathLimit(entry))
	}
	return append(all, readSiteLimit(s.Site)...)
}

func (s rateSettings) exemptions() []string {
	return slices.Concat(exemptions(s.Site.Exempt), exemptions(s.Paths.Exempt))
}

func compareRateLimits(c *comparison) {
	before, after, ok := decode[rateSettings](c)
	if !ok {
		return
	}
	for _, member := range c.kind.members {
		schema := Path{member}.Schema(c.object.Kind)
		unknown := UnknownMember(schema, c.after[member])
		if unknown != "" && unknown != UnknownMember(schema, c.before[member]) {
			c.addUnexplained("spec." + member)
		}
	}
	c.markExplained(c.kind.members...)

	if !reflect.DeepEqual(before.Site.Limiter, after.Site.Limiter) || !slices.Equal(exemptions(before.Site.Exempt), exemptions(after.Site.Exempt)) {
		c.addSiteLimitChange(before.Site, after.Site)
	}
	c.addExemptionChanges(before, after)
	otherRules := !slices.Equal(before.Site.Own.Policies, after.Site.Own.Policies) || !reflect.DeepEqual(before.Paths.Bypass, after.Paths.Bypass)
	if otherRules {
		c.addChange(EitherWay).say(clause{verb: "Changes", what: "the policies or bypass rules of the rate limits", link: "of", term: seeTheDiff})
	}

	// Whether the site gets looser depends on all its limits together.
	losses := describeLoosenings(before, after, otherRules)
	for _, change := range c.changesOfKind() {
		if change.extendReach == nil {
			change.affects(func(reach *Reach) { reach.RateCounted.All = true })
		}
		change.phase = unknownPhase
		if len(losses) == 0 {
			change.Direction = Stricter
		} else {
			change.Direction |= Looser
		}
		for _, loss := range losses {
			change.addRisk(LoosensRateLimit, "%s", loss)
		}
	}
}

func (c *comparison) addSiteLimitChange(before, after waap.RateLimit) {
	ruleOf := func(setting waap.RateLimit) *Rule {
		for _, rule := range readSiteLimit(setting) {
			return new(rule.ofKind(c.kind).at(c.object, SiteLimit, NoIndex))
		}
		return nil
	}
	c.addRuleChange(ruleOf(before), ruleOf(after))
}

// addExemptionChanges explains a change to the clients that the limits of all paths leave alone.
func (c *comparison) addExemptionChanges(before, after rateSettings) {
	was := exemptions(before.Paths.Exempt)
	is := exemptions(after.Paths.Exempt)
	for _, client := range without(is, was) {
		c.addChange(Looser).say(clause{verb: "Exempts", what: client, link: "from every rate limit of", term: permanently})
	}
	if len(after.Paths.Endpoints)+len(after.Paths.Servers) == 0 {
		return
	}
	for _, client := range without(was, is) {
		c.addChange(Stricter).say(clause{verb: "Stops exempting", what: client, link: "from the rate limits of"})
	}
}

// describeLoosenings has a sentence for each way in which a client may send more than today.
func describeLoosenings(before, after rateSettings, otherRules bool) []string {
	oldLimits := before.limits()
	if len(oldLimits) == 0 {
		return nil
	}
	var losses []string
	for i, old := range oldLimits {
		if !stillHolds(old, oldLimits[:i], after.limits()) {
			losses = append(losses, fmt.Sprintf("It removes or loosens the rate limit %q, for some or all of its requests.", old.Name()))
		}
	}
	for _, client := range without(after.exemptions(), before.exemptions()) {
		losses = append(losses, fmt.Sprintf("It exempts %s from the present rate limits.", client))
	}
	if otherRules {
		losses = append(losses, "It changes the policies or bypass rules of the rate limits, which may then let more through.")
	}
	return losses
}

// stillHolds reports whether every request that an old limit counts will meet one that is
// as strict. earlier are the old limits that matched their requests before it.
func stillHolds(old Rule, earlier, newLimits []Rule) bool {
	oldScope := scopeOfLimit(old)
	takenEarlier := func(scope waap.APIScope) bool {
		return slices.ContainsFunc(earlier, func(e Rule) bool { return coversScope(scopeOfLimit(e), scope) })
	}
	if takenEarlier(oldScope) {
		return true
	}
	for _, next := range newLimits {
		scope := scopeOfLimit(next)
		asStrict := next.Action.includes(old.Action)
		switch {
		case coversScope(scope, oldScope):
			return asStrict
		case !asStrict && mayShareRequests(scope, oldScope) && !takenEarlier(scope):
			return false
		}
	}
	return false
}

func scopeOfLimit(rule Rule) waap.APIScope {
	limit, _ := rule.Action.(Limit)
	return limit.APIScope
}

func coversScope(wide, narrow waap.APIScope) bool {
	return wide.Covers(narrow) || bytes.Equal(object.Encode(wide), object.Encode(narrow))
}

// mayShareRequests is true unless the methods or the paths show that no request is in both scopes.
func mayShareRequests(a, b waap.APIScope) bool {
	if !(waap.APIScope{Method: a.Method}).Overlaps(waap.APIScope{Method: b.Method}) {
		return false
	}
	first := strings.Split(a.Endpoint+a.BasePath, "/")
	second := strings.Split(b.Endpoint+b.BasePath, "/")
	if a.Endpoint != "" && len(first) < len(second) || b.Endpoint != "" && len(second) < len(first) {
		return false // an endpoint is a whole path
	}
	for i := range min(len(first), len(second)) {
		// A base path may end in the middle of a segment.
		firstIsCut := a.Endpoint == "" && i == len(first)-1 && strings.HasPrefix(second[i], first[i])
		secondIsCut := b.Endpoint == "" && i == len(second)-1 && strings.HasPrefix(first[i], second[i])
		hasPlaceholder := strings.Contains(first[i]+second[i], "{")
		if first[i] != second[i] && !firstIsCut && !secondIsCut && !hasPlaceholder {
			return false
		}
	}
	return true
}
