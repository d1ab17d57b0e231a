package tools_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const changesTool = "what_changed"

// makeNextCall makes the call that a result recommends, as it stands.
func makeNextCall(t *testing.T, c *servertest.Client, next gjson.Result) gjson.Result {
	t.Helper()
	if !next.Exists() {
		t.Fatal("there is no next call")
	}
	return c.OK(next.Get("tool").Str, json.RawMessage(next.Get("arguments").Raw))
}

// hasMembers checks members of a result, given as pairs of a path and its JSON. "" is none.
func hasMembers(t *testing.T, result gjson.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := result.Get(pair[0]).Raw; got != pair[1] {
			t.Errorf("%s is %s, want %s in\n%s", pair[0], got, pair[1], result.Raw)
		}
	}
}

// consoleEdit has a user set one member of an object's spec, some time ago.
func consoleEdit(s *servertest.Server, user string, age time.Duration, kind catalog.Kind, id, member string, value any) {
	namespace, name, _ := strings.Cut(id, "/")
	s.Tenant.EditAs(user, time.Now().Add(-age), kind, namespace, name, func(form sim.Doc) {
		object.Set(form, value, strings.Split("spec."+member, ".")...)
	})
}

func blockForAnHour() servertest.Args {
	return servertest.Args{"load_balancer": "legacy", "client": sim.AttackerIP, "ttl": "1h"}
}

func TestWhatChangedFindsThePortThatBrokeThePortal(t *testing.T) {
	t.Parallel()
	s := company(t)
	got := s.OK(changesTool, onLB("https://Portal.example.com/reports"))
	mentions(t, got.Get("summary").Str, "platform@example.com changed origin_pool prod/portal-pool", "spec.port from 8443 to 8444")
	hasMembers(t, got,
		"items.#.name", `["portal-pool","bad-actors"]`, // the set is two references away, and shop is none of its business
		"items.0.fields", `[{"op":"change","path":"spec.port","old":8443,"new":8444}]`,
		"items.1.note", `"earlier value unknown"`, "incomplete", "")
	mentions(t, makeNextCall(t, s.Client, got.Get("items.1.next")).Raw, "203.0.113.128/28")
	if all := s.OK(changesTool, nil); len(all.Raw) > 8000 || strings.Contains(all.Raw, "ledger") || !strings.Contains(all.Raw, "preview") {
		t.Errorf("for the whole tenant: %s", all.Raw)
	}
}

func TestWhatChangedLooksInSharedAndAtHealthChecksAndActivePolicies(t *testing.T) {
	t.Parallel()
	s := company(t)
	consoleEdit(s, "a@example.com", 20*24*time.Hour, catalog.AppFirewall, "shared/baseline-waf", "detection_settings.stage_new_signatures.staging_period", 7)
	consoleEdit(s, "b@example.com", 20*time.Minute, catalog.AppFirewall, "shared/baseline-waf", "detection_settings.stage_new_signatures.staging_period", 20)
	consoleEdit(s, "c@example.com", 10*time.Minute, catalog.Healthcheck, "prod/http-ok", "timeout", 1)
	s.Tenant.AddRecords(sim.AuditLogs, "prod", sim.Doc{
		"time": time.Now().Add(-time.Minute), "method": "POST", "user": "d@example.com", "req_path": "/api/config/namespaces/prod/active_service_policies",
	})

	hasMembers(t, s.OK(changesTool, servertest.Args{"load_balancer": "portal", "start": "1h"}),
		"items.#.user", `["b@example.com"]`, "items.0.namespace", `"shared"`, "items.0.fields.0.old", "7", "items.0.fields.0.new", "20")
	hasMembers(t, s.OK(changesTool, servertest.Args{"load_balancer": "api", "start": "1h"}), "items.#.user", `["d@example.com","c@example.com"]`)
	hasMembers(t, s.OK(changesTool, servertest.Args{"namespace": "staging", "start": "1h"}), "items.#.user", `["b@example.com"]`)
}

func TestWhatChangedTakesNoReadOrRefusedWriteForAChange(t *testing.T) {
	t.Parallel()
	s := company(t)
	for _, request := range []string{
		"POST /api/data/namespaces/prod/access_logs 200", "POST /api/config/namespaces/prod/application_inventory 200",
		"POST /api/config/namespaces/prod/http_loadbalancers/shop/waf_exclusion/suggestion 200", "POST /api/config/namespaces/prod/validate_rules 200",
		"GET /api/config/namespaces/prod/http_loadbalancers/shop 200", "PUT /api/config/namespaces/prod/http_loadbalancers/shop 403",
	} {
		words := strings.Fields(request)
		s.Tenant.AddRecords(sim.AuditLogs, "prod", sim.Doc{"method": words[0], "req_path": words[1], "rsp_code": words[2], "user": "a@example.com"})
	}
	hasMembers(t, s.OK(changesTool, servertest.Args{"start": "1h"}), "summary", `"There was no change in this window."`, "items", "[]", "incomplete", "")
}

