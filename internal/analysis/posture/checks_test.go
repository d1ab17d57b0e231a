package posture_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// flawless is a load balancer with no finding. Each case changes some of its members, and
// null removes one.
const flawless = `"domains":["shop.example.com","api.example.com"],"app_firewall":{"name":"blocking"},
	"https_auto_cert":{"http_redirect":true,"add_hsts":true},
	"cert_state":"CertificateValid","auto_cert_info":{"auto_cert_expiry":"2027-05-01T00:00:00Z"},
	"active_service_policies":{"policies":[{"name":"allow-all"}]},"rate_limit":{"rate_limiter":{"total_number":100}},
	"bot_defense":{},"enable_ip_reputation":{},"client_side_defense":{},"enable_malicious_user_detection":{},"enable_challenge":{},
	"enable_api_discovery":{},"api_specification":{"validation_all_spec_endpoints":{"validation_mode":{"validation_mode_active":{"enforcement_block":{}}}}}`

// others are the specs of the objects that it may refer to, by name. One named "forbidden"
// cannot be read, and any other does not exist.
var others = map[string]string{
	"blocking":   `"blocking":{}`,
	"second":     `"blocking":{}`,
	"monitoring": `"monitoring":{}`,
	"lenient":    `"blocking":{},"detection_settings":{"signature_selection_setting":{"only_high_accuracy_signatures":{}}}`,
	"allow-all":  `"allow_all_requests":{}`,
	"deny-all":   `"deny_all_requests":{}`,
	"deny-admin": `"rule_list":{"rules":[{"metadata":{"name":"admin"},"spec":{"action":"DENY","path":{"prefix_values":["/admin"]}}}]}`,
	"deny-api":   `"server_name":"api.example.com","deny_all_requests":{}`,
	"office":     `"allow_list":{"prefix_list":{"prefixes":["192.0.2.0/24"]},"default_action_deny":{}}`,
	"skip-hook": `"rule_list":{"rules":[{"metadata":{"name":"hook"},
		"spec":{"action":"ALLOW","path":{"prefix_values":["/hook"]},"waf_action":{"waf_skip_processing":{}}}}]}`,
	"skip-all": `"rule_list":{"rules":[{"metadata":{"name":"all"},"spec":{"action":"ALLOW","waf_action":{"waf_skip_processing":{}}}}]}`,
}

