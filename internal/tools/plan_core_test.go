package tools_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func creation(kind, spec string) servertest.Args {
	return servertest.Args{"kind": kind, "namespace": "prod", "name": "new", "spec": json.RawMessage(spec)}
}

// creatable has a spec for each kind, and another object's reference to prod/new.
var creatable = []struct {
	kind      catalog.Kind
	spec      string
	referrer  catalog.Kind
	reference string
}{
	{catalog.AppFirewall, `{"blocking": {}}`, catalog.HTTPLoadBalancer, `{"routes": [{"simple_route": {"advanced_options": {"app_firewall": {"name": "new"}}}}]}`},
	{
		catalog.WAFExclusionPolicy, `{"waf_exclusion_rules": ` + listOf(narrow("one", "/a", 200000001)) + `}`,
		catalog.HTTPLoadBalancer, `{"waf_exclusion": {"waf_exclusion_policy": {"name": "new", "namespace": "prod"}}}`,
	},
	{
		catalog.ServicePolicy, `{"deny_list": {"prefix_list": {"prefixes": ["192.0.2.1"]}, "ip_prefix_set": [{"name": "set", "tenant": ""}], "default_action_next_policy": {}}}`,
		catalog.HTTPLoadBalancer, `{"active_service_policies": {"policies": [{"name": "new"}]}}`,
	},
	{catalog.IPPrefixSet, `{"ipv4_prefixes": [{"ipv4_prefix": " 192.0.2.1"}]}`, catalog.ServicePolicy, `{"allow_list": {"ip_prefix_set": [{"name": "new"}]}}`},
	{
		catalog.RateLimiter, `{"limits": [{"total_number": 10, "unit": "MINUTE", "burst_multiplier": 1}]}`,
		catalog.RateLimiterPolicy, `{"rules": [{"spec": {"custom_rate_limiter": {"name": "new"}}}]}`,
	},
	{catalog.RateLimiterPolicy, `{"any_server": {}}`, catalog.HTTPLoadBalancer, `{"rate_limit": {"policies": {"policies": [{"name": "new"}]}}}`},
	{
		catalog.Healthcheck, `{"tcp_health_check": {}, "timeout": 3, "interval": 15, "unhealthy_threshold": 1, "healthy_threshold": 3}`,
		catalog.OriginPool, `{"healthcheck": [{"name": "new"}]}`,
	},
}

func TestCreatingEachKind(t *testing.T) {
	t.Parallel()
	for _, c := range creatable {
		t.Run(string(c.kind), func(t *testing.T) {
			b := newBench(t, `"default_route_pools": [{"pool": {"name": "new"}}]`) // another kind, of the same name
			args := creation(string(c.kind), c.spec)
			args["description"], args["labels"] = "Made in a test", map[string]string{"team": "waap"}
			standard := b.OK("plan_create_object", args)
			b.risk(standard, "")

			b.Tenant.Put(c.referrer, "prod", "user", c.reference)
			b.Fail("apply_plan", servertest.PlanID(standard), fault.PlanStale)
			b.NoWrites()

			planned := b.Change("plan_create_object", args)
			b.risk(planned, "prod/user already refers")
			if form := b.Tenant.Form(c.kind, "prod", "new"); object.At[string](form, "metadata", "labels", "team") != "waap" {
				t.Errorf("stored %v", form)
			}
			b.Fail("plan_create_object", args, fault.Conflict)
			b.says(b.Fail("plan_revert", servertest.PlanID(planned), fault.RollbackUnavailable), "never deletes")
		})
	}
}

func TestWhichCreationsAreHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	broad := listOf(patched(narrow("wide", "/a", 200000001), `"exact_value": null`))
	b.risk(b.OK("plan_create_object", creation("waf_exclusion_policy", `{"waf_exclusion_rules": `+broad+`}`)), "every domain")
	b.risk(b.OK("plan_create_object", creation("service_policy",
		`{"rule_list": {"rules": [{"metadata": {"name": "skip"}, "spec": {"action": "ALLOW", "waf_action": {"waf_skip_processing": {}}}}]}}`)), "relaxes the WAF")
	b.Tenant.SetActivePolicies("prod", "new")
	b.risk(b.OK("plan_create_object", creation("service_policy", `{"allow_all_requests": {}}`)), "already name this one")
	b.Tenant.Inject(sim.Fault{Op: catalog.Route.List(), Status: 403})
	b.risk(b.OK("plan_create_object", creation("app_firewall", `{}`)), "incomplete")
}

func TestBadCreationsAreRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t, "", servertest.Namespaces("prod", "ghost"), func(s *servertest.Setup) { s.Topics = "all,-load_balancing" })
	changed := func(name string, value any) servertest.Args {
		args := creation("app_firewall", `{}`)
		args[name] = value
		return args
	}
	for _, c := range []struct {
		args  servertest.Args
		code  fault.Code
		cause string
	}{
		{creation("app_firewall", `{"enable_blocking": {}}`), fault.InvalidArgument, "enable_blocking"},
		{creation("app_firewall", `{"blocking": {}, "monitoring": {}}`), fault.InvalidArgument, "monitoring"},
		{creation("ip_prefix_set", `{"ipv4_prefixes": [{"ipv4_prefix": "10.0.0.0/8"}]}`), fault.InvalidArgument, "wider"},
		{creation("service_policy", `{"allow_list": {"prefix_list": {"prefixes": ["192.0.2.1/24"]}}}`), fault.InvalidArgument, "host bits"},
		{creation("service_policy_set", `{}`), fault.KindNotWritable, "ip_prefix_set"},
		{creation("healthcheck", `{}`), fault.TopicDisabled, "load_balancing"},
		{changed("name", "../other"), fault.InvalidArgument, "name"},
		{changed("name", "ves-io-mine"), fault.InvalidArgument, "XC's own"},
		{changed("namespace", "ghost"), fault.NotFound, "ghost"},
		{changed("spec", nil), fault.InvalidArgument, "spec is required"},
		{changed("labels", map[string]string{"api-token": "abc123"}), fault.SecretFieldRefused, "secret"},
	} {
		b.says(b.Fail("plan_create_object", c.args, c.code), c.cause)
	}

	planned := b.OK("plan_create_object", creation("app_firewall", `{}`))
	b.Tenant.Put(catalog.AppFirewall, "prod", "new", `{"blocking": {}}`)
	b.Fail("apply_plan", servertest.PlanID(planned), fault.PlanStale)
	b.NoWrites()
}

func TestARevertKeepsLaterChanges(t *testing.T) {
	t.Parallel()
	b := newBench(t, inline(narrow("a", "/a", 200000001), narrow("b", "/b", 200000001), narrow("c", "/c", 200000001)))
	names := func() string {
		return b.web().Get("[" + inlineRules + ".#.metadata.name,blocked_clients.#.ip_prefix]").Raw
	}
	removal := b.Change(removeExclusion, onWeb("rule_name", "b"))
	first := b.Change("plan_block_client", blockFor("192.0.2.1", "1h"))
	b.Change("plan_block_client", blockFor("192.0.2.2", "1h"))
	b.Change(addExclusion, onWeb("rule", narrow("before-a", "/a/x", 200000002)))

	b.risk(b.Change("plan_revert", servertest.PlanID(removal)), "")
	revert := b.Change("plan_revert", servertest.PlanID(first))
	b.risk(revert, "")
	b.says(names(), `[["mcp-joint-1","a","b","c","before-a"],["192.0.2.2/32"]]`)

	b.Fail("plan_revert", servertest.PlanID(first), fault.RevertConflict)
	b.Change("plan_revert", servertest.PlanID(revert))
	b.says(names(), `["192.0.2.1/32","192.0.2.2/32"]`)
}

func TestARevertDisclosesWhatAPlanWould(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`)
	b.putPolicy("common", narrow("a", "/a", 200000009), narrow("z", "/z", 200000001))
	b.blockedAt("/a")
	removal := b.Change(removeExclusion, onWeb("rule_name", "a"))
	b.Change(addExclusion, onWeb("rule", narrow("b", "/a", 200000002)))
	revert := b.OK("plan_revert", servertest.PlanID(removal))
	b.has(revert.Get("warnings"), "used by http_loadbalancer prod/web")
	b.is(revert.Get("impact.requests"), "1")

	b.putPolicy("common", narrow("console", "/a", 200000002), narrow("z", "/z", 200000001))
	b.has(b.OK("plan_revert", servertest.PlanID(removal)).Get("warnings"), `"a" returns before "console"`)
}

func TestARevertDoesNotRepeatAPrefix(t *testing.T) {
	t.Parallel()
	b := sampleBench(t)
	removal := b.Change(updateSet, setChange("office-ips", nil, []string{"192.0.2.16/29"}))
	b.Change(updateSet, setChange("office-ips", []string{"192.0.2.16/29"}, nil))
	b.Fail("plan_revert", servertest.PlanID(removal), fault.RevertConflict)
}

//proves:revert-uid overwrite: A revert refuses another object of the same name
func TestARevertRefusesWhatHasMoved(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	added := servertest.PlanID(b.Change(addExclusion, onWeb("rule", narrow("mine", "/a", 200000001))))
	b.putWeb(inline(narrow("mine", "/a", 200000001, 200000002)))
	mode := servertest.PlanID(b.Change("plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": "monitoring"}))
	unapplied := servertest.PlanID(b.OK("plan_set_lb_waf", onWeb("disable", true)))
	b.Tenant.ResetRequests()

	b.Fail("plan_revert", added, fault.RevertConflict)
	b.Tenant.Delete(catalog.AppFirewall, "prod", "web-waf")
	b.Fail("plan_revert", mode, fault.RevertConflict)
	b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"monitoring": {}}`)
	b.says(b.Fail("plan_revert", mode, fault.RevertConflict), "deleted since")
	b.Fail("plan_revert", unapplied, fault.RollbackUnavailable)
	b.NoWrites()
}

