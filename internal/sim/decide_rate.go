package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Limit is a rate limit, which counts each user separately. The zero Limit is none.
type Limit struct {
	Rule     string // rate-limit, a rate limiter policy's rule, or rule-N of api_rate_limit
	Requests int
	Per      time.Duration
	Burst    int           // a multiple of Requests
	Lockout  time.Duration // how long an offender stays blocked
}

func (x *exchange) limit() Limit {
	forSite := at[Doc](x.lb.spec, "rate_limit")
	if forSite != nil && !x.isExempt(forSite) {
		return x.siteLimit(forSite)
	}
	forAPI := at[Doc](x.lb.spec, "api_rate_limit")
	if forAPI != nil && !x.isExempt(forAPI) {
		return x.apiLimit(forAPI)
	}
	return Limit{}
}

func (x *exchange) isExempt(config Doc) bool {
	bypasses := func(rule any) bool {
		template := at[string](rule, "api_endpoint", "path")
		groups := values(rule, "api_groups.api_groups")
		return x.fitsAPIRule(rule) && x.hasMethod(values(rule, "api_endpoint.methods")) &&
			(template == "" || fitsTemplate(template, x.decodedPath)) && (groups == nil || overlap(groups, x.APIGroups))
	}
	return x.clientInPrefixes(values(config, "ip_allowed_list.prefixes")) || x.clientInPrefixes(values(config, "ip_allowed_list.ipv6_prefixes")) ||
		x.inPrefixSets(x.lb, at[any](config, "custom_ip_allowed_list", "rate_limiter_allowed_prefixes")) ||
		slices.ContainsFunc(at[[]any](config, "bypass_rate_limiting_rules", "bypass_rate_limiting_rules"), bypasses)
}

func (x *exchange) siteLimit(config Doc) Limit {
	own := limitOf("rate-limit", config["rate_limiter"])
	for _, policy := range x.followAll(x.lb, catalog.RateLimiterPolicy, at[any](config, "policies", "policies")) {
		for _, rule := range at[[]any](policy.spec, "rules") {
			spec := at[Doc](rule, "spec")
			switch {
			case !x.appliesToServer(policy.spec) || !x.inForce(rule) || !x.allHold(policy, spec):
			case has(spec, "bypass_rate_limiter"):
				return Limit{}
			case has(spec, "custom_rate_limiter"):
				return x.sharedLimit(nameOf(rule), policy, spec["custom_rate_limiter"])
			default:
				return own
			}
		}
	}
	return own
}

func (x *exchange) apiLimit(config Doc) Limit {
	rules := slices.Concat(at[[]any](config, "api_endpoint_rules"), at[[]any](config, "server_url_rules"))
	i := slices.IndexFunc(rules, x.fitsAPIRule)
	if i < 0 {
		return Limit{}
	}
	name := "rule-" + strconv.Itoa(i)
	if ref := at[any](rules[i], "ref_rate_limiter"); ref != nil {
		return x.sharedLimit(name, x.lb, ref)
	}
	return limitOf(name, at[any](rules[i], "inline_rate_limiter"))
}

// sharedLimit returns the first limit of the rate_limiter object that ref names.
func (x *exchange) sharedLimit(rule string, owner *object, ref any) Limit {
	limiter := x.follow(owner, catalog.RateLimiter, ref)
	if limiter != nil && hasCriteria(limiter.spec["limits"]) {
		return limitOf(rule, at[[]any](limiter.spec, "limits")[0])
	}
	return Limit{}
}

func limitOf(rule string, limiter any) Limit {
	intAt := func(path ...string) int { return int(number(at[any](limiter, path...))) }
	requests := cmp.Or(intAt("total_number"), intAt("threshold"))
	if requests == 0 {
		return Limit{}
	}
	unit := map[string]time.Duration{"MINUTE": time.Minute, "HOUR": time.Hour}[at[string](limiter, "unit")]
	lockout := intAt("action_block", "seconds", "duration") + 60*intAt("action_block", "minutes", "duration") + 3600*intAt("action_block", "hours", "duration")
	return Limit{
		Rule: rule, Requests: requests, Per: cmp.Or(unit, time.Second) * time.Duration(max(intAt("period_multiplier"), 1)),
		Burst: max(intAt("burst_multiplier"), 1), Lockout: time.Duration(lockout) * time.Second,
	}
}

// bucket is a leaky bucket, kept as the time at which it will be empty. Each request moves
// that later: by one second, for a limit of 60 a minute.
type bucket struct{ emptyAt, lockedUntil time.Time }

func (b *bucket) admits(l Limit, now time.Time) bool {
	if now.Before(b.lockedUntil) {
		return false
	}
	backlog := max(b.emptyAt.Sub(now), 0) + l.Per/time.Duration(l.Requests)
	if backlog > l.Per*time.Duration(l.Burst) {
		b.lockedUntil = now.Add(l.Lockout)
		return false
	}
	b.emptyAt = now.Add(backlog)
	return true
}
