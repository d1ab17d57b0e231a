package catalog

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
)

func decode(t *testing.T, text string) any {
	t.Helper()
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// expect fails unless err holds want, or is nil when want is empty.
func expect(t *testing.T, input string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%.200s: got %v, want %q", input, err, want)
	}
}

func TestCheck(t *testing.T) {
	var (
		balancer  = HTTPLoadBalancer.Schema()
		client    = balancer.Member("blocked_clients").Item()
		exclusion = WAFExclusionPolicy.Schema().Member("waf_exclusion_rules").Item()
		signature = exclusion.Member("app_firewall_detection_control").Member("exclude_signature_contexts").Item()
		firewall  = AppFirewall.Schema()
		policy    = ServicePolicy.Schema()
		prefixes  = IPPrefixSet.Schema()
		probe     = Healthcheck.Schema().Member("http_health_check")
	)
	rule := func(members string) string { return `{"metadata":{"name":"r"},` + members + `}` }
	expiring := func(days int) string {
		return rule(`"as_number":64500,"expiration_timestamp":"` + time.Now().AddDate(0, 0, days).Format(time.RFC3339) + `"`)
	}
	for _, c := range []struct {
		schema      *Schema
		value, want string
	}{
		{firewall, `{"blocking":{},"monitoring":null}`, ""},
		{firewall, `{"detection_settings":{}}`, ""},
		{firewall, `{"blockng":{}}`, `unknown member "blockng"; did you mean blocking?`},
		{balancer, `{"enable_waf":{}}`, "allowed is disable_waf"},
		{firewall, `{"blocking":true}`, "blocking: must be the empty object {}, not true"},
		{firewall, `{"blocking":{"on":1}}`, "this object must be empty"},
		{firewall, `{"blocking":{},"use_loadbalancer_setting":{}}`, "blocking and use_loadbalancer_setting exclude each other"},
		{firewall, `[]`, "must be an object, not a list"},

		{policy, `{}`, "needs one of allow_all_requests,"},
		{policy, `{"deny_list":{"country_list":["us"]}}`, "is COUNTRY_US"},
		{policy, `{"rule_list":{"rules":[null]}}`, "rule_list.rules[0]: must not be null"},
		{policy, `{"rule_list":{"rules":[` + rule(`"spec":{}`) + `]}}`, "rules[0].spec.waf_action: is required"},
		{policy, `{"rule_list":{"rules":[` + rule(`"spec":{"action":"BLOCK"}`) + `]}}`, `rule_list.rules[0].spec.action: unknown value "BLOCK"; allowed: DENY, ALLOW`},

		{exclusion, rule(`"exact_value":"shop.example.com","path_regex":"^/a$","methods":[],"expiration_timestamp":null`), ""},
		{exclusion, `{"any_path":{}}`, "metadata: is required"},
		{exclusion, `{"metadata":{"name":""}}`, "metadata.name: must not be empty"},
		{exclusion, `{"metadata":{"name":"My Rule"}}`, "lower-case"},
		{exclusion, `{"metadata":{"name":"r\n"}}`, "lower-case"},
		{exclusion, `{"metadata":{"name":"r","description":"` + strings.Repeat("é", 256) + `"}}`, ""},
		{exclusion, `{"metadata":{"name":"r","description":"` + strings.Repeat("e", 257) + `"}}`, "at most 256 characters"},
		{exclusion, rule(`"exact_value":"*.example.com"`), "host name"},
		{exclusion, rule(`"path_prefix":""`), "starts with /"},
		{exclusion, rule(`"path_prefix":"/a b"`), "no space"},
		{exclusion, rule(`"path_regex":"("`), "regular expression"},
		{exclusion, rule(`"methods":["GET","GET"]`), "methods: items 0 and 1 are the same"},
		{exclusion, rule(`"expiration_timestamp":"2030-01-01"`), "RFC 3339"},
		{exclusion, rule(`"expiration_timestamp":""`), "RFC 3339"},

		{signature, `{}`, ""},
		{signature, `{"signature_id":0}`, ""},
		{signature, `{"signature_id":200000001}`, ""},
		{signature, `{"signature_id":200000000}`, "must be 0 or an integer from 200000001 to 299999999"},
		{signature, `{"signature_id":200000001.5}`, "must be 0 or"},
		{signature, `{"signature_id":"200000001"}`, "must be an integer, not the string"},

		{client, expiring(364), ""},
		{client, expiring(366), "at most 365 days"},
		{client, rule(`"ipv6_prefix":"2001:db8::/48","actions":[]`), ""},
		{client, rule(`"ip_prefix":"2001:db8::/48"`), "IPv4 prefix"},
		{client, rule(`"as_number":0`), "from 1 to 401308"},
		{client, rule(`"ip_prefix":null`), "needs one of"},

		{prefixes, `{"ipv6_prefixes":[{"ipv6_prefix":"2001:db8::/32"}],"prefix":["192.0.2.0/24"]}`, ""},
		{prefixes, `{"ipv6_prefix":["192.0.2.0/24"]}`, "IPv6 prefix"},
		{prefixes, `{"ipv4_prefixes":["192.0.2.0/24"]}`, "ipv4_prefixes[0]: must be an object"},
		{prefixes, `{"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.0/24","description":"` + strings.Repeat("é", 33) + `"}]}`, "at most 64 bytes"},

		{probe, `{"path":"/","headers":{"x-any":"1"},"expected_status_codes":["200-299"],"expected_response":""}`, ""},
		{probe, `{"path":"/","headers":{"x-any":1}}`, `headers["x-any"]: must be a string`},
		{probe, `{"path":"/","expected_status_codes":["2xx"]}`, "200-299"},
		{probe, `{"path":"/","use_http2":"yes"}`, "must be a boolean"},
		{schemaOf(&data.Node{Type: data.String, Rules: data.Rules{Pattern: "^a+$"}}), `"ab"`, "must match ^a+$"},
		{schemaOf(&data.Node{Type: data.String, Rules: data.Rules{Format: "port_range"}}), `"90-80"`, "a port or a range"},
	} {
		expect(t, c.value, c.schema.Check(decode(t, c.value)), c.want)
	}
}

