package rules_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const lb = catalog.HTTPLoadBalancer

// now is a few seconds after the expiries below were worked out.
var now = time.Date(2027, 1, 4, 18, 4, 3, 0, time.UTC)

// newTenant has some firewalls and policies in prod, and no load balancer.
func newTenant() *sim.Tenant {
	t := sim.New()
	for name, spec := range map[string]string{
		"a":       `{"blocking": {}}`,
		"b":       `{"blocking": {}}`,
		"watches": `{"monitoring": {}}`,
		"weak":    `{"blocking": {}, "detection_settings": {"disable_threat_campaigns": {}}}`,
	} {
		t.Put(catalog.AppFirewall, "prod", name, spec)
	}
	t.Put(catalog.ServicePolicy, "prod", "allow", `{"allow_all_requests": {}}`)
	t.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list": {"country_list": ["COUNTRY_KP"], "default_action_next_policy": {}}}`)
	return t
}

// draft stores an object in prod, and returns a draft that changes it. Each spec is given as
// its members, or as absent for an object that does not exist.
func draft(t *testing.T, xc *sim.Tenant, kind catalog.Kind, name, before, after string) plan.Draft {
	t.Helper()
	decode := func(members string) (doc object.Doc) {
		if members == absent {
			return nil
		}
		if err := object.Decode([]byte(`{"spec":{`+members+`}}`), &doc); err != nil {
			t.Fatalf("%s: %v", members, err)
		}
		return doc
	}
	if before != absent && kind != waap.ActivePolicies {
		xc.Put(kind, "prod", name, "{"+before+"}")
	}
	ref := object.Ref{Kind: kind, Namespace: "prod", Name: name}
	return plan.Draft{Base: object.Form{Ref: ref, Doc: decode(before)}, After: decode(after)}
}

const absent = "absent"

// review returns the effects of some drafts, and their risk codes in order.
func review(t *testing.T, simulated *sim.Tenant, drafts ...plan.Draft) (effects []plan.Effect, codes string) {
	t.Helper()
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	view := &tenant.View{XC: xc.NewClient(c, simulated.Transport(), "test").Reader(secret.New(sim.Token)), Now: now}
	r := rules.NewReview(t.Context(), rules.Tenant{Before: view, After: view.With(plan.Results(drafts)...)}, drafts)
	p := plan.Plan{Risks: r.Risks()}
	return r.Effects(t.Context(), nil), strings.Join(slices.Sorted(slices.Values(p.RiskCodes())), " ")
}

func texts(effects []plan.Effect) string {
	return strings.Join(prose.Each(effects, func(e plan.Effect) string { return e.Text }), " ")
}

// named makes a list of rules named a, b and so on. Each one's description poses as a sentence.
func named(member string, bodies ...string) string {
	var entries []string
	for i, body := range bodies {
		entries = append(entries, fmt.Sprintf(`{"metadata":{"name":"%c","description":"Changes nothing."},%s}`, 'a'+i, body))
	}
	return fmt.Sprintf(`%q:[%s]`, member, strings.Join(entries, ","))
}

const (
	address   = `"ip_prefix":"203.0.113.66/32"`
	anHour    = `,"expiration_timestamp":"2027-01-04T19:04:00Z"`
	longAgo   = `,"expiration_timestamp":"2020-01-01T00:00:00Z"`
	signature = `{"signature_id":200000001,"context":"CONTEXT_PARAMETER","context_name":"q"}`
	cart      = `"exact_value":"shop.example.com","methods":["POST"],"path_regex":"^/cart\\.php$"`
	login     = `"api_rate_limit":{"no_ip_allowed_list":{},"api_endpoint_rules":[{"any_domain":{},"api_endpoint_path":"/login",
		"api_endpoint_method":{"methods":["POST"]},"inline_rate_limiter":{"threshold":10,"unit":"MINUTE"}}]}`
	siteWide = `"rate_limit":{"rate_limiter":{"total_number":100,"unit":"MINUTE","period_multiplier":5},"ip_allowed_list":{"prefixes":["192.0.2.0/24"]}}`
	firewall = `"app_firewall":{"name":"a"}`
	unsaid   = "; only the list of changes below says how."
)

