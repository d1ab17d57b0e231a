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
