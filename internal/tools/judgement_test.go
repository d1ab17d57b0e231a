package tools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func hoursAgo(n int) time.Time { return time.Now().Add(-time.Duration(n) * time.Hour) }

// sendTrips sends n requests that trip one signature in the shop's search, each from
// another network and with another value.
func sendTrips(tenant *sim.Tenant, n int, edit func(i int, v *sim.Visit)) (sent []sim.Visit) {
	for i := range n {
		v := sim.Visit{
			ID: visitID(i), Time: hoursAgo(2 + i%40), ClientIP: fmt.Sprintf("198.18.%d.1", i%250), Path: "/search", Rating: 3,
			Signatures: []sim.Signature{{ID: "200000001", Context: "parameter (q)", Match: fmt.Sprintf("men's size %d or more", i)}},
		}
		if edit != nil {
			edit(i, &v)
		}
		sent = append(sent, v)
	}
	tenant.Send("prod", sent...)
	return sent
}

// sendCustomers is sendTrips from clients that have ordinary traffic too.
func sendCustomers(tenant *sim.Tenant, n int, edit func(i int, v *sim.Visit)) {
	for _, v := range sendTrips(tenant, n, edit) {
		tenant.Send("prod", sim.Visit{Time: v.Time.Add(-time.Minute), ClientIP: v.ClientIP, Path: "/account"})
	}
}

// busyShop is monitored, and has had ordinary traffic for days.
func busyShop() *sim.Tenant {
	tenant := quietShop()
	tenant.AddRecords(sim.AccessLogs, "prod", traffic("/")...)
	return tenant
}

func putShop(tenant *sim.Tenant, members string) {
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],`+members+"}")
}

const (
	ownFirewall  = `"app_firewall":{"name":"shop-waf"}`
	excludeFirst = `"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001}]}`
	skipWAF      = `"waf_skip_processing":{}`
)

func exclusion(members string) string {
	return ownFirewall + `,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[{"metadata":{"name":"fix"},` + members + `}]}}`
}

func inTenMinutes() string {
	return `,"expiration_timestamp":"` + time.Now().Add(10*time.Minute).UTC().Format(time.RFC3339) + `"`
}

func saying(text string, rating int) func(int, *sim.Visit) {
	return func(_ int, v *sim.Visit) { v.Signatures[0].Match, v.Rating = text, rating }
}

func TestAFloodDoesNotChangeTheJudgementOfCustomers(t *testing.T) {
	t.Parallel()
	tenant := busyShop()
	sendCustomers(tenant, 30, nil)
	s := serve(t, tenant)
	before := s.OK("explain_request", supportID(visitID(0)))
	holds(t, before, "judgement", "likely_false_positive", "other_clients", "29")

	attack := sim.Visit{ClientIP: "203.0.113.9", Path: "/search", Rating: 5, Monitoring: true, Signatures: []sim.Signature{{ID: "200000001", Context: "parameter (q)", Match: "1 or 1=1"}}}
	tenant.AddCopies(sim.Events, "prod", attack.WAFEvent(), 2500, func(int) sim.Copy { return sim.Copy{} })
	holds(t, s.OK("explain_request", supportID(visitID(0))), "judgement", "likely_false_positive", "why", before.Get("why").Str, "other_clients", "30")
	holds(t, s.OK(assess, onLB("shop")), "verdict", "not_ready", "would_block", "2530", "incomplete", "",
		"likely_false_positives.#.[clients,requests]", "[[30,30]]", "likely_attacks.#.[clients,requests]", "[[1,2500]]")
}

