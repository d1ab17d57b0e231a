package tools_test

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	blockTool, trustTool, removeTool = "plan_block_client", "plan_trust_client", "plan_remove_rules"
	limitTool, policyTool            = "plan_set_rate_limit", "plan_attach_service_policy"
	someJA4                          = "t13d1715h2_0a1b2c3d4e5f_6a7b8c9d0e1f"
)

var injection = []sim.Signature{{ID: "200002147", Context: "parameter (q)", Match: "' or 1=1--"}}

// site adds a load balancer with TLS and no WAF, whose spec has some more members.
func (b bench) site(namespace, name, members string) {
	b.Tenant.Put(catalog.HTTPLoadBalancer, namespace, name, `{"domains": ["`+name+`.example.com"], "https_auto_cert": {}`+strings.TrimSuffix(","+members, ",")+`}`)
}

// stops checks the simulated tenant's own decision on some visits to prod.
func (b bench) stops(want bool, visits ...sim.Visit) {
	b.t.Helper()
	for _, v := range visits {
		v.LoadBalancer, v.Time = cmp.Or(v.LoadBalancer, "web"), cmp.Or(v.Time, time.Now())
		if d := b.Tenant.Decide("prod", v); d.Blocked() != want {
			b.t.Errorf("%s %s%s from %s: blocked is %t: %+v", v.Method, v.LoadBalancer, v.Path, v.ClientIP, !want, d)
		}
	}
}

// apply applies a plan, and returns the result of the call that is said to show its effect.
func (b bench) apply(planned gjson.Result) gjson.Result {
	b.t.Helper()
	verify := b.OK("apply_plan", servertest.PlanID(planned)).Get("verify")
	shown := b.OK(verify.Get("tool").Str, verify.Get("arguments").Value())
	if m := regexp.MustCompile(`^step (\w+) is (\w+)`).FindStringSubmatch(verify.Get("expect").Str); m != nil {
		b.is(shown.Get(`steps.#(control=="`+m[1]+`").result`), m[2])
	}
	return shown
}

func (b bench) undo(planned gjson.Result) gjson.Result {
	b.t.Helper()
	return b.apply(b.OK("plan_revert", servertest.PlanID(planned)))
}

func clientRule(name, prefix, more string) string {
	return `{"metadata": {"name": "` + name + `"}, "ip_prefix": "` + prefix + `"` + strings.TrimSuffix(","+more, ",") + `}`
}

func TestTwoAddressesAreBlockedWhereverSeenAndLiftedInOnePlanEach(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for _, name := range []string{"api", "blog", "quiet"} {
		b.site("prod", name, `"app_firewall": {"name": "web-waf"}`)
	}
	b.site("staging", "test", "")
	first, second := "203.0.113.7", "2001:db8::bad"
	b.Tenant.Send("prod",
		sim.Visit{LoadBalancer: "web", ClientIP: first, Signatures: injection, Rating: 5}, sim.Visit{LoadBalancer: "api", ClientIP: second, Signatures: injection, Rating: 5},
		sim.Visit{LoadBalancer: "blog", ClientIP: first, Time: time.Now().Add(-30 * time.Hour)}, sim.Visit{LoadBalancer: "quiet"})
	b.Tenant.Send("staging", sim.Visit{LoadBalancer: "test", ClientIP: first})
	b.Tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "deleted", ClientIP: first}.AccessLog())
	attacks := []sim.Visit{{ClientIP: first}, {ClientIP: second}, {LoadBalancer: "api", ClientIP: first}, {LoadBalancer: "api", ClientIP: second}}

	planned := b.OK(blockTool, servertest.Args{"client": "203.0.113[.]7, 2001:DB8::BAD", "ttl": "1h"})
	b.risk(planned, "")
	b.has(planned.Get("summary"), "Blocks 203.0.113.7 and 2001:db8::bad on load balancers prod/api, prod/web and staging/test, for 1 hour")
	b.has(planned.Get("warnings"), "leaves out prod/deleted")
	b.stops(false, attacks...)
	b.is(b.apply(planned).Get("[verdict,decided_by.control]"), `["blocked","blocked_clients"]`)
	b.stops(true, attacks...)
	b.stops(false, sim.Visit{}, sim.Visit{LoadBalancer: "blog", ClientIP: first}, sim.Visit{ClientIP: first, Time: time.Now().Add(61 * time.Minute)})

	lifted := b.OK(removeTool, servertest.Args{"rules": []string{first, second}})
	b.risk(lifted, "")
	b.is(lifted.Get("objects"), "3")
	b.is(b.apply(lifted).Get("verdict"), "allowed")
	b.stops(false, attacks...)
	if n := len(b.Dialogs()); n != 2 {
		t.Errorf("%d dialogs", n)
	}
	b.is(b.undo(lifted).Get("verdict"), "blocked")
	b.stops(true, attacks...)
}

