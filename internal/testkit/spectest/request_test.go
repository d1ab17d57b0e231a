package spectest

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const (
	config   = "/api/config/namespaces/prod/"
	balancer = config + "http_loadbalancers/shop"
	events   = "/api/data/namespaces/prod/app_security/events"
	access   = "/api/data/namespaces/prod/access_logs/aggregation"
	audit    = "/api/data/namespaces/prod/audit_logs"
)

func TestCheckRequestAcceptsWhatXCAccepts(t *testing.T) {
	Dir(t)
	for _, r := range []struct{ method, target, body string }{
		{"GET", "/api/web/custom/namespaces/system/whoami", ""},
		{"GET", "/api/web/namespaces", ""},
		{"GET", config + "service_policys?report_fields", ""},
		{"GET", config + "routes/a%2Fb", ""},
		{"GET", "https://localhost" + balancer + "?response_format=GET_RSP_FORMAT_FOR_REPLACE", ""},
		{"GET", "/api/config/dns/namespaces/system/dns_zones/example.com", ""},
		{"GET", "/api/data/namespaces/prod/alerts?inactive=false", ""},
		{"PUT", balancer, `{"metadata":{"name":"shop","labels":{"a":"b"}},"resource_version":"7","spec":{"disable_waf":null,
			"app_firewall":{"kind":"app_firewall","name":"w","tenant":"t"},"waf_exclusion_rules":[{"metadata":{"name":"r","disable":false}}]}}`},
		{"POST", config + "ip_prefix_sets", `{"spec":{"prefix":["192.0.2.0/24"],"ipv6_prefixes":[{"ipv6_prefix":"2001:db8::/48"}]}}`},
		{"POST", events, `{"limit":500,"sort":"ASCENDING","aggs":{"a":{"date_aggregation":{"step":"24h","sub_aggs":{"b":{"field_aggregation":{"field":"URI","topk":100}}}}}}}`},
		{"POST", events + "/scroll", `{"namespace":"prod","scroll_id":"x"}`},
		{"POST", access, `{"aggs":{"a":{"cardinality_aggregation":{"field":"REQ_PATH"}}}}`},
	} {
		t.Run(r.method+" "+r.target, func(t *testing.T) {
			t.Parallel()
			if err := CheckRequest(r.method, r.target, []byte(r.body)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestCheckRequestRefusesBadRequests(t *testing.T) {
	Dir(t)
	for _, r := range []struct{ method, target, body, want string }{
		{"GET", config + "service_policies", "", "no such operation"},
		{"PATCH", balancer, "{}", "no such operation"},
		{"GET", "/api/config/namespaces//routes", "", "no such operation"},
		{"GET", config + "routes?limit=5", "", "?limit: unknown query parameter"},
		{"GET", balancer + "?response_format=REPLACE", "", "not in the enum"},
		{"GET", config + "routes?label_filter=a&label_filter=b", "", "more than once"},
		{"GET", "/api/data/namespaces/prod/alerts?inactive=maybe", "", "want boolean"},
		{"GET", balancer, "{}", "takes no body"},
		{"PUT", balancer, "", "not one JSON object"},
		{"PUT", balancer, "{}{}", "not one JSON object"},
		{"PUT", balancer, `{"spec":{"enable_waf":{}}}`, "body.spec.enable_waf: unknown member"},
		{"PUT", balancer, `{"spec":{"disable_waf":{"really":true}}}`, "really: unknown member"},
		{"PUT", balancer, `{"spec":{"disable_waf":true}}`, "want object"},
		{"PUT", balancer, `{"spec":{"disable_waf":{},"app_firewall":{"name":"w"}}}`, "app_firewall and disable_waf are in one oneof"},
		{"PUT", balancer, `{"spec":{"blocked_clients":[{"as_number":"64500"}]}}`, "blocked_clients[0].as_number: is of type string"},
		{"PUT", balancer, `{"spec":{"blocked_clients":[{"expiration_timestamp":"tomorrow"}]}}`, "RFC 3339"},
		{"PUT", balancer, `{"spec":{"waf_exclusion_rules":[{"methods":["FETCH"]}]}}`, "not in the enum"},
		{"PUT", balancer, `{"resource_version":7}`, "want string"},
		{"PUT", config + "app_firewalls/w", `{"spec":{"blocking":{},"use_loadbalancer_setting":{}}}`, "one oneof"},
		{"POST", config + "app_firewalls", `{"resource_version":"7"}`, "unknown member"},
		{"POST", events, `{"limit":501}`, "501 is not from 0 to 500"},
		{"POST", events, `{"aggs":{"a":{}}}`, "exactly one"},
		{"POST", events, `{"aggs":{"a":{"field_aggregation":{"field":"REQ_PATH"}}}}`, "not in the enum"},
		{"POST", events, `{"aggs":{"a":{"field_aggregation":{"topk":5}}}}`, "field: is required"},
		{"POST", events, `{"aggs":{"a":{"field_aggregation":{"field":"URI","topk":101}}}}`, "101 is not"},
		{"POST", events, `{"aggs":{"a":{"date_aggregation":{"step":"1d"}}}}`, `"1d" is not`},
		{"POST", events, `{"aggs":{"a":{"field_aggregation":{"field":"URI","sub_aggs":{"b":{"field_aggregation":{"field":"ASN"}}}}}}}`, "allowed here"},
		{"POST", access, `{"aggs":{"a":{"field_aggregation":{"field":"URI"}}}}`, "not in the enum"},
		{"POST", audit, `{"aggs":{"a":{"cardinality_aggregation":{"field":"USER"}}}}`, "allowed here"},
	} {
		if err := CheckRequest(r.method, r.target, []byte(r.body)); err == nil || !strings.Contains(err.Error(), r.want) {
			t.Errorf("%s %s %s: got %v, want %q", r.method, r.target, r.body, err, r.want)
		}
	}
}

func TestCheckReplaceForgivesOnlyOldFaults(t *testing.T) {
	Dir(t)
	before := []byte(`{"spec":{"retired":1,"blocked_clients":[{"old":1}]}}`)
	for body, ok := range map[string]bool{
		`{"spec":{"retired":1,"blocked_clients":[{"as_number":1},{"old":1}]}}`: true,
		`{"spec":{"retired":1,"blocked_clients":[{"old":1},{"old":1}]}}`:       false,
		`{"spec":{"retired":1,"invented":1}}`:                                  false,
	} {
		if err := CheckReplace("PUT", balancer, []byte(body), before); (err == nil) != ok {
			t.Errorf("%s: got %v, want accepted = %v", body, err, ok)
		}
	}
}

func TestEveryRealBalancerCanBeSentBack(t *testing.T) {
	for name, capture := range Real(t, "http_loadbalancer/*.json") {
		var object struct {
			Spec        json.RawMessage
			ReplaceForm struct{ Spec json.RawMessage } `json:"replace_form"`
		}
		if err := json.Unmarshal(capture, &object); err != nil {
			t.Fatal(name, err)
		}
		if object.ReplaceForm.Spec != nil {
			object.Spec = object.ReplaceForm.Spec
		}
		if object.Spec == nil {
			object.Spec = capture // published as a bare spec
		}
		stored := []byte(`{"spec":` + string(object.Spec) + `}`)
		if err := CheckReplace("PUT", balancer, stored, stored); err != nil {
			t.Error(name, err)
		}
	}
}

func TestAbsentFolderFailsOnlyWhenRequired(t *testing.T) {
	defer func(dir string) { shared = dir }(shared)
	shared = ""
	for value, want := range map[string]error{"": nil, "1": errAbsent} {
		t.Setenv("REQUIRE_SHARED", value)
		if err := CheckRequest("GET", "/nowhere", nil); !errors.Is(err, want) {
			t.Errorf("REQUIRE_SHARED=%s: got %v, want %v", value, err, want)
		}
	}
}
