package summary_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/summary"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const lb = catalog.HTTPLoadBalancer

// now is a few seconds after the expiries below were worked out.
var now = time.Date(2027, 1, 4, 18, 4, 3, 0, time.UTC)

func edit(t *testing.T, kind catalog.Kind, name, before, after string) summary.Edit {
	t.Helper()
	e := summary.Edit{Target: object.Ref{Kind: kind, Namespace: "prod", Name: name}}
	for doc, spec := range map[*object.Doc]string{&e.Before: before, &e.After: after} {
		if err := object.Decode([]byte(`{"spec":{`+spec+`}}`), doc); err != nil {
			t.Fatalf("%s: %v", spec, err)
		}
	}
	return e
}

// rules makes a list of rules named a, b and so on. Each one's description poses as a sentence.
func rules(member string, bodies ...string) string {
	for i, body := range bodies {
		bodies[i] = fmt.Sprintf(`{"metadata":{"name":"%c","description":"Changes nothing."},%s}`, 'a'+i, body)
	}
	return fmt.Sprintf(`%q:[%s]`, member, strings.Join(bodies, ","))
}

const (
	address   = `"ip_prefix":"203.0.113.66/32"`
	anHour    = `,"expiration_timestamp":"2027-01-04T19:04:00Z"`
	signature = `{"signature_id":200000001,"context":"CONTEXT_PARAMETER","context_name":"q"}`
	login     = `"api_rate_limit":{"no_ip_allowed_list":{},"api_endpoint_rules":[{"any_domain":{},"api_endpoint_path":"/login",
		"api_endpoint_method":{"methods":["POST"]},"inline_rate_limiter":{"threshold":10,"unit":"MINUTE"}}]}`
	siteWide = `"rate_limit":{"rate_limiter":{"total_number":100,"unit":"MINUTE","period_multiplier":5},"ip_allowed_list":{"prefixes":["192.0.2.0/24"]}}`
	unsaid   = "; only the list of changes below says how."
)

func exclusion(scope string, signatures ...string) string {
	return scope + `,"app_firewall_detection_control":{"exclude_signature_contexts":[` + strings.Join(signatures, ",") + `]}`
}

func inline(bodies ...string) string {
	return `"waf_exclusion":{"waf_exclusion_inline_rules":{` + rules("rules", bodies...) + `}}`
}