func TestABlockWhereverSeenNamesTheClientsThatWereNot(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: "192.0.2.77", ASN: 64511}, sim.Visit{LoadBalancer: "web", ClientIP: "2001:db8::7"})
	planned := b.OK(blockTool, servertest.Args{"client": "192.0.2.77, 192.0.2.78, 2001:db8::7, AS64511, AS64512, 198.51.100.0/28", "ttl": "1h"})
	b.has(planned.Get("warnings"), "No request of 192.0.2.78, AS64512 and 198.51.100.0/28 was logged")
}

//proves:seen-everywhere overwrite: A block wherever a client was seen is refused after an incomplete search
func TestABlockWhereverSeenNeedsAWholeSearch(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "api", "")
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: "2001:db8:0:1::7", Country: "NL", ASN: 64511}, sim.Visit{LoadBalancer: "api", ClientIP: "2001:db8:0:2::7", JA4: someJA4},
		sim.Visit{LoadBalancer: "api", ClientIP: "192.0.2.77"})
	for client, want := range map[string]string{"2001:db8:0:1::/64": "web", "country:nl": "web", "AS64511": "web", "ja4:" + someJA4: "api", "192.0.2.64/26": "api"} {
		b.is(b.OK(blockTool, servertest.Args{"client": client, "ttl": "1h"}).Get("name"), want)
	}
	b.says(b.Fail(blockTool, servertest.Args{"client": "192.0.2.1", "ttl": "1h"}, fault.NotFound), "no load balancer", "192.0.2.1")
	deny(b.Server, "", "staging")
	b.says(b.Fail(blockTool, servertest.Args{"client": "192.0.2.77", "ttl": "1h"}, fault.UpstreamForbidden), "staging", "incomplete")
	b.OK(blockTool, servertest.Args{"client": "192.0.2.77", "ttl": "1h", "namespace": "prod"})
}

