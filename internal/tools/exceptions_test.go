package tools_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const exceptionsTool = "review_exceptions"

// makeCall makes a call that a result recommends, as it stands.
func makeCall(t *testing.T, s *servertest.Server, next gjson.Result) gjson.Result {
	t.Helper()
	if !next.Exists() {
		t.Fatal("no call is recommended")
	}
	return s.OK(next.Get("tool").Str, json.RawMessage(next.Get("arguments").Raw))
}

func isBrief(t *testing.T, result gjson.Result) {
	t.Helper()
	if len(result.Raw) > 8000 || !strings.HasPrefix(result.Raw, `{"summary":`) || result.Get("incomplete").Exists() {
		t.Errorf("want a complete answer that starts with its summary, in 8 kB; got %d bytes: %s", len(result.Raw), result.Raw)
	}
}

// emptyCompany has a blocking firewall, prod/waf, and no load balancer.
func emptyCompany(t *testing.T, options ...servertest.Option) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	tenant.AddNamespace(sim.SampleNamespaces()...)
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	return serve(t, tenant, options...)
}

// addSite stores prod/NAME, behind prod/waf unless the members say otherwise.
func addSite(s *servertest.Server, name string, members ...string) {
	all := append([]string{fmt.Sprintf(`"domains":["%s.example.com"],"https_auto_cert":{},"app_firewall":{"name":"waf"}`, name)}, members...)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", name, "{"+strings.Join(all, ",")+"}")
}

func excluding(name, path string, signature int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q},"any_domain":{},"path_prefix":%q,"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":%d}]}}`, name, path, signature)
}

func withExclusions(rules ...string) string {
	return `"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[` + strings.Join(rules, ",") + `]}}`
}

// tripping is a request to the site named a.
func tripping(path, signature string) sim.Visit {
	return sim.Visit{LoadBalancer: "a", Path: path, Signatures: []sim.Signature{{ID: signature}}}
}

func reviewed(result gjson.Result, rule string) gjson.Result {
	return result.Get(fmt.Sprintf(`items.#(at.rule==%q)`, rule))
}

func TestTheSamplesExceptionsAreReviewedAndEachCanBeRemoved(t *testing.T) {
	t.Parallel()
	s := serve(t, sim.Sample(time.Now()))
	got := s.OK(exceptionsTool, servertest.Args{})
	isBrief(t, got)
	holds(t, got, "total", "7", "items.0.at.rule", "blog-editor", "next.arguments.rule_name", "autumn-sale")
	holds(t, reviewed(got, "autumn-sale"), "findings", `["expired"]`, "use", "")
	holds(t, reviewed(got, "report-filter"), "findings", `["permanent"]`, "use.state", "used", "use.requests_at_least", "3")
	holds(t, reviewed(got, "review-text"), "findings", `["unused","permanent"]`)
	holds(t, reviewed(got, "card-testing"), "findings", `["unused","permanent"]`)
	holds(t, reviewed(got, "office-scanner"), "use.state", "unknown", "use.why", "none was logged, but access logs are sampled")
	mentions(t, got.Get("summary").Str, got.Get("window.start").Str)
	holds(t, reviewed(got, "report-filter"), "remove", "", "remove_in_console", "detach its policy, which cannot be left empty")
	for _, item := range got.Get(`items.#(at.rule!="report-filter")#`).Array() {
		holds(t, makeCall(t, s, item.Get("remove")), "changes.#", "1", "changes.0.op", "remove", "changes.0.old.metadata.name", item.Get("at.rule").Str)
	}
	s.OK("apply_plan", servertest.PlanID(makeCall(t, s, got.Get("next"))))
	holds(t, s.OK(exceptionsTool, onLB("shop.example.com")), "total", "5")
}

func TestAnExclusionIsUnusedOnlyWhereItsUseWouldHaveBeenLogged(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	addSite(s, "a", withExclusions(excluding("works", "/works", 200000001), excluding("idle", "/idle", 200000001),
		`{"metadata":{"name":"skips"},"any_domain":{},"path_prefix":"/skips","waf_skip_processing":{}}`))
	s.Tenant.Send("prod", tripping("/elsewhere", "200000001"), tripping("/idle", "200000002"), tripping("/skips", "200000001"))
	states := func(args servertest.Args) string {
		got := s.OK(exceptionsTool, args)
		return fmt.Sprint(reviewed(got, "works").Get("use.state"), reviewed(got, "idle").Get("use.state"), reviewed(got, "skips").Get("use.state"))
	}
	want := func(args servertest.Args, want string) {
		t.Helper()
		if got := states(args); got != want {
			t.Errorf("%v: got %s, want %s", args, got, want)
		}
	}
	want(servertest.Args{}, "unknown unknown unknown")
	s.Tenant.Send("prod", tripping("/works", "200000001"))
	want(servertest.Args{}, "used unused unknown")

	s.Tenant.AddCopies(sim.Events, "prod", tripping("/other", "200000001").WAFEvent(), 2500, func(int) sim.Copy { return sim.Copy{ClientIP: "203.0.113.9"} })
	want(servertest.Args{}, "used unknown unknown")

	s.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Status: http.StatusForbidden})
	want(servertest.Args{}, "unknown unknown unknown")
	mentions(t, s.OK(exceptionsTool, servertest.Args{}).Get("incomplete").Raw, "the use of each exclusion")
}