func decode(t *testing.T, members string) (doc object.Doc) {
	t.Helper()
	if err := object.Decode([]byte("{"+members+"}"), &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func compile(ref object.Ref, spec object.Doc) *waap.Part {
	return waap.Compile(waap.Object{Ref: ref, Decode: func(view any) error { return object.Convert(spec, view) }})
}

func assess(t *testing.T, kind catalog.Kind, changes string) posture.Report {
	t.Helper()
	spec := decode(t, flawless)
	maps.Copy(spec, decode(t, changes))
	site := waap.NewSite(compile(object.Ref{Kind: kind, Namespace: "prod", Name: "shop"}, spec), func(ref object.Ref) *waap.Part {
		members, exists := others[ref.Name]
		switch {
		case ref.Kind == waap.ActivePolicies:
			return waap.ActiveList(ref.Namespace, nil)
		case ref.Name == "forbidden":
			return waap.Absent(ref, fault.New(fault.UpstreamForbidden, "no role"))
		case !exists:
			return waap.Absent(ref, waap.ErrMissing)
		}
		return compile(ref, decode(t, members))
	})
	return posture.Assess(site, now, math.MaxInt)
}

func policies(names ...string) string {
	return `"active_service_policies":{"policies":[{"name":"` + strings.Join(names, `"},{"name":"`) + `"}]}`
}

func route(options string) string {
	return `"routes":[{"simple_route":{"path":{"prefix":"/upload"},"advanced_options":{` + options + `}}}]`
}

func exclusions(rules ...string) string {
	for i, rule := range rules {
		rules[i] = fmt.Sprintf(`{"metadata":{"name":"rule-%d"},%s}`, i, rule)
	}
	return `"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[` + strings.Join(rules, ",") + `]}}`
}

func trusted(client, action string) string {
	return `"trusted_clients":[{"metadata":{"name":"friend"},` + client + `,"actions":["SKIP_PROCESSING_` + action + `"]}]`
}

func certificate(state, expiry string) string {
	return fmt.Sprintf(`"cert_state":%q,"auto_cert_info":{"auto_cert_expiry":%q,
		"dns_records":[{"name":"_acme-challenge.shop.example.com","type":"CNAME","value":"abc.autocerts.example.net"}]}`, state, expiry)
}

const (
	oneSignature = `"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001,"context":"CONTEXT_BODY"}]}`
	narrow       = `"exact_value":"shop.example.com","path_prefix":"/form",` + oneSignature
	awaited      = "_acme-challenge.shop.example.com CNAME abc.autocerts.example.net"
)

var cases = []struct {
	name, changes string
	// findings are the IDs of all findings, and says is in the first one's sentence.
	findings, says string
	// mode is blocking, and kind an HTTP load balancer, unless they are set.
	mode posture.Mode
	kind catalog.Kind
}{
	{name: "nothing is wrong"},
	{name: "no firewall", changes: `"app_firewall":null`, findings: "waf-none", mode: posture.None},
	{name: "monitoring", changes: `"app_firewall":{"name":"monitoring"}`, findings: "waf-monitoring", mode: posture.Monitoring},
	{name: "an unreadable firewall", changes: `"app_firewall":{"name":"forbidden"}`, findings: "waf-unknown", mode: posture.Unknown},
	{name: "a missing firewall", changes: `"app_firewall":{"name":"gone"}`, findings: "reference-broken", mode: posture.Unknown},
	{name: "fewer signatures", changes: `"app_firewall":{"name":"lenient"}`, findings: "waf-detection-weakened"},
	{name: "a spec that does not decode", changes: `"routes":7`, findings: "waf-unknown", mode: posture.Unknown},

	{name: "a route without the WAF", changes: route(`"disable_waf":{}`), findings: "route-waf-disabled", says: "/upload", mode: posture.Partial},
	{name: "a route that monitors", changes: route(`"app_firewall":{"name":"monitoring"}`), findings: "route-waf-weaker", mode: posture.Partial},
	{name: "a route with its own firewall", changes: route(`"app_firewall":{"name":"second"}`), findings: "route-waf-replaced"},

	{name: "a narrow exclusion", changes: exclusions(narrow)},
	{name: "a broad exclusion", changes: exclusions(oneSignature), findings: "exclusion-broad", says: "every domain"},
	{name: "a shadowed exclusion", changes: exclusions(narrow, narrow), findings: "exclusion-shadowed", says: "rule-0"},
	{name: "an expired exclusion", changes: exclusions(narrow + `,"expiration_timestamp":"2027-01-01T00:00:00Z"`), findings: "exclusion-expired"},
	{name: "a path without the WAF", changes: exclusions(`"path_prefix":"/hook","waf_skip_processing":{}`), findings: "exclusion-skips-waf"},
	{name: "every path without it", changes: exclusions(`"path_regex":"^/(.*)$","waf_skip_processing":{}`), findings: "waf-bypassed", mode: posture.None},
	{name: "a skip for another site's domain", changes: exclusions(`"exact_value":"other.example.com","waf_skip_processing":{}`)},

	{name: "an office skips the WAF", changes: trusted(`"ip_prefix":"192.0.2.0/24"`, "WAF"), findings: "trusted-client-skips-waf"},
	{name: "everyone skips it", changes: trusted(`"ip_prefix":"0.0.0.0/0"`, "WAF"), findings: "waf-bypassed trusted-client-broad", mode: posture.None},
	{name: "a whole network is trusted", changes: trusted(`"as_number":64500`, "BOT"), findings: "trusted-client-broad"},
	{
		name: "an expired block", findings: "client-rule-expired",
		changes: `"blocked_clients":[{"metadata":{"name":"old"},"ip_prefix":"192.0.2.1/32","expiration_timestamp":"2027-01-01T00:00:00Z"}]`,
	},
	{name: "addresses from a header", changes: `"enable_trust_client_ip_headers":{"client_ip_headers":["X-Real-IP"]}`, findings: "client-ip-header-trusted"},

	{name: "no policy is active", changes: `"active_service_policies":null`, findings: "service-policy-none"},
	{name: "a policy behind one that allows all", changes: policies("allow-all", "deny-admin"), findings: "service-policy-unreachable"},
	{name: "a policy skips the WAF for a path", changes: policies("skip-hook", "allow-all"), findings: "service-policy-skips-waf"},
	{name: "a policy skips it for all", changes: policies("skip-all"), findings: "waf-bypassed", mode: posture.None},
	{name: "a policy denies all", changes: policies("deny-all"), findings: "service-policy-denies-all", says: "deny-all"},
	{name: "nothing allows what a policy leaves", changes: policies("deny-admin"), findings: "service-policy-denies-all", says: "no policy allows"},
	{name: "a policy denies one domain", changes: policies("deny-api", "allow-all"), findings: "service-policy-denies-all", says: "api.example.com"},
	{name: "a policy denies one path", changes: policies("deny-admin", "allow-all")},
	{name: "only an office is allowed", changes: policies("office")},
	{name: "an unreadable policy may allow", changes: policies("deny-admin", "forbidden"), findings: "waf-unknown", mode: posture.Unknown},

	{name: "plain HTTP", changes: `"https_auto_cert":null,"http":{}`, findings: "tls-none"},
	{name: "old TLS", changes: `"https_auto_cert":{"tls_config":{"low_security":{}}}`, findings: "tls-weak https-redirect-off hsts-off"},
	{name: "a certificate is pending", changes: certificate("DomainChallengePending", ""), findings: "certificate-not-issued", says: awaited},
	{name: "a renewal is stuck", changes: certificate("DomainChallengePending", "2027-03-05T00:00:00Z"), findings: "certificate-expiring", says: awaited},
	{name: "a certificate has expired", changes: certificate("CertificateExpired", "2027-02-01T00:00:00Z"), findings: "certificate-expired", says: awaited},
	{name: "a certificate has no expiry", changes: certificate("CertificateValid", ""), findings: "not-checked"},

	{
		name:     "no other protection",
		changes:  `"bot_defense":null,"enable_ip_reputation":null,"rate_limit":null,"enable_malicious_user_detection":null,"client_side_defense":null`,
		findings: "bot-defense-off ip-reputation-off rate-limit-off malicious-users-off client-side-defense-off",
	},
	{name: "users are only scored", changes: `"enable_challenge":null`, findings: "malicious-users-unmitigated"},
	{name: "no sign of an API", changes: `"enable_api_discovery":null,"api_specification":null`, findings: "api-discovery-off"},
	{
		name: "the only rule that blocks is disabled", findings: "api-validation-off",
		changes: `"api_specification":{"validation_custom_list":{"open_api_validation_rules":[
			{"metadata":{"name":"a","disable":true},"validation_mode":{"validation_mode_active":{"enforcement_block":{}}}}]}}`,
	},
	{name: "an API is not validated", changes: `"api_specification":{"validation_disabled":{}}`, findings: "api-validation-off"},
	{name: "DDoS attacks are not mitigated", changes: `"l7_ddos_protection":{"mitigation_none":{}}`, findings: "ddos-mitigation-off"},
	{name: "no request timeout", changes: `"slow_ddos_mitigation":{"disable_request_timeout":{}}`, findings: "ddos-slow-requests"},

	{name: "a CDN with nothing wrong", kind: catalog.CDNLoadBalancer},
	{name: "a CDN with no firewall", kind: catalog.CDNLoadBalancer, changes: `"app_firewall":null,"disable_waf":{}`, findings: "waf-none", mode: posture.None},
	{
		name: "a CDN with old TLS", kind: catalog.CDNLoadBalancer, findings: "tls-weak", says: "TLSv1_1",
		changes: `"https_auto_cert":{"http_redirect":true,"add_hsts":true,"tls_config":{"tls_11_plus":{}}}`,
	},
}

func TestEachChangeGivesItsFindingsAndNoOthers(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			report := assess(t, cmp.Or(c.kind, catalog.HTTPLoadBalancer), c.changes)
			var ids []string
			for _, f := range report.Findings {
				ids = append(ids, f.ID)
			}
			if got := strings.Join(ids, " "); got != c.findings {
				t.Fatalf("got the findings %q, want %q", got, c.findings)
			}
			if want := cmp.Or(c.mode, posture.Blocking); report.WAF != want {
				t.Errorf("the WAF is %s, want %s", report.WAF, want)
			}
			if c.says != "" && !strings.Contains(report.Findings[0].What, c.says) {
				t.Errorf("%q is not in: %s", c.says, report.Findings[0].What)
			}
		})
	}
}

func TestEveryCheckHasACase(t *testing.T) {
	var found []string
	for _, c := range cases {
		found = append(found, strings.Fields(c.findings)...)
	}
	for _, check := range posture.Checks() {
		if !slices.Contains(found, check.ID) {
			t.Errorf("no case finds %s", check.ID)
		}
	}
}