//proves:ready-unclear lowering: A firewall is ready only if all that it would block is shown to be an attack
//proves:ready-expiry lowering: A fix that will expire does not make a firewall ready
func TestWhatStandsInTheWayOfReady(t *testing.T) {
	t.Parallel()
	onePartner := func(path string, rating int) func(*sim.Tenant) {
		return func(tenant *sim.Tenant) {
			sendTrips(tenant, 300, func(i int, v *sim.Visit) {
				v.ClientIP, v.Path, v.Rating = "198.51.100.20", strings.Replace(path, "#", fmt.Sprint(1000+i), 1), rating
			})
		}
	}
	fixed := func(members string) func(*sim.Tenant) {
		return func(tenant *sim.Tenant) { sendCustomers(tenant, 6, nil); putShop(tenant, members) }
	}
	disable := func(tenant *sim.Tenant, kind catalog.Kind, name string) {
		tenant.Edit(kind, "prod", name, func(form sim.Doc) { form["metadata"].(sim.Doc)["disable"] = true })
	}
	stray := func(n int) func(*sim.Tenant) {
		return func(tenant *sim.Tenant) {
			sendTrips(tenant, n, func(_ int, v *sim.Visit) { v.ClientIP = "198.51.100.20" })
		}
	}
	for name, c := range map[string]struct {
		prepare       func(*sim.Tenant)
		verdict, says string
	}{
		"nothing":                 {func(*sim.Tenant) {}, "ready", "would block none"},
		"attacks":                 {func(tenant *sim.Tenant) { sendTrips(tenant, 9, saying("1 or 1=1", 5)) }, "ready", "1 group of likely attacks"},
		"a partner's webhook":     {onePartner("/hooks/pay", 4), "not_ready", `"requests":300`},
		"low ratings on many IDs": {onePartner("/orders/#/note", 2), "not_ready", `"path":"/orders/{id}/note"`},
		"a stray client":          {stray(3), "ready", `"strays":[{`},
		"one that keeps coming":   {stray(4), "not_ready", "1 unclear group"},
		"two strangers there":     {func(tenant *sim.Tenant) { sendTrips(tenant, 2, nil) }, "not_ready", "1 unclear group"},
		"one who was served":      {func(tenant *sim.Tenant) { sendCustomers(tenant, 1, nil) }, "not_ready", "1 unclear group"},
		"a lasting fix":           {fixed(exclusion(excludeFirst)), "ready", `"now_let_through":6`},
		"a fix for ten minutes":   {fixed(exclusion(excludeFirst + inTenMinutes())), "not_ready", "until a temporary rule expires"},
		"a catch-all skip":        {fixed(exclusion(skipWAF)), "insufficient_data", "every request skips it"},
		"everyone is trusted":     {fixed(ownFirewall + `,"trusted_clients":[{"ip_prefix":"0.0.0.0/0","actions":["SKIP_PROCESSING_WAF"]}]`), "insufficient_data", "trusted_clients[0]"},
		"a tester's header": {func(tenant *sim.Tenant) {
			putShop(tenant, ownFirewall+`,"trusted_clients":[{"http_header":{"headers":[{"name":"x-test","exact":"1"}]},"actions":["SKIP_PROCESSING_WAF"]}]`)
		}, "ready", "would block none"},
		"a skip that will expire": {func(tenant *sim.Tenant) {
			putShop(tenant, exclusion(`"path_prefix":"/cart",`+skipWAF+inTenMinutes()))
			tenant.Send("prod", sim.Visit{Path: "/cart"})
		}, "insufficient_data", "once temporary rule"},
		"a fix in a disabled policy": {func(tenant *sim.Tenant) {
			tenant.Put(catalog.WAFExclusionPolicy, "prod", "fixes", `{"waf_exclusion_rules":[{"metadata":{"name":"a"},`+excludeFirst+`}]}`)
			fixed(ownFirewall + `,"waf_exclusion":{"waf_exclusion_policy":{"name":"fixes"}}`)(tenant)
			disable(tenant, catalog.WAFExclusionPolicy, "fixes")
		}, "not_ready", "1 likely false positive"},
		"a disabled blocking firewall": {func(tenant *sim.Tenant) {
			tenant.Put(catalog.AppFirewall, "prod", "shop-waf", `{"blocking":{}}`)
			disable(tenant, catalog.AppFirewall, "shop-waf")
		}, "insufficient_data", `"already_blocking":false`},
	} {
		t.Run(name, func(t *testing.T) {
			tenant := busyShop()
			c.prepare(tenant)
			got := serve(t, tenant).OK(assess, onLB("shop"))
			holds(t, got, "verdict", c.verdict)
			mentions(t, got.Raw, c.says)
		})
	}
}