//proves:lift-everywhere overwrite: Lifting a block everywhere is refused after an incomplete search
func TestLiftingEverywhereNeedsAWholeSearch(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"blocked_clients": [`+clientRule("one", "192.0.2.1/32", "")+`]`)
	b.site("prod", "api", `"blocked_clients": [`+clientRule("range", "192.0.2.0/24", "")+`]`)
	b.has(b.OK(removeTool, servertest.Args{"rules": "192.0.2.1"}).Get("warnings"), `stays blocked by "range" on prod/api`)
	deny(b.Server, "", "staging")
	b.says(b.Fail(removeTool, servertest.Args{"rules": "192.0.2.1"}, fault.InvalidArgument), "staging", "incomplete")
}

//proves:shorter-block lowering: A block that ends sooner is not taken for the one asked for
func TestABlockOfAClientThatIsBlockedOnSomeSites(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"blocked_clients": [`+clientRule("long", "192.0.2.0/28", "")+`]`)
	b.site("prod", "api", `"blocked_clients": [`+clientRule("short", "192.0.2.0/30", `"expiration_timestamp": "`+after(10*time.Minute)+`"`)+`]`)
	b.site("prod", "blog", "")
	planned := b.Change(blockTool, onWeb("load_balancer", "web, api.example.com, prod/blog, blog", "client", "192.0.2.1", "ttl", "2h"))
	b.is(planned.Get("groups.#.targets"), `[["prod/api","prod/blog"]]`)
	b.has(planned.Get("warnings"), `already blocked for at least that long on prod/web, by rule "long"`, "adds a longer one")
	later := time.Now().Add(time.Hour)
	b.stops(true, sim.Visit{LoadBalancer: "api", ClientIP: "192.0.2.1", Time: later}, sim.Visit{LoadBalancer: "blog", ClientIP: "192.0.2.1", Time: later})

	shorter := onWeb("load_balancer", "blog", "client", "192.0.2.1", "ttl", "30m")
	b.says(b.Fail(blockTool, shorter, fault.NoChange), removeTool, "add_to")
	shorter["add_to"] = b.OK(removeTool, onWeb("load_balancer", "blog", "rules", "192.0.2.1")).Get("plan_id").Str
	planned = b.Change(blockTool, shorter)
	b.is(planned.Get("summary.#"), "1")
	b.has(planned.Get("summary"), "Blocks 192.0.2.1 on load balancer prod/blog, for 30 minutes")
	b.stops(false, sim.Visit{LoadBalancer: "blog", ClientIP: "192.0.2.1", Time: later})

	b.Change("plan_unblock_client", onWeb("load_balancer", "api", "rule_name", "192.0.2.1, short"))
	b.stops(false, sim.Visit{LoadBalancer: "api", ClientIP: "192.0.2.1"})
}

func TestBlockingACountryAndAFingerprint(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "web", `"trusted_clients": [`+clientRule("office", "192.0.2.0/28", `"actions": ["SKIP_PROCESSING_DDOS_PROTECTION"]`)+`]`)
	hit := []sim.Visit{{LoadBalancer: "web", ClientIP: "203.0.113.1", Country: "NL", Path: "/a"}, {LoadBalancer: "web", ClientIP: "203.0.113.2", JA4: someJA4, Path: "/a"}}
	b.Tenant.Send("prod", append(hit, sim.Visit{LoadBalancer: "web"})...)
	planned := b.OK(blockTool, blockFor("Country: nl, "+strings.ToUpper(someJA4), "1h"))
	b.risk(planned, "2 ordinary clients")
	b.is(planned.Get("impact.[status,requests]"), `["measured",2]`)
	b.has(planned, "everyone in country NL", `"office" skips DDoS rules`)
	b.is(b.apply(planned).Get("decided_by.control"), "ddos_rules")
	b.stops(true, hit...)
	b.stops(false, sim.Visit{})
	b.Fail(blockTool, blockFor("country:NL", "10m"), fault.NoChange)

	lifted := b.Change(removeTool, onWeb("rules", "country:nl"))
	b.stops(false, hit[0])
	b.stops(true, hit[1])
	b.undo(lifted)
	b.undo(planned)
	b.stops(false, hit...)
}

