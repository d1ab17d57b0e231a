package tools_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// callsIn returns every call that a result recommends, wherever it stands.
func callsIn(result gjson.Result) (calls []gjson.Result) {
	if result.Get("tool").Exists() && result.Get("arguments").IsObject() {
		return []gjson.Result{result}
	}
	if result.IsObject() || result.IsArray() {
		for _, inner := range result.ForEach {
			calls = append(calls, callsIn(inner)...)
		}
	}
	return calls
}

// findingsIn gives, for each job, the path of the findings in its result.
var findingsIn = map[string]string{
	"security_briefing":        "findings",
	"get_lb_security_posture":  "findings",
	"audit_namespace_security": "findings",
	"check_signature_coverage": `items.#(status!="enforced")#`,
	"review_exceptions":        "items",
	"list_certificate_expiry":  `items.#(status!="valid")#`,
	"list_api_endpoints":       `items.#(categories.#(=="shadow"))#`,
	"analyze_traffic_spike":    `[@this].#(onset)#`,
	"explain_request":          "[@this]",
	"investigate_client":       `[@this].#(role=="attacker")#`,
	"trace_request":            `[@this].#(verdict=="blocked")#`,
}

func TestEveryFindingOnTheDemosTenantLeadsSomewhere(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, sim.Sample(time.Now()))
		type call struct{ tool, arguments string }
		queue := []call{
			{"security_briefing", `{}`},
			{"audit_namespace_security", `{}`},
			{"check_signature_coverage", `{"signatures":"CVE-2099-10001"}`},
			{"check_signature_coverage", `{"signatures":"CVE-2099-77777"}`},
			{"review_exceptions", `{}`},
			{"list_certificate_expiry", `{}`},
			{"list_api_endpoints", `{"load_balancer":"api"}`},
			{"analyze_traffic_spike", `{"load_balancer":"preview"}`},
			{"explain_request", fmt.Sprintf(`{"request_id":%q}`, sim.FalsePositiveID)},
			{"trace_request", fmt.Sprintf(`{"request_id":%q}`, sim.FalsePositiveID)},
			{"trace_request", `{"url":"https://portal.example.com/admin","ip":"198.51.100.7"}`},
		}
		for _, site := range s.OK("audit_namespace_security", nil).Get("items").Array() {
			queue = append(queue, call{"get_lb_security_posture", site.Get(`{namespace,"load_balancer":name}`).Raw})
		}

		made := map[call]bool{}
		findings := map[string]int{}
		for i := 0; i < len(queue); i++ {
			c := queue[i]
			if made[c] {
				continue
			}
			made[c] = true
			time.Sleep(10 * time.Second) // stay within the user's quota
			text, failed := s.Patiently(c.tool, json.RawMessage(c.arguments))
			if failed {
				t.Errorf("%s %s: %s", c.tool, c.arguments, text)
				continue
			}
			path, isJob := findingsIn[c.tool]
			if !isJob {
				continue
			}
			if !strings.HasPrefix(text, `{"summary":"`) {
				t.Errorf("%s does not start with a summary: %.80s", c.tool, text)
			}
			result := gjson.Parse(text)
			for _, f := range result.Get(path).Array() {
				findings[c.tool]++
				if f.Get("[next,no_next,remove,remove_in_console].#").Int() == 0 {
					t.Errorf("a finding of %s leads nowhere: %s", c.tool, f)
				}
			}
			for _, next := range callsIn(result) {
				// A call's window would differ each time that its job is run, so this has no end.
				if next.Get("tool").Str != c.tool {
					queue = append(queue, call{next.Get("tool").Str, next.Get("arguments").Raw})
				}
			}
		}
		for job := range findingsIn {
			if findings[job] == 0 {
				t.Errorf("%s found nothing, so its leads went untested", job)
			}
		}
		s.NoWrites()
		t.Logf("%d calls", len(made))
	})
}

// follow makes a recommended call, which must be of the given tool.
func (b bench) follow(next gjson.Result, tool string) gjson.Result {
	b.t.Helper()
	if next.Get("tool").Str != tool {
		b.t.Fatalf("the next call is %s, want one of %s", next, tool)
	}
	return b.OK(tool, next.Get("arguments").Value())
}