//proves:ready-clock lowering: A firewall is not ready until it has inspected every site's traffic for a day
//proves:ready-tried lowering: A firewall that has seen no traffic is not ready
func TestTheClockOfReadiness(t *testing.T) {
	t.Parallel()
	written := func(tenant *sim.Tenant, kind catalog.Kind, name string, hours ...int) {
		for _, h := range hours {
			tenant.EditAs("ops@example.com", hoursAgo(h), kind, "prod", name, func(sim.Doc) {})
		}
	}
	attacked := func(tenant *sim.Tenant, firewall string, hours ...int) {
		for _, h := range hours {
			tenant.AddRecords(sim.Events, "prod", sim.Visit{
				Time: hoursAgo(h), ClientIP: "203.0.113.9", Firewall: firewall, Monitoring: true, Rating: 5, Signatures: []sim.Signature{{ID: "200000009"}},
			}.WAFEvent())
		}
	}
	const lb = catalog.HTTPLoadBalancer
	for name, c := range map[string]struct {
		prepare func(*sim.Tenant)
		ready   bool
	}{
		"attached a second ago":          {func(x *sim.Tenant) { written(x, lb, "shop", 0) }, false},
		"attached 20 hours ago":          {func(x *sim.Tenant) { written(x, lb, "shop", 20); attacked(x, "shop-waf", 19, 1) }, false},
		"attached 30 hours ago":          {func(x *sim.Tenant) { written(x, lb, "shop", 30) }, true},
		"its settings changed today":     {func(x *sim.Tenant) { written(x, catalog.AppFirewall, "shop-waf", 5); attacked(x, "shop-waf", 50, 1) }, false},
		"an exclusion was just added":    {func(x *sim.Tenant) { written(x, lb, "shop", 0); attacked(x, "shop-waf", 2) }, true},
		"attached today, then excluded":  {func(x *sim.Tenant) { written(x, lb, "shop", 6, 0); attacked(x, "shop-waf", 2) }, false},
		"tried briefly, and again today": {func(x *sim.Tenant) { written(x, lb, "shop", 52, 48, 3); attacked(x, "shop-waf", 50, 1) }, false},
		"it replaced another today":      {func(x *sim.Tenant) { written(x, lb, "shop", 1); attacked(x, "old-waf", 50, 2) }, false},
		"no audit log, events for days": {func(x *sim.Tenant) {
			written(x, lb, "shop", 0)
			attacked(x, "shop-waf", 50, 2)
			x.Inject(sim.Fault{Op: catalog.AuditLogs, Status: 403})
		}, true},
		"no audit log, one event": {func(x *sim.Tenant) {
			written(x, lb, "shop", 0)
			attacked(x, "shop-waf", 2)
			x.Inject(sim.Fault{Op: catalog.AuditLogs, Status: 403})
		}, false},
		"a quiet second site was just added": {func(x *sim.Tenant) {
			x.Put(lb, "prod", "blog", "{"+ownFirewall+"}")
			x.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "blog"}.AccessLog())
			written(x, lb, "blog", 0)
		}, false},
		"no traffic meets it": {func(x *sim.Tenant) { putShop(x, exclusion(skipWAF)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			tenant := busyShop()
			c.prepare(tenant)
			holds(t, serve(t, tenant).OK(assess, onLB("shop")), "verdict", map[bool]string{true: "ready", false: "insufficient_data"}[c.ready])
		})
	}
}

func TestABusySitesDayIsFoundBehindItsNewestPage(t *testing.T) {
	t.Parallel()
	for tenant, verdict := range map[*sim.Tenant]string{busyShop(): "ready", quietShop(): "insufficient_data"} {
		tenant.AddCopies(sim.AccessLogs, "prod", sim.Visit{}.AccessLog(), 600, func(int) sim.Copy { return sim.Copy{} })
		holds(t, serve(t, tenant).OK(assess, onLB("shop")), "verdict", verdict)
	}
}

func TestExplainRequestSaysWhyARequestPassed(t *testing.T) {
	t.Parallel()
	for members, why := range map[string]string{
		`"disable_waf":{}`: "no firewall is attached",
		ownFirewall + `,"routes":[{"simple_route":{"path":{"prefix":"/"},"advanced_options":{"disable_waf":{}}}}]`: "the route turns the WAF off",
		exclusion(skipWAF):      `rule "fix" takes it past`,
		exclusion(excludeFirst): "was Suppressed",
		ownFirewall:             "monitoring mode",
	} {
		tenant := quietShop()
		putShop(tenant, members)
		sendTrips(tenant, 1, saying("1 or 1=1", 5))
		got := serve(t, tenant).OK("explain_request", supportID(visitID(0)))
		holds(t, got, "today.verdict", "allowed")
		if mentions(t, got.Get("passed_because").Str, why); strings.HasPrefix(got.Get("next").Str, "nothing") {
			t.Errorf("%s: an attack that passed needs more than %s", members, got.Get("next"))
		}
	}
}