func TestARuleThatHidesAnotherIsNotTheOneToRemoveFirst(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	soon := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	addSite(s, "a", withExclusions(excluding("works", "/works", 200000001), excluding("front", "/x/y", 200000001), excluding("wide", "/x", 0),
		strings.Replace(excluding("brief", "/t", 200000001), "{", `{"expiration_timestamp":"`+soon+`",`, 1), excluding("waiting", "/t", 200000002)))
	s.Tenant.Send("prod", tripping("/works", "200000001"), tripping("/x", "200000003"))
	got := s.OK(exceptionsTool, servertest.Args{})
	holds(t, reviewed(got, "front"), "use.state", "unused", "removing_it_wakes", `["wide"]`)
	holds(t, reviewed(got, "waiting"), "shadowed_by", "", "use.state", "unused")
	holds(t, got, "next.arguments.rule_name", "waiting")

	addSite(s, "a", withExclusions(excluding("wide", "/x", 0), excluding("behind", "/x/y", 200000001)), `"blocked_clients":[
		{"metadata":{"name":"one"},"ip_prefix":"203.0.113.5/32"},{"metadata":{"name":"net"},"ip_prefix":"203.0.113.0/24"},
		{"metadata":{"name":"twin"},"ip_prefix":"203.0.113.0/24"},{"metadata":{"name":"brief"},"ip_prefix":"203.0.0.0/8","expiration_timestamp":"`+soon+`"}]`)
	got = s.OK(exceptionsTool, servertest.Args{})
	for rule, by := range map[string]string{"behind": "wide", "one": "net", "twin": "net", "net": "", "brief": ""} {
		holds(t, reviewed(got, rule), "at.rule", rule, "shadowed_by", by)
	}
	holds(t, reviewed(got, "brief"), "findings.0", "broad")
}

func TestASharedRuleIsJudgedOnAllThatShareIt(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	for _, namespace := range []string{"prod", "shared"} {
		s.Tenant.Put(catalog.WAFExclusionPolicy, namespace, "common", `{"waf_exclusion_rules":[`+excluding(namespace, "/x", 200000001)+`]}`)
	}
	addSite(s, "a", `"waf_exclusion":{"waf_exclusion_policy":{"name":"common"}}`)
	addSite(s, "b", `"waf_exclusion":{"waf_exclusion_policy":{"name":"common"}}`)
	addSite(s, "c", `"waf_exclusion":{"waf_exclusion_policy":{"namespace":"shared","name":"common"}}`)
	s.Tenant.Send("prod", tripping("/x", "200000001"))
	holds(t, s.OK(exceptionsTool, onLB("b")), "total", "1", "items.0.use.state", "used", "items.0.load_balancers", `["prod/b","prod/a"]`)
	holds(t, reviewed(s.OK(exceptionsTool, servertest.Args{}), "shared"), "use.why", "load balancers that were not reviewed may share it")
}

func TestClientsAndPolicyRulesAreJudgedByTheirOwnRecords(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	rule := func(name, waf string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"action":"ALLOW","path":{"prefix_values":["/%s"]},"waf_action":{%q:{}}}}`, name, name, waf)
	}
	s.Tenant.Put(catalog.ServicePolicy, "prod", "p", `{"rule_list":{"rules":[`+rule("hit", "waf_skip_processing")+","+rule("idle", "waf_skip_processing")+
		`,{"metadata":{"name":"rest"},"spec":{"action":"ALLOW","waf_action":{"none":{}}}},`+rule("late", "waf_skip_processing")+`]}}`)
	trusted := func(name, prefix string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"ip_prefix":%q,"actions":["SKIP_PROCESSING_WAF"]}`, name, prefix)
	}
	addSite(s, "a", `"active_service_policies":{"policies":[{"name":"p"}]}`,
		`"trusted_clients":[`+trusted("office", "192.0.2.0/28")+","+trusted("gone", "192.0.2.99/32")+`]`,
		`"blocked_clients":[{"metadata":{"name":"network"},"as_number":64511},{"metadata":{"name":"user"},"user_identifier":"Cookie-sid-1"}]`)
	check := func(args servertest.Args, states map[string]string) {
		t.Helper()
		got := s.OK(exceptionsTool, args)
		for rule, state := range states {
			holds(t, reviewed(got, rule), "at.rule", rule, "use.state", state)
		}
	}
	check(servertest.Args{}, map[string]string{"idle": "unknown", "gone": "unknown", "network": "unused", "user": "unknown", "late": ""})
	s.Tenant.Send("prod", sim.Visit{LoadBalancer: "a", Path: "/hit", ClientIP: "192.0.2.3"}, sim.Visit{LoadBalancer: "a", ASN: 64511})
	check(servertest.Args{}, map[string]string{"hit": "used", "idle": "unused", "office": "used", "gone": "unused", "network": "used"})
	check(servertest.Args{"start": "20d"}, map[string]string{"office": "used", "gone": "unknown"})
}