func TestOneErrorListsEveryBadItem(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.says(b.Fail(blockTool, onWeb("client", "192.0.2.1, 192.0.2.9/24, country:UK, ja4:abc, nobody", "ttl", "soon", "load_balancer", "web, wbe, gone.example.com"), fault.InvalidArgument),
		"192.0.2.9/24 has host bits", "country:UK", "ja4:abc", `"nobody"`, "ttl", "wbe", "gone.example.com")
	b.says(b.Fail(trustTool, onWeb("client", "country:NL, 10.0.0.0/8", "ttl", "400d", "skip", "waf, policies"), fault.InvalidArgument), "country:NL", "wider", "400d", `"policies"`, "ip_reputation")
	b.says(b.Fail(limitTool, onWeb("limit", 9000, "per", "day", "path", "login", "method", "FETCH", "exempt", "office, 2001:db8::1"), fault.InvalidArgument),
		"9000", `"day"`, "path must", "FETCH", `"office"`, "IPv6")
	b.says(b.Fail(policyTool, onWeb("name", "no good", "position", "top"), fault.InvalidArgument), "no good", `"top"`)
	b.says(b.Fail(removeTool, onWeb("rules", "one, 192.0.2.1"), fault.NotFound), `"one"`, `"192.0.2.1"`)
	b.Fail(removeTool, onWeb(), fault.InvalidArgument)
	b.Fail(blockTool, onWeb("load_balancer", ",", "client", "192.0.2.1", "ttl", "1h"), fault.InvalidArgument)
	b.says(b.Fail(blockTool, blockFor(strings.Trim(repeated(21, "192.0.2.#"), "[]"), "1h"), fault.InvalidArgument), "the most is 20")
	b.OK(blockTool, onWeb("client", strings.Trim(repeated(20, "192.0.2.#"), "[]"), "ttl", "1h", "reason", "a botnet"))
	b.says(b.Fail(blockTool, onWeb("load_balancer", strings.Trim(repeated(251, "lb-#"), "[]"), "client", "192.0.2.1", "ttl", "1h"), fault.DiffTooLarge), "at most 250", "several plans")
	b.NoWrites()
}

func TestTrustingAClient(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"active_service_policies": {"policies": [{"name": "admin"}]}, "blocked_clients": [`+clientRule("old", "192.0.2.9/32", "")+`]`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "admin", `{"rule_list": {"rules": [
		{"metadata": {"name": "no"}, "spec": {"action": "DENY", "path": {"prefix_values": ["/admin"]}}}, {"metadata": {"name": "yes"}, "spec": {"action": "ALLOW"}}]}}`)
	probe := sim.Visit{LoadBalancer: "web", ClientIP: "192.0.2.1", Signatures: injection, Rating: 5}
	b.Tenant.Send("prod", probe)
	planned := b.OK(trustTool, onWeb("client", "192.0.2.0/28", "ttl", time.Now().AddDate(0, 0, 3).Format(time.DateOnly)))
	b.risk(planned, "It trusts 192.0.2.0/28")
	b.is(planned.Get("impact.freed.requests"), "1")
	b.has(planned.Get("summary"), "Lets 192.0.2.0/28 skip the WAF on load balancer prod/web, for")
	b.has(planned.Get("warnings"), `stays blocked by "old"`, "may still be blocked by service_policies.")
	b.stops(true, probe)
	b.is(b.apply(planned).Get("waf"), "skipped")
	b.stops(false, probe)
	b.stops(true, sim.Visit{ClientIP: "192.0.2.9"}, sim.Visit{ClientIP: "192.0.2.1", Path: "/admin"}, sim.Visit{Signatures: injection})
	b.Fail(trustTool, onWeb("client", "192.0.2.1", "ttl", "1h"), fault.NoChange)
	b.has(b.OK(trustTool, onWeb("client", "192.0.2.1", "ttl", "1h", "skip", "WAF, bot defense")).Get("summary"), "the WAF and bot defense")
	b.is(b.undo(planned).Get("waf"), "blocking")
	b.stops(true, probe)
}

// burst sends twelve requests in as many tenths of a second, and returns how many are refused.
func (b bench) burst(v sim.Visit) (refused int) {
	visits := make([]sim.Visit, 12)
	for i := range visits {
		v.LoadBalancer, v.Time = "web", time.Now().Add(time.Duration(i)*100*time.Millisecond-time.Minute)
		visits[i] = v
	}
	for _, d := range b.Tenant.Send("prod", visits...) {
		if d.DeniedBy(sim.RateLimits) {
			refused++
		}
	}
	return refused
}

func TestARateLimitForASite(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"disable_rate_limit": {}`)
	b.burst(sim.Visit{ClientIP: "203.0.113.1"})
	b.burst(sim.Visit{ClientIP: "192.0.2.1"})
	planned := b.OK(limitTool, onWeb("limit", 5, "per", "1 hour", "exempt", "192.0.2.0/28"))
	b.is(planned.Get("summary"), `["Limits each client to 5 requests per hour on all of load balancer prod/web, except 192.0.2.0/28, permanently."]`)
	b.is(planned.Get("impact.[status,stopped.top_clients.#.ip]"), `["measured",["203.0.113.1"]]`)
	b.has(b.apply(planned), "may_block")
	b.is(planned.Get("impact.requests"), fmt.Sprint(b.burst(sim.Visit{ClientIP: "203.0.113.2"})))
	if n := b.burst(sim.Visit{ClientIP: "192.0.2.2"}); n > 0 {
		t.Errorf("an exempt client lost %d requests", n)
	}
	b.Fail(limitTool, onWeb("limit", 5, "per", "hour"), fault.NoChange)
	raised := b.OK(limitTool, onWeb("limit", 100, "per", "hour"))
	b.risk(raised, "loosens the rate limit")
	b.is(raised.Get("impact.freed.requests"), "7")
	b.undo(planned)
	b.is(b.web().Get("{rate_limit,disable_rate_limit}"), `{"disable_rate_limit":{}}`)
}

