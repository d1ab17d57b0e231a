package tools_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const injectionID, markupID = "200002147", "200000098"

var webToBlocking = servertest.Args{"name": "web-waf", "namespace": "prod", "mode": "blocking"}

// monitoredBench is a bench whose firewall only monitors.
func monitoredBench(t *testing.T, options ...servertest.Option) bench {
	t.Helper()
	b := newBench(t, "", options...)
	b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"monitoring": {}}`)
	return b
}

// nthClient returns an address in 198.18.0.0/16, which is neither private nor anyone's.
func nthClient(i int) string { return fmt.Sprintf("198.18.%d.%d", i/250, i%250+1) }

func browsing(ip string) sim.Visit {
	return sim.Visit{LoadBalancer: "web", ClientIP: ip, Path: "/account", Time: time.Now().Add(-30 * time.Hour)}
}

// noting is a customer's rich text, which trips the WAF.
func noting(ip string, i int) sim.Visit {
	v := browsing(ip)
	v.Method, v.Path, v.Rating, v.ASN = "POST", "/notes", 2, 64500+i
	v.Signatures = []sim.Signature{{ID: markupID, Context: "parameter (text)", Match: fmt.Sprintf("<b>note %d</b>", i)}}
	return v
}

func injecting(ip string) sim.Visit {
	v := browsing(ip)
	v.Path, v.Rating, v.Time = "/login", 5, time.Now().Add(-time.Hour)
	v.Signatures = []sim.Signature{{ID: injectionID, Context: "parameter (user)", Match: "admin' or 1=1--"}}
	return v
}

// customers sends n clients that browse, and trip the WAF with a note.
func (b bench) customers(n int) {
	var visits []sim.Visit
	for i := range n {
		visits = append(visits, browsing(nthClient(i)), noting(nthClient(i), i))
	}
	b.Tenant.Send("prod", visits...)
}

// flood logs n requests like one, up to the last minute, from the addresses in turn.
func (b bench) flood(source sim.Source, template sim.Doc, n int, addresses ...string) {
	last := time.Now().Add(-time.Minute)
	b.Tenant.AddCopies(source, "prod", template, n, func(i int) sim.Copy {
		return sim.Copy{Time: last.Add(-time.Duration(i) * 50 * time.Millisecond), ClientIP: addresses[i%len(addresses)]}
	})
}

// codes checks the codes of a plan's risks, in any order.
func (b bench) codes(planned gjson.Result, want ...string) {
	b.t.Helper()
	var got []string
	for _, code := range planned.Get("risk_codes").Array() {
		got = append(got, code.Str)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || (planned.Get("risk").Str == "high") != (len(want) > 0) {
		b.t.Errorf("risk %s with codes %v, want %v: %s\n%s", planned.Get("risk"), got, want, planned.Get("risk_reasons"), planned.Get("impact"))
	}
}

func monitored(v sim.Visit) sim.Visit {
	v.Monitoring = true
	return v
}

//proves:stops-ordinary lowering: High risk: a change that would stop ordinary clients
//proves:not-ready lowering: High risk: blocking that is not ready
func TestAFloodDoesNotHideTheCustomersThatBlockingWouldStop(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	var attackers []string
	for i := range 10 {
		attackers = append(attackers, fmt.Sprint("203.0.113.", i+1))
	}
	requests := map[int]int{}
	for _, c := range []struct{ events, attackers int }{{600, 1}, {9_900, 10}, {99_000, 10}} {
		b := monitoredBench(t)
		b.customers(30)
		b.flood(sim.Events, monitored(injecting("")).WAFEvent(), c.events, attackers[:c.attackers]...)
		b.Tenant.ResetRequests()
		planned := b.OK("plan_set_waf_mode", webToBlocking)
		b.is(planned.Get("impact.[status,requests,clients,stopped.ordinary_clients,stopped.attack_requests]"),
			fmt.Sprintf(`["measured",%d,%d,30,%d]`, c.events+30, c.attackers+30, c.events))
		b.codes(planned, "stops_ordinary_clients", "blocking_not_ready")
		charted := int64(0)
		for _, n := range planned.Get("impact.timeline.stopped").Array() {
			charted += n.Int()
		}
		if off := charted - int64(c.events+30); off < -2 || off > 2 {
			t.Errorf("the timeline holds %d of %d requests", charted, c.events+30)
		}
		requests[c.events] = len(b.Tenant.Requests())
	}
	if requests[99_000] > 40 || requests[99_000] > requests[9_900]+5 {
		t.Errorf("requests to XC by events: %v", requests)
	}
}

//proves:impact-users lowering: A firewall with users that cannot be seen has a partial impact
//proves:unmeasured lowering: High risk: a change that could do harm, and whose impact is not measured
func TestAFirewallThatIsAlsoUsedOutOfSightHasAPartialImpact(t *testing.T) {
	t.Parallel()
	b := monitoredBench(t, servertest.Namespaces("prod"))
	b.Tenant.Put(catalog.HTTPLoadBalancer, "secret", "other", `{"domains": ["other.example.com"], "app_firewall": {"name": "web-waf", "namespace": "prod"}}`)
	planned := b.OK("plan_set_waf_mode", webToBlocking)
	b.is(planned.Get("[impact.status,risk]"), `["partial","high"]`)
	b.has(planned.Get("risk_codes"), "impact_not_measured")
	if summary := planned.Get("impact.summary").Str; strings.Contains(summary, "no request") || strings.Contains(summary, "all 0") {
		t.Errorf("a partial impact says %q", summary)
	}
}

func TestAFirewallIsReplayedOnACustomRouteOfAnotherNamespace(t *testing.T) {
	t.Parallel()
	b := monitoredBench(t)
	b.Tenant.Put(catalog.Route, "staging", "own", `{"routes": [{"match": [{"path": {"prefix": "/"}}],
		"waf_type": {"app_firewall": {"app_firewall": [{"kind": "app_firewall", "name": "web-waf", "namespace": "prod"}]}}}]}`)
	b.Tenant.Put(catalog.HTTPLoadBalancer, "staging", "beta",
		`{"domains": ["beta.example.com"], "disable_waf": {}, "routes": [{"custom_route_object": {"route_ref": {"name": "own", "namespace": "staging"}}}]}`)
	for i := range 6 {
		v := monitored(noting(nthClient(i), i))
		v.LoadBalancer, v.Firewall = "beta", "web-waf"
		b.Tenant.AddRecords(sim.Events, "staging", v.WAFEvent())
	}
	b.is(b.OK("plan_set_waf_mode", webToBlocking).Get("impact.[status,requests,load_balancers]"), `["measured",6,["beta"]]`)
}

func TestABlockCountsTheCustomersBehindWhatIsAlreadyBlocked(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	var visits []sim.Visit
	for i := range 400 {
		visits = append(visits, browsing(nthClient(i)))
	}
	b.Tenant.Send("prod", visits...)
	b.flood(sim.AccessLogs, sim.Visit{LoadBalancer: "web", Status: 403, Details: "ext_authz_denied"}.AccessLog(), 600, "198.18.200.1")
	planned := b.OK("plan_block_client", blockFor("198.18.0.0/16", "1h"))
	b.is(planned.Get("impact.[status,requests,clients,stopped.ordinary_clients]"), `["measured",400,400,400]`)
	b.codes(planned, "stops_ordinary_clients")
}

func TestTheRiskOfABlockFollowsWhomItHitsOnABusySite(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	const attacker, office = "203.0.113.66", "203.0.113.80"
	b := monitoredBench(t)
	var crowd []string
	for i := range 2000 {
		crowd = append(crowd, nthClient(i))
	}
	b.flood(sim.AccessLogs, browsing("").AccessLog(), 20_000, crowd...)
	b.flood(sim.AccessLogs, browsing("").AccessLog(), 8_000, office)
	b.Tenant.Send("prod", browsing(attacker), injecting(attacker), injecting(office))

	for client, want := range map[string][]string{
		attacker:           nil,
		"203.0.113.99":     nil, // never seen
		office:             {"stops_ordinary_clients"},
		nthClient(1999):    {"stops_ordinary_clients"},
		"198.18.1.0/24":    {"stops_ordinary_clients"},
		"10.1.2.3":         {"blocks_private_range"},
		"100.64.0.0/24":    {"blocks_private_range"},
		"64:ff9b::102:304": {"blocks_private_range"},
	} {
		planned := b.OK("plan_block_client", blockFor(client, "365d"))
		b.codes(planned, want...)
		if client != "198.18.1.0/24" {
			b.is(planned.Get("impact.status"), "measured")
		}
	}
}

//proves:impact-partial lowering: Logs that cannot be read whole give a partial impact
func TestABlockTooWideToReadIsPartialAndSaysAtLeast(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	var crowd []string
	for i := range 200 {
		crowd = append(crowd, nthClient(i))
	}
	b.flood(sim.AccessLogs, browsing("").AccessLog(), 11_000, crowd...)
	planned := b.OK("plan_block_client", blockFor("198.18.0.0/16", "1h"))
	b.is(planned.Get("impact.status"), "partial")
	b.has(planned.Get("impact.summary"), "at least 500 requests", "measured only in part", "500 of 11000 records")
	b.is(planned.Get("risk"), "high")
}

//proves:own-records lowering: High risk: lifting another user's block
//proves:own-block lowering: High risk: lifting any block but the user's own of one address
func TestLiftingYourOwnBlockOfOneAddressIsStandard(t *testing.T) {
	t.Parallel()
	const attacker = "203.0.113.66"
	b := monitoredBench(t, servertest.Over(servertest.HTTPModern))
	b.Tenant.Send("prod", injecting(attacker))
	blocked := b.Change("plan_block_client", blockFor(attacker, "1h"))
	b.codes(blocked)
	lift := onWeb("rule_name", attacker)
	b.codes(b.OK("plan_unblock_client", lift))
	b.codes(b.OK("plan_revert", servertest.PlanID(blocked)))
	b.is(b.OK("plan_unblock_client", lift).Get("impact.freed.[requests,attack_requests]"), "[1,1]")
	b.codes(b.Connect(sim.OtherToken).OK("plan_unblock_client", lift), "unblocks_client", "frees_attacks")

	b.Change("plan_block_client", blockFor("192.0.2.0/28", "1h"))
	b.codes(b.OK("plan_unblock_client", onWeb("rule_name", "192.0.2.0/28")), "unblocks_client")
}

//proves:frees-attacks lowering: High risk: a change that would free requests judged an attack
func TestAnExclusionIsHighRiskOnlyIfItFreesAnAttack(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.customers(30)
	elsewhere := injecting("")
	elsewhere.Signatures[0].ID = markupID
	b.flood(sim.Events, elsewhere.WAFEvent(), 5000, "203.0.113.66")
	rule := func(path, signature, parameter string) servertest.Args {
		return onWeb("rule", gjson.Parse(`{"exact_value": "web.example.com", "path_prefix": "`+path+`", "app_firewall_detection_control":
			{"exclude_signature_contexts": [{"signature_id": `+signature+`, "context": "CONTEXT_PARAMETER", "context_name": "`+parameter+`"}]}}`).Value())
	}
	fix := b.Change(addExclusion, rule("/notes", markupID, "text"))
	b.is(fix.Get("impact.[status,freed.requests,freed.ordinary_clients,freed.attack_requests]"), `["measured",30,30,0]`)
	b.codes(fix)
	b.codes(b.OK("plan_revert", servertest.PlanID(fix)), "stops_ordinary_clients")

	b.Tenant.Send("prod", injecting("203.0.113.67"))
	b.codes(b.OK(addExclusion, rule("/login", injectionID, "user")), "frees_attacks")
}

func TestARareAttackIsFoundInItsSendersFlood(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	rare := injecting("203.0.113.66")
	rare.Time, rare.Signatures[0].Context = rare.Time.Add(-time.Hour), "parameter (q)"
	b.Tenant.Send("prod", rare)
	b.flood(sim.Events, injecting("").WAFEvent(), 3000, "203.0.113.66")
	planned := b.OK(addExclusion, onWeb("rule", gjson.Parse(`{"exact_value": "web.example.com", "path_prefix": "/login", "app_firewall_detection_control":
		{"exclude_signature_contexts": [{"signature_id": `+injectionID+`, "context": "CONTEXT_PARAMETER", "context_name": "q"}]}}`).Value()))
	b.is(planned.Get("impact.[status,freed.attack_requests]"), `["measured",1]`)
	b.codes(planned, "frees_attacks")
}

func TestTopClientsAreRankedByRequestsNotRecords(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.flood(sim.AccessLogs, sim.Visit{LoadBalancer: "web", SampleRate: 0.1}.AccessLog(), 2, "192.0.2.1")
	b.flood(sim.AccessLogs, sim.Visit{LoadBalancer: "web"}.AccessLog(), 13, "192.0.2.2")
	top := b.OK("aggregate_access_logs", onWeb("group_by", "src_ip"))
	b.is(top.Get("[total,access_log_records,at_least,items]"), `[33,15,[{"value":"192.0.2.1","count":20},{"value":"192.0.2.2","count":13}]]`)
}

// The simulated tenant decides requests with code of its own, so it is an oracle for
// what a plan flips: it is asked about the same visits before and after each apply.
func TestImpactIsWhatTheTenantThenDoesDifferently(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 11))
		b := monitoredBench(t)
		b.Tenant.Put(catalog.IPPrefixSet, "prod", "banned", `{"ipv4_prefixes": [{"ipv4_prefix": "192.0.2.1/32"}]}`)
		b.Tenant.Put(catalog.ServicePolicy, "prod", "ban", `{"deny_list": {"ip_prefix_set": [{"name": "banned", "namespace": "prod"}], "default_action_allow": {}}}`)
		b.Tenant.SetActivePolicies("prod", "prod/ban")
		client := func() string { return nthClient(random.IntN(16)) }
		var visits []sim.Visit
		for i := range 80 {
			v := []sim.Visit{browsing(client()), noting(client(), i%3), injecting(client())}[random.IntN(3)]
			v.Time, v.Path = v.Time.Add(time.Duration(i)*time.Second), []string{"/notes", "/notes/7", "/login"}[random.IntN(3)]
			visits = append(visits, v)
		}
		b.Tenant.Send("prod", visits...)
		decided := func() (all [][2]sim.Decision) {
			for _, v := range visits {
				v.Time = time.Now()
				later := v
				later.Time = v.Time.Add(2 * time.Hour) // when the blocks have expired
				all = append(all, [2]sim.Decision{b.Tenant.Decide("prod", v), b.Tenant.Decide("prod", later)})
			}
			return all
		}

		var applied []gjson.Result
		for step := range 10 {
			tool, args := "plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": []string{"blocking", "blocking", "monitoring"}[random.IntN(3)]}
			switch random.IntN(6) {
			case 0:
				tool, args = "plan_block_client", blockFor([]string{client(), "198.18.0.8/30", "AS64501"}[random.IntN(3)], "1h")
			case 1:
				tool, args = "plan_update_ip_prefix_set", servertest.Args{"name": "banned", "add": []string{client()}}
			case 2:
				tool, args = addExclusion, onWeb("rule", gjson.Parse(fmt.Sprintf(`{"exact_value": "web.example.com", "path_prefix": %q,
					"app_firewall_detection_control": {"exclude_signature_contexts": [{"signature_id": %s, "context": "CONTEXT_ANY"}]}}`,
					[]string{"/notes", "/notes/7", "/login"}[random.IntN(3)], []string{markupID, injectionID}[random.IntN(2)])).Value())
			case 3:
				if len(applied) > 0 {
					tool, args = "plan_revert", servertest.PlanID(applied[random.IntN(len(applied))])
				}
			}
			text, refused := b.Call(tool, args)
			if refused {
				continue // as for no change
			}
			planned, before := gjson.Parse(text), decided()
			b.OK("apply_plan", servertest.PlanID(planned))
			applied = append(applied, planned)
			var stopped, freed int64
			for i, moments := range decided() {
				when := 0
				if moments[0].Blocked() == before[i][0].Blocked() {
					when = 1
				}
				was, is := before[i][when], moments[when]
				if excused := was.WAF.WouldBlock() && !is.WAF.WouldBlock(); is.Blocked() && !was.Blocked() {
					stopped++
				} else if !is.Blocked() && (was.Blocked() || excused) {
					freed++
				}
			}
			if impact := planned.Get("impact"); impact.Get("status").Str != "measured" || impact.Get("stopped.requests").Int() != stopped || impact.Get("freed.requests").Int() != freed {
				t.Errorf("seed %d, step %d: %s %v stopped %d and freed %d, and its impact was %s", seed, step, tool, args, stopped, freed, impact)
			}
		}
		if len(applied) < 4 {
			t.Errorf("seed %d applied only %d plans", seed, len(applied))
		}
	}
}

func TestGoingToBlockingIsStandardOnceOnlyAttacksWouldBeStopped(t *testing.T) {
	t.Parallel()
	b := monitoredBench(t)
	long := time.Now().Add(-5 * 24 * time.Hour)
	b.Tenant.EditAs("someone", long, catalog.AppFirewall, "prod", "web-waf", func(sim.Doc) {})
	b.Tenant.EditAs("someone", long, catalog.HTTPLoadBalancer, "prod", "web", func(sim.Doc) {})
	var visits []sim.Visit
	for i := range 200 {
		v := browsing(nthClient(i % 50))
		v.Time = time.Now().Add(-time.Duration(i+1) * 20 * time.Minute)
		visits = append(visits, v)
	}
	b.Tenant.Send("prod", visits...)
	b.flood(sim.Events, monitored(injecting("")).WAFEvent(), 5000, "203.0.113.66", "203.0.113.67")
	planned := b.OK("plan_set_waf_mode", webToBlocking)
	b.is(planned.Get("impact.[status,requests,stopped.ordinary_clients,stopped.attack_requests]"), `["measured",5000,0,5000]`)
	b.codes(planned)

	// A false positive stands in the way until the same plan excludes it for good.
	noted := noting(nthClient(1), 0)
	noted.ID = visitID(1)
	b.Tenant.Send("prod", noted)
	toBlocking := servertest.Args{"name": "web-waf", "mode": "blocking"}
	for ttl, codes := range map[string][]string{"": nil, "1h": {"stops_ordinary_clients", "blocking_not_ready"}} {
		toBlocking["add_to"] = b.OK(addExclusion, servertest.Args{"request_id": noted.ID, "ttl": ttl}).Get("plan_id").Str
		b.codes(b.OK("plan_set_waf_mode", toBlocking), codes...)
	}
}