func TestWhatChangedTellsAFailureFromAPoolNamedFailover(t *testing.T) {
	t.Parallel()
	s := company(t)
	for name, outcome := range map[string]string{"failover": "succeeded", "fail-open": "succeeded", "other": "Failed."} {
		s.Tenant.AddRecords(sim.AuditLogs, "prod", sim.Doc{
			"method": "PUT", "req_path": "/api/config/namespaces/prod/origin_pools/" + name, "user_message": "Replace of " + name + " " + outcome,
		})
	}
	if got := s.OK(changesTool, servertest.Args{"start": "1h"}); got.Get("total").Int() != 2 || strings.Contains(got.Raw, "other") {
		t.Error(got.Raw)
	}
}

func TestWhatChangedComparesNoWritesAcrossOnesThatItMissed(t *testing.T) {
	t.Parallel()
	s := company(t)
	for i, age := range []time.Duration{60 * time.Hour, 36 * time.Hour, time.Hour} {
		consoleEdit(s, fmt.Sprint(i, "@example.com"), age, catalog.OriginPool, "prod/legacy-pool", "port", 9000+i)
	}
	s.Tenant.Set(sim.Options{MaxWindow: 24 * time.Hour})
	args := servertest.Args{"load_balancer": "legacy", "start": "3d"}
	hasMembers(t, s.OK(changesTool, args), "items.0.fields.0.old", "9001")
	for skip := range 4 {
		restore := s.Tenant.Inject(sim.Fault{Op: catalog.AuditLogs, Namespace: "prod", Skip: skip, Times: 1, Status: http.StatusForbidden})
		if got := s.OK(changesTool, args); got.Get("items.0.user").Str == "2@example.com" && got.Get("items.0.fields.0.old").Int() == 9000 {
			t.Error(got.Raw)
		}
		restore()
	}
}

func TestWhatChangedFindsABodyByItsShape(t *testing.T) {
	t.Parallel()
	s := company(t)
	const pools = "/api/config/namespaces/prod/origin_pools"
	write := func(age time.Duration, method, path string, body any) {
		s.Tenant.AddRecords(sim.AuditLogs, "prod", sim.Doc{"time": time.Now().Add(-age), "method": method, "req_path": path, "user": "a@example.com", "anything": body})
	}
	write(50*time.Minute, "POST", pools, `{"metadata":{"name":"p"},"spec":{"port":80,"healthcheck":[{"name":"h"}]}}`)
	write(40*time.Minute, "PUT", pools+"/p?x=1", sim.Doc{"spec": sim.Doc{"port": 80, "use_tls": nil, "healthcheck": []sim.Doc{{"name": "h", "tenant": "t"}}}})
	write(30*time.Minute, "PUT", pools+"/p", `{"spec":{"port":8`) // cut short
	write(20*time.Minute, "PUT", pools+"/p", `{"spec":{"port":82}}`)
	write(10*time.Minute, "DELETE", pools+"/p", nil)
	hasMembers(t, s.OK(changesTool, servertest.Args{"start": "1h"}),
		"items.#.action", `["deleted","changed","changed","changed","created"]`, "items.4.name", `"p"`, "items.#.fields", "[]",
		"items.#.note", `["earlier value unknown","earlier value unknown","saved without a difference"]`)
}

func TestANewChatFindsAPlanAndUndoesIt(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	sameState := func(s *servertest.Setup) { s.StateDir = state }
	yesterday := servertest.New(t, sim.Sample(time.Now()), sameState)
	id := yesterday.Change("plan_block_client", blockForAnHour()).Get("plan_id").Raw
	yesterday.Stop()

	s := servertest.New(t, yesterday.Tenant, sameState)
	got := s.OK(changesTool, onLB("legacy"))
	hasMembers(t, got, "total", "1", "items.0.plan_id", id, "items.0.user", `"secops@example.com"`, "items.0.fields.0.new.ip_prefix", `"203.0.113.66/32"`)
	revert := makeNextCall(t, s.Client, got.Get("items.0.next"))
	s.OK(tools.ApplyPlan, servertest.PlanID(revert))
	got = s.OK(changesTool, onLB("legacy"))
	if summary := got.Get("summary").Str; strings.Contains(summary, "Not reverted") {
		t.Error(summary)
	}
	hasMembers(t, got, "items.0.next", "",
		"total", "2", "items.0.reverts", id, "items.0.fields.0.op", `"remove"`, "items.1.reverted_by", revert.Get("plan_id").Raw, "items.1.next", "")
}

