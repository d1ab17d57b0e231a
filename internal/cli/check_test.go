package cli_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// says is run for text that is wrapped.
func says(t *testing.T, env []string, status int, args string, parts ...string) string {
	t.Helper()
	out := strings.Join(strings.Fields(run(t, command(t, env, strings.Fields(args)...), status)), " ")
	for _, part := range parts {
		if !strings.Contains(out, part) {
			t.Errorf("%q is not in: %s", part, out)
		}
	}
	return out
}

func inWriteMode(t *testing.T, env []string, more ...string) []string {
	t.Helper()
	return slices.Concat(env, []string{"F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "F5XC_MCP_STATE_DIR=" + t.TempDir()}, more)
}

func TestCheckPassesWhatWorksAndNeverWrites(t *testing.T) {
	tenant := sim.Sample(time.Now())
	env := reach(t, tenant)
	says(t, env, 0, "check", "add shared to F5XC_ALLOWED_NAMESPACES")
	env = append(env, "F5XC_ALLOWED_NAMESPACES=prod, Staging,shared")
	says(t, env, 0, "check", "email secops@example.com", "type USER", "identity "+sim.TenantID+"/", "ok mode read-only", "access logs", "0 warnings", `"tool":"check"`)
	says(t, inWriteMode(t, env), 0, "check", "ok mode write", "ok prod may write", "ok revert records", "0 warnings")
	says(t, append(env, "F5XC_MCP_MODE=write"), 0, "check", "warning mode read-only", "set both")
	if len(tenant.Writes()) > 0 {
		t.Error("check wrote")
	}
}

func TestCheckNamesTheMissingPermission(t *testing.T) {
	for _, c := range []struct {
		op     catalog.Op
		topics string
		status int
		want   string
	}{
		{catalog.AccessLogs, "waf", 1, "FAILED prod cannot read access logs (403), for waf"},
		{catalog.AccessLogs, "observability", 0, "0 warnings"},
		{catalog.SecurityEventsAggregation, "waf", 1, "ves-io-monitor-role, that allows POST /api/data/namespaces/prod/app_security/events/aggregation"},
		{catalog.AccessLogsScroll, "waf", 1, "POST /api/data/namespaces/prod/access_logs/scroll"},
		{catalog.HTTPLoadBalancer.Get(), "waf", 1, "GET /api/config/namespaces/prod/http_loadbalancers/NAME"},
		{catalog.ServicePolicy.List(), "waf", 1, "cannot read service_policy objects"},
		{catalog.APIEndpoints, "api_security", 0, "warning prod cannot read discovered APIs"},
		{catalog.GetNamespace, "waf", 0, "cannot be described"},
		{"", "waf", 1, "you have no role there"},
	} {
		tenant := sites(1)
		for i := range 3 {
			tenant.Send("prod", sim.Visit{Domain: "site-0.example.com", Status: 200 + i})
		}
		tenant.Inject(sim.Fault{Op: c.op, Namespace: "prod", Status: 403})
		says(t, append(reach(t, tenant), "F5XC_MCP_TOPICS="+c.topics), c.status, "check", c.want)
	}
}

func TestCheckFailsWhatWillNotWork(t *testing.T) {
	tenant := sites(1)
	tenant.AddUser("simulated-reader-token", sim.User{Email: "reader@example.com", ReadOnly: true})
	env, file := reach(t, tenant), save(t, "guarantees: [{name: a}]")
	// A Valkey that hangs up on everyone.
	dead, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dead.Close() })
	go func() {
		for conn, err := dead.Accept(); err == nil; conn, err = dead.Accept() {
			_ = conn.Close()
		}
	}()
	out := says(t, append(env, "F5XC_ALLOWED_NAMESPACES=prod,prdo"), 1, "check", "ok prod", "FAILED prdo does not exist", "1 check failed") +
		says(t, inWriteMode(t, env, "F5XC_API_TOKEN=simulated-reader-token"), 1, "check", "may not change objects", "PUT /api/config/namespaces/prod/http_loadbalancers/NAME") +
		says(t, inWriteMode(t, env, "F5XC_MCP_VALKEY_URL=valkey://"+dead.Addr().String()), 1, "check", "FAILED Valkey") +
		says(t, inWriteMode(t, env, "F5XC_MCP_AUDIT_LOG="+filepath.Join(file, "audit.log")), 2, "check", "F5XC_MCP_AUDIT_LOG") +
		says(t, inWriteMode(t, env, "F5XC_MCP_STATE_DIR="+file), 2, "check", "F5XC_MCP_STATE_DIR") +
		says(t, inWriteMode(t, env, "F5XC_MCP_WRITE_KILL_SWITCH="+file), 1, "check", "kill switch") +
		says(t, append(env, "F5XC_MCP_GUARANTEES="+file), 1, "check", "FAILED guarantees", "line 1") +
		says(t, append(env, "F5XC_API_TOKEN="+sim.ServiceToken), 1, "check", "SERVICE", "service credential") +
		says(t, append(env, "F5XC_API_TOKEN=simulated-wrong-token"), 1, "check", "unauthenticated: ") +
		says(t, append(env, "F5XC_MCP_CA_BUNDLE="), 1, "check", "not trusted")
	if strings.Contains(out, "simulated-") {
		t.Errorf("check printed a token:\n%s", out)
	}
	tenant.Inject(sim.Fault{Op: catalog.EvaluateAccess, Body: "{}"})
	says(t, inWriteMode(t, env), 0, "check", "XC did not say whether you may write")
}

