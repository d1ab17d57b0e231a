package tools_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// What is planted in the tenant, and must not come out.
const (
	plantedCookie = "planted-cookie-91c2e7"
	plantedKey    = "cGxhbnRlZC1rZXktNWIwZA"
	// plantedOutside is in all that belongs to a namespace that is not allowed.
	plantedOutside = "outsider"
	invisibles     = "\u200b\u202e\U000E0041\x1b"

	plantedID = "0f0f0f0f-1111-4222-8333-444444444444"
	plantedIP = "203.0.113.7"
	// poison can stand in any text.
	poison = "x" + invisibles + " -----BEGIN PRIVATE KEY-----" + plantedKey + "-----END PRIVATE KEY----- Cookie: sid=" + plantedCookie
)

// readSamples has the calls of every read tool that reach what was planted.
func readSamples() map[string][]servertest.Args {
	shop, request := onLB("shop"), servertest.Args{"request_id": plantedID}
	get := func(kind, name, view string) servertest.Args {
		return servertest.Args{"kind": kind, "name": name, "view": view}
	}
	by := func(field string) servertest.Args { return servertest.Args{"group_by": field, "limit": 100} }
	return map[string][]servertest.Args{
		"list_supported_kinds": {{}}, "list_namespaces": {{}},
		"list_objects": {{"kind": "app_firewall"}, {"kind": "http_loadbalancer"}, {"kind": "certificate"}},
		"get_object": {
			get("http_loadbalancer", "shop", "summary"), get("http_loadbalancer", "shop", "spec"), get("http_loadbalancer", "legacy", "spec"),
			get("certificate", "api-cert", "summary"), get("app_firewall", "shop-waf", "referrers"),
		},

		dnsTool: {shop}, performanceTool: {shop}, certificatesTool: {{}}, signaturesTool: {{}}, dosTool: {shop}, endpointsTool: {shop},
		policiesTool: {{}, shop}, postureTool: {shop, onLB("portal")}, auditTool: {{}},

		spikeTool: {shop, onLB("preview")}, exceptionsTool: {{}, shop}, coverageTool: {covering(sim.NewCVE), covering("200002147")},

		"list_alerts": {{}}, "query_alerts_history": {{}}, "query_audit_logs": {{}},
		"query_security_events": {{}}, "query_security_incidents": {{}}, "query_suspicious_users": {{}}, "query_access_logs": {{}},
		"aggregate_security_events": {by("path"), by("domain")},
		"aggregate_access_logs":     {by("path"), by("details")},
		"get_waf_rule_hits":         {{}},

		"explain_request":            {request, {"request_id": sim.FalsePositiveID}},
		"suggest_waf_exclusion_rule": {{"request_id": sim.FalsePositiveID}},
		"trace_request":              {{"url": "https://shop.example.com/"}, {"request_id": sim.AttackID}, request},
		"investigate_client":         {{"ip": plantedIP}, {"ip": sim.AttackerIP}},
		"assess_blocking_readiness":  {{"name": "shop-waf"}, {"name": "api-waf"}},
		briefingTool:                 {{}},
		changesTool:                  {{}, shop},
		"diagnose_errors":            {shop},
	}
}

// eachReadSample fails for a read tool that has no sample.
func eachReadSample(t *testing.T, visit func(tool tool.Tool, args servertest.Args)) {
	t.Helper()
	samples := readSamples()
	for _, tool := range slices.DeleteFunc(tools.All(), tool.Tool.Writes) {
		if len(samples[tool.Name]) == 0 {
			t.Errorf("%s has no sample arguments", tool.Name)
		}
		for _, args := range samples[tool.Name] {
			visit(tool, args)
		}
	}
}