func TestAPartnerBehindACountryBlockIsLedToARuleThatLetsThemIn(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"active_service_policies":{"policies":[{"name":"geo"},{"name":"patch"},{"name":"rest"}]}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list":{"country_list":["COUNTRY_BR"],"default_action_next_policy":{}}}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "patch", `{"rule_list":{"rules":[{"metadata":{"name":"cgi"},"spec":{"action":"DENY","path":{"prefix_values":["/cgi"]}}}]}}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "rest", `{"allow_all_requests":{}}`)
	partner := sim.Visit{ID: "11111111-2222-4333-8444-555555555555", LoadBalancer: "web", ClientIP: "198.51.100.20", Country: "BR", Path: "/orders"}
	prober := sim.Visit{ID: "11111111-2222-4333-8444-666666666666", LoadBalancer: "web", ClientIP: "198.51.100.30", Path: "/cgi/run"}
	b.Tenant.Send("prod", partner, prober)

	b.follow(b.OK("explain_request", servertest.Args{"request_id": prober.ID}).Get("next_call"), "get_object")
	b.follow(b.OK("trace_request", servertest.Args{"request_id": partner.ID}).Get("next"), "plan_add_rule")
	planned := b.follow(b.OK("explain_request", servertest.Args{"request_id": partner.ID}).Get("next_call"), "plan_add_rule")
	b.OK("apply_plan", servertest.PlanID(planned))
	b.is(b.OK("trace_request", servertest.Args{"request_id": partner.ID}).Get("[verdict,waf]"), `["allowed","blocking"]`)
}

func TestALoginUnderAttackIsLedToAMeasureThatFitsIt(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		clients       int
		members, tool string
	}{
		{clients: 3, tool: "plan_set_rate_limit"},
		{clients: 150, tool: "plan_add_rule"},
		{clients: 3, members: `"rate_limit":{"rate_limiter":{"total_number":900,"unit":"MINUTE"}}`, tool: "investigate_client"},
	} {
		b := newBench(t, row.members)
		for i := range 300 {
			guess := sim.Visit{
				Time: time.Now().Add(-time.Hour + time.Duration(i)*time.Second), LoadBalancer: "web",
				ClientIP: fmt.Sprint("203.0.113.", 1+i%row.clients), Method: "POST", Path: "/login", Status: 401,
			}
			b.Tenant.AddRecords(sim.AccessLogs, "prod", guess.AccessLog())
		}
		b.follow(b.OK("security_briefing", nil).Get(`findings.#(kind=="login_abuse").next`), row.tool)
	}
}

func TestAnExclusionForASupportIDIsVerifiedWithThatRequest(t *testing.T) {
	t.Parallel()
	b := bench{serve(t, sim.Sample(time.Now())), t}
	planned := b.OK("plan_add_waf_exclusion_rule", servertest.Args{"request_id": sim.FalsePositiveID})
	verify := b.OK("apply_plan", servertest.PlanID(planned)).Get("verify")
	b.is(verify.Get("arguments.request_id"), sim.FalsePositiveID)
	traced := b.follow(verify, "trace_request")
	b.is(traced.Get("verdict"), "allowed")
	b.has(verify.Get("expect"), traced.Get(`steps.#(control=="waf").why`).Str)
}

func TestTwoHundredSitesGetFewRowsAndOneCall(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "")
		const standing = `"trusted_clients":[{"metadata":{"name":"office"},"ip_prefix":"192.0.2.8/32","actions":["SKIP_PROCESSING_BOT"]}]`
		for i := range 199 {
			members := standing
			if i%3 == 0 {
				members += "," + strings.Replace(expiredBlock, `"old"`, fmt.Sprintf(`"old-%d"`, i%10), 1)
			}
			b.putSite(catalog.HTTPLoadBalancer, fmt.Sprint("storefront-", i), members)
		}

		for job, arguments := range map[string]servertest.Args{"audit_namespace_security": {}, "check_signature_coverage": {"signatures": "200000001"}} {
			result := b.OK(job, arguments)
			named := result.Get("items.#").Int() + result.Get("items.#.same_for|@flatten|#").Int()
			if result.Get("total").Int() != 200 || result.Get("items.#").Int() > 8 || len(result.Raw) > tool.BriefBytes {
				t.Errorf("%s gives %d bytes: %s", job, len(result.Raw), result.Raw)
			}
			for cursor := result.Get("next_cursor"); cursor.Exists(); cursor = result.Get("next_cursor") {
				arguments["cursor"] = cursor.Str
				result = b.OK(job, arguments)
				named += result.Get("items.#").Int() + result.Get("items.#.same_for|@flatten|#").Int()
			}
			if named != 200 {
				t.Errorf("%s names %d sites", job, named)
			}
		}

		review := b.OK("review_exceptions", nil)
		b.is(review.Get("items.#.rules"), "[67,199]")
		b.is(b.follow(review.Get("items.1.remove"), "plan_remove_rules").Get("objects"), "199")
		b.OK("apply_plan", servertest.PlanID(b.follow(review.Get("next"), "plan_remove_rules")))
		b.is(b.OK("review_exceptions", nil).Get("items.#.rules"), "[199]")
	})
}
