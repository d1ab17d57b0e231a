package tools_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// expiredBlocks is a list of n blocks that expired yesterday.
func expiredBlocks(n int) string {
	block := `{"metadata": {"name": "old-#"}, "ip_prefix": "198.51.100.#/32", "expiration_timestamp": "` + after(-24*time.Hour) + `"}`
	return `"blocked_clients": ` + repeated(n, block)
}

func TestABlockHasTheActionsThatXCRequires(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change("plan_block_client", blockFor("192.0.2.1", "1h"))
	b.says(string(b.Tenant.Writes()[0].Body), `"actions":["SKIP_PROCESSING_WAF"]`)
}

func TestRepeatingABlockOrATrustExtendsItsRule(t *testing.T) {
	t.Parallel()
	for tool, list := range map[string]string{"plan_block_client": "blocked_clients", "plan_trust_client": "trusted_clients"} {
		b := newBench(t, "")
		first := b.Change(tool, blockFor("192.0.2.1", "1h"))
		firstExpiry := b.web().Get(list + ".0.expiration_timestamp").Str
		second := b.Change(tool, blockFor("192.0.2.1", "2h"))
		b.is(b.web().Get(list+".#"), "1")
		b.has(second.Get("summary"), "for 2 hours", "in place of the present term")

		// The first plan's rule is no longer as that plan left it.
		b.says(b.Fail("plan_revert", servertest.PlanID(first), fault.RevertConflict), "has changed since")

		b.has(b.Change("plan_revert", servertest.PlanID(second)).Get("summary"), "for 1 hour", "in place of the present term")
		b.is(b.web().Get(list+".0.expiration_timestamp"), firstExpiry)
		b.Change("plan_revert", servertest.PlanID(first))
		b.is(b.web().Get(list+".0"), "")
	}
}

func TestLiftingYourOwnExtendedBlockIsStandardRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"blocked_clients": [{"metadata": {"name": "theirs"}, "ip_prefix": "192.0.2.9/32", "expiration_timestamp": "`+after(time.Hour)+`"}]`)
	b.Change("plan_block_client", blockFor("192.0.2.1", "1h"))
	b.Change("plan_block_client", blockFor("192.0.2.1, 192.0.2.9", "2h"))
	b.risk(b.OK("plan_unblock_client", onWeb("rule_name", "192.0.2.1")), "")
	b.risk(b.OK("plan_unblock_client", onWeb("rule_name", "192.0.2.9")), "unblocks")
}

func TestACleanUpTakesWhatFitsAndSaysWhatRemains(t *testing.T) {
	t.Parallel()
	b := newBench(t, expiredBlocks(27))
	planned := b.Change("plan_remove_rules", onWeb("expired", true))
	left := b.web().Get("blocked_clients.#").Int()
	if left == 0 || left > 7 {
		t.Fatalf("%d rules are left", left)
	}
	b.has(planned.Get("warnings"), fmt.Sprintf("removes %d of 27 expired rules", 27-left))
	b.is(b.Change("plan_remove_rules", onWeb("expired", true)).Get("warnings"), "[]")
	b.is(b.web().Get("blocked_clients.#"), "0")
}

func TestABlockTakesTheSlotOfAnExpiredOne(t *testing.T) {
	t.Parallel()
	b := newBench(t, expiredBlocks(256))
	b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "other", `{"domains": ["other.example.com"]}`)
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: "192.0.2.1", Status: 404}, sim.Visit{LoadBalancer: "other", ClientIP: "192.0.2.1", Status: 404})
	planned := b.Change("plan_block_client", servertest.Args{"client": "192.0.2.1", "ttl": "1h"})
	b.has(planned.Get("summary"), `Removes the expired block "old-0"`)
	b.is(b.web().Get("blocked_clients.#"), "256")
	for _, site := range []string{"web", "other"} {
		if !b.Tenant.Decide("prod", sim.Visit{LoadBalancer: site, ClientIP: "192.0.2.1"}).Blocked() {
			t.Errorf("%s lets the client in", site)
		}
	}
}

func TestAMonitorThatIsBlockedAsASuspiciousBotCanBeExcluded(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"blocking": {}, "bot_protection_setting": {"suspicious_bot_action": "BLOCK"}}`)
	const id = "11111111-2222-3333-4444-555555555555"
	monitor := sim.Visit{ID: id, LoadBalancer: "web", Path: "/health", Rating: 1, Bot: sim.Bot{Class: "suspicious", Name: "Uptime Monitor", Type: "Site Monitor"}}
	b.Tenant.Send("prod", monitor)

	b.has(b.OK("explain_request", servertest.Args{"request_id": id}).Get("summary"), "suspicious bot")
	planned := b.Change("plan_add_waf_exclusion_rule", servertest.Args{"request_id": id})
	b.has(planned.Get("summary"), `ignore bot "Uptime Monitor"`)
	if b.Tenant.Decide("prod", monitor).Blocked() {
		t.Error("the monitor is still blocked")
	}
}

func TestALimitThatLiftsAWiderOneIsHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change("plan_set_rate_limit", onWeb("limit", 5, "per", "minute", "path", "/auth/*"))
	planned := b.OK("plan_set_rate_limit", onWeb("limit", 8000, "per", "second", "path", "/auth/login"))
	b.is(planned.Get("risk_codes"), `["loosens_rate_limit"]`)
}

func TestALongerPeriodTightensALimit(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change("plan_set_rate_limit", onWeb("limit", 100, "per", "minute"))
	b.risk(b.OK("plan_set_rate_limit", onWeb("limit", 100, "per", "hour")), "")
}

func TestACountryBlockIsReviewedAndItsExpiryIsInTheBriefing(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change("plan_block_client", blockFor("country:NL", "2h"))
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", Country: "NL"})

	rule := reviewed(b.OK("review_exceptions", onWeb()), "block-country-nl")
	holds(t, rule, "does", "blocks everyone in country NL", "use.state", "used")
	b.has(b.OK("security_briefing", servertest.Args{"namespace": "prod"}), "block-country-nl")
	b.has(makeCall(t, b.Server, rule.Get("remove")).Get("summary"), "Removes the block of everyone in country NL")
}

func TestUnblockingRemovesOnlyBlocks(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"blocked_clients": [{"metadata": {"name": "a-block"}, "ip_prefix": "192.0.2.1/32"}],
		"rate_limit": {"rate_limiter": {"total_number": 10, "unit": "MINUTE"}}, `+withExclusions(excluding("an-exclusion", "/a", 200000001)))
	for _, names := range []string{"a-block, rate_limit, an-exclusion", "a-block, rate:rate_limit"} {
		b.says(b.Fail("plan_unblock_client", onWeb("rule_name", names), fault.NotFound), "rate_limit")
	}
}
