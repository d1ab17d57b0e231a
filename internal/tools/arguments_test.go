package tools_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

// OpenAI's API refuses an object without properties. Gemini's also refuses one whose
// properties are empty, a list of types, an enum of anything but strings, and any
// keyword outside its part of OpenAPI.
func TestSchemasAreOnesThatEveryModelAPITakes(t *testing.T) {
	var check func(path string, schema gjson.Result)
	check = func(path string, schema gjson.Result) {
		for keyword := range schema.Map() {
			if !slices.Contains([]string{"type", "description", "properties", "required", "items", "enum"}, keyword) {
				t.Errorf("%s has %s", path, keyword)
			}
		}
		kind, properties := schema.Get("type").Str, schema.Get("properties").Map()
		switch {
		case kind == "", kind == "object" && len(properties) == 0, kind != "string" && schema.Get("enum").Exists():
			t.Errorf("%s is %s", path, schema.Raw)
		case kind == "array":
			check(path+"[]", schema.Get("items"))
		}
		for name, property := range properties {
			check(path+"."+name, property)
		}
	}
	for _, each := range tools.All() {
		text, err := json.Marshal(each.Schema())
		if err != nil {
			t.Fatal(err)
		}
		check(each.Name, gjson.ParseBytes(text))
	}
}

// printedValues calls visit with each value in a record, and its path without indexes.
func printedValues(path string, value gjson.Result, visit func(path, value string)) {
	if !value.IsObject() && !value.IsArray() {
		visit(path, value.String())
		return
	}
	value.ForEach(func(key, member gjson.Result) bool {
		printedValues(strings.Trim(path+"."+key.Str, "."), member, visit)
		return true
	})
}

func TestAPrintedValueFindsItsRecordOrSaysWhatWould(t *testing.T) {
	t.Parallel()
	s := company(t)
	for _, path := range []string{"/reset/" + strings.Repeat("9f3b", 8), `/say"hi"`, "/a\u202eb", "/" + strings.Repeat("long-", 60)} {
		s.Tenant.AddRecords(sim.Events, "prod", sim.Doc{
			"time": time.Now().UTC().Format(time.RFC3339), "sec_event_type": "waf_sec_event", "req_path": path, "domain": "Shop.Example.com", "action": "block",
		})
	}
	advice := regexp.MustCompile(`; (?:use op regex with value (.*)|use one of .*|use \w+ instead|give .* instead|filter with field .*)$`)
	for _, name := range []string{"query_security_events", "query_access_logs", "query_security_incidents", "query_suspicious_users", "query_audit_logs", "list_alerts"} {
		filtered := func(field, op, value string) (string, bool) {
			return s.Call(name, servertest.Args{"limit": 1, "filters": []servertest.Args{{"field": field, "op": op, "value": value}}})
		}
		tried, worked := map[string][]string{}, 0
		printedValues("", s.OK(name, servertest.Args{}).Get("items"), func(field, value string) {
			if slices.Contains(tried[field], value) || len(tried[field]) == 4 {
				return
			}
			tried[field] = append(tried[field], value)
			text, refused := filtered(field, "eq", value)
			if instead := advice.FindStringSubmatch(text); refused && instead != nil {
				if instead[1] == "" {
					return
				}
				text, _ = filtered(field, "regex", instead[1])
			}
			if worked++; gjson.Get(text, "total").Int() == 0 {
				t.Errorf("%s with %s %q: %.300s", name, field, value, text)
			}
		})
		if worked == 0 {
			t.Errorf("no value of %s is a filter", name)
		}
	}
}

func TestAnOutcomeIsAFilter(t *testing.T) {
	t.Parallel()
	s := company(t)
	for _, outcome := range []string{"blocked", "would_block"} {
		found := s.OK("query_security_events", servertest.Args{"filters": servertest.Args{"field": "outcome", "value": outcome}})
		holds(t, found, "items.0.outcome", outcome, `items.#(outcome!="`+outcome+`")#`, "[]")
	}
}

func TestEverydayKindsAndThoseOfSystem(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK("get_object", servertest.Args{"kind": "WAF", "name": "shop-waf"}), "kind", "app_firewall")
	mentions(t, s.Fail("list_objects", servertest.Args{"kind": "load balancers"}, fault.InvalidArgument), "http_loadbalancer, tcp_loadbalancer")
	holds(t, s.OK("list_supported_kinds", servertest.Args{"topic": "waf"}), "items.#.kind", `["app_firewall","waf_exclusion_policy"]`)
	for _, kind := range []string{"dns_load_balancer", "dns_lb_pool", "dns_lb_health_check", "network_firewall"} {
		mentions(t, s.Fail("list_objects", servertest.Args{"kind": kind, "namespace": "prod"}, fault.InvalidArgument), "only in namespace system")
	}
}

func TestPlansTakeArgumentsAsPeopleSendThem(t *testing.T) {
	t.Parallel()
	s := company(t)
	block := func(client, ttl string) servertest.Args {
		return servertest.Args{"load_balancer": "hxxps://shop[.]example[.]com", "client": client, "ttl": ttl}
	}
	day := time.Now().UTC().AddDate(0, 0, 3).Truncate(24 * time.Hour)
	mentions(t, s.OK("plan_block_client", block("203.0.113[.]66", day.Format(time.DateOnly))).Raw, "203.0.113.66/32", day.AddDate(0, 0, 1).Format(time.RFC3339))
	mentions(t, s.OK("plan_block_client", block("EXAMPLE-NET(64510)", "an hour")).Raw, "as_number", "64510")
	s.Fail("plan_block_client", block("203.0.113.66 (64510)", "1h"), fault.InvalidArgument)
	s.Fail("plan_block_client", block("203.0.113.66", "2020-01-01"), fault.InvalidArgument)
	s.OK("plan_add_waf_exclusion_rule", servertest.Args{"request_id": sim.FalsePositiveID, "rule": servertest.Args{}, "ttl": "", "load_balancer": nil})

	mentions(t, s.OK("plan_set_waf_mode", servertest.Args{"load_balancer": "api", "mode": "blocking"}).Raw, `"api-waf"`, "wherever that is used")
	mentions(t, s.Fail("plan_set_waf_mode", servertest.Args{"load_balancer": "api", "name": "shop-waf", "mode": "blocking"}, fault.InvalidArgument), "not the one named")
	mentions(t, s.Fail("plan_set_waf_mode", servertest.Args{"load_balancer": "legacy", "mode": "blocking"}, fault.InvalidArgument), "no firewall")
	s.Fail("plan_set_waf_mode", servertest.Args{"mode": "blocking"}, fault.InvalidArgument)
}
