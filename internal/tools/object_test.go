package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func partOf(name, path string) servertest.Args {
	return servertest.Args{"kind": "http_loadbalancer", "name": name, "path": path}
}

func TestGetObjectFollowsAPath(t *testing.T) {
	t.Parallel()
	s := company(t)
	for path, want := range map[string]string{
		"domains[1]": "www.example.com", "spec.domains.1": "www.example.com", "/domains/0": "shop.example.com",
		"domains[1:9]": `["www.example.com"]`, `blocked_clients["card-testing"].ip_prefix`: "203.0.113.48/29",
		"https_auto_cert.no_mtls": "{}",
	} {
		holds(t, s.OK("get_object", partOf("shop", path)), "spec", want)
	}
	for _, path := range []string{"bot_defense", "https.tls_cert_params.certificates"} {
		holds(t, s.OK("get_object", partOf("shop", path)), "spec", "", "hint", "This member is not set.")
	}
	for _, path := range []string{"bot_defence", "bot_defense.typo", "domains[2]", "domains[-1]", "domains[0].more", "blocked_clients.nobody"} {
		s.Fail("get_object", partOf("shop", path), fault.NotFound)
	}
}

func TestAPathDoesNotGetBehindAMask(t *testing.T) {
	t.Parallel()
	s := company(t)
	const key = "https.tls_parameters.tls_certificates[0].private_key"
	holds(t, s.OK("get_object", partOf("legacy", key)), "spec", secret.Mask)
	s.Fail("get_object", partOf("legacy", key+".clear_secret_info.url"), fault.NotFound)
	s.Fail("get_object", servertest.Args{"kind": "certificate", "name": "api-cert", "path": "private_key"}, fault.SensitiveKind)
}

func TestALargeObjectIsReadInParts(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "big", `{"routes":`+repeated(256, `{"simple_route":{"path":{"prefix":"/#/`+strings.Repeat("x", 200)+`"}}}`)+`}`)
	s.Tenant.Edit(catalog.HTTPLoadBalancer, "prod", "big", func(form sim.Doc) {
		notes := sim.Doc{}
		for i := range 40 {
			notes[fmt.Sprint("note-", i)] = strings.Repeat("n", 1024)
		}
		form["metadata"] = sim.Doc{"annotations": notes}
	})
	holds(t, s.OK("get_object", partOf("big", "")), "summary.routes", "<256 items>", "hint", "Its annotations are too large to show.")
	holds(t, s.OK("get_object", partOf("big", "spec")), "spec", "", "summary.routes", "<256 items>")
	holds(t, s.OK("get_object", partOf("big", "routes[250:300]")), "spec.#", "6")
}

func TestReferrersOutsideTheAllowListAreOnlyCounted(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK("get_object", servertest.Args{"kind": "app_firewall", "name": "baseline-waf", "view": "Referrers"}),
		"items.#.name", `["portal"]`, "outside_allowed_namespaces", "1")
	holds(t, s.OK("get_object", servertest.Args{"kind": "app_firewall", "name": "unused-waf", "view": "referrers"}), "items", "[]")
}

func TestEveryRealObjectCanBeRead(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	for _, kind := range []catalog.Kind{
		catalog.AppFirewall, catalog.Certificate, catalog.Healthcheck, catalog.HTTPLoadBalancer,
		catalog.IPPrefixSet, catalog.OriginPool, catalog.RateLimiter, catalog.ServicePolicy,
	} {
		for file, document := range spectest.Real(t, string(kind)+"/*.json") {
			if err := s.Tenant.Load(kind, "prod", "real", document); err != nil {
				t.Fatal(err)
			}
			holds(t, s.OK("list_objects", servertest.Args{"kind": kind}), "items.#.name", `["real"]`)
			for _, view := range []string{"summary", "spec"} {
				if view == "spec" && kind.Sensitive() {
					continue
				}
				got := s.OK("get_object", servertest.Args{"kind": kind, "name": "real", "view": view})
				if !got.Get(view).Exists() || strings.Contains(got.Raw, "LS0tLS1CRUdJT") {
					t.Errorf("%s of %s is missing, or shows PEM: %s", view, file, got.Raw)
				}
			}
		}
	}
}

func TestAnObjectReadsTheSameHoweverXCWritesIt(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "a", `{"domains":["a.example.com"]}`)
	s.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.Get(), Body: `{"spec": {
		"text": "` + strings.Repeat(`a\u0026`, 40) + `", "none": [ ], "few": [` + strings.Repeat(" ", 300) + `1, 2, 3], "many": [` + strings.Repeat("10, ", 99) + `10]}}`})
	in := servertest.Args{"kind": "http_loadbalancer", "namespace": "prod", "name": "a"}
	holds(t, s.OK("get_object", in), "summary", `{"few":[1,2,3],"many":"<100 items>","text":"`+strings.Repeat("a&", 40)+`"}`)
	in["path"] = "few[1:]"
	holds(t, s.OK("get_object", in), "spec", "[2,3]")
}