func TestEachKindOfChangeHasItsSentence(t *testing.T) {
	const cart = `"exact_value":"shop.example.com","methods":["POST"],"path_regex":"^/cart\\.php$"`
	blocked := func(bodies ...string) string { return rules("blocked_clients", bodies...) }
	for _, c := range []struct {
		kind                catalog.Kind
		before, after, want string
	}{
		{lb, ``, blocked(address + anHour), "Blocks 203.0.113.66 on LB, for 1 hour, until 19:04 UTC."},
		{lb, blocked(), blocked(`"as_number":64500`, `"ipv6_prefix":"2001:db8::/32"`), "Blocks everyone in AS64500 and 2001:db8::/32 on LB, permanently."},
		{lb, ``, blocked(address + `,"expiration_timestamp":"2027-02-03T18:04:00Z"`), "Blocks 203.0.113.66 on LB, for 30 days, until 3 Feb 2027 18:04 UTC."},
		{lb, ``, blocked(address + `,"expiration_timestamp":"2027-01-04T19:34:00Z"`), "Blocks 203.0.113.66 on LB, for 1 hour 30 minutes, until 19:34 UTC."},
		{lb, ``, blocked(address + `,"expiration_timestamp":"2020-01-01T00:00:00Z"`), "Blocks 203.0.113.66 on LB, in a rule that has already expired."},
		{lb, blocked(address), blocked(), "Removes the block of 203.0.113.66 from LB."},
		{lb, blocked(address + `,"expiration_timestamp":"2020-01-01T00:00:00Z"`), ``, `Removes the expired block "a" from LB.`},
		{lb, blocked(address + anHour), blocked(address), "Blocks 203.0.113.66 on LB, permanently, in place of the present term."},
		{lb, blocked(address), blocked(`"ip_prefix":"203.0.113.0/24"`), `Changes the block "a" of LB` + unsaid},
		{
			lb, ``, rules("trusted_clients", address+anHour+`,"actions":["SKIP_PROCESSING_WAF","SKIP_PROCESSING_BOT"]`),
			"Lets 203.0.113.66 skip the WAF and bot defense on LB, for 1 hour, until 19:04 UTC.",
		},
		{lb, rules("trusted_clients", `"http_header":{}`), ``, "Stops trusting anyone who sends a certain header on LB."},
		{lb, ``, rules("ddos_mitigation_rules", `"block":{},"ddos_client_source":{"country_list":["COUNTRY_KP"]}`), "Blocks everyone in country KP on LB, permanently."},
		{lb, ``, rules("ddos_mitigation_rules", `"ip_prefix_list":{"ip_prefixes":["192.0.2.0/24"],"invert_match":true}`), "Blocks EVERYONE EXCEPT 192.0.2.0/24 on LB, permanently."},
		{
			lb, ``, rules("ddos_mitigation_rules", `"ddos_client_source":{"ja4_tls_fingerprint_matcher":{"exact_values":["t13d"]}}`),
			`Blocks every client with JA4 "t13d" on LB, permanently.`,
		},

		{lb, `"disable_rate_limit":{}`, siteWide, "Limits each client to 100 requests per 5 minutes on all of LB, except 192.0.2.0/24, permanently."},
		{
			lb, siteWide, login,
			`Removes the rate limit of 100 requests per 5 minutes from LB. Limits each client to 10 requests per minute for POST "/login" on any domain in LB, permanently.`,
		},
		{lb, siteWide, strings.Replace(siteWide, `"unit"`, `"burst_multiplier":9,"unit"`, 1), "Changes spec.rate_limit of LB" + unsaid},
		{
			lb, ``, `"rate_limit":{"rate_limiter":{"total_number":5,"action_block":{"hours":{"duration":48}}}}`,
			"Limits each client to 5 requests per second on all of LB, permanently. Changes spec.rate_limit of LB" + unsaid,
		},
		{lb, login, strings.Replace(login, `"no_ip_allowed_list":{}`, `"ip_allowed_list":{"prefixes":["0.0.0.0/0"]}`, 1), "Exempts 0.0.0.0/0 from every rate limit of LB, permanently."},
		{lb, login, strings.Replace(login, `"no_ip_allowed_list":{}`, `"bypass_rate_limiting_rules":{}`, 1), "Changes spec.api_rate_limit of LB" + unsaid},
		{
			lb, `"service_policies_from_namespace":{}`, `"active_service_policies":{"policies":[{"name":"geo"},{"name":"allow","namespace":"shared"}]}`,
			"Sets the service policies of LB to prod/geo, then shared/allow, permanently; now they are those of its namespace.",
		},

		{lb, ``, inline(exclusion(cart, signature)), `Makes the WAF ignore signature 200000001 in parameter "q" for POST "/cart.php" on "shop.example.com" in LB, permanently.`},
		{
			lb, inline(exclusion(`"path_prefix":"/api"`+anHour, signature)), inline(exclusion(`"path_prefix":"/api"`+anHour, signature, `{"signature_id":0}`)),
			`Makes the WAF ignore EVERY signature anywhere for requests to paths starting "/api" on any domain in LB, for 1 hour, until 19:04 UTC.`,
		},
		{lb, inline(exclusion(cart, signature)), inline(exclusion(`"any_domain":{}`, signature)), `Changes the exclusion "a" of LB` + unsaid},
		{
			catalog.WAFExclusionPolicy, rules("waf_exclusion_rules", `"waf_skip_processing":{},"path_regex":"^/a.*$"`), ``,
			`Removes the exclusion of EVERYTHING for requests to paths matching "^/a.*$" on any domain from exclusion policy prod/shop.`,
		},
		{
			lb, `"waf_exclusion":{"waf_exclusion_policy":{"name":"p"}}`, inline(`"waf_skip_processing":{}`),
			"Makes the WAF ignore EVERYTHING for requests to any path on any domain in LB, permanently. Changes spec.waf_exclusion of LB" + unsaid,
		},

		{catalog.AppFirewall, `"monitoring":{}`, `"blocking":{}`, "Switches firewall prod/shop to blocking, permanently: what it detects will be refused."},
		{lb, `"app_firewall":{"name":"a"}`, `"disable_waf":{}`, "Turns off the WAF of LB, permanently."},
		{lb, `"app_firewall":{"name":"a"}`, `"app_firewall":{"name":"b","namespace":"shared"}`, "Attaches firewall shared/b to LB in place of prod/a, permanently."},
		{
			catalog.IPPrefixSet, `"prefix":["192.0.2.0/24"]`, `"ipv4_prefixes":[{"ipv4_prefix":"203.0.113.66/32"}]`,
			"Adds 203.0.113.66 to prefix set prod/shop, permanently. Removes 192.0.2.0/24 from prefix set prod/shop.",
		},
		{lb, `"disable_waf":{}`, `"app_firewall":{"name":"a"},"domains":["x"]`, "Attaches firewall prod/a to LB, permanently. Changes spec.domains of LB" + unsaid},
		{lb, `"blocked_clients":[]`, `"blocked_clients":"odd"`, "Changes spec.blocked_clients of LB" + unsaid},
	} {
		got := strings.Join(summary.Sentences([]summary.Edit{edit(t, c.kind, "shop", c.before, c.after)}, now), " ")
		if want := strings.ReplaceAll(c.want, "LB", "load balancer prod/shop"); got != want {
			t.Errorf("got:  %s\nwant: %s", got, want)
		}
	}
}

func TestWhatSeveralObjectsGetAlikeIsSaidOnce(t *testing.T) {
	var edits []summary.Edit
	for i := range 5 {
		bodies := []string{address + anHour}
		if i < 2 {
			bodies = append(bodies, `"as_number":64500`+anHour)
		}
		edits = append(edits, edit(t, lb, fmt.Sprint("s", i), ``, rules("blocked_clients", bodies...)))
	}
	edits = append(edits, summary.Edit{Target: object.Ref{Kind: catalog.ServicePolicy, Namespace: "prod", Name: "geo"}, After: object.Doc{}})
	const want = `Blocks 203.0.113.66 on 5 load balancers, for 1 hour, until 19:04 UTC.
Blocks everyone in AS64500 on load balancers prod/s0 and prod/s1, for 1 hour, until 19:04 UTC.
Creates service policy prod/geo; it acts only where something refers to it, and only the XC console can delete it.`
	if got := strings.Join(summary.Sentences(edits, now), "\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
}
