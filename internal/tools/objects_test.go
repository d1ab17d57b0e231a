package tools_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestEveryKindCanBeListedAndRead(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "staging", "shared", "system"))
	s.Tenant.Put(catalog.CDNLoadBalancer, "prod", "assets", `{"domains":["assets.example.com"],"http":{"port":80}}`)
	kinds := s.OK("list_supported_kinds", nil)
	holds(t, kinds, "total", "47")
	for _, kind := range kinds.Get("items").Array() {
		first := s.OK("list_objects", servertest.Args{"kind": kind.Get("kind").Str}).Get("items.0")
		args := servertest.Args{"kind": kind.Get("kind").Str, "name": first.Get("name").Str}
		if summary := s.OK("get_object", args); !summary.Get("summary").Exists() || summary.Get("namespace").Str != first.Get("namespace").Str {
			t.Errorf("summary: %s", summary.Raw)
		}
		args["view"] = "referrers"
		holds(t, s.OK("get_object", args), "incomplete", "")
		if args["view"] = "spec"; kind.Get("spec_withheld").Bool() {
			s.Fail("get_object", args, fault.SensitiveKind)
		} else if spec := s.OK("get_object", args); len(spec.Get("spec").Map()) == 0 {
			t.Errorf("spec: %s", spec.Raw)
		}
	}
}

//proves:topic scope: The kinds of a topic that is off are refused
func TestKindsOfATopicThatIsOffAreRefused(t *testing.T) {
	t.Parallel()
	s := company(t, func(s *servertest.Setup) { s.Topics = "waf,posture" })
	holds(t, s.OK("list_supported_kinds", nil), "items.#.kind", `["app_firewall","waf_exclusion_policy"]`)
	s.Fail("list_objects", servertest.Args{"kind": "origin_pool"}, fault.TopicDisabled)
	s.Fail("get_object", servertest.Args{"kind": "origin_pool", "name": "shop-pool"}, fault.TopicDisabled)
	holds(t, s.OK(postureTool, onLB("shop")), "waf", "blocking", "incomplete", "")
}

func TestListNamespacesSaysWhichExist(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "staging", "typo"))
	deny(s, "", "staging")
	holds(t, s.OK("list_namespaces", nil), "items.#.status", `["ok","unknown","not_found"]`, "incomplete.#.namespace", `["staging"]`)

	down := company(t)
	down.Tenant.Inject(sim.Fault{Op: catalog.GetNamespace, Status: http.StatusInternalServerError})
	down.Fail("list_namespaces", nil, fault.UpstreamError)
}

func TestListObjects(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "staging", "shared", "typo"))
	list := func(kind, namespace string) servertest.Args {
		return servertest.Args{"kind": kind, "namespace": namespace}
	}
	holds(t, s.OK("list_objects", list(" App-Firewalls ", "PROD")), "items.#.name", `["api-waf","shop-waf"]`)
	holds(t, s.OK("list_objects", list("route", "prod")), "items.0.generated_from", "http_loadbalancer")
	holds(t, s.OK("list_objects", list("route", "staging")), "items", "[]", "total", "0", "incomplete", "")
	holds(t, s.OK("list_objects", servertest.Args{"kind": "http lb", "label_filter": "tier=api"}), "items.#.name", `["api"]`)

	s.Fail("list_objects", list("route", "typo"), fault.NotFound)
	s.Fail("list_objects", list("route", "finance"), fault.NamespaceForbidden)
	s.Fail("list_objects", list("route", "*"), fault.NamespaceForbidden)
	s.Fail("list_objects", list("dns_zone", ""), fault.NamespaceForbidden)
	s.Fail("list_objects", list("dns_zone", "prod"), fault.InvalidArgument)
	s.Fail("list_objects", list("token", ""), fault.InvalidArgument)
	s.Fail("list_objects", servertest.Args{"kind": "route", "limit": 201}, fault.InvalidArgument)
	s.Fail("list_objects", servertest.Args{"kind": "route", "cursor": "made up"}, fault.InvalidArgument)
}

func TestOneNamespaceOfThreeAnswers403(t *testing.T) {
	t.Parallel()
	s := company(t)
	deny(s, "", "staging")
	holds(t, s.OK("list_objects", servertest.Args{"kind": "app_firewall"}),
		"items.#.namespace", `["prod","prod","shared"]`, "incomplete.#.namespace", `["staging"]`)
	s.Fail("list_objects", servertest.Args{"kind": "app_firewall", "namespace": "staging"}, fault.UpstreamForbidden)
}

func TestObjectsThatXCLeftOutMakeAListIncomplete(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod"))
	s.Tenant.Set(sim.Options{ListErrors: []string{"cannot convert"}})
	holds(t, s.OK("list_objects", servertest.Args{"kind": "app_firewall"}), "total", "2", "incomplete.#", "1")
}

func TestLongListsPageWithinTheSizeLimit(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	for i := range 200 {
		document := fmt.Sprintf(`{"metadata":{"description":"%01000d"},"spec":{}}`, i)
		if err := s.Tenant.Load(catalog.HTTPLoadBalancer, "prod", fmt.Sprintf("lb-%03d", i), []byte(document)); err != nil {
			t.Fatal(err)
		}
	}
	for i, item := range everyItem(t, s, "list_objects", servertest.Args{"kind": "http_loadbalancer"}) {
		holds(t, item, "name", fmt.Sprintf("lb-%03d", i))
	}

	args := servertest.Args{"kind": "http_loadbalancer", "limit": 2}
	args["cursor"] = s.OK("list_objects", args).Get("next_cursor").Str
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "a-newcomer", `{}`)
	holds(t, s.OK("list_objects", args), "items.#.name", `["lb-002","lb-003"]`)
}

func TestBinaryNoiseInARefusalIsMadeReadable(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.Route.List(), Status: http.StatusBadRequest, Body: `{"code":3,"message":"Bad request",
		"details":[{"value":"\b\u0003\u0012\ufffdThe label selector cannot be parsed\u001a\u0001"}]}`})
	text := s.Fail("list_objects", servertest.Args{"kind": "route"}, fault.UpstreamError)
	mentions(t, text, "(Bad request; The label selector cannot be parsed)")
}
