package terraform_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// resource returns the HCL of an object prod/shop with some more arguments.
func resource(kind, arguments string) string {
	return fmt.Sprintf("resource \"volterra_%s\" \"shop\" {\nname = \"shop\"\nnamespace = \"prod\"\n%s\n}", kind, strings.ReplaceAll(arguments, ";", "\n"))
}

func decode(t testing.TB, text string) object.Doc {
	t.Helper()
	var doc object.Doc
	if err := object.Decode([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func remarks(all []terraform.Remark) string {
	var lines []string
	for _, remark := range all {
		lines = append(lines, remark.Argument+": "+remark.Text)
	}
	return strings.Join(lines, "\n")
}

// holdsOrEmpty reports whether text holds part, or both are empty.
func holdsOrEmpty(text, part string) bool {
	return strings.Contains(text, part) && (part != "" || text == "")
}

func TestValuesAreConvertedAsTheProviderSendsThem(t *testing.T) {
	for _, c := range []struct{ name, kind, arguments, spec, warning, unjudged string }{
		{
			name: "markers, booleans and zero values", kind: "http_loadbalancer",
			arguments: `disable_waf = true; round_robin = false; add_location = true; domains = []; https_auto_cert {; port = 0; }`,
			spec:      `{"add_location":true,"disable_waf":{},"https_auto_cert":{}}`,
		},
		{
			name: "two members of a oneof group", kind: "app_firewall", arguments: `monitoring = true; blocking = true`,
			spec: `{"blocking":{}}`, warning: "monitoring: It is ignored, because blocking is set too",
		},
		{
			name: "a misspelt enum", kind: "service_policy", arguments: `rule_list {; rules {; spec {; action = "allow"; }; }; }`,
			spec:    `{"rule_list":{"rules":[{"spec":{"action":"DENY"}}]}}`,
			warning: `rule_list.rules[0].spec.action: "allow" is not one of XC's values, so the provider sends DENY`,
		},
		{
			name: "a misspelt enum in a list", kind: "service_policy", arguments: `deny_list {; country_list = ["KP", "COUNTRY_AQ"]; }`,
			spec: `{"deny_list":{"country_list":["COUNTRY_NONE","COUNTRY_AQ"]}}`, warning: "sends COUNTRY_NONE",
		},
		{
			name: "a single block twice", kind: "service_policy",
			arguments: `deny_list {; country_list = ["COUNTRY_KP"]; default_action_allow = true; }; deny_list {; default_action_deny = true; }`,
			spec:      `{"deny_list":{"country_list":["COUNTRY_KP"],"default_action_deny":{}}}`, warning: "merges these 2",
		},
		{
			name: "a time in another zone", kind: "http_loadbalancer", arguments: `blocked_clients {; expiration_timestamp = "2030-03-01T09:00:00+01:00"; }`,
			spec: `{"blocked_clients":[{"expiration_timestamp":"2030-03-01T08:00:00Z"}]}`,
		},
		{
			name: "names that differ", kind: "service_policy", arguments: `rule_list {; rules {; spec {; mum_action {; none = true; }; }; }; }`,
			spec: `{"rule_list":{"rules":[{"spec":{"mum_action":{"default":{}}}}]}}`,
		},
		{
			name: "an argument that the catalog lacks", kind: "service_policy",
			arguments: `rule_list {; rules {; spec {; waf_action {; waf_in_monitoring_mode = true; }; }; }; }`,
			spec:      `{"rule_list":{"rules":[{"spec":{"waf_action":{"waf_in_monitoring_mode":{}}}}]}}`,
			unjudged:  "waf_action.waf_in_monitoring_mode: This server does not know this argument",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			change := mustRead(t, tftest.File(tftest.Parse(t, resource(c.kind, c.arguments))...)).Changes[0]
			if got := string(object.Encode(change.Sent["spec"])); got != c.spec {
				t.Errorf("the spec is %s, want %s", got, c.spec)
			}
			if got := remarks(change.Warnings); !holdsOrEmpty(got, c.warning) {
				t.Errorf("the warnings are %q, want %q", got, c.warning)
			}
			if got := remarks(change.Unjudged); !holdsOrEmpty(got, c.unjudged) {
				t.Errorf("unjudged are %q, want %q", got, c.unjudged)
			}
		})
	}
}

func TestAnUnlistedTextIsUnjudgedOnlyWhenItChanges(t *testing.T) {
	withBody := func(body string) string {
		return resource("http_loadbalancer", `routes {; direct_response_route {; route_direct_response {; response_body = "`+body+`"; }; }; }`)
	}
	for body, want := range map[string]int{"same": 0, "other": 1} {
		change := mustRead(t, tftest.File(tftest.Update(t, withBody("same"), withBody(body)))).Changes[0]
		if len(change.Unjudged) != want {
			t.Errorf("%s: unjudged are %q", body, remarks(change.Unjudged))
		}
	}
}

func TestTheStoredObjectDiffersOnlyWhereTheMeaningDoes(t *testing.T) {
	for _, c := range []struct{ name, kind, current, arguments, unknown, want string }{
		{
			name: "defaults, zero values and computed members", kind: "http_loadbalancer",
			current: `{"domains":["a.example.com"],"disable_waf":{},"no_challenge":{},"routes":[],"cors_policy":null,"state":"VIRTUAL_HOST_READY",
				"l7_ddos_protection":{"mitigation_block":{},"ddos_policy_none":{}},"https_auto_cert":{"no_mtls":{},"tls_config":{"default_security":{}}}}`,
			arguments: `domains = ["a.example.com"]; https_auto_cert {}`,
		},
		{
			name: "a reference without its tenant and namespace", kind: "http_loadbalancer",
			current: `{"app_firewall":{"tenant":"acme","namespace":"prod","name":"waf"}}`, arguments: `app_firewall {; name = "waf"; }`,
		},
		{
			name: "a secret that XC does not give back", kind: "http_loadbalancer",
			current:   `{"more_option":{"request_headers_to_add":[{"name":"x-key","secret_value":{}}]}}`,
			arguments: `more_option {; request_headers_to_add {; name = "x-key"; secret_value {; clear_secret_info {; url = "string:///c2VjcmV0"; }; }; }; }`,
		},
		{
			name: "a prefix that XC shows in two lists", kind: "ip_prefix_set",
			current: `{"prefix":["192.0.2.0/24"],"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.0/24"}]}`, arguments: `ipv4_prefixes {; ipv4_prefix = "192.0.2.0/24"; }`,
		},
		{
			name: "a group that is left out takes XC's default", kind: "app_firewall", current: `{"blocking":{}}`,
			want: "remove spec.blocking, add spec.monitoring",
		},
		{
			name: "a rule that was added elsewhere", kind: "http_loadbalancer",
			current:   `{"blocked_clients":[{"metadata":{"name":"a","disable":false},"as_number":1,"actions":[]},{"metadata":{"name":"b"},"as_number":2}]}`,
			arguments: `blocked_clients {; metadata {; name = "a"; }; as_number = 1; }`,
			want:      "remove spec.blocked_clients",
		},
		{
			name: "an unknown value is not taken for unset", kind: "http_loadbalancer",
			current:   `{"blocked_clients":[{"metadata":{"name":"a"},"ip_prefix":"192.0.2.1/32"}]}`,
			arguments: `blocked_clients {; metadata {; name = "a"; }; }; blocked_clients {; metadata {; name = "new"; }; }`,
			unknown:   `{"blocked_clients":[{"ip_prefix":true},{"ip_prefix":true}]}`,
		},
		{name: "an unknown choice", kind: "app_firewall", current: `{"blocking":{}}`, unknown: `{"monitoring":true}`},
		{
			name: "an unknown list of blocks", kind: "http_loadbalancer",
			current: `{"trusted_clients":[{"metadata":{"name":"a"},"as_number":1}]}`, unknown: `{"trusted_clients":true}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			planned := tftest.Parse(t, resource(c.kind, c.arguments))[0]
			if c.unknown != "" {
				planned.Change.AfterUnknown = decode(t, c.unknown)
			}
			change := mustRead(t, tftest.File(planned)).Changes[0]
			if (c.unknown != "") != (len(change.Unjudged) > 0) {
				t.Errorf("unjudged are %q", remarks(change.Unjudged))
			}
			current := decode(t, `{"metadata":{"name":"shop","namespace":"prod","description":"","labels":{"ves.io/app_type":"x"}},"spec":`+c.current+`}`)
			var got []string
			for _, difference := range diff.Compute(current, change.Stored(current)) {
				got = append(got, fmt.Sprint(difference.Op, " ", difference.Path))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestResourcesBecomeOneChangeForEachObject(t *testing.T) {
	firewall := resource("app_firewall", "blocking = true")
	replace := func(after string) tftest.Resource {
		replaced := tftest.Update(t, firewall, after)
		replaced.Change.Actions = []string{"delete", "create"}
		return replaced
	}
	withActions := func(text string, actions ...string) tftest.Resource {
		planned := tftest.Parse(t, text)[0]
		planned.Change.Actions = actions
		return planned
	}
	twin := tftest.Parse(t, firewall)[0]
	twin.Address = "volterra_app_firewall.twin"
	homeless := tftest.Parse(t, firewall)[0]
	homeless.Change.AfterUnknown = object.Doc{"namespace": true}

	for name, c := range map[string]struct {
		resources []tftest.Resource
		want      string
	}{
		"a new name":               {[]tftest.Resource{replace(strings.Replace(firewall, `name = "shop"`, `name = "v2"`, 1))}, "[destroy shop create v2] 0 unjudged, 0 unrelated"},
		"the same name":            {[]tftest.Resource{replace(firewall)}, "[update shop] 0 unjudged, 0 unrelated"},
		"two resources for one":    {[]tftest.Resource{tftest.Destroy(t, firewall), twin}, "[update shop] 1 unjudged, 0 unrelated"},
		"nothing sent":             {[]tftest.Resource{withActions(firewall, "no-op"), withActions(firewall, "forget")}, "[] 0 unjudged, 0 unrelated"},
		"no bearing on protection": {tftest.Parse(t, resource("healthcheck", "")+"\nresource \"aws_instance\" \"a\" {}"), "[] 0 unjudged, 2 unrelated"},
		"a kind with no model":     {tftest.Parse(t, resource("user_identification", "")), "[] 1 unjudged, 0 unrelated"},
		"F5's other providers": {
			tftest.Parse(t, `resource "f5xc_app_firewall" "a" {}`+"\n"+`resource "xcsh_route" "a" {}`+"\n"+`resource "f5xc_healthcheck" "a" {}`),
			"[] 2 unjudged, 1 unrelated",
		},
		"a namespace goes":     {[]tftest.Resource{tftest.Destroy(t, resource("namespace", ""))}, "[] 1 unjudged, 0 unrelated"},
		"an unknown namespace": {[]tftest.Resource{homeless}, "[] 1 unjudged, 0 unrelated"},
	} {
		plan := mustRead(t, tftest.File(c.resources...))
		changes := []string{}
		unjudged := len(plan.Unjudged)
		for _, change := range plan.Changes {
			changes = append(changes, string(change.Action), change.Target.Name)
			unjudged += len(change.Unjudged)
		}
		if got := fmt.Sprintf("%v %d unjudged, %d unrelated", changes, unjudged, plan.Unrelated); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAComputedNameIsFollowedThroughModules(t *testing.T) {
	firewall := tftest.Parse(t, resource("app_firewall", ""))[0]
	firewall.ModuleAddress = `module.waf["eu"]`
	firewall.Address = firewall.ModuleAddress + "." + firewall.Address
	firewall.Change.AfterUnknown = object.Doc{"name": true}
	site := tftest.Parse(t, resource("http_loadbalancer", "app_firewall {}"))[0]
	site.ModuleAddress = "module.site"
	site.Address = site.ModuleAddress + "." + site.Address
	site.Change.AfterUnknown = decode(t, `{"app_firewall":[{"name":true}]}`)

	for references, want := range map[string]string{
		`"module.waf[\"eu\"].name", "module.waf[\"eu\"]", "module.waf"`: "not-yet-named.1",
		`"module.waf[\"eu\"].name", "random_id.suffix.hex"`:             "",
	} {
		file := decode(t, string(tftest.File(firewall, site)))
		file["configuration"] = decode(t, `{"root_module":{"module_calls":{
			"waf":{"module":{"outputs":{"name":{"expression":{"references":["volterra_app_firewall.shop.name","volterra_app_firewall.shop"]}}}}},
			"site":{"expressions":{"waf":{"references":[`+references+`]}},"module":{"resources":[
				{"address":"volterra_http_loadbalancer.shop","expressions":{"app_firewall":[{"name":{"references":["var.waf"]}}]}}]}}}}}`)
		changes := mustRead(t, object.Encode(file)).Changes
		got := object.At[string](changes[1].Sent, "spec", "app_firewall", "name")
		if got != want || changes[0].Target.Name != "not-yet-named.1" || (want == "") != (len(changes[1].Unjudged) == 1) {
			t.Errorf("%s: the site refers to %q, want %q; unjudged: %s", references, got, want, remarks(changes[1].Unjudged))
		}
	}
}

func TestSecretsAreMaskedInEverySpelling(t *testing.T) {
	planned := tftest.Parse(t, resource("http_loadbalancer", `trusted_clients {; ip_prefix = "192.0.2.77/32"; };`+
		`trusted_clients {; as_number = 4321; }; trusted_clients {; http_header {; headers {; name = "x-key"; exact = "un\"marked value"; }; }; }`))[0]
	planned.Change.AfterSensitive = decode(t, `{"trusted_clients":[{"ip_prefix":true},true,{}]}`)
	mask := mustRead(t, tftest.File(planned)).Secrets.Masker()

	got := mask(`192.0.2.77/32, 192.0.2.77, AS4321, un"marked value, un\"marked value; x-key, 192.0.2.9`)
	if want := `[masked], [masked], [masked], [masked], [masked]; x-key, 192.0.2.9`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzAnyFileIsConvertedOrRefused(f *testing.F) {
	site := tftest.Update(f, resource("http_loadbalancer", "disable_waf = true"), resource("http_loadbalancer",
		`app_firewall {; name = "waf"; }; routes {; simple_route {; http_method = "get"; }; }; labels = {a = "b"}`))
	site.Change.AfterUnknown = decode(f, `{"name":true,"routes":[{"simple_route":[{"path":true}]}],"domains":true}`)
	site.Change.AfterSensitive = decode(f, `{"labels":true}`)
	f.Add(tftest.File(site))
	f.Add(tftest.File(tftest.Parse(f, resource("active_service_policies", `policies {; name = "a"; }`))...))
	f.Fuzz(func(t *testing.T, file []byte) {
		plan, err := terraform.Read(bytes.NewReader(file))
		if err != nil {
			return
		}
		plan.Secrets.Masker()("text")
		for _, change := range plan.Changes {
			stored := change.Stored(change.Expected(nil))
			if again := change.Stored(stored); !object.Equal(stored, again) && len(change.Unjudged) == 0 {
				t.Errorf("a second apply changes %s into %s", object.Encode(stored), object.Encode(again))
			}
		}
	})
}
