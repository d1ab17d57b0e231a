package guarantee_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestALoadBalancerThatDoesNotDecodeSpoilsOnlyItsOwnGuarantees(t *testing.T) {
	m := newTeam(t, `allowed: url: "http://shop.example.com/"`, `allowed: url: "http://odd.example.com/"`)
	m.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "odd", `{"domains":["odd.example.com"],"http":{"port":["a new shape"]}}`)
	m.verify("holds", "unknown")
	for url, want := range map[string]string{"http://shop.example.com/": "allowed", "http://odd.example.com/": "unknown"} {
		if got := m.OK("trace_request", args{"url": url}).Get("verdict").Str; got != want {
			t.Errorf("the trace of %s says %s, want %s", url, got, want)
		}
	}
}

func TestAGuaranteeMayBeAboutACDNLoadBalancer(t *testing.T) {
	m := newTeam(t, `inspected: url: "http://static.example.com/"`)
	m.Tenant.Put(catalog.CDNLoadBalancer, "prod", "static", `{"domains":["static.example.com"],"http":{},"disable_waf":{}}`)
	m.verify("broken")
}

func TestAnHTTPAndACDNLoadBalancerWithOneHostAreToldApart(t *testing.T) {
	const shop = `inspected: url: "http://shop.example.com/"`
	m := newTeam(t, shop, shop+`, load_balancer: shop`, shop+`, load_balancer: "cdn:shop"`, shop+`, load_balancer: "prod/cdn:shop"`)
	m.Tenant.Put(catalog.CDNLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"http":{},"disable_waf":{}}`)
	m.verify("unknown prod/cdn:shop and prod/shop", "holds", "broken", "broken")
}

func TestAHostInOneNamespaceDoesNotHideTheCDNOfAnother(t *testing.T) {
	const shop = `inspected: url: "http://shop.example.com/"`
	m := newTeam(t, shop+`, namespace: prod`, shop+`, namespace: staging`)
	m.Tenant.Put(catalog.CDNLoadBalancer, "staging", "copy", `{"domains":["shop.example.com"],"http":{},"disable_waf":{}}`)
	m.verify("holds", "broken")
}