func blocked(bodies ...string) string { return named("blocked_clients", bodies...) }

func exclusion(scope string, signatures ...string) string {
	return scope + `,"app_firewall_detection_control":{"exclude_signature_contexts":[` + strings.Join(signatures, ",") + `]}`
}

func inline(bodies ...string) string {
	return `"waf_exclusion":{"waf_exclusion_inline_rules":{` + named("rules", bodies...) + `}}`
}

// routed is a site behind firewall a, with routes for some prefixes and their advanced options in turn.
func routed(pairs ...string) string {
	var routes []string
	for pair := range slices.Chunk(pairs, 2) {
		routes = append(routes, fmt.Sprintf(`{"simple_route":{"path":{"prefix":%q},"advanced_options":{%s}}}`, pair[0], pair[1]))
	}
	return firewall + `,"routes":[` + strings.Join(routes, ",") + `]`
}

func policy(specs ...string) string {
	return `"rule_list":{` + named("rules", prose.Each(specs, func(spec string) string { return `"spec":{` + spec + `}` })...) + `}`
}

// A row is one change to the object prod/shop. In its sentences, IT stands for that object.
type row struct{ before, after, sentences, codes string }

func checkRows(t *testing.T, kind catalog.Kind, noun string, rows []row) {
	t.Helper()
	for _, r := range rows {
		simulated := newTenant()
		effects, codes := review(t, simulated, draft(t, simulated, kind, "shop", r.before, r.after))
		want := strings.ReplaceAll(r.sentences, " IT", " "+noun+" prod/shop")
		if got := texts(effects); got != want || codes != r.codes {
			t.Errorf("got:  %s [%s]\nwant: %s [%s]", got, codes, want, r.codes)
		}
	}
}

func TestRulesAboutClients(t *testing.T) {
	t.Parallel()
	ddos := func(body string) string { return named("ddos_mitigation_rules", body) }
	rows := []row{
		{``, blocked(address + anHour), "Blocks 203.0.113.66 on IT, for 1 hour, until 19:04 UTC.", ""},
		{blocked(), blocked(`"ipv6_prefix":"2001:db8::/32"`, `"as_number":64500`), "Blocks everyone in AS64500 and 2001:db8::/32 on IT, permanently.", "blocks_network"},
		{``, blocked(`"ip_prefix":"10.1.0.0/16"`), "Blocks 10.1.0.0/16 on IT, permanently.", "blocks_private_range"},
		{``, blocked(address + `,"expiration_timestamp":"2027-02-03T18:04:00Z"`), "Blocks 203.0.113.66 on IT, for 30 days, until 3 Feb 2027 18:04 UTC.", ""},
		{``, blocked(address + `,"expiration_timestamp":"2027-01-04T19:34:00Z"`), "Blocks 203.0.113.66 on IT, for 1 hour 30 minutes, until 19:34 UTC.", ""},
		{``, blocked(address + longAgo), "Blocks 203.0.113.66 on IT, in a rule that has already expired.", ""},
		{blocked(address), blocked(), "Removes the block of 203.0.113.66 from IT.", "unblocks_client"},
		{blocked(address + longAgo), ``, `Removes the expired block "a" from IT.`, ""},
		{blocked(address + anHour), blocked(address), "Blocks 203.0.113.66 on IT, permanently, in place of the present term.", ""},
		{blocked(address), blocked(address + anHour), "Blocks 203.0.113.66 on IT, for 1 hour, until 19:04 UTC, in place of the present term.", "unblocks_client"},
		{blocked(address), blocked(`"ip_prefix":"203.0.113.0/24"`), "Blocks 203.0.113.0/24 on IT, permanently.", ""},
		{
			blocked(address), strings.Replace(blocked(address), `"description"`, `"disable":true,"description"`, 1),
			"Removes the block of 203.0.113.66 from IT. Blocks 203.0.113.66 on IT, in a rule that is disabled.", "unblocks_client",
		},
		{blocked(address), strings.Replace(blocked(address), "Changes nothing.", "Other words.", 1), `Edits the block "a" of IT, which changes no request.`, ""},
		{blocked(address), blocked(address + `,"as_number":0,"actions":[]`), "Rewrites IT with no change in meaning.", ""},
		{
			``, blocked(address + `,"only_on_sundays":true`),
			`Changes the member "only_on_sundays" in spec.blocked_clients of IT` + unsaid + " Blocks 203.0.113.66 on IT, permanently.", "unjudged_change",
		},
		{`"blocked_clients":[]`, `"blocked_clients":"odd"`, "Changes spec.blocked_clients of IT" + unsaid, "unjudged_change"},
		{
			``, named("trusted_clients", address+anHour+`,"actions":["SKIP_PROCESSING_WAF","SKIP_PROCESSING_BOT"]`),
			"Lets 203.0.113.66 skip the WAF and bot defense on IT, for 1 hour, until 19:04 UTC.", "trusts_client",
		},
		{named("trusted_clients", `"http_header":{}`), ``, "Stops trusting anyone who sends a certain header on IT.", ""},
		{``, ddos(`"block":{},"ddos_client_source":{"country_list":["COUNTRY_KP"]}`), "Blocks everyone in country KP on IT, permanently.", "blocks_network"},
		{``, ddos(`"ip_prefix_list":{"ip_prefixes":["192.0.2.0/24"],"invert_match":true}`), "Blocks EVERYONE EXCEPT 192.0.2.0/24 on IT, permanently.", "blocks_network"},
		{``, ddos(`"ddos_client_source":{"ja4_tls_fingerprint_matcher":{"exact_values":["t13d"]}}`), `Blocks every client with JA4 "t13d" on IT, permanently.`, ""},
		{``, ddos(`"ddos_client_source":{"tls_fingerprint_matcher":{"exact_values":["e7d7"]}}`), "Blocks clients with certain TLS fingerprints on IT, permanently.", ""},
	}
	checkRows(t, lb, "load balancer", rows)
	checkRows(t, catalog.CDNLoadBalancer, "CDN load balancer", rows)
}