func TestCheckTriesTheCollectorOfTraces(t *testing.T) {
	for want, collector := range map[string]http.HandlerFunc{
		"ok traces": func(http.ResponseWriter, *http.Request) {},
		`warning traces the collector answered 401 Unauthorized: "[masked] is wrong`: func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("X-Team")+" is wrong", http.StatusUnauthorized)
		},
		"answered with a web page": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in") },
	} {
		server := httptest.NewServer(collector)
		t.Cleanup(server.Close)
		says(t, append(reach(t, sites(1)), "F5XC_MCP_OTLP_ENDPOINT="+server.URL, "F5XC_MCP_OTLP_HEADERS=X-Team=hunter2"), 0, "check", want)
	}
}

func TestCheckFailsAValkeyThatOnlyAnswersReads(t *testing.T) {
	t.Parallel()
	env := reach(t, sites(1))
	says(t, inWriteMode(t, env, "F5XC_MCP_VALKEY_URL="+valkeytest.Start(t).URL), 0, "check", "ok Valkey")
	says(t, inWriteMode(t, env, "F5XC_MCP_VALKEY_URL="+valkeytest.Start(t, "--maxmemory", "1").URL), 1, "check", "FAILED Valkey", "OOM")
}

func TestCheckPromisesNoWriteWhereTheServerMakesNone(t *testing.T) {
	env := inWriteMode(t, reach(t, sim.Sample(time.Now())), "F5XC_ALLOWED_NAMESPACES=shared")
	if out := says(t, env, 1, "check", "FAILED namespaces this server never writes"); strings.Contains(out, "may write") {
		t.Error(out)
	}
}

func TestAProbeThatSettlesNothingFails(t *testing.T) {
	says(t, append(reach(t, sites(1)), "F5XC_ALLOWED_NAMESPACES=prdo"), 1, "probe", " 0 confirmed", "nothing could be settled")
}

func TestProbeReportsNothingOfTheTenantsOwn(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	tenant := sim.Sample(time.Now())
	env := append(reach(t, tenant), "F5XC_MCP_SHOW_VALUES=true")
	says(t, env, 0, "probe", "confirmed filter-keys", "no data totals", " 0 refuted", `"tool":"probe"`)

	tenant.Set(sim.Options{Quirks: sim.Quirks{UnknownKeys: []string{"req_id"}}})
	tenant.Inject(sim.Fault{Op: catalog.Incidents, Status: 403, Body: `{"message": "secops@example.com may not read prod"}`})
	says(t, env, 1, "probe", "REFUTED filter-keys", "Refuted for req_id in security events", "What follows", "upstream_forbidden")
	report, _ := output(t, command(t, env, "probe", "--format", "JSON"), 1)
	if got := gjson.Get(report, `results.#(verdict=="refuted")#.case`).Raw; got != `["req_id","req_id"]` {
		t.Errorf("refuted: %s", got)
	}
	own := regexp.MustCompile(`prod\b|shop|portal|acme|example|secops|/|\d+\.\d+\.\d+\.\d+|[0-9a-f]{8}`)
	if found := own.FindAllString(gjson.Get(report, "results").Raw, -1); found != nil {
		t.Errorf("the report holds %q", found)
	}
}
