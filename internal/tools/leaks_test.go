package tools_test

import (
	"encoding/base64"
	"encoding/hex"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var leakSeeds = flag.Int("leak-seeds", 1, "how many tenants TestNoPlantedSecretComesOut plants")

// The two requests that the tools are asked about, and the characters that tripped the WAF in each.
const (
	plainPathID = "0a0a0a0a-1111-4222-8333-444444444444"
	tokenPathID = "0b0b0b0b-1111-4222-8333-444444444444"
	tripped     = "union select"
)

// A planter makes secrets, and remembers every form in which it gave one out.
type planter struct {
	*rand.Rand
	forms []string
}

func (p *planter) text(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[p.IntN(len(alphabet))]
	}
	return string(text)
}

// name returns a word that is on no list.
func (p *planter) name() string {
	return p.text("bdfgklmn", 1) + p.text("aeiou", 1) + p.text("bdfgklmn", 1) + p.text("aeiou", 1) + p.text("lmnr", 1)
}

func (p *planter) remember(form string) string {
	p.forms = append(p.forms, form)
	return form
}

// secret returns a password, a number or a plain word, under up to two encodings.
func (p *planter) secret() string {
	text := p.remember([]string{"H" + p.name() + p.text("0123456789", 4) + "x", p.text("123456789", 12), p.name() + p.name()}[p.IntN(3)])
	encodings := []func(string) string{
		url.QueryEscape,
		func(s string) string { return hex.EncodeToString([]byte(s)) },
		func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return url.QueryEscape(`{"` + p.name() + `":"` + s + `"}`) },
	}
	for range p.IntN(3) {
		text = p.remember(encodings[p.IntN(len(encodings))](text))
	}
	return text
}

// tokenPath returns a path with a token, in one of the ways that sites put it there.
func (p *planter) tokenPath() string {
	return []string{"/reset-password/", "/" + p.name() + "/", "/cart;" + p.name() + "="}[p.IntN(3)] + p.remember(p.text("0123456789abcdef", 32))
}

// fill replaces each NAME, SECRET and PATH in text with a new one.
func (p *planter) fill(text string) string {
	for _, slot := range []struct {
		word string
		make func() string
	}{{"NAME", p.name}, {"SECRET", p.secret}, {"PATH", p.tokenPath}} {
		for strings.Contains(text, slot.word) {
			text = strings.Replace(text, slot.word, slot.make(), 1)
		}
	}
	return text
}