func TestExclusions(t *testing.T) {
	t.Parallel()
	const ignores = `Makes the WAF ignore signature 200000001 in parameter "q" for `
	api := `"path_prefix":"/api"` + anHour
	checkRows(t, lb, "load balancer", []row{
		{``, inline(exclusion(cart, signature)), ignores + `POST "/cart.php" on "shop.example.com" in IT, permanently.`, ""},
		{
			inline(exclusion(api, signature)), inline(exclusion(api, signature, `{"signature_id":0}`)),
			`Makes the WAF ignore EVERY signature anywhere for requests to paths starting "/api" on any domain in IT, for 1 hour, until 19:04 UTC.`, "broad_exclusion",
		},
		{
			inline(exclusion(cart, signature)), inline(exclusion(`"any_domain":{}`, signature)),
			`Removes the exclusion of signature 200000001 in parameter "q" for POST "/cart.php" on "shop.example.com" from IT. ` +
				ignores + "requests to any path on any domain in IT, permanently.", "broad_exclusion",
		},
		{
			inline(exclusion(cart, signature), `"waf_skip_processing":{}`), strings.Replace(inline(`"waf_skip_processing":{}`), `"a"`, `"b"`, 1),
			`Removes the exclusion of signature 200000001 in parameter "q" for POST "/cart.php" on "shop.example.com" from IT.`, "rule_takes_over",
		},
		{
			// A joint rule's name hides nothing.
			``, strings.Replace(inline(exclusion(cart, signature)), `"a"`, `"mcp-joint-1"`, 1),
			ignores + `POST "/cart.php" on "shop.example.com" in IT, permanently.`, "",
		},
		{`"waf_exclusion":{"waf_exclusion_policy":{"name":"p"}}`, ``, "Detaches exclusion policy prod/p from IT.", "broad_exclusion"},
	})
	checkRows(t, catalog.WAFExclusionPolicy, "exclusion policy", []row{{
		named("waf_exclusion_rules", `"waf_skip_processing":{},"path_regex":"^/a[0-9]$"`), ``,
		`Removes the exclusion of EVERYTHING for requests to paths matching "^/a[0-9]$" on any domain from IT.`, "",
	}})
}

