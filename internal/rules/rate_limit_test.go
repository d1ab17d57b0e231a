package rules_test

import (
	"fmt"
	"strings"
	"testing"
)

// limits writes limits such as "5 MINUTE", "5 MINUTE /auth/*" or "5 MINUTE /login POST".
func limits(all ...string) string {
	var endpoints, basePaths []string
	for _, limit := range all {
		var count, unit, path, method string
		_, _ = fmt.Sscan(limit, &count, &unit, &path, &method) // the last two may be absent
		if path == "" {
			return fmt.Sprintf(`"rate_limit":{"rate_limiter":{"total_number":%s,"unit":%q}}`, count, unit)
		}
		rate := fmt.Sprintf(`"inline_rate_limiter":{"threshold":%s,"unit":%q}`, count, unit)
		if method != "" {
			rate += fmt.Sprintf(`,"api_endpoint_method":{"methods":[%q]}`, method)
		}
		if base, below := strings.CutSuffix(path, "*"); below {
			basePaths = append(basePaths, fmt.Sprintf(`{"base_path":%q,%s}`, base, rate))
		} else {
			endpoints = append(endpoints, fmt.Sprintf(`{"api_endpoint_path":%q,%s}`, path, rate))
		}
	}
	return fmt.Sprintf(`"api_rate_limit":{"api_endpoint_rules":[%s],"server_url_rules":[%s]}`, strings.Join(endpoints, ","), strings.Join(basePaths, ","))
}

func TestWhetherAChangeOfRateLimitsLoosensThem(t *testing.T) {
	t.Parallel()
	const auth = "5 MINUTE /auth/*"
	withLockout := strings.Replace(limits("100 MINUTE"), `"unit"`, `"action_block":{"minutes":{"duration":5}},"unit"`, 1)
	for name, c := range map[string]struct {
		before, after string
		loosens       bool
	}{
		"a first limit":                 {``, limits("100 MINUTE"), false},
		"fewer requests":                {limits("100 MINUTE"), limits("50 MINUTE"), false},
		"more requests":                 {limits("100 MINUTE"), limits("101 MINUTE"), true},
		"a longer period":               {limits("100 MINUTE"), limits("100 HOUR"), false},
		"a shorter period":              {limits("100 MINUTE"), limits("10 SECOND"), true},
		"a lower rate in larger bursts": {limits("100 MINUTE"), limits("1000 HOUR"), true},
		"a burst multiplier":            {limits("100 MINUTE"), strings.Replace(limits("100 MINUTE"), `"unit"`, `"burst_multiplier":2,"unit"`, 1), true},
		"a lockout comes":               {limits("100 MINUTE"), withLockout, false},
		"a lockout goes":                {withLockout, limits("100 MINUTE"), true},
		"no limit":                      {limits("100 MINUTE"), `"disable_rate_limit":{}`, true},

		"a milder endpoint below a path":   {limits(auth), limits(auth, "8000 SECOND /auth/login"), true},
		"a stricter endpoint below a path": {limits(auth), limits(auth, "2 MINUTE /auth/login"), false},
		"a milder endpoint elsewhere":      {limits(auth), limits(auth, "8000 SECOND /search"), false},
		"a milder template around a path":  {limits(auth), limits(auth, "8000 SECOND /{area}/login"), true},
		"a milder path ahead":              {limits(auth), limits("8000 SECOND /auth/v2/*", auth), true},
		"a milder path behind":             {limits(auth), limits(auth, "8000 SECOND /*"), false},
		"the two change places":            {limits(auth, "8000 SECOND /*"), limits("8000 SECOND /*", auth), true},
		"the milder endpoint goes":         {limits(auth, "8000 SECOND /auth/login"), limits(auth), false},
		"the milder endpoint stays":        {limits(auth, "8000 SECOND /auth/login"), limits("4 MINUTE /auth/*", "8000 SECOND /auth/login"), false},
		"a milder limit for other methods": {limits("5 MINUTE /login POST"), limits("500 MINUTE /login GET", "5 MINUTE /login POST"), false},
		"fewer methods":                    {limits("5 MINUTE /login"), limits("5 MINUTE /login POST"), true},
		"the whole site, as strictly":      {limits(auth), limits("5 MINUTE"), false},
		"one path in place of the site":    {limits("100 MINUTE"), limits(auth), true},
	} {
		simulated := newTenant()
		effects, codes := review(t, simulated, draft(t, simulated, lb, "shop", c.before, c.after))
		want := ""
		if c.loosens {
			want = "loosens_rate_limit"
		}
		if codes != want {
			t.Errorf("%s: got %q: %s", name, codes, texts(effects))
		}
	}
}