func (p *planter) doc(t *testing.T, text string) (doc sim.Doc) {
	t.Helper()
	if err := object.Decode([]byte(p.fill(text)), &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func (p *planter) plantObjects(t *testing.T, tenant *sim.Tenant) {
	t.Helper()
	const (
		matcher  = `"item":{"exact_values":["SECRET"],"regex_values":["SECRET"]}`
		matchers = `"headers":[{"name":"NAME",` + matcher + `},{"name":"User-Agent",` + matcher + `}],"query_params":[{"key":"NAME",` + matcher + `}],
			"cookie_matchers":[{"name":"NAME",` + matcher + `}],"jwt_claims":[{"name":"NAME",` + matcher + `}]`
		added = `"request_headers_to_add":[{"name":"NAME","value":"SECRET"}],"response_headers_to_add":[{"name":"NAME","value":"SECRET"}],
			"request_cookies_to_add":[{"name":"NAME","value":"SECRET"}]`
	)
	tenant.Put(catalog.Healthcheck, "prod", "planted", p.fill(`{"tcp_health_check":{"send_payload":"SECRET","expected_response":"SECRET"}}`))
	tenant.Put(catalog.Route, "prod", "planted", p.fill(`{"routes":[{`+added+`,"match":[{"query_params":[{"key":"NAME","exact":"SECRET"}]}]}]}`))
	tenant.Put(catalog.ServicePolicy, "prod", "planted", p.fill(`{"rule_list":{"rules":[{"metadata":{"name":"skip"},"spec":{"action":"NEXT_POLICY",
		"waf_action":{"waf_skip_processing":{}},`+matchers+`,"arg_matchers":[{"name":"NAME",`+matcher+`}],"body_matcher":{"exact_values":["SECRET"]}}}]}}`))
	tenant.Put(catalog.IPPrefixSet, "prod", "planted", `{"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.0/28"}]}`)
	tenant.Put(catalog.AppFirewall, "prod", "planted-waf", `{"monitoring":{}}`)
	tenant.Put(catalog.AppFirewall, "prod", "spare-waf", `{"blocking":{}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "planted", p.fill(`{"domains":["planted.example.com"],"http":{"port":80},
		"app_firewall":{"namespace":"prod","name":"planted-waf"},"active_service_policies":{"policies":[{"namespace":"prod","name":"planted"}]},
		"more_option":{`+added+`},
		"routes":[{"simple_route":{"path":{"prefix":"/beta"},"headers":[{"name":"NAME","exact":"SECRET"}],"query_params":{"replace_params":"SECRET"},
			"advanced_options":{"disable_waf":{},`+added+`}}}],
		"api_protection_rules":{"api_endpoint_rules":[{"metadata":{"name":"api"},"api_endpoint_path":"/api","action":{"deny":{}},"request_matcher":{`+matchers+`}}]},
		"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[{"metadata":{"name":"old"},"path_prefix":"/old","waf_skip_processing":{}}]}},
		"trusted_clients":[{"metadata":{"name":"by-header"},"http_header":{"headers":[{"name":"NAME","exact":"SECRET"}]}}],
		"blocked_clients":[{"metadata":{"name":"by-user"},"user_identifier":"Cookie-NAME-SECRET"},{"metadata":{"name":"old"},"ip_prefix":"192.0.2.99/32"}]}`))
	tenant.SetDoSRules("prod", "planted", p.doc(t, `{"name":"auto","item":{"paths":["PATH"]}}`))
	tenant.SetAPIEndpoints("prod", "planted", p.doc(t, `{"collapsed_url":"PATH","dyn_examples":[{"component_examples":["SECRET"]}]}`))
}

func (p *planter) plantRecords(t *testing.T, tenant *sim.Tenant) {
	t.Helper()
	for i := range 12 {
		visit := sim.Visit{
			Time: time.Now().Add(-time.Minute - time.Duration(i)*time.Second), LoadBalancer: "planted", ClientIP: plantedIP, Monitoring: true,
			Path: p.tokenPath(), Query: p.fill("NAME=SECRET&SECRET&NAME=SECRET"), Status: 200 + i%2*303, Signatures: []sim.Signature{{ID: "200000001"}},
		}
		switch i {
		case 0:
			visit.ID, visit.Path = plainPathID, "/search"
		case 1:
			visit.ID = tokenPathID
		}
		event, access := visit.WAFEvent(), visit.AccessLog()
		var signatures []any
		for _, context := range []string{"parameter (NAME)", "header (NAME)", "cookie (NAME)", "url", "body"} {
			before := p.secret()
			signatures = append(signatures, sim.Doc{
				"id": "200000001", "context": p.fill(context), "state": "Enabled",
				"matching_info": fmt.Sprintf("Matched %d characters on offset %d against value: '%s'. ", len(tripped), len(before), before+tripped+p.secret()),
			})
		}
		event["signatures"] = signatures
		user := p.fill("Cookie-NAME-SECRET")
		for _, record := range []sim.Doc{event, access} {
			maps.Copy(record, p.doc(t, `{"req_headers":"{\"NAME\":\"SECRET\",\"Cookie\":\"NAME=SECRET\"}","req_body":"NAME=SECRET",
				"referer":"https://planted.example.comPATH?NAME=SECRET","user":"`+user+`"}`))
		}
		value := p.secret()
		api := maps.Clone(event)
		maps.Copy(api, p.doc(t, `{"sec_event_type":"api_sec_event","signatures":[],"violations":[{"property":"Query Parameter","field":"NAME",
			"value":"`+value+`","description":"the value `+value+` is not \"SECRET\": SECRET"}]}`))
		remark := maps.Clone(access)
		maps.Copy(remark, p.doc(t, `{"summary_msg":"`+user+` asked for PATH","description":"`+user+` asked for PATH?NAME=SECRET"}`))

		tenant.AddRecords(sim.Events, "prod", event, api)
		tenant.AddRecords(sim.AccessLogs, "prod", access)
		tenant.AddRecords(sim.Incidents, "prod", remark)
		tenant.AddRecords(sim.SuspiciousUsers, "prod", remark)
		tenant.AddRecords(sim.AuditLogs, "prod", p.doc(t, `{"method":"PUT","req_path":"/api/config/namespaces/prod/http_loadbalancers/planted",
			"req_body":"{\"spec\":{\"more_option\":{\"request_headers_to_add\":[{\"name\":\"NAME\",\"value\":\"SECRET\"}]}}}","rsp_body":"SECRET"}`))
	}
}

// argumentValues has, by an argument's name, values that reach what is planted. An
// entry for "tool.argument" comes first.
var argumentValues = map[string][]any{
	"load_balancer": {"planted"}, "ip": {plantedIP}, "client": {plantedIP}, "url": {"http://planted.example.com/beta", "http://planted.example.com/api"},
	"request_id": {plainPathID, tokenPathID}, "group_by": {"path", "domain"}, "view": {"spec", "referrers"},
	"kind": {"http_loadbalancer", "service_policy", "healthcheck", "route"}, "name": {"planted", "planted-waf", "spare-waf"},
	"signatures": {"200002147", "sql"},
	"mode":       {"blocking"}, "rule_name": {"old", "by-user"}, "add": {[]string{"192.0.2.77"}}, "ttl": {"1h"}, "app_firewall": {"spare-waf"},

	"plan_create_object.kind": {"app_firewall"}, "plan_create_object.name": {"new"}, "plan_create_object.namespace": {"prod"},
	"plan_create_object.spec":                {sim.Doc{"blocking": sim.Doc{}}},
	"plan_add_waf_exclusion_rule.request_id": {plainPathID, tokenPathID}, "widen": {true}, "plan_tune_firewall.then_block": {true},

	"plan_add_rule.action": {"deny", "log"}, "plan_add_rule.path": {"/beta"}, "plan_add_rule.load_balancer": {"planted"},
	"plan_fix_finding.finding": {"ip-reputation-off"},

	"plan_set_rate_limit.limit": {5}, "per": {"minute"}, "rules": {"old", "by-user"}, "plan_attach_service_policy.name": {"planted"}, "detach": {true},
}

// callsOf returns every combination of values for a tool's required arguments, alone
// and with each value of one optional argument.
func callsOf(t tool.Tool) []servertest.Args {
	required, optional := []servertest.Args{{}}, []servertest.Args{{}}
	with := func(calls []servertest.Args, more []servertest.Args) (all []servertest.Args) {
		for _, call := range calls {
			for _, extra := range more {
				all = append(all, maps.Clone(call))
				maps.Copy(all[len(all)-1], extra)
			}
		}
		return all
	}
	for _, field := range reflect.VisibleFields(t.Arguments) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		values, own := argumentValues[t.Name+"."+name]
		if !own {
			values = argumentValues[name]
		}
		var choices []servertest.Args
		for _, value := range values {
			choices = append(choices, servertest.Args{name: value})
		}
		if name != "" && (options == "" || own) {
			required = with(required, choices)
		} else {
			optional = append(optional, choices...)
		}
	}
	return with(required, optional)
}

// useEveryTool returns what each tool answered. Every plan is applied and reverted.
func useEveryTool(t *testing.T, s *servertest.Server) map[string]string {
	t.Helper()
	answers, worked := map[string]string{}, map[string]bool{}
	call := func(name string, args servertest.Args) (gjson.Result, bool) {
		text, failed := s.Call(name, args)
		answers[name] += text + "\n"
		worked[name] = worked[name] || !failed
		return gjson.Parse(text), !failed
	}
	for _, each := range tools.All() {
		for _, args := range callsOf(each) {
			planned, ok := call(each.Name, args)
			if !ok || !each.Writes() {
				continue
			}
			call(tools.ApplyPlan, servertest.PlanID(planned))
			if revert, ok := call("plan_revert", servertest.PlanID(planned)); ok {
				call(tools.ApplyPlan, servertest.PlanID(revert))
			}
		}
	}
	for _, each := range tools.All() {
		if !worked[each.Name] {
			t.Errorf("%s never succeeded, so nothing is known of it: add its arguments to argumentValues. It said: %.600s", each.Name, answers[each.Name])
		}
	}
	return answers
}

// storedFiles returns the text of every file below dir.
func storedFiles(t *testing.T, dir string) (text string) {
	t.Helper()
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		text += string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

//proves:hide-values secrets: What a visitor entered is in no result, dialog, audit line, span or record, whatever its name
func TestNoPlantedSecretComesOut(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	for seed := range *leakSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, tenant := &planter{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}, sim.New()
			p.plantObjects(t, tenant)
			p.plantRecords(t, tenant)

			var mu sync.Mutex
			var spans strings.Builder
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				_, _ = io.Copy(&spans, r.Body)
			}))
			defer collector.Close()
			state := t.TempDir()
			s := servertest.New(t, tenant, servertest.Namespaces("prod"), func(s *servertest.Setup) { s.OTLPEndpoint, s.StateDir = collector.URL, state })

			outputs := useEveryTool(t, s)
			s.Stop()
			mu.Lock()
			defer mu.Unlock()
			outputs["a dialog"], outputs["the log"], outputs["a span"], outputs["a file"] = strings.Join(s.Dialogs(), "\n"), s.Stderr(), spans.String(), storedFiles(t, state)

			for _, where := range slices.Sorted(maps.Keys(outputs)) {
				for _, form := range p.forms {
					if i := strings.Index(outputs[where], form); i >= 0 {
						t.Errorf("%s let out %s after %q", where, form, outputs[where][max(0, i-120):i])
						break
					}
				}
			}
			// An output that held nothing would pass for the wrong reason.
			for where, sign := range map[string]string{
				"query_security_events": tripped, "get_object": "send_payload", "a dialog": "planted", "the log": "apply_plan", "a span": "apply_plan", "a file": "format_version",
			} {
				mentions(t, outputs[where], sign)
			}
		})
	}
}

func TestAnOperatorCanAskForVisitorsValues(t *testing.T) {
	t.Parallel()
	event := sim.Visit{Query: "street=12+O'Brien+Rd&pw=Hunter2x91&card=4111111111111111&data=%7B%22password%22%3A%22Hunter2x91%22%7D"}.WAFEvent()
	event["signatures"] = []sim.Doc{
		{"context": "parameter (street)", "matching_info": "Matched 2 characters on offset 11 against value: 'street=12 O'Brien Rd'. "},
		{"context": "parameter (pw)", "matching_info": "Matched 2 characters on offset 3 against value: 'pw=Hunter2x91'. "},
		{"context": "parameter (data)", "matching_info": `Matched 2 characters on offset 18 against value: 'data={"password":"Hunter2x91"}'. `},
	}
	for setting, want := range map[string]struct{ street, match string }{"": {"[masked]", "99 a«'B»aaaa aa"}, "true": {"12+O'Brien+Rd", "12 O«'B»rien Rd"}} {
		tenant := sim.New()
		tenant.AddRecords(sim.Events, "prod", event)
		s := servertest.New(t, tenant, servertest.Namespaces("prod"), func(s *servertest.Setup) { s.ShowValues = setting })
		holds(t, s.OK("query_security_events", servertest.Args{}).Get("items.0"),
			"params", "street="+want.street+"&pw=[masked]&card=[masked]&data=[masked]",
			"signatures.0.match", "street="+want.match, "signatures.1.match", "", "signatures.2.match", "")
	}
}