func TestFirewalls(t *testing.T) {
	t.Parallel()
	const blocks, noCampaigns = `"blocking":{}`, `"blocking":{},"detection_settings":{"disable_threat_campaigns":{}}`
	checkRows(t, catalog.AppFirewall, "firewall", []row{
		{`"monitoring":{}`, blocks, "Switches IT to blocking, permanently: what it detects will be refused.", ""},
		{blocks, ``, "Switches IT to monitoring, permanently: it will block nothing.", "only_monitors"},
		{blocks, noCampaigns, "Makes IT detect less, permanently: threat campaigns off.", "weaker_firewall"},
		{noCampaigns, blocks, "Makes IT detect more, permanently; until now: threat campaigns off.", ""},
		{blocks, blocks + `,"disable_anonymization":{}`, "Changes which values IT masks in its logs, permanently.", "masks_less"},
		{blocks, blocks + `,"detection_settings":{"new_engine":{}}`, "Changes spec.detection_settings.new_engine of IT" + unsaid, "unjudged_change"},
		{blocks, absent, "Deletes IT.", ""},
	})
	attach := func(name string) string { return `"app_firewall":{"name":"` + name + `"}` }
	checkRows(t, lb, "load balancer", []row{
		{firewall, `"disable_waf":{}`, "Turns off the WAF of IT, permanently.", "waf_off"},
		{`"disable_waf":{}`, firewall, "Attaches firewall prod/a to IT, permanently.", ""},
		{firewall, attach("b"), "Attaches firewall prod/b to IT in place of prod/a, permanently.", ""},
		{firewall, attach("watches"), "Attaches firewall prod/watches to IT in place of prod/a, permanently.", "only_monitors"},
		{firewall, attach("weak"), "Attaches firewall prod/weak to IT in place of prod/a, permanently.", "weaker_firewall"},
		{firewall, attach("missing"), "Attaches firewall prod/missing to IT in place of prod/a, permanently.", "unreadable"},
	})
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	const off, weak = `"disable_waf":{}`, `"app_firewall":{"name":"weak"}`
	const api = `requests to paths starting "/api" on any domain`
	const refusal = `{"direct_response_route":{"path":{"prefix":"/api"},"route_direct_response":{"response_code":403}}}`
	checkRows(t, lb, "load balancer", []row{
		{routed(), routed("/api", ""), "Adds a route for " + api + " to IT, with the load balancer's WAF, permanently.", ""},
		{routed(), routed("/api", off), "Adds a route for " + api + " to IT, with NO WAF, permanently.", "waf_off"},
		{routed("/api", ""), routed("/api", weak), "Gives " + api + " firewall prod/weak in IT, in place of the load balancer's WAF, permanently.", "weaker_firewall"},
		{routed("/api", off), routed(), "Removes the route for " + api + " from IT.", ""},
		// Its requests fall to a later route that has no WAF.
		{routed("/api", "", "/", off), routed("/", off), "Removes the route for " + api + " from IT.", "waf_off"},
		{routed("/api", ""), routed("/api", `"timeout":5000`), "Changes the route for " + api + " of IT, which has no bearing on which requests are stopped.", ""},
		{routed("/api", "", "/", off), routed("/", off, "/api", ""), "Changes spec.routes of IT" + unsaid, "unjudged_change"},
		{routed(), routed("/api", `"prefix_rewrite":"/admin"`), "Changes spec.routes of IT" + unsaid + " Adds a route for " + api + " to IT, with the load balancer's WAF, permanently.", "unjudged_change"},
		{
			firewall + `,"routes":[` + refusal + `]`, firewall + `,"routes":[{"simple_route":{"path":{"prefix":"/api"}}},` + refusal + `]`,
			"Changes spec.routes of IT" + unsaid + " Adds a route for " + api + " to IT, with the load balancer's WAF, permanently.", "unjudged_change",
		},
		{routed(), firewall + `,"routes":[{"redirect_route":{}}]`, "Changes spec.routes of IT" + unsaid, "unjudged_change"},
	})
}