func TestTheAdviceFollowsWhatHasChangedSince(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Put(catalog.AppFirewall, "prod", "shop-waf", `{"blocking":{}}`)
	putShop(tenant, exclusion(excludeFirst))
	sendTrips(tenant, 1, nil)
	putShop(tenant, ownFirewall+`,"blocked_clients":[{"metadata":{"name":"b"},"ip_prefix":"203.0.113.9/32","expiration_timestamp":"`+hoursAgo(1).UTC().Format(time.RFC3339)+`"}]`)
	tenant.Send("prod", sim.Visit{ID: visitID(1), Time: hoursAgo(2), ClientIP: "203.0.113.9"})
	s := serve(t, tenant)

	onceExcluded := s.OK("explain_request", supportID(visitID(0)))
	holds(t, onceExcluded, "outcome", "allowed", "today.verdict", "blocked")
	mentions(t, onceExcluded.Get("next").Str, "would be blocked today")

	onceBlocked := s.OK("explain_request", supportID(visitID(1)))
	holds(t, onceBlocked, "outcome", "blocked", "today.verdict", "allowed", "next", "nothing: today's configuration lets it through")
	mentions(t, onceBlocked.Get("today.why").Str, "no log shows what it would find")
}

func TestNothingIsAdvisedThatIsInForce(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK("explain_request", supportID(sim.FalsePositiveID)), "today.verdict", "blocked")
	s.Change("plan_add_waf_exclusion_rule", servertest.Args{"request_id": sim.FalsePositiveID, "ttl": "1d"})
	holds(t, s.OK("explain_request", supportID(sim.FalsePositiveID)), "outcome", "blocked", "today.verdict", "allowed",
		"today.passes_until_a_rule_expires", "true", "next", "nothing for now: a temporary rule lets it through, and it is stopped again when that expires")

	attacker := servertest.Args{"ip": sim.AttackerIP}
	for _, open := range []string{"prod/api,prod/legacy", "prod/legacy"} {
		holds(t, s.OK("investigate_client", attacker), "next", "it can still get through: plan_block_client with client "+sim.AttackerIP+" and load_balancer "+open)
		site, _, _ := strings.Cut(open, ",")
		s.Change("plan_block_client", servertest.Args{"client": sim.AttackerIP, "load_balancer": site, "ttl": "1h"})
	}
	holds(t, s.OK("investigate_client", attacker), "next", "", "load_balancers.#(blocked_now==true)#.load_balancer", `["api","legacy"]`)
}

func TestInvestigationFindsEveryControlThatNamesAnAddress(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Put(catalog.IPPrefixSet, "prod", "bad", `{"ipv4_prefixes":[{"ipv4_prefix":"203.0.113.0/24"}]}`)
	tenant.Put(catalog.ServicePolicy, "prod", "deny-bad", `{"deny_list":{"ip_prefix_set":[{"name":"bad"}],"default_action_next_policy":{}}}`)
	tenant.Put(catalog.ServicePolicy, "prod", "admin", `{"rule_list":{"rules":[
		{"metadata":{"name":"office-only"},"spec":{"action":"DENY","path":{"prefix_values":["/admin"]},"ip_prefix_list":{"ip_prefixes":["192.0.2.0/24"],"invert_match":true}}},
		{"metadata":{"name":"rest"},"spec":{"action":"ALLOW"}}]}}`)
	putShop(tenant, `"active_service_policies":{"policies":[{"name":"deny-bad"},{"name":"admin"}]},
		"ddos_mitigation_rules":[{"metadata":{"name":"flood"},"ip_prefix_list":{"ip_prefixes":["203.0.113.0/28"]},"block":{}}]`)
	s := serve(t, tenant)
	holds(t, s.OK("investigate_client", servertest.Args{"ip": "203.0.113.9"}), "matching_rules.#.[list,does,some_requests]",
		`[["ddos_mitigation_rules","deny"],["service_policy prod/deny-bad","deny"],["service_policy prod/admin","deny",true]]`)
	holds(t, s.OK("investigate_client", servertest.Args{"ip": "192.0.2.1"}), "matching_rules", "[]")
}

func TestAFloodOnOneSiteDoesNotHideAnother(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.AddCopies(sim.AccessLogs, "prod", sim.Visit{}.AccessLog(), 2001, func(int) sim.Copy { return sim.Copy{} })
	tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "blog", Time: hoursAgo(3)}.AccessLog())
	holds(t, serve(t, tenant).OK("investigate_client", servertest.Args{"ip": "198.51.100.7"}),
		"at_least", "true", "load_balancers.#.load_balancer", `["shop","blog"]`)
}
