package waap

import (
	"cmp"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A Limit is the most requests that XC allows each user in a period.
type Limit struct {
	// At is the setting or rule that counts the requests. Each has counters of its own.
	At       Place
	Requests int
	Per      time.Duration
	// Burst multiplies Requests for a short while.
	Burst int
	// TokenBucket is the stricter of XC's two algorithms; the other is a leaky bucket.
	TokenBucket bool
	// Lockout is how long an offender is refused altogether.
	Lockout time.Duration
	// ByAddress says that each IP address is counted as one user. Otherwise a user_identification
	// object says how users are told apart.
	ByAddress bool
}

// A Rate is how an object writes a limit.
type Rate struct {
	Total int `json:"total_number"`
	// Threshold is the total of an API rule.
	Threshold   int        `json:"threshold"`
	Unit        string     `json:"unit"`
	Periods     int        `json:"period_multiplier"`
	Burst       int        `json:"burst_multiplier"`
	TokenBucket *Marker    `json:"token_bucket"`
	Users       *Reference `json:"ref_user_id"`
	Lockout     struct {
		Seconds duration `json:"seconds"`
		Minutes duration `json:"minutes"`
		Hours   duration `json:"hours"`
	} `json:"action_block"`
}

type duration struct {
	Count int `json:"duration"`
}

var rateUnits = map[string]time.Duration{"": time.Second, "SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour, "DAY": 24 * time.Hour}

func (r Rate) limit(at Place, byAddress bool) *Limit {
	lockoutSeconds := r.Lockout.Seconds.Count + 60*r.Lockout.Minutes.Count + 3600*r.Lockout.Hours.Count
	return &Limit{
		At:          at,
		Requests:    cmp.Or(r.Total, r.Threshold),
		Per:         rateUnits[r.Unit] * time.Duration(max(r.Periods, 1)),
		Burst:       max(r.Burst, 1),
		TokenBucket: r.TokenBucket != nil,
		Lockout:     time.Duration(lockoutSeconds) * time.Second,
		ByAddress:   byAddress && r.Users == nil,
	}
}

// Exempt lists the addresses that no limit applies to.
type Exempt struct {
	Prefixes Prefixes `json:"ip_allowed_list"`
	Sets     struct {
		Sets []Reference `json:"rate_limiter_allowed_prefixes"`
	} `json:"custom_ip_allowed_list"`
}

func (e Exempt) rules(c *compiler, path string) []*rule[rateAction] {
	sets := c.inSets(path+".custom_ip_allowed_list.rate_limiter_allowed_prefixes", catalog.IPPrefixSet, e.Sets.Sets)
	if listed := nonEmpty(e.Prefixes.condition(), sets); len(listed) > 0 {
		return []*rule[rateAction]{{when: conditions{listed.any}, at: c.place(path, "")}}
	}
	return nil
}

// RateLimit is a limit for the whole load balancer, and the policies that vary it.
type RateLimit struct {
	Exempt
	Limiter *Rate `json:"rate_limiter"`
	Own     struct {
		Policies []Reference `json:"policies"`
	} `json:"policies"`
}

// APIRateLimit has limits for endpoints and for base paths.
type APIRateLimit struct {
	Exempt
	Endpoints []APIRate `json:"api_endpoint_rules"`
	Servers   []APIRate `json:"server_url_rules"`
	Bypass    struct {
		Rules []struct {
			APIScope
			Only   APIEndpoint `json:"api_endpoint"`
			Groups *Marker     `json:"api_groups"`
		} `json:"bypass_rate_limiting_rules"`
	} `json:"bypass_rate_limiting_rules"`
}

// An APIRate is one rule of an [APIRateLimit].
type APIRate struct {
	APIScope
	Inline  *Rate      `json:"inline_rate_limiter"`
	Limiter *Reference `json:"ref_rate_limiter"`
}

// A rateAction is what a rule does about the rate. The zero one exempts a request.
type rateAction struct {
	rate *Rate
	// limiter is a rate_limiter that has the rate.
	limiter partKey
	// policy is a rate_limiter_policy whose rules stand here.
	policy partKey
	// useSiteRate says that the load balancer's own rate applies.
	useSiteRate bool
	// scope is the requests of an API rule, and nil for any other.
	scope *APIScope
}

// rateLimits are lists of rules. The first match in each applies.
type rateLimits [][]*rule[rateAction]

func (p Protections) rateLimits(c *compiler) rateLimits {
	return append(p.RateLimit.lists(c), p.APIRateLimit.lists(c)...)
}

// lists returns at most one: the exempt addresses, then the policies, then the site's own rate.
func (l RateLimit) lists(c *compiler) rateLimits {
	if l.Limiter == nil && len(l.Own.Policies) == 0 {
		return nil
	}
	rules := l.rules(c, "rate_limit")
	for i, ref := range l.Own.Policies {
		path := item("rate_limit.policies.policies", i)
		policy := c.refer(path, catalog.RateLimiterPolicy, ref)
		rules = append(rules, &rule[rateAction]{at: c.place(path, ""), then: rateAction{policy: policy}})
	}
	own := &rule[rateAction]{at: c.place("rate_limit.rate_limiter", ""), then: rateAction{rate: l.Limiter}}
	return rateLimits{append(rules, own)}
}

// lists returns one for the endpoints and one for the base paths, if they have rules. Each
// starts with the exemptions.
func (l APIRateLimit) lists(c *compiler) (lists rateLimits) {
	exemptions := l.exemptions(c)
	add := func(listPath string, list []APIRate) {
		if len(list) == 0 {
			return
		}
		rules := slices.Clone(exemptions)
		for i, r := range list {
			path := item(listPath, i)
			limiter := c.referIfSet(path+".ref_rate_limiter", catalog.RateLimiter, r.Limiter)
			rules = append(rules, &rule[rateAction]{
				when: r.conditions(c, path),
				at:   c.place(path, ""),
				then: rateAction{rate: r.Inline, limiter: limiter, scope: &list[i].APIScope},
			})
		}
		lists = append(lists, rules)
	}
	add("api_rate_limit.api_endpoint_rules", l.Endpoints)
	add("api_rate_limit.server_url_rules", l.Servers)
	return lists
}

// exemptions returns the rules for the exempt addresses and for the requests that bypass the limits.
func (l APIRateLimit) exemptions(c *compiler) []*rule[rateAction] {
	rules := l.rules(c, "api_rate_limit")
	for i, bypass := range l.Bypass.Rules {
		path := item("api_rate_limit.bypass_rate_limiting_rules.bypass_rate_limiting_rules", i)
		when := bypass.narrowedTo(bypass.Only).conditions(c, path)
		if bypass.Groups != nil {
			when = append(when, needing(FactAPIGroup))
		}
		rules = append(rules, &rule[rateAction]{when: when, at: c.place(path, "")})
	}
	return rules
}

// rateLimiter is the spec of a rate_limiter.
type rateLimiter struct {
	Rates []Rate      `json:"limits"`
	Users []Reference `json:"user_identification"`
}

func (l *rateLimiter) compile(*compiler) any { return l }

// rateLimiterPolicy is the spec of a rate_limiter_policy.
type rateLimiterPolicy struct {
	Servers
	Rules []struct {
		Rule
		Spec struct {
			Matchers
			Countries struct {
				Codes  []string `json:"country_codes"`
				Invert bool     `json:"invert_match"`
			} `json:"country_list"`
			Apply  *Marker    `json:"apply_rate_limiter"`
			Custom *Reference `json:"custom_rate_limiter"`
		} `json:"spec"`
	} `json:"rules"`
}

func (p *rateLimiterPolicy) compile(c *compiler) any {
	var rules []*rule[rateAction]
	for i, r := range p.Rules {
		if r.Metadata.Disable {
			continue
		}
		path := item("rules", i)
		spec := &r.Spec
		countries := fromCountries(spec.Countries.Codes).inverted(spec.Countries.Invert)
		when := slices.Concat(p.conditions(), spec.conditions(c, path+".spec"), nonEmpty(countries))
		then := rateAction{
			useSiteRate: spec.Apply != nil,
			limiter:     c.referIfSet(path+".spec.custom_rate_limiter", catalog.RateLimiter, spec.Custom),
		}
		rules = append(rules, &rule[rateAction]{when: when, at: c.place(path, r.Name()), then: then})
	}
	return rules
}

// linkLimits puts the rules of each rate limiter policy in its place, and gives every
// rule its limits.
func (s *Site) linkLimits() (lists [][]*rule[appliedLimits]) {
	for _, own := range s.own.limits {
		var list []*rule[appliedLimits]
		for _, r := range own {
			list = append(list, s.linkLimit(r)...)
		}
		lists = append(lists, list)
	}
	return lists
}

// linkLimit returns the rules that one of the load balancer's own stands for.
func (s *Site) linkLimit(own *rule[rateAction]) []*rule[appliedLimits] {
	rules := []*rule[rateAction]{own}
	if own.then.policy != (partKey{}) {
		var err error
		rules, err = compiled[[]*rule[rateAction]](s, own.then.policy)
		if err != nil && !Gone(err) {
			return []*rule[appliedLimits]{{when: conditions{needing(FactObject)}, at: own.at, then: appliedLimits{unread: true}}}
		}
	}
	linked := make([]*rule[appliedLimits], len(rules))
	for i, r := range rules {
		limits := s.limitsOf(r)
		limits.scope = r.then.scope
		linked[i] = &rule[appliedLimits]{when: r.when, at: r.at, then: limits}
	}
	return linked
}

// appliedLimits are the limits that count the requests of a rule.
type appliedLimits struct {
	limits []*Limit
	// unread says that they are in an object that could not be read.
	unread bool
	// scope is as in [rateAction].
	scope *APIScope
}

// A LimitRule is a limit, and the requests that it is for.
type LimitRule struct {
	Limit
	// Scope is nil for the limit of a whole site, and for one that a policy applies.
	Scope *APIScope
}

// LimitRules returns every limit that may count some request to the site.
func (s *Site) LimitRules() []LimitRule {
	var all []LimitRule
	for _, r := range slices.Concat(s.limits...) {
		for _, limit := range r.then.limits {
			all = append(all, LimitRule{Limit: *limit, Scope: r.then.scope})
		}
	}
	return all
}

func (l *appliedLimits) countsRequests() truth {
	if l.unread {
		return unknown(FactObject)
	}
	return known(len(l.limits) > 0)
}

func (s *Site) limitsOf(r *rule[rateAction]) (l appliedLimits) {
	rate := r.then.rate
	at := r.at
	if r.then.useSiteRate {
		rate = s.Spec.RateLimit.Limiter
		at = Place{Ref: s.Ref, Path: "rate_limit.rate_limiter"}
	}
	byAddress := s.Spec.UserIdentification == nil
	if rate != nil {
		return appliedLimits{limits: []*Limit{rate.limit(at, byAddress)}}
	}
	if r.then.limiter == (partKey{}) {
		return l
	}
	limiter, err := compiled[*rateLimiter](s, r.then.limiter)
	if err != nil {
		return appliedLimits{unread: true}
	}
	for _, rate := range limiter.Rates {
		l.limits = append(l.limits, rate.limit(at, byAddress && len(limiter.Users) == 0))
	}
	return l
}

// decideRateLimits returns the step for the rate limits, and those that certainly count a request.
func (s *Site) decideRateLimits(q *query) (step Step, limits []*Limit) {
	step = Step{Stage: RateLimits, Result: Passes}
	for _, rules := range s.limits {
		c := firstMatch(rules, q)
		counted, at := c.holds((*appliedLimits).countsRequests)
		if counted == no {
			continue
		}
		if step.Result == MayBlock { // F5 does not say whether a base path's limit adds to an endpoint's
			c.needs |= FactUndocumented
		}
		step.Result = MayBlock
		step.At = cmp.Or(step.At, at)
		step.Needs |= c.needs | counted.needs()
		if c.needs == 0 {
			limits = append(limits, c.options[0].then.limits...)
		}
	}
	return step, limits
}