func TestAnExclusionIsNotUnusedIfItsSiteCannotBeReadAgain(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	for _, name := range []string{"a", "b"} {
		addSite(s, name, withExclusions(excluding("used", "/x", 200000001), excluding("idle", "/y", 200000001)))
		s.Tenant.Send("prod", sim.Visit{LoadBalancer: name, Path: "/x", Signatures: []sim.Signature{{ID: "200000001"}}})
	}
	holds(t, s.OK(exceptionsTool, servertest.Args{}), "items.#.use.state", `["used","unused"]`) // the same rules of both sites share rows
	s.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Before: func() { s.Tenant.Delete(catalog.HTTPLoadBalancer, "prod", "b") }, Times: 1})
	holds(t, s.OK(exceptionsTool, servertest.Args{}), "items.#.use.state", `["used","unused","unknown","unknown"]`)
}

func TestAPolicysRuleIsUnusedOnlyIfItsCounterWouldHaveShownIt(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	rule := func(name, action string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"action":%q,"path":{"prefix_values":["/%s"]},"waf_action":{"waf_skip_processing":{}}}}`, name, action, name)
	}
	s.Tenant.Put(catalog.ServicePolicy, "prod", "p", `{"rule_list":{"rules":[`+rule("hit", "ALLOW")+","+rule("idle", "ALLOW")+","+rule("onward", "NEXT_POLICY")+`]}}`)
	addSite(s, "a", `"active_service_policies":{"policies":[{"name":"p"}]}`)
	s.Tenant.Send("prod", sim.Visit{LoadBalancer: "a", Path: "/hit"})
	got := s.OK(exceptionsTool, nil)
	hasMembers(t, reviewed(got, "idle"), "use.state", `"unused"`)
	hasMembers(t, reviewed(got, "onward"), "use.state", `"unknown"`)

	consoleEdit(s, "a@example.com", time.Hour, catalog.ServicePolicy, "prod/p", "any_server", sim.Doc{})
	mentions(t, reviewed(s.OK(exceptionsTool, nil), "idle").Get("use.why").Str, "its policy changed at")
}

func TestNoExceptionsIsSaidOnlyOfWhatWasRead(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	addSite(s, "a")
	mentions(t, s.OK(exceptionsTool, servertest.Args{}).Get("summary").Str, "There are no exclusions")
	addSite(s, "a", `"waf_exclusion":{"waf_exclusion_policy":{"namespace":"finance","name":"hidden"}}`)
	for _, args := range []servertest.Args{{}, onLB("a")} {
		got := s.OK(exceptionsTool, args)
		mentions(t, got.Get("summary").Str, "Unknown")
		mentions(t, got.Get("incomplete").Raw, "finance")
	}
}

func TestTheFleetsJobsMakeNoMoreRequestsForMoreLoadBalancers(t *testing.T) {
	t.Parallel()
	requests := func(sites int, tool string, args servertest.Args) int {
		s := emptyCompany(t)
		s.Tenant.Put(catalog.AppFirewall, "prod", "waf", stagingFirewall)
		for i := range sites {
			addSite(s, fmt.Sprint("site-", i), withExclusions(excluding("x", "/x", 200000001+i)), `"blocked_clients":[{"metadata":{"name":"b"},"ip_prefix":"203.0.113.5/32"}]`)
		}
		s.OK("list_namespaces", servertest.Args{})
		s.Tenant.ResetRequests()
		first := s.OK(tool, args)
		n := len(s.Tenant.Requests())
		if all := everyItem(t, s, tool, args); int64(len(all)) != first.Get("total").Int() || len(all) < sites {
			t.Errorf("%s gives %d items for %d sites", tool, len(all), sites)
		}
		return n
	}
	for tool, args := range map[string]servertest.Args{exceptionsTool: {}, coverageTool: {"signatures": "200104904"}} {
		if few, many := requests(3, tool, maps.Clone(args)), requests(120, tool, maps.Clone(args)); many > few {
			t.Errorf("%s makes %d requests for 3 sites, and %d for 120", tool, few, many)
		}
	}
}
