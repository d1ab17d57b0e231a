package tuning_test

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

func TestTheSummaryLeadsWithBlockingAndSaysEachExclusionOnce(t *testing.T) {
	b := newBench(t)
	b.customers(12, searching)
	b.customers(12, func(i int, v sim.Visit) sim.Visit { return withCookie(v, "/"+word(i), "_pk_ref") })

	planned := b.server.Change(tune, toBlocking())
	b.says(planned.Get("summary.0"), "Switches firewall prod/shop-waf to blocking")
	revert := b.server.OK("plan_revert", servertest.PlanID(planned))
	for _, summary := range []string{planned.Get("summary").Raw, revert.Get("summary").Raw} {
		if strings.Count(summary, "_pk_ref") != 1 || !strings.Contains(summary, "any path") || !strings.Contains(summary, "/search") {
			t.Errorf("want the cookie once, for any path, and the search: %s", summary)
		}
	}
}

func TestWhatRemainsIsNamedOnlyForTheSiteThatLacksIt(t *testing.T) {
	b := newBench(t)
	b.Put(shoptest.LoadBalancer.Kind, "prod", "outlet", `{"domains": ["outlet.example.com"], "app_firewall": {"name": "shop-waf"}}`)
	for site, clients := range map[string]int{"shop": 12, "outlet": 8} {
		for form := range 7 {
			b.Clients(clients, func(_ int, v sim.Visit) visits {
				v.LoadBalancer = site
				v.Time = v.Time.Add(-time.Duration(form) * time.Hour)
				return visits{shoptest.Get(v, "/products", 200), shoptest.Post(v, "/"+word(form), word(form), "men's", 2)}
			})
		}
	}
	remaining := b.server.OK(tune, toBlocking()).Get(`warnings.#(%"Still to exclude*")`).Str
	if !strings.Contains(remaining, "on outlet") || strings.Contains(remaining, "12 clients") {
		t.Errorf("only the outlet has causes left, but the plan says: %s", remaining)
	}
}

func TestTheSameCallWorksAgainOnceItsUnclearCauseIsExcluded(t *testing.T) {
	b := newBench(t)
	b.customers(1, func(_ int, v sim.Visit) sim.Visit { return shoptest.Post(v, "/profile", "bio", "<i>me</i>", 4) })
	cause := b.server.OK("assess_blocking_readiness", args{"name": "shop-waf"}).Get("unclear.0.cause").Str
	order := args{"load_balancer": "shop", "also_exclude": cause}
	b.server.Change(tune, order)
	order["then_block"] = true
	b.server.Change(tune, order)
	if !b.blocks() {
		t.Error("it still monitors")
	}
}

func TestItDoesNotPromiseToBlockAnAttackThatItExcludes(t *testing.T) {
	b := newBench(t)
	b.customers(12, searching)
	b.Add(shoptest.Post(sim.Visit{ClientIP: "203.0.113.50"}, "/search", "q", "1' union select password from users--", 5))
	planned := b.server.OK(tune, toBlocking())
	b.says(planned.Get("risk_codes"), "frees_attacks")
	promise := planned.Get(`warnings.#(%"It will block*")`).Str
	if strings.Contains(promise, "parameter (q)") || !strings.Contains(promise, "200010038") {
		t.Errorf("it will block only the probe, but says: %s", promise)
	}
}
