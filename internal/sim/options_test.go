package sim

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAFullQuotaIsCode8UnderEitherStatus(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusOK} {
		c := connect(t, New())
		c.Set(Options{QuotaFullStatus: status})
		found(t, c.want(status, firewall.Create(), "shared", `{"metadata": {"name": "waf"}, "spec": {}}`), "code", "8")
		c.want(http.StatusNotFound, firewall.Get(), "shared/waf", "")
	}
}

func TestWithoutBotDefenseCustomBotActionsBecomeTheDefault(t *testing.T) {
	c := connect(t, New())
	c.Set(Options{NoBotDefense: true})
	spec := at[Doc](c.ok(firewall.Create(), "shared", `{"metadata": {"name": "waf"}, "spec": {"bot_protection_setting": {"good_bot_action": "BLOCK"}}}`), "spec")
	equal(t, "bot settings", []any{spec["bot_protection_setting"], spec["default_bot_setting"]}, `[null, {}]`)
}

func TestADenyRuleCannotRelaxTheWAF(t *testing.T) {
	c := connect(t, New())
	policy := func(action string) string {
		return `{"metadata": {"name": "p"}, "spec": {"rule_list": {"rules": [
			{"metadata": {"name": "r"}, "spec": {"action": "` + action + `", "waf_action": {"waf_skip_processing": {}}}}]}}}`
	}
	c.want(http.StatusBadRequest, catalog.ServicePolicy.Create(), "shared", policy("DENY"))
	c.ok(catalog.ServicePolicy.Create(), "shared", policy("ALLOW"))
}

func TestListsWithoutSpecsAndEnumsAsNumbers(t *testing.T) {
	c := connect(t, Sample(time.Now()))
	c.Set(Options{ListsWithoutSpecs: true, NumericQueryEnums: true})
	found(t, c.ok(lb.List(), "prod?report_fields", ""), "items.get_spec.domains", "")
	const endpoints = "prod/" + virtualHostPrefix + "api?apiep_category="
	c.want(http.StatusBadRequest, catalog.APIEndpoints, endpoints+"APIEP_CATEGORY_SHADOW", "")
	found(t, c.ok(catalog.APIEndpoints, endpoints+"3", ""), "apiep_list.collapsed_url", "/internal/export /v0/orders")
}

func TestAStepMayBeLargerThanWasAskedFor(t *testing.T) {
	c := threeEvents(t)
	c.Set(Options{MinStep: 2 * time.Hour})
	dates := c.ok(catalog.SecurityEvents, "prod", `{`+thatDay+`, "aggs": {"x": {"date_aggregation": {"step": "10m"}}}}`)
	found(t, dates, "aggs.x.date_aggregation.step", "7200s")
	found(t, dates, "aggs.x.date_aggregation.buckets.count", "2 1")

	metrics := c.ok(catalog.FirewallMetrics, "prod", `{"start_time": "2026-03-01T00:10:00Z", "end_time": "2026-03-01T03:10:00Z",
		"step": "1h", "range": "2h", "field_selector": ["ATTACKED_REQUESTS"]}`)
	found(t, metrics, "step", "7200s")
	found(t, metrics, "data.data.value.value", "0 2") // at 00:00 and 02:00, so the event at 03:00 is in neither
}

func TestAuditRecordsAreKeptForThirtyDays(t *testing.T) {
	c := connect(t, New())
	c.AddRecords(AuditLogs, "prod", Doc{"user": "old", "time": timestamp(time.Now().Add(-31 * day))}, Doc{"user": "new"})
	found(t, unpack(t, c.ok(catalog.AuditLogs, "prod", `{"start_time": "0", "end_time": "9999999999"}`), "logs"), "user", "new")
}

func TestLatencyDelaysEveryRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := connect(t, New()), time.Now()
		c.Set(Options{Latency: time.Second})
		c.ok(catalog.Whoami, "", "")
		equal(t, "seconds", time.Since(start).Seconds(), "1")
	})
}