//proves:history-own-token scope: A user sees another's plan only if their own token can read its object
func TestWhatChangedShowsAPlanOnlyToOneWhoCanReadItsObject(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Over(servertest.HTTPModern))
	id := s.Change("plan_block_client", blockForAnHour()).Get("plan_id")
	s.Tenant.Inject(sim.Fault{Op: catalog.AuditLogs, Namespace: "prod", Status: http.StatusForbidden})
	other := s.Connect(sim.OtherToken)
	hasMembers(t, other.OK(changesTool, nil), "items.0.plan_id", id.Raw)

	s.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.Get(), Status: http.StatusForbidden})
	got := other.OK(changesTool, nil).Raw
	for _, hidden := range []string{id.Str, sim.AttackerIP, "legacy"} {
		if strings.Contains(got, hidden) {
			t.Errorf("%s shows in %s", hidden, got)
		}
	}
}

//proves:history-tenant scope: The plans of another tenant are not listed
func TestWhatChangedLeavesOutAnotherTenantsPlans(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Over(servertest.HTTPModern))
	s.Change("plan_block_client", blockForAnHour())
	s.Tenant.AddUser("stranger-token", sim.User{Email: "stranger@example.net", Tenant: "acme-corp-zzzzzzzz"})
	hasMembers(t, s.Connect("stranger-token").OK(changesTool, nil), "items.#.plan_id", "[]")
}

//proves:history-mask secrets: The values before and after a change are masked like a spec
func TestWhatChangedShowsThatASecretChangedAndNotItsValue(t *testing.T) {
	t.Parallel()
	s := company(t)
	for i, age := range []time.Duration{time.Hour, time.Minute} {
		value := fmt.Sprint("hunter", i)
		consoleEdit(s, "a@example.com", age, catalog.HTTPLoadBalancer, "prod/legacy", "more_option.request_headers_to_add", []sim.Doc{{"name": "X-Origin", "value": value}})
		consoleEdit(s, "a@example.com", age, catalog.OriginPool, "prod/legacy-pool", "use_tls.private_key.clear_secret_info.url", value)
	}
	got := s.OK(changesTool, onLB("legacy"))
	mentions(t, got.Raw, "X-Origin", "private_key")
	if strings.Contains(got.Raw, "hunter") {
		t.Error(got.Raw)
	}
}

//proves:history-kinds secrets: The fields of a kind that is built around credentials are not listed
func TestWhatChangedShowsNoFieldsOfASensitiveKind(t *testing.T) {
	t.Parallel()
	s := company(t)
	consoleEdit(s, "a@example.com", time.Hour, "alert_receiver", "prod/oncall-chat", "slack.channel", "one")
	consoleEdit(s, "a@example.com", time.Minute, "alert_receiver", "prod/oncall-chat", "slack.channel", "two")
	hasMembers(t, s.OK(changesTool, servertest.Args{"start": "10m"}), "items.0.name", `"oncall-chat"`, "items.0.fields", "", "items.0.next", "")
}

//proves:write-namespace scope: A write to a namespace that is not allowed is not listed, whichever log holds it
func TestWhatChangedLeavesOutAWriteToAnotherNamespace(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.AddRecords(sim.AuditLogs, "prod", sim.Doc{"method": "PUT", "req_path": "/api/config/namespaces/finance/app_firewalls/ledger"})
	for _, name := range []string{changesTool, briefingTool} {
		if got := s.OK(name, nil).Raw; strings.Contains(got, "ledger") {
			t.Error(got)
		}
	}
}

func TestWhatChangedWithoutTheAuditLog(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.AuditLogs, Status: http.StatusForbidden})
	got := s.OK(changesTool, onLB("portal"))
	mentions(t, got.Get("summary").Str, "At least 2 changes", "someone unknown changed origin_pool prod/portal-pool")
	mentions(t, got.Get("incomplete").Raw, "the audit log", "upstream_forbidden")
	mentions(t, s.OK(changesTool, onLB("legacy")).Get("summary").Str, "not known")
	s.Fail(changesTool, nil, fault.UpstreamForbidden)
}

func TestWhatChangedPagesThroughEveryChange(t *testing.T) {
	t.Parallel()
	s := company(t, func(s *servertest.Setup) { s.MaxItems = "4" })
	for i := range 10 {
		consoleEdit(s, "a@example.com", time.Duration(50-i)*time.Minute, catalog.OriginPool, "prod/legacy-pool", "port", 100+i)
	}
	var ports []int64
	for args := (servertest.Args{"start": "1h"}); args["cursor"] != ""; {
		page := s.OK(changesTool, args)
		for _, port := range page.Get("items.#.fields.0.new").Array() {
			ports = append(ports, port.Int())
		}
		args["cursor"] = page.Get("next_cursor").Str
	}
	if want := []int64{109, 108, 107, 106, 105, 104, 103, 102, 101}; !slices.Equal(ports, want) {
		t.Errorf("got %v, want %v", ports, want)
	}
}