//proves:other-limit lowering: One kind of rate limit never displaces the other unasked
func TestOneKindOfLimitIsReplacedOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"rate_limit": {"rate_limiter": {"total_number": 100, "unit": "MINUTE", "burst_multiplier": 1}}`)
	login := onWeb("limit", 5, "per", "minute", "path", "https://web.example.com/login", "method", "post")
	b.says(b.Fail(limitTool, login, fault.Conflict), "rules rate_limit", "add_to")
	login["add_to"] = b.OK(removeTool, onWeb("rules", "rate_limit")).Get("plan_id").Str
	planned := b.OK(limitTool, login)
	b.has(planned.Get("summary"), "Removes the rate limit of 100 requests per minute", `5 requests per minute for POST "/login"`)
	b.is(b.apply(planned).Get("request"), "POST web.example.com/login")
	if post, get := b.burst(sim.Visit{Method: "POST", Path: "/login"}), b.burst(sim.Visit{Path: "/login"}); post != 7 || get != 0 {
		t.Errorf("%d and %d refused", post, get)
	}
	b.says(b.Fail(limitTool, onWeb("limit", 5, "per", "minute"), fault.Conflict), "rules api_rate_limit")
	b.undo(planned)
	b.is(b.web().Get("[rate_limit.rate_limiter.total_number,api_rate_limit]"), "[100]")
}

//proves:shadowed-limit lowering: A path's rate limit goes ahead of one that would hide it
func TestRateLimitsForPaths(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	limit := func(n int, path, method string) servertest.Args {
		return onWeb("limit", n, "per", "hour", "path", path, "method", method)
	}
	refuses := func(want int, method, path string) {
		t.Helper()
		if got := b.Tenant.Decide("prod", sim.Visit{LoadBalancer: "web", Method: method, Path: path}).Limit.Requests; got != want {
			t.Errorf("%s %s is limited to %v, want %d", method, path, got, want)
		}
	}
	b.risk(b.Change(limitTool, limit(50, "/users/{id}", "")), "")
	b.risk(b.Change(limitTool, limit(90, "/api/*", "")), "")
	narrow := b.Change(limitTool, limit(5, "/users/me", "PUT"))
	b.has(narrow.Get("warnings"), `ahead of the limit for "/users/{id}"`)
	lower := b.Change(limitTool, limit(20, "/users/{id}", ""))
	b.risk(lower, "")
	b.has(lower.Get("summary"), "20 requests per hour")
	refuses(5, "PUT", "/users/me")
	refuses(20, "GET", "/users/me")
	refuses(90, "GET", "/api/v1")
	b.undo(lower)
	refuses(50, "GET", "/users/me")
	b.has(b.Change(removeTool, onWeb("rules", "put /users/me")).Get("warnings"), `"/users/{id}" stays`)
	refuses(50, "PUT", "/users/me")
	removed := b.Change(removeTool, onWeb("rules", "/users/{id}, /api/*"))
	refuses(0, "GET", "/api/v1")
	b.undo(removed)
	refuses(90, "GET", "/api/v1")

	b.putWeb(`"api_rate_limit": {"api_endpoint_rules": ` + repeated(20, `{"api_endpoint_path": "/p#", "inline_rate_limiter": {"threshold": 1}}`) + `}`)
	b.says(b.Fail(limitTool, limit(5, "/login", ""), fault.Conflict), "is full", removeTool)
}

const denyOne = `{"deny_list": {"prefix_list": {"prefixes": ["203.0.113.1/32"]}, "default_action_next_policy": {}}}`

//proves:keep-policies lowering: Attaching a policy keeps those that the namespace put in force
func TestAttachingAPolicyKeepsThoseInForce(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"service_policies_from_namespace": {}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "base", `{"deny_list": {"prefix_list": {"prefixes": ["203.0.113.2/32"]}, "default_action_allow": {}}}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "new", denyOne)
	b.Tenant.SetActivePolicies("prod", "base")
	newly, already := sim.Visit{LoadBalancer: "web", ClientIP: "203.0.113.1"}, sim.Visit{ClientIP: "203.0.113.2"}
	b.Tenant.Send("prod", newly, sim.Visit{LoadBalancer: "web"})

	b.has(b.OK(policyTool, onWeb("name", "new", "position", 2)).Get("warnings"), "No request reaches prod/new")
	planned := b.OK(policyTool, onWeb("name", "new"))
	b.has(planned, "to prod/new, then prod/base", "no longer follows")
	b.is(planned.Get("impact.[status,requests]"), `["measured",1]`)
	b.has(b.apply(planned), `"new"`, `"base"`)
	b.stops(true, newly, already)
	b.stops(false, sim.Visit{})
	b.Fail(policyTool, onWeb("name", "new"), fault.NoChange)
	b.Fail(policyTool, onWeb("name", "missing"), fault.NotFound)

	detached := b.Change(policyTool, onWeb("name", "prod/new", "detach", true))
	b.risk(detached, "prod/new will no longer decide")
	b.stops(false, newly)
	b.undo(detached)
	b.undo(planned)
	b.is(b.web().Get("{active_service_policies,service_policies_from_namespace}"), `{"service_policies_from_namespace":{}}`)
	b.Change(policyTool, onWeb("name", "base", "detach", true))
	b.stops(false, already)
}

