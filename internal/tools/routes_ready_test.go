package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestReadinessOfASiteNamesTheFirewallsOfItsRoutes(t *testing.T) {
	tenant := busyShop()
	tenant.Put(catalog.AppFirewall, "prod", "api-waf", `{"monitoring":{}}`)
	putShop(tenant, ownFirewall+`,"routes":[{"simple_route":{"path":{"prefix":"/api"},"advanced_options":{"app_firewall":{"name":"api-waf"}}}}]`)
	mentions(t, servertest.New(t, tenant).OK(assess, onLB("shop")).Get("reasons").Raw, "ask by name about prod/api-waf")
}