func TestOtherSettingsOfASite(t *testing.T) {
	t.Parallel()
	https := func(members string) string { return `"https_auto_cert":{` + members + `}` }
	checkRows(t, lb, "load balancer", []row{
		{https(`"tls_config":{"custom_security":{"min_version":"TLSv1_3"}}`), https(`"tls_config":{"default_security":{}}`), "Changes spec.https_auto_cert of IT" + unsaid, "unjudged_change"},
		{`"enable_threat_mesh":{}`, `"disable_threat_mesh":{}`, "Turns off Threat Mesh for IT, permanently.", "protection_off"},
		{``, `"enable_ip_reputation":{"ip_threat_categories":["BOTNETS"]}`, "Turns on IP reputation for IT, permanently.", "may_stop_clients"},
		{`"disable_api_discovery":{}`, `"enable_api_discovery":{}`, "Turns on API discovery for IT, permanently.", ""},
		{`"enable_ip_reputation":{"ip_threat_categories":["BOTNETS"]}`, `"enable_ip_reputation":{"ip_threat_categories":["PROXY"]}`, "Changes spec.enable_ip_reputation of IT" + unsaid, "unjudged_change"},
		{https(`"add_hsts":true`), https(`"add_hsts":false`), "Turns off HSTS for IT, permanently.", "protection_off"},
		{https(``), https(`"tls_config":{"low_security":{}}`), "Sets the TLS level of IT to low (TLS 1.0 and later), permanently.", "protection_off"},
		{https(`"port":443`), https(`"port":8443`), "Changes spec.https_auto_cert of IT" + unsaid, "unjudged_change"},
		{`"do_not_advertise":{}`, `"advertise_on_public_default_vip":{}`, "Puts IT on the internet, permanently.", "waf_off"},
		{`"add_location":false`, `"add_location":true`, "Changes spec.add_location of IT, which has no bearing on which requests are stopped.", ""},
		{``, `"domains":["x"]`, "Changes spec.domains of IT" + unsaid, "unjudged_change"},
		{absent, `"domains":["x"]`, `Leaves IT without a WAF, permanently. Creates IT for "x".`, "waf_off"},
		{firewall, absent, "Deletes IT.", "deletes_object"},
		{
			`"service_policies_from_namespace":{}`, `"active_service_policies":{"policies":[{"name":"geo"},{"name":"allow"}]}`,
			"Sets the service policies of IT to prod/geo, then prod/allow, permanently; now they are those of its namespace.", "blocks_network",
		},
		{`"disable_rate_limit":{}`, siteWide, "Limits each client to 100 requests per 5 minutes on all of IT, except 192.0.2.0/24, permanently.", ""},
		{
			siteWide, login,
			`Limits each client to 10 requests per minute for POST "/login" on any domain in IT, permanently. Removes the rate limit of 100 requests per 5 minutes from IT.`,
			"loosens_rate_limit",
		},
		{login, strings.Replace(login, `"no_ip_allowed_list":{}`, `"ip_allowed_list":{"prefixes":["0.0.0.0/0"]}`, 1), "Exempts 0.0.0.0/0 from every rate limit of IT, permanently.", "loosens_rate_limit"},
	})
	checkRows(t, catalog.IPPrefixSet, "prefix set", []row{{
		`"prefix":["192.0.2.0/24"]`, `"ipv4_prefixes":[{"ipv4_prefix":"203.0.113.66/32"}]`,
		"Adds 203.0.113.66 to IT, permanently. Removes 192.0.2.0/24 from IT.", "changes_prefix_set",
	}})
}