func TestAttachingShowsWhatTheDefaultDenyWouldCatch(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"no_service_policies": {}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "new", denyOne)
	b.risk(b.OK(policyTool, onWeb("name", "new")), "default deny")
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: "203.0.113.1"}, sim.Visit{LoadBalancer: "web"}, sim.Visit{LoadBalancer: "web", Path: "/cart"})
	planned := b.OK(policyTool, onWeb("name", "new"))
	b.has(planned, "default deny catches 3 of them", "ves-io-allow-all")

	b.Tenant.Put(catalog.ServicePolicy, "shared", "ves-io-allow-all", `{"allow_all_requests": {}}`)
	planned = b.Change(policyTool, onWeb("name", "ves-io-allow-all", "position", "last", "add_to", planned.Get("plan_id").Str))
	b.is(planned.Get("impact.requests"), "1")
	if strings.Contains(planned.Raw, "default deny") {
		t.Errorf("it still speaks of the default deny: %s", planned.Raw)
	}
	b.stops(false, sim.Visit{})
}

func TestANewObjectSaysThatNothingUsesIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	create := func(name string) gjson.Result {
		return b.OK("plan_create_object", servertest.Args{"kind": "service_policy", "namespace": "prod", "name": name, "spec": sim.Doc{"deny_all_requests": sim.Doc{}}})
	}
	const unused = "No load balancer uses prod/idle yet"
	planned := create("idle")
	receipt := b.OK("apply_plan", servertest.PlanID(planned))
	for _, text := range []string{planned.Raw, strings.ReplaceAll(b.Dialogs()[0], "\n |", ""), receipt.Raw} {
		b.says(text, unused)
	}
	b.has(b.OK(receipt.Get("verify.tool").Str, receipt.Get("verify.arguments").Value()), "deny_all_requests")

	planned = b.OK(policyTool, onWeb("name", "shut", "add_to", create("shut").Get("plan_id").Str))
	if strings.Contains(planned.Raw, "No load balancer") {
		t.Error(planned.Raw)
	}
	b.is(b.apply(planned).Get("verdict"), "blocked")
	b.stops(true, sim.Visit{})
}

