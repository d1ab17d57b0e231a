package logs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Rule is one of a record's policy_hits: XC's own decision on the request.
type Rule waap.LoggedRule

func (r record) rule() Rule {
	// These members hold short constants. They are cut early, so that a dozen rules cannot fill a result.
	const maxWord = maxText / 5
	word := func(key string) string { return sanitize.Text(r.raw(key), maxWord) }
	return Rule{
		Result:           word("result"),
		Namespace:        word("policy_namespace"),
		Policy:           r.text("policy"),
		Rule:             r.text("policy_rule"),
		ThreatCategories: word("ip_threat_categories"),
		RateLimiter:      word("rate_limiter_action"),
		Mitigation:       word("malicious_user_mitigate_action"),
		Set:              r.text("policy_set"),
	}
}

// A Decision is what a [Rule] says became of its request.
type Decision int

// The decisions. From PolicyDenied on they stop the request, and a later one is the
// better explanation.
const (
	Undecided Decision = iota
	PolicyAllowed
	PolicyDenied
	// RateLimited and UserBlocked rest on XC's counters and scores. The policy
	// that is named beside UserBlocked has nothing to do with it.
	RateLimited
	UserBlocked
)

// Decision reads the rule's result, which says allow even where a malicious user was blocked.
func (r Rule) Decision() Decision {
	result := strings.ToLower(r.Result)
	switch {
	case strings.Contains(r.Mitigation, "BLOCK"):
		return UserBlocked
	case result == "rate_limiter_drop", strings.EqualFold(r.RateLimiter, "fail"):
		return RateLimited
	case strings.HasSuffix(result, "deny"):
		return PolicyDenied
	case strings.HasSuffix(result, "allow"):
		return PolicyAllowed
	}
	return Undecided
}

// Denial returns the rule that best explains what became of the request, and whether that rule
// stopped it.
func (r Request) Denial() (Rule, bool) {
	if len(r.Policies) == 0 {
		return Rule{}, false
	}
	rule := slices.MaxFunc(r.Policies, func(a, b Rule) int { return cmp.Compare(a.Decision(), b.Decision()) })
	return rule, rule.Decision() >= PolicyDenied
}
