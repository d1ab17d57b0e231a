package tools_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestReadinessOfASiteNamesTheFirewallsOfItsRoutes(t *testing.T) {
	t.Parallel()
	tenant := busyShop()
	tenant.Put(catalog.AppFirewall, "prod", "api-waf", `{"monitoring":{}}`)
	putShop(tenant, ownFirewall+`,"routes":[{"simple_route":{"path":{"prefix":"/api"},"advanced_options":{"app_firewall":{"name":"api-waf"}}}}]`)
	mentions(t, serve(t, tenant).OK(assess, onLB("shop")).Get("reasons").Raw, "ask by name about prod/api-waf")
}

func TestExcludingAnAttackOlderThanTheReplayIsHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	attack, note := injecting("203.0.113.66"), noting(nthClient(1), 1)
	attack.ID, note.ID = visitID(1), visitID(2)
	attack.Time, note.Time = time.Now().AddDate(0, 0, -10), time.Now().AddDate(0, 0, -10)
	b.Tenant.Send("prod", attack, note)
	b.codes(b.OK(addExclusion, supportID(attack.ID)), "frees_attacks")
	b.codes(b.OK(addExclusion, supportID(note.ID)))
}