//proves:one-sort lowering: A name for rules that do different things removes none
//proves:exact-client lowering: Lifting one address leaves a wider block
func TestRemovingRules(t *testing.T) {
	t.Parallel()
	over := `"expiration_timestamp": "` + after(-time.Hour) + `"`
	exclusion := func(name, more string) string {
		return `{"metadata": {"name": "` + name + `"}, "any_domain": {}, "path_prefix": "/` + name + `", "waf_skip_processing": {}` + more + `}`
	}
	b := newBench(t, `"blocked_clients": [`+clientRule("a", "192.0.2.1/32", "")+","+clientRule("range", "203.0.113.0/24", "")+","+clientRule("b", "192.0.2.2/32", over)+`],
		"trusted_clients": [`+clientRule("c", "192.0.2.1/32", `"actions": ["SKIP_PROCESSING_WAF"]`)+","+clientRule("d", "192.0.2.4/32", over)+`],
		"ddos_mitigation_rules": [{"metadata": {"name": "e"}, "block": {}, "ddos_client_source": {"country_list": ["COUNTRY_NL"]}, `+over+`}],
		"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`)
	b.Tenant.Put(catalog.WAFExclusionPolicy, "prod", "common", `{"waf_exclusion_rules": [`+exclusion("f", ","+over)+","+exclusion("g", "")+","+exclusion("h", "")+`]}`)
	b.says(b.Fail(removeTool, onWeb("rules", "192.0.2.1"), fault.Conflict), "blocked:192.0.2.1", "trusted:192.0.2.1")
	b.says(b.Fail(removeTool, onWeb("rules", "203.0.113.5"), fault.NotFound), `among the clients of "range"`)

	tidied := b.Change(removeTool, onWeb("expired", true))
	b.risk(tidied, "")
	b.is(b.web().Get("[blocked_clients.#.metadata.name,trusted_clients.#.metadata.name,ddos_mitigation_rules.#]"), `[["a","range"],["c"],0]`)
	b.Fail(removeTool, onWeb("expired", true), fault.NoChange)

	attack := sim.Visit{Path: "/g", Signatures: injection}
	b.stops(false, attack)
	removed := b.Change(removeTool, onWeb("rules", "trusted:192.0.2.1, G"))
	b.stops(true, attack, sim.Visit{ClientIP: "192.0.2.1"})
	b.is(b.web().Get("trusted_clients.#"), "0")
	b.undo(removed)
	b.stops(false, attack)
}