//proves:revert-tenant overwrite: A revert refuses another tenant's record
//proves:others-revert lowering: High risk: reverting another user's change
func TestARevertOutlivesTheProcessAndNamesTheOtherUser(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	keep := func(s *servertest.Setup) { s.RollbackDir = dir }
	b := newBench(t, "", keep)
	id := servertest.PlanID(b.Change("plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": "monitoring"}))
	b.codes(b.OK("plan_revert", id), "blocking_not_ready")
	b.Stop()

	b.Tenant.AddUser("foreign", sim.User{Email: "secops@example.com", Tenant: "other-abcdefgh"})
	serve(t, b.Tenant, keep, func(s *servertest.Setup) { s.Token = "foreign" }).Fail("plan_revert", id, fault.RollbackUnavailable)
	serve(t, b.Tenant, keep, servertest.Namespaces("staging")).Fail("plan_revert", id, fault.RollbackUnavailable)
	other := serve(t, b.Tenant, keep, func(s *servertest.Setup) { s.Token = sim.OtherToken })
	other.Fail("plan_revert", servertest.Args{"plan_id": "x/../" + id["plan_id"].(string)}, fault.RollbackUnavailable)
	b.risk(other.Change("plan_revert", id), "secops@example.com")
	b.is(b.stored(catalog.AppFirewall, "web-waf"), `{"blocking":{}}`)
}

func TestARevertTakesOutWhatXCCopied(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Tenant.Put(catalog.IPPrefixSet, "prod", "set", `{"ipv4_prefixes": [], "prefix": []}`)
	planned := b.Change(updateSet, setChange("set", []string{"192.0.2.1"}, nil))
	b.Tenant.Edit(catalog.IPPrefixSet, "prod", "set", func(form sim.Doc) { object.Set(form, []any{"192.0.2.1/32"}, "spec", "prefix") })
	b.Change("plan_revert", servertest.PlanID(planned))
	b.is(b.stored(catalog.IPPrefixSet, "set"), `{"ipv4_prefixes":[],"prefix":[]}`)
}

func TestTheLargestPlanCanBeReverted(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Tenant.Put(catalog.IPPrefixSet, "prod", "set", `{"ipv4_prefixes": []}`)
	var addresses []string
	for i := range 81 {
		addresses = append(addresses, fmt.Sprint("192.0.2.", i))
	}
	b.Fail(updateSet, setChange("set", addresses, nil), fault.DiffTooLarge)
	b.Change("plan_revert", servertest.PlanID(b.Change(updateSet, setChange("set", addresses[:80], nil))))
	b.is(b.stored(catalog.IPPrefixSet, "set"), `{"ipv4_prefixes":[]}`)
}

func TestAnObjectMayBeCreatedWithOrdinaryHeadersOnly(t *testing.T) {
	t.Parallel()
	s := company(t)
	check := func(header string) servertest.Args {
		spec := servertest.Args{
			"timeout": 3, "interval": 15, "healthy_threshold": 3, "unhealthy_threshold": 1,
			"http_health_check": servertest.Args{"path": "/", "headers": servertest.Args{header: "shop.example.com"}},
		}
		return servertest.Args{"kind": "healthcheck", "namespace": "prod", "name": "new", "spec": spec}
	}
	for _, header := range []string{"Host", "User-Agent", "Accept", "Content-Type", "Referer", "Origin", "X-Forwarded-For"} {
		mentions(t, s.OK("plan_create_object", check(header)).Raw, "shop.example.com")
	}
	s.Fail("plan_create_object", check("X-Origin-Verify"), fault.SecretFieldRefused)
}