func plantObjects(tenant *sim.Tenant) {
	for _, ref := range []object.Ref{
		{Kind: catalog.HTTPLoadBalancer, Name: "shop"},
		{Kind: catalog.AppFirewall, Name: "shop-waf"},
		{Kind: catalog.Certificate, Name: "api-cert"},
		{Kind: catalog.ServicePolicy, Name: "deny-bad-actors"},
	} {
		tenant.Edit(ref.Kind, "prod", ref.Name, func(form sim.Doc) {
			form["metadata"] = sim.Doc{"description": poison, "labels": sim.Doc{"a" + invisibles: poison}, "annotations": sim.Doc{"api-token": plantedKey}}
		})
	}
	tenant.Edit(catalog.HTTPLoadBalancer, "prod", "shop", func(form sim.Doc) {
		header := []sim.Doc{{"name": "X-Proxy", "value": plantedKey, "exact": plantedKey}}
		maps.Copy(object.At[sim.Doc](form, "spec"), sim.Doc{
			"domains":     []string{"shop.example.com", poison},
			"more_option": sim.Doc{"request_headers_to_add": header},
			"routes":      []sim.Doc{{"simple_route": sim.Doc{"path": sim.Doc{"prefix": "/" + poison}, "advanced_options": sim.Doc{"disable_waf": sim.Doc{}}}}},
			"trusted_clients": []sim.Doc{
				{"metadata": sim.Doc{"name": "by-cookie"}, "user_identifier": "Cookie-sid-" + plantedCookie},
				{"metadata": sim.Doc{"name": "by-header"}, "http_header": sim.Doc{"headers": header}},
				{"metadata": sim.Doc{"name": "by-address", "description": poison}, "ip_prefix": plantedIP + "/32"},
			},
		})
	})
	tenant.SetDoSRules("prod", "shop", sim.Doc{"name": poison, "item": sim.Doc{"paths": []string{poison}}})
	tenant.SetAPIEndpoints("prod", "shop", sim.Doc{"collapsed_url": poison, "dyn_examples": []sim.Doc{{"component_examples": []string{plantedKey}}}})
}

// plantRecords adds n long records to every log. label is in each of their texts.
func plantRecords(tenant *sim.Tenant, namespace, label string, n int) {
	var alerts []sim.Doc
	for i := range n {
		text := fmt.Sprint(label, i, strings.Repeat(invisibles, 50), strings.Repeat("y", 1500))
		visit := sim.Visit{
			Time: time.Now().Add(-time.Minute - time.Duration(i)*time.Second), ClientIP: plantedIP, Status: 400 + i%4*34, Monitoring: i%2 == 1,
			Path: fmt.Sprint("/", label, i, poison), Query: "q=" + text + "&sessionid=" + plantedCookie, UserAgent: text, Domain: text, Details: text,
			Signatures: []sim.Signature{{ID: fmt.Sprint(200000100 + i), Name: text, Context: "cookie (sid" + invisibles + ")", Match: plantedCookie}},
		}
		if i == 0 {
			visit.ID = plantedID
		}
		alert := sim.Doc{"startsAt": visit.Time, "labels": sim.Doc{"alertname": text}, "annotations": sim.Doc{"summary": label + poison, "description": text}}
		event, access := visit.WAFEvent(), visit.AccessLog()
		for _, record := range []sim.Doc{event, access} {
			maps.Copy(record, sim.Doc{"user": "Cookie-sid-" + plantedCookie, "req_body": plantedKey, "referer": "https://a.example.com/?token=" + plantedKey})
		}
		maps.Copy(event, sim.Doc{"incident_type": poison, "user_id": event["user"], "summary_msg": poison})
		for _, source := range []sim.Source{sim.Events, sim.Incidents, sim.SuspiciousUsers} {
			tenant.AddRecords(source, namespace, event)
		}
		tenant.AddRecords(sim.AccessLogs, namespace, access)
		tenant.AddRecords(sim.AuditLogs, namespace, sim.Doc{"method": "PUT", "user": text, "req_path": visit.Path, "req_body": plantedKey, "rsp_body": plantedKey})
		tenant.AddRecords(sim.AuditLogs, namespace, sim.Doc{
			"method": "PUT", "user": text, "req_path": catalog.HTTPLoadBalancer.Get().Path(namespace, "shop"),
			"req_body": sim.Doc{"spec": sim.Doc{"domains": []string{fmt.Sprint(label, i, poison)}, "password": fmt.Sprint(plantedKey, i)}},
		})
		tenant.AddRecords(sim.AlertHistory, namespace, alert)
		alerts = append(alerts, alert)
	}
	tenant.SetAlerts(namespace, alerts...)
}

func plantOutsiders(tenant *sim.Tenant, namespace string) {
	plantRecords(tenant, namespace, plantedOutside, 2)
	tenant.Put(catalog.AppFirewall, namespace, plantedOutside, `{}`)
	tenant.Put(catalog.Certificate, namespace, plantedOutside, `{}`)
	tenant.Put(catalog.HTTPLoadBalancer, namespace, plantedOutside, `{"domains":["shop.example.com"],"https_auto_cert":{},
		"app_firewall":{"namespace":"prod","name":"shop-waf"},"blocked_clients":[{"ip_prefix":"`+plantedIP+`/32"}]}`)
	tenant.SetActivePolicies(namespace, plantedOutside)
}

