package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A bench is a server, and a load balancer prod/web with a blocking firewall.
type bench struct {
	*servertest.Server
	t *testing.T
}

// newBench adds members, a piece of JSON, to the load balancer's spec.
func newBench(t *testing.T, members string, options ...servertest.Option) bench {
	t.Helper()
	tenant := sim.New()
	tenant.AddNamespace("staging")
	tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"blocking": {}}`)
	// An empty access log would make the impact of every block and limit partial.
	tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "web", ClientIP: "198.19.255.1", Path: "/quiet", Time: time.Now().Add(-100 * time.Hour)}.AccessLog())
	b := bench{serve(t, tenant, options...), t}
	b.putWeb(members)
	return b
}

func (b bench) putWeb(members string) {
	b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "web",
		`{"domains": ["web.example.com"], "http": {"port": 80}, "app_firewall": {"name": "web-waf", "namespace": "prod"}`+strings.TrimSuffix(","+members, ",")+`}`)
}

// stored returns the spec of an object in prod.
func (b bench) stored(kind catalog.Kind, name string) gjson.Result {
	return gjson.ParseBytes(object.Encode(b.Tenant.Form(kind, "prod", name)["spec"]))
}

func (b bench) web() gjson.Result { return b.stored(catalog.HTTPLoadBalancer, "web") }

// has fails unless text holds every part.
func (b bench) has(text fmt.Stringer, parts ...string) {
	b.t.Helper()
	b.says(text.String(), parts...)
}

func (b bench) says(text string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.ReplaceAll(text, `\"`, `"`), part) {
			b.t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func (b bench) is(got gjson.Result, want string) {
	b.t.Helper()
	if got.String() != want {
		b.t.Errorf("got %s, want %s", got, want)
	}
}

// risk checks that a plan is high risk for a reason, or standard if that is empty.
func (b bench) risk(planned gjson.Result, reason string) {
	b.t.Helper()
	if reason == "" {
		b.is(planned.Get("[risk,risk_reasons]"), `["standard",[]]`)
		return
	}
	b.is(planned.Get("risk"), "high")
	b.has(planned.Get("risk_reasons"), reason)
}

// onWeb returns arguments about prod/web: names and values in turn.
func onWeb(pairs ...any) servertest.Args {
	args := servertest.Args{"namespace": "prod", "load_balancer": "web"}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0].(string)] = pair[1]
	}
	return args
}

func after(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }

func TestEveryRealLoadBalancerSurvivesEachWriteAndItsRevert(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	servertest.Bulky(t)
	b := newBench(t, "")
	exclude := onWeb("rule", narrow("mine", "/login", 200000001))
	block := onWeb("client", "192.0.2.1", "ttl", "1h")
	writes := []struct {
		tool   string
		args   servertest.Args
		member string
		// first is applied before the object is noted, to give the write something to remove.
		first func()
	}{
		{tool: "plan_set_lb_waf", args: onWeb("app_firewall", "web-waf"), member: "app_firewall"},
		{tool: "plan_set_lb_waf", args: onWeb("disable", true), member: "disable_waf", first: func() { b.Change("plan_set_lb_waf", onWeb("app_firewall", "web-waf")) }},
		{tool: "plan_block_client", args: block, member: "blocked_clients"},
		{tool: "plan_unblock_client", args: onWeb("rule_name", "block-192-0-2-1"), member: "blocked_clients", first: func() { b.Change("plan_block_client", block) }},
		{tool: "plan_add_waf_exclusion_rule", args: exclude, member: "waf_exclusion"},
		{tool: "plan_remove_waf_exclusion_rule", args: onWeb("rule_name", "mine"), member: "waf_exclusion", first: func() { b.Change("plan_add_waf_exclusion_rule", exclude) }},
	}
	// Some captures are request bodies, whose reference XC had yet to rewrite.
	filledInByXC := cmpopts.IgnoreMapEntries(func(key string, value any) bool {
		return key == "kind" && value == "app_firewall" || key == "tenant" && value == sim.TenantID
	})
	form := func() sim.Doc { return b.Tenant.Form(catalog.HTTPLoadBalancer, "prod", "web") }
	for file, capture := range spectest.Real(t, "http_loadbalancer/*.json") {
		if err := b.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "web", capture); err != nil {
			t.Fatal(err)
		}
		for _, w := range writes {
			if w.first != nil {
				w.first()
			}
			before := form()
			planned := b.Change(w.tool, w.args)
			changed := form()
			if cmp.Equal(before, changed) {
				t.Errorf("%s: %s changed nothing", file, w.tool)
			}
			rest := object.Clone(before)
			for _, doc := range []sim.Doc{rest, changed} {
				spec := object.At[object.Doc](doc, "spec")
				if delete(spec, w.member); w.tool == "plan_set_lb_waf" {
					delete(spec, "app_firewall")
					delete(spec, "disable_waf")
				}
			}
			if diff := cmp.Diff(rest, changed); diff != "" {
				t.Errorf("%s: %s changed more than %s:\n%s", file, w.tool, w.member, diff)
			}
			b.Change("plan_revert", servertest.PlanID(planned))
			if diff := cmp.Diff(before, form(), filledInByXC); diff != "" {
				t.Errorf("%s: reverting %s left:\n%s", file, w.tool, diff)
			}
		}
	}
}

func TestWhatIsNeverWritten(t *testing.T) {
	t.Parallel()
	b := newBench(t, "", servertest.Namespaces("prod", "shared", "system", "ves-io-shared"))
	mode := func(namespace, name string) servertest.Args {
		return servertest.Args{"namespace": namespace, "name": name, "mode": "monitoring"}
	}
	for namespace, code := range map[string]fault.Code{
		"shared": fault.NamespaceProtected, "system": fault.NamespaceProtected, "ves-io-shared": fault.NamespaceProtected, "finance": fault.NamespaceForbidden,
	} {
		b.Tenant.Put(catalog.AppFirewall, namespace, "base", `{"blocking": {}}`)
		b.Fail("plan_set_waf_mode", mode(namespace, "base"), code)
		b.Fail("plan_create_object", servertest.Args{"kind": "app_firewall", "namespace": namespace, "name": "new", "spec": sim.Doc{}}, code)
	}
	b.Tenant.SetOwner(catalog.AppFirewall, "prod", "web-waf", catalog.HTTPLoadBalancer, "web")
	b.Fail("plan_set_waf_mode", mode("prod", "web-waf"), fault.KindNotWritable)
	b.NoWrites()
}

//proves:doubtful-target overwrite: A write refuses a target from an incomplete search
func TestAWriteRefusesADoubtfulSearch(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	byHost := servertest.Args{"load_balancer": "https://WEB.example.com/login", "disable": true}
	b.is(b.OK("plan_set_lb_waf", byHost).Get("name"), "web")

	mend := b.Tenant.Inject(sim.Fault{Namespace: "staging", Status: 403})
	b.says(b.Fail("plan_set_lb_waf", byHost, fault.InvalidArgument), "staging", "incomplete")
	b.Fail("plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": "monitoring"}, fault.InvalidArgument)
	b.OK("plan_set_lb_waf", onWeb("disable", true))
	mend()

	b.Tenant.Put(catalog.HTTPLoadBalancer, "staging", "twin", `{"domains": ["web.example.com"]}`)
	b.says(b.Fail("plan_set_lb_waf", byHost, fault.InvalidArgument), "prod/web", "staging/twin")
	b.NoWrites()
}

func TestSecretsGoBackUntouchedOrNotAtAll(t *testing.T) {
	t.Parallel()
	const key = "string:///c2VjcmV0LWtleS1tYXRlcmlhbA=="
	b := newBench(t, `"big": 9007199254740993, "unknown": {"empty": {}, "nothing": null},
		"more_option": {"request_headers_to_add": [{"name": "x-origin", "secret_value": {"clear_secret_info": {"url": "`+key+`"}}}]}`)
	planned := b.Change("plan_set_lb_waf", onWeb("disable", true))
	b.says(string(b.Tenant.Writes()[0].Body), key, `"big":9007199254740993`, `"unknown":{"empty":{},"nothing":null}`)
	if seen := planned.Raw + b.Dialogs()[0] + b.Stderr(); strings.Contains(seen, key[10:]) {
		t.Errorf("the secret is in %s", seen)
	}

	b.Tenant.ResetRequests()
	b.Fail("plan_block_client", onWeb("client", "192.0.2.1", "ttl", "1h", "reason", "sent Authorization: Bearer abcdefghijkl"), fault.SecretFieldRefused)
	b.Tenant.Set(sim.Options{StripReplaceFormSecrets: true})
	b.Fail("plan_set_lb_waf", onWeb("app_firewall", "web-waf"), fault.SecretFieldRefused)
	b.NoWrites()
}