func TestEachOlderToolSaysHowToSeeItsEffect(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"active_service_policies": {"policies": [{"name": "deny"}]}`)
	b.Tenant.Put(catalog.IPPrefixSet, "prod", "bad", `{"ipv4_prefixes": [{"ipv4_prefix": "203.0.113.9/32"}]}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "deny", `{"deny_list": {"ip_prefix_set": [{"name": "bad"}], "default_action_allow": {}}}`)
	b.is(b.apply(b.OK(updateSet, setChange("bad", []string{"203.0.113.1"}, nil))).Get("verdict"), "blocked")
	b.has(b.apply(b.OK("plan_add_waf_exclusion_rule", onWeb("rule", narrow("mine", "/login", 200000001)))), "mine")
	b.is(b.apply(b.OK("plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": "monitoring"})).Get("waf"), "monitoring")
	b.is(b.apply(b.OK("plan_set_lb_waf", onWeb("disable", true))).Get("waf"), "none")
}

// The server's test kit checks each body against F5's OpenAPI files, where it has them.
func TestEveryIncidentWriteAndItsRevertIsValid(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	survives := func(t *testing.T, capture []byte) {
		b := newBench(t, "")
		b.Tenant.Put(catalog.ServicePolicy, "prod", "mine", denyOne)
		if err := b.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "web", capture); err != nil {
			t.Fatal(err)
		}
		for _, limit := range []string{"rate_limit", "api_rate_limit"} {
			if b.web().Get(limit+".[rate_limiter,api_endpoint_rules.0,server_url_rules.0]").Raw != "[]" {
				b.Change(removeTool, onWeb("rules", limit))
			}
		}
		for _, w := range []struct {
			tool       string
			args, undo servertest.Args
		}{
			{blockTool, blockFor("192.0.2.1, 2001:db8::/48, AS64511, country:AQ, ja4:"+someJA4, "1h"), onWeb("rules", "192.0.2.1, country:AQ")},
			{trustTool, onWeb("client", "192.0.2.2, 2001:db8::2", "ttl", "1h", "skip", "waf, bot"), onWeb("rules", "192.0.2.2")},
			{limitTool, onWeb("limit", 5, "per", "5m", "exempt", "192.0.2.3"), onWeb("rules", "rate_limit")},
			{limitTool, onWeb("limit", 5, "per", "second", "path", "/login", "method", "POST", "exempt", "192.0.2.3"), onWeb("rules", "/login")},
			{limitTool, onWeb("limit", 5, "per", "hour", "path", "/api/*"), onWeb("rules", "/api/*")},
			{policyTool, onWeb("name", "mine"), onWeb("name", "mine", "detach", true)},
		} {
			rest := func() object.Doc {
				spec := object.At[object.Doc](b.Tenant.Form(catalog.HTTPLoadBalancer, "prod", "web"), "spec")
				delete(spec, "app_firewall") // XC completes a reference when it is first written
				if spec["rate_limit"] == nil && spec["api_rate_limit"] == nil {
					spec["disable_rate_limit"] = object.Doc{} // XC's default, which it fills in once a limit has gone
				}
				return spec
			}
			before := rest()
			planned := b.Change(w.tool, w.args)
			if len(diff.Compute(before, rest())) == 0 {
				t.Errorf("%s changed nothing", w.tool)
			}
			b.undo(b.Change(map[bool]string{true: policyTool, false: removeTool}[w.tool == policyTool], w.undo))
			if b.undo(planned); !reflect.DeepEqual(before, rest()) {
				t.Errorf("reverting %s %v left %s", w.tool, w.args, object.Encode(diff.Views(diff.Compute(before, rest()))))
			}
		}
	}
	t.Run("ours", func(t *testing.T) {
		survives(t, []byte(`{"metadata": {}, "spec": {"domains": ["web.example.com"], "http": {"port": 80}, "disable_rate_limit": {}, "no_service_policies": {}}}`))
	})
	t.Run("real", func(t *testing.T) {
		servertest.Bulky(t)
		for file, capture := range spectest.Real(t, "http_loadbalancer/*.json") {
			t.Run(file, func(t *testing.T) { survives(t, capture) })
		}
	})
}