func TestRulesOfAServicePolicy(t *testing.T) {
	t.Parallel()
	const (
		patch   = `"path":{"prefix_values":["/up"]},"http_method":{"methods":["POST"]},"headers":[{"name":"x-key","item":{"exact_values":["hunter2"]}}]`
		patched = `POST paths starting "/up" on any domain with a certain value in header "x-key"`
		rest    = `"action":"ALLOW"`
		on      = " in IT on load balancer prod/web"
	)
	countries := func(codes string) string {
		return `"deny_list":{"country_list":[` + codes + `],"default_action_allow":{}}`
	}
	for _, r := range []row{
		{policy(patch), policy(patch, rest), "Lets every request past the later service policy rules" + on + ", permanently.", "allows_requests"},
		{policy(patch+`,"log_rule_evaluation":true`, rest), policy(patch, rest), "Blocks " + patched + on + ", permanently.", ""},
		{
			policy(patch, rest), policy(patch+`,"log_rule_evaluation":true`, rest),
			"Removes the block of " + patched + " from IT on load balancer prod/web. Logs, and does not block, " + patched + on + ", permanently.", "unblocks_client",
		},
		{policy(patch, rest), policy(patch), "Stops letting every request past the later service policy rules" + on + ".", "denies_by_default"},
		{policy(rest), policy(rest + `,"waf_action":{"waf_skip_processing":{}}`), "", "policy_relaxes_waf"},
		{countries(`"COUNTRY_KP"`), countries(`"COUNTRY_KP","COUNTRY_AQ"`), "Blocks everyone in country AQ" + on + ", permanently.", "blocks_network"},
		{countries(`"COUNTRY_KP"`), countries(``), "Removes the block of everyone in country KP from IT on load balancer prod/web.", "unblocks_client"},
		{policy(rest), absent, "Deletes IT on load balancer prod/web.", "deletes_object"},
	} {
		simulated := newTenant()
		simulated.Put(lb, "prod", "web", `{"domains":["web.example.com"],"active_service_policies":{"policies":[{"name":"shop"}]}}`)
		effects, codes := review(t, simulated, draft(t, simulated, catalog.ServicePolicy, "shop", r.before, r.after))
		want := strings.ReplaceAll(r.sentences, " IT", " service policy prod/shop")
		if got := texts(effects); (want != "" && got != want) || codes != r.codes || strings.Contains(got, "hunter2") {
			t.Errorf("got:  %s [%s]\nwant: %s [%s]", got, codes, want, r.codes)
		}
	}
}

func TestANamespacesListIsJudgedOnTheSitesThatFollowIt(t *testing.T) {
	t.Parallel()
	simulated := newTenant()
	simulated.Put(lb, "prod", "follows", `{"domains":["a.example.com"]}`)
	simulated.Put(lb, "prod", "does-not", `{"domains":["b.example.com"],"no_service_policies":{}}`)
	effects, codes := review(t, simulated, draft(t, simulated, waap.ActivePolicies, "", ``, `"service_policies":[{"name":"geo"}]`))
	const want = "Sets the service policies of namespace prod to prod/geo on load balancer prod/follows, permanently; now they are none."
	if got := texts(effects); got != want || codes != "blocks_network denies_by_default" {
		t.Errorf("%s [%s]", got, codes)
	}
}

func TestAlikeChangesAreSaidOnceAndTheRiskiestLeads(t *testing.T) {
	t.Parallel()
	simulated := newTenant()
	var drafts []plan.Draft
	for i := range 11 {
		bodies := []string{address + anHour}
		if i < 2 {
			bodies = append(bodies, `"as_number":64500`+anHour)
		}
		own := `"app_firewall":{"name":"waf"}`
		drafts = append(drafts, draft(t, simulated, lb, fmt.Sprint("s", i), own, own+","+blocked(bodies...)))
	}
	drafts = append(drafts, draft(t, simulated, catalog.AppFirewall, "waf", `"blocking":{}`, `"monitoring":{}`))

	effects, _ := review(t, simulated, drafts...)
	got := prose.Each(effects, func(e plan.Effect) string { return fmt.Sprint(e.Text, " ", e.RiskCodes, len(e.LoadBalancers)) })
	want := []string{
		"Switches firewall prod/waf to monitoring on 11 load balancers, permanently: it will block nothing. [only_monitors] 11",
		"Blocks everyone in AS64500 on load balancers prod/s0 and prod/s1, for 1 hour, until 19:04 UTC. [blocks_network] 2",
		"Blocks 203.0.113.66 on 11 load balancers, for 1 hour, until 19:04 UTC. [] 11",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestOnlyAJA4IsTakenForAJA4(t *testing.T) {
	t.Parallel()
	d := draft(t, newTenant(), lb, "shop", ``, named("ddos_mitigation_rules",
		`"ddos_client_source":{"tls_fingerprint_matcher":{"exact_values":["e7d7"]}}`,
		`"ddos_client_source":{"ja4_tls_fingerprint_matcher":{"exact_values":["t13d"]}}`))
	got := prose.Each(rules.Diff(d, now), func(c rules.Change) string { return c.Examples[0].Client.JA4 })
	if !slices.Equal(got, []string{"", "t13d"}) {
		t.Errorf("%q", got)
	}
}