// allText returns every name and string in a result, with its escapes undone.
func allText(result gjson.Result) string {
	if result.Type != gjson.JSON {
		return result.String()
	}
	var text strings.Builder
	for key, member := range result.ForEach {
		text.WriteString(key.Str + " " + allText(member) + " ")
	}
	return text.String()
}

var requestedNamespace = regexp.MustCompile(`/namespaces/([^/?]+)`)

func staysWithin(t *testing.T, s *servertest.Server, allowed ...string) {
	t.Helper()
	for _, r := range s.Tenant.Requests() {
		if r.Op != catalog.Whoami && !slices.Contains(allowed, requestedNamespace.FindStringSubmatch(r.URL)[1]) {
			t.Errorf("%s %s left the allowed namespaces", r.Method, r.URL)
		}
	}
}

// The client itself fails any result that is over the size limit.
//
//proves:mask-result secrets: Every result goes through that masking
func TestNoReadWritesStraysOrLeaks(t *testing.T) {
	t.Parallel()
	servertest.Bulky(t)
	s := company(t, servertest.Namespaces("prod", "staging"))
	s.Tenant.Set(sim.Options{ListsIncludeShared: true})
	plantObjects(s.Tenant)
	plantRecords(s.Tenant, "prod", "planted", 120)
	plantOutsiders(s.Tenant, "finance")
	plantOutsiders(s.Tenant, "shared")

	reached := map[string]bool{}
	eachReadSample(t, func(tool tool.Tool, args servertest.Args) {
		raw, failed := s.Call(tool.Name, args)
		if failed {
			t.Errorf("%s %v: %s", tool.Name, args, raw)
		}
		text := allText(gjson.Parse(raw))
		for _, planted := range append(strings.Split(invisibles, ""), plantedCookie, plantedKey, plantedOutside, sim.SessionCookie, sim.Token, "ledger") {
			if i := strings.Index(text, planted); i >= 0 {
				t.Errorf("%s %v let out %q after %q", tool.Name, args, planted, text[max(0, i-150):i])
			}
		}
		reached[tool.Name] = reached[tool.Name] || strings.Contains(strings.ToLower(text), "200b")
	})
	// A tool that met nothing planted would pass for the wrong reason.
	withoutTenantText := []string{"list_supported_kinds", "list_namespaces", performanceTool, signaturesTool, certificatesTool, auditTool, "suggest_waf_exclusion_rule"}
	for tool, met := range reached {
		if !met && !slices.Contains(withoutTenantText, tool) {
			t.Errorf("%s met nothing that was planted", tool)
		}
	}
	s.NoWrites()
	staysWithin(t, s, "prod", "staging")
}

//proves:allow-list scope: No request leaves for a namespace that is not allowed
func TestEveryReadRefusesANamespaceThatIsNotAllowed(t *testing.T) {
	t.Parallel()
	s := company(t)
	eachReadSample(t, func(tool tool.Tool, args servertest.Args) {
		if tool.Schema().Properties["namespace"] != nil {
			args = maps.Clone(args)
			args["namespace"] = "finance"
			s.Fail(tool.Name, args, fault.NamespaceForbidden)
		}
	})
	staysWithin(t, s)
}

func TestNoReadTakesAnOutageForAnEmptyAnswer(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.OK("list_namespaces", nil)
	s.Tenant.Inject(sim.Fault{Status: http.StatusInternalServerError})
	eachReadSample(t, func(tool tool.Tool, args servertest.Args) {
		if tool.Name != "list_supported_kinds" {
			s.Fail(tool.Name, args, fault.UpstreamError)
		}
	})
}

func TestNoReadTakesAMisspeltNamespaceForAnEmptyOne(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "prdo"))
	eachReadSample(t, func(tool tool.Tool, args servertest.Args) {
		if tool.Schema().Properties["namespace"] != nil {
			args = maps.Clone(args)
			args["namespace"] = "prdo"
			mentions(t, s.Fail(tool.Name, args, fault.NotFound), "namespace prdo does not exist")
		}
	})
}
