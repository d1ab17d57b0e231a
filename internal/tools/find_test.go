package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const dnsTool = "get_lb_dns_info"

func TestALoadBalancerIsFoundAsPeopleNameIt(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "pinned", `{"domains":["Pinned.staging.example.com:8443","intranet","xn--bcher-kva.example.com"]}`)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "catch-all", `{"domains":["*.example.com"]}`)
	for text, want := range map[string]string{
		"Shop": "prod/shop", "prod/shop": "prod/shop", "ves-io-http-loadbalancer-shop": "prod/shop",
		"WWW.example.com.": "prod/shop", "shop.example.com:443": "prod/shop", "shop.example.com/cart": "prod/shop",
		"https://me@shop.example.com/%zz?q=<script>": "prod/shop",
		"pr-7.staging.example.com":                   "staging/preview", "*.staging.example.com": "staging/preview",
		"pinned.staging.example.com": "prod/pinned", "intranet": "prod/pinned", "Bücher.example.com": "prod/pinned",
		"other.example.com": "prod/catch-all",
	} {
		holds(t, s.OK(dnsTool, onLB(text)), "load_balancer", want)
	}
	holds(t, s.OK(dnsTool, onLB(" shop\n")), "load_balancer", "prod/shop")
	for text, code := range map[string]fault.Code{
		"example.org": fault.NotFound, "nothing": fault.NotFound, "finance/ledger": fault.NamespaceForbidden,
		"my shop": fault.InvalidArgument, "https://": fault.InvalidArgument, " ": fault.InvalidArgument,
	} {
		s.Fail(dnsTool, onLB(text), code)
	}
}

func TestSeveralMatchesAreListed(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "staging", "shop", `{"domains":["shop.example.com"]}`)
	for _, text := range []string{"shop", "shop.example.com"} {
		mentions(t, s.Fail(dnsTool, onLB(text), fault.InvalidArgument), "prod/shop and staging/shop")
		holds(t, s.OK(dnsTool, servertest.Args{"load_balancer": text, "namespace": "staging"}), "load_balancer", "staging/shop")
	}
}

func TestNotFoundIsSaidOnlyAfterLookingEverywhere(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "staging", "typo"))
	mentions(t, s.Fail(dnsTool, onLB("typo/shop"), fault.NotFound), "namespace typo does not exist")
	deny(s, "", "staging")
	for _, text := range []string{"preview", "pr-7.staging.example.com"} {
		s.Fail(dnsTool, onLB(text), fault.UpstreamForbidden)
	}
	holds(t, s.OK(dnsTool, onLB("shop")), "incomplete.#.namespace", `["staging"]`)
}

func TestANameIsNeverAPath(t *testing.T) {
	t.Parallel()
	s := company(t)
	for _, name := range []string{"prod/../../finance/app_firewalls/x", "shop-waf?response_format=2", ".."} {
		s.Fail("get_object", servertest.Args{"kind": "app_firewall", "namespace": "prod", "name": name}, fault.InvalidArgument)
	}
}