func TestCheckOwnLooksAtOneLevel(t *testing.T) {
	balancer, rules := HTTPLoadBalancer.Schema(), WAFExclusionPolicy.Schema().Member("waf_exclusion_rules")
	for _, c := range []struct {
		schema      *Schema
		value, want string
	}{
		{balancer, `{"retired":1,"app_firewall":{"nonsense":1}}`, ""},
		{balancer, `{"disable_waf":{},"app_firewall":{}}`, "exclude each other"},
		{rules, `[{"old":1},{"old":2}]`, ""},
		{rules, `[]`, "must not be empty"},
		{rules, `[{"metadata":{"name":"a"}},{"metadata":{"name":"a"},"any_path":{}}]`, `both named "a"`},
		{rules, `[` + strings.Repeat(`{},`, 256) + `{}]`, "at most 256 items, not 257"},
	} {
		expect(t, c.value, c.schema.CheckOwn(decode(t, c.value)), c.want)
	}
}

func TestErrorsQuoteLittleAndStayOnOneLine(t *testing.T) {
	huge := strings.Repeat("x\n", 1<<19)
	for _, v := range []any{huge, map[string]any{huge: 1}, map[string]any{"algo": huge}} {
		if text := ServicePolicy.Schema().Check(v).Error(); len(text) > 400 || strings.Contains(text, "\n") {
			t.Errorf("%d bytes: %.500s", len(text), text)
		}
	}
}

func TestSchemaDescribesMembers(t *testing.T) {
	balancer := HTTPLoadBalancer.Schema()
	if got, want := AppFirewall.Schema().Siblings("blocking"), []string{"monitoring", "use_loadbalancer_setting"}; !slices.Equal(got, want) {
		t.Errorf("siblings of blocking are %v, want %v", got, want)
	}
	if got := balancer.Siblings("domains"); len(got) != 0 {
		t.Errorf("domains has siblings %v", got)
	}
	if got := balancer.Member("blocked_clients").MaxItems(); got != 256 {
		t.Errorf("at most %d blocked clients, want 256", got)
	}
	if got := balancer.Member("waf_exclusion_rules").Item().Member("methods").Item().Enum(); !slices.Contains(got, "PATCH") {
		t.Errorf("methods are %v", got)
	}
	if Healthcheck.Schema().Member("http_health_check").Member("headers").IsObject() || !balancer.Member("disable_waf").IsObject() {
		t.Error("a marker is an object with known members, and a map is not")
	}
}

func TestNilSchemaKnowsNothing(t *testing.T) {
	s := OriginPool.Schema().Member("a").Item()
	if s != nil || s.IsList() || s.IsObject() || s.MaxItems() != 0 || len(s.Members())+len(s.Enum())+len(s.Siblings("a")) != 0 || s.Check(1) != nil {
		t.Error("a nil schema claims to know something")
	}
}

func TestRealSpecsOfCreatableKindsPass(t *testing.T) {
	refused := map[string]string{
		// A console export with the read-only references to XC's generated rules.
		"service_policy/2022-api-group-rules.json": "rules: must be empty",
		// The API requires a limit, and a limiter without one would do nothing.
		"rate_limiter/get-empty.json": "limits: must not be empty",
	}
	for name, capture := range spectest.Real(t, "*/*.json") {
		k := Kind(path.Dir(name))
		if !k.Creatable() {
			continue
		}
		object, _ := decode(t, string(capture)).(map[string]any)
		if object["spec"] == nil {
			t.Fatalf("%s has no spec", name)
		}
		expect(t, name, k.Schema().Check(object["spec"]), refused[name])
		body := canonical(map[string]any{"spec": object["spec"]})
		expect(t, name, spectest.CheckRequest(k.Create().Method(), k.Create().Path("prod", ""), []byte(body)), "")
	}
}
