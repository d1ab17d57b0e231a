package verify_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/verify"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const lb = catalog.HTTPLoadBalancer

// shop returns the spec of a site behind the firewall waf, with more members.
func shop(more string) string {
	return `{"domains":["shop.example.com","*.shop.example.com"],"https_auto_cert":{},"app_firewall":{"name":"waf"}` + more + `}`
}

func blocking(client string) string {
	return shop(`,"blocked_clients":[{"metadata":{"name":"b"},` + client + `}]`)
}

func denying(matchers string) string {
	return `{"rule_list":{"rules":[{"metadata":{"name":"r"},"spec":{"action":"DENY",` + matchers + `}},{"metadata":{"name":"rest"},"spec":{"action":"ALLOW"}}]}}`
}

// A change is to one object in prod. before is empty for a new object.
type change struct {
	kind                catalog.Kind
	name, before, after string
}

// callFor makes a tenant with the site prod/shop, and returns the read that shows a change to it.
func callFor(t *testing.T, site string, c change, topics ...catalog.Topic) *plan.Call {
	t.Helper()
	simulated := sim.New()
	simulated.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	simulated.Put(catalog.ServicePolicy, "prod", "allow", `{"allow_all_requests":{}}`)
	simulated.Put(lb, "prod", "shop", site)

	document := func(spec string) (doc object.Doc) {
		if err := object.Decode([]byte(`{"spec":`+spec+`}`), &doc); err != nil {
			t.Fatal(err)
		}
		return doc
	}
	draft := plan.Draft{After: document(c.after)}
	draft.Base.Ref = object.Ref{Kind: c.kind, Namespace: "prod", Name: c.name}
	if c.before != "" {
		simulated.Put(c.kind, "prod", c.name, c.before)
		draft.Base.Doc = document(c.before)
	}
	return verify.Call(t.Context(), viewtest.New(t, simulated, "prod"), []plan.Draft{draft}, topics)
}

func TestTheReadShowsTheChange(t *testing.T) {
	t.Parallel()
	const trace = "trace_request"
	ofShop := func(before, after string) change { return change{lb, "shop", before, after} }
	ofPolicy := func(after string) change {
		return change{catalog.ServicePolicy, "own", `{"allow_all_requests":{}}`, after}
	}
	address := blocking(`"ip_prefix":"203.0.113.0/24"`)
	for name, row := range map[string]struct {
		change change
		// argument is a part of the arguments as JSON, and expect a part of what to expect.
		tool, argument, expect string
	}{
		"a block":           {ofShop(shop(""), address), trace, `"203.0.113.0"`, "step blocked_clients is"},
		"a network's block": {ofShop(shop(""), blocking(`"as_number":64500`)), trace, `"64500"`, "step blocked_clients is"},
		"a block removed":   {ofShop(address, shop("")), trace, `"203.0.113.0"`, "blocked_clients"},
		"a block replaced":  {ofShop(address, strings.ReplaceAll(blocking(`"as_number":64500`), `"b"`, `"c"`)), trace, `"64500"`, "step blocked_clients is"},
		"a policy's rule": {
			ofPolicy(denying(`"path":{"prefix_values":["/admin"]},"http_method":{"methods":["POST"]}`)),
			trace, `"https://shop.example.com/admin"`, "step service_policies is",
		},
		"a rule for a wildcard": {
			ofPolicy(denying(`"domain_matcher":{"regex_values":["^.+\\.shop\\.example\\.com$"]}`)),
			trace, `"https://www.shop.example.com/"`, "step service_policies is",
		},
		"a rule for another site": {
			ofPolicy(denying(`"domain_matcher":{"exact_values":["elsewhere.example.org"]}`)),
			trace, `"https://shop.example.com/"`, `is pass: rule "rest"`,
		},
		"a firewall's mode": {change{catalog.AppFirewall, "waf", `{"blocking":{}}`, `{"monitoring":{}}`}, trace, `"load_balancer":"shop"`, "step "},
		"a list of policies that decides alike": {
			ofShop(shop(`,"active_service_policies":{"policies":[{"name":"allow"}]}`), shop(`,"active_service_policies":{"policies":[{"name":"allow"},{"name":"later"}]}`)),
			"get_active_service_policies", `"load_balancer":"shop"`, "the policies",
		},
		"a setting that no trace shows": {ofShop(shop(""), shop(`,"add_location":true`)), "get_object", `"path":"add_location"`, "the spec"},
		"a new object":                  {change{catalog.AppFirewall, "new", "", `{"blocking":{}}`}, "get_object", `"name":"new"`, "the spec"},
	} {
		site := shop("")
		if row.change.kind == catalog.ServicePolicy {
			site = shop(`,"active_service_policies":{"policies":[{"name":"own"}]}`)
		}
		call := callFor(t, site, row.change, catalog.Policies, catalog.WAF, lb.Topic())
		if call == nil {
			t.Errorf("%s: there is no read", name)
			continue
		}
		arguments := string(object.Encode(call.Arguments))
		if call.Tool != row.tool || !strings.Contains(arguments, row.argument) || !strings.Contains(call.Expect, row.expect) {
			t.Errorf("%s: got %s %s, expecting %q", name, call.Tool, arguments, call.Expect)
		}
	}
}

func TestTheReadIsOfATopicThatIsOn(t *testing.T) {
	t.Parallel()
	mode := change{catalog.AppFirewall, "waf", `{"blocking":{}}`, `{"monitoring":{}}`}
	if call := callFor(t, shop(""), mode, catalog.WAF); call == nil || call.Tool != "get_object" {
		t.Errorf("without traces, got %+v", call)
	}
	if call := callFor(t, shop(""), mode); call != nil {
		t.Errorf("with no topic, got %+v", call)
	}
}
