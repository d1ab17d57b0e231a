package tuning_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type (
	args   = servertest.Args
	visits = []sim.Visit
)

const tune, exclude = "plan_tune_firewall", "plan_add_waf_exclusion_rule"

// A bench is the shop and a server. The simulated tenant decides requests with code of its
// own, so it is the oracle for what a plan lets through.
type bench struct {
	*shoptest.Shop
	server *servertest.Server
	t      *testing.T
}

func newBench(t *testing.T) bench {
	t.Helper()
	t.Parallel()
	s := shoptest.New(shoptest.Logging{})
	s.Add(shoptest.Probe(sim.Visit{ClientIP: "203.0.113.9"}, "/.env"))
	return bench{s, servertest.New(t, s.Tenant), t}
}

func toBlocking() args { return args{"load_balancer": "shop", "then_block": true} }

func (b bench) wouldBlock(want bool, visits ...sim.Visit) {
	b.t.Helper()
	for _, v := range visits {
		if b.Decide("prod", v).WAF.WouldBlock() != want {
			b.t.Errorf("%s%s with %v: want blocked %v, by %s", v.Domain, v.Path, v.Signatures, want, b.rules())
		}
	}
}

func (b bench) rules() gjson.Result {
	form := b.Form(shoptest.LoadBalancer.Kind, "prod", "shop")
	return gjson.GetBytes(object.Encode(form), "spec.waf_exclusion.waf_exclusion_inline_rules.rules")
}

func (b bench) blocks() bool {
	return b.Decide("prod", shoptest.Probe(sim.Visit{}, "/.env")).Blocked()
}

func (b bench) says(result gjson.Result, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(result.Raw, part) {
			b.t.Errorf("%q is not in %s", part, result.Raw)
		}
	}
}

// customers each browse, and then send one request.
func (b bench) customers(n int, send func(i int, v sim.Visit) sim.Visit) sim.Visit {
	return b.Clients(n, func(i int, v sim.Visit) visits { return visits{shoptest.Get(v, "/products", 200), send(i, v)} })
}

func word(i int) string { return string(rune('a'+i%26)) + string(rune('a'+i/26)) }

func searching(_ int, v sim.Visit) sim.Visit { return shoptest.Post(v, "/search", "q", "men's", 2) }

func withCookie(v sim.Visit, path, name string) sim.Visit {
	return shoptest.Trip(shoptest.Get(v, path, 200), "200002835", "cookie ("+name+")", `["a","b"]`, 2)
}

func TestAFirewallGoesToBlockingInOneConfirmation(t *testing.T) {
	b := newBench(t)
	commenting := func(i int, v sim.Visit) sim.Visit {
		return shoptest.Post(v, "/blog/"+word(i)+"/comment", "text", "<b>hi</b>", 3)
	}
	b.customers(10, commenting)
	b.customers(150, func(i int, v sim.Visit) sim.Visit { return withCookie(v, "/"+word(i), "consent") })
	b.says(b.server.OK("assess_blocking_readiness", args{"name": "shop-waf"}).Get("next"), "plan_tune_firewall with name prod/shop-waf and then_block true")

	planned := b.server.Change(tune, toBlocking())
	b.says(planned.Get("warnings"), "excludes 2 likely false positives", "cookie (consent) from 150 clients", "will block the likely attacks: signature 200010038")
	if len(b.server.Dialogs()) != 1 || !b.blocks() || b.rules().Get("#").Int() != 2 || strings.Contains(planned.Raw, "blocking_not_ready") {
		t.Errorf("blocks: %v, by %s, after %s", b.blocks(), b.rules(), planned.Raw)
	}
	tomorrow := commenting(200, sim.Visit{})
	both := tomorrow
	both.Signatures = append(both.Signatures, withCookie(sim.Visit{}, "", "consent").Signatures...)
	b.wouldBlock(false, tomorrow, both, withCookie(sim.Visit{}, "/new/page", "consent"))
	b.wouldBlock(true, shoptest.Post(sim.Visit{}, "/admin", "text", "", 3), withCookie(sim.Visit{}, "/", "session"))
	b.server.Fail(tune, toBlocking(), fault.NoChange)

	b.server.Change("plan_revert", servertest.PlanID(planned))
	if b.blocks() || b.rules().Get("#").Int() != 0 {
		t.Errorf("after the revert: %s", b.rules())
	}
}

func TestAnExactExclusionAndBlockingAreStandardRisk(t *testing.T) {
	b := newBench(t)
	b.customers(10, searching)
	b.says(b.server.OK(tune, toBlocking()).Get("risk"), "standard")
	b.server.Change(tune, args{"name": "shop-waf"})
	if b.blocks() {
		t.Error("it blocks without then_block")
	}
}

func TestChangingNamesAndHostsGetAWildcard(t *testing.T) {
	signingIn := func(i int, v sim.Visit) sim.Visit {
		v.Domain = word(i) + ".shops.example.com"
		return withCookie(v, "/callback", fmt.Sprintf("OpenIdConnect.nonce.Zq%08xK7vTw3Lp", uint32(i+1)*2654435761))
	}
	for _, tool := range []string{tune, exclude} {
		t.Run(tool, func(t *testing.T) {
			b := newBench(t)
			last := b.customers(20, signingIn)
			b.server.Change(tool, map[string]args{tune: toBlocking(), exclude: {"request_id": last.ID, "widen": true}}[tool])
			b.says(b.rules().Get("[#,0.suffix_value]"), `[1,"shops.example.com"]`)
			b.wouldBlock(false, signingIn(99, sim.Visit{}))
			b.wouldBlock(true, withCookie(sim.Visit{Domain: "aa.shops.example.com"}, "/callback", "session"))
		})
	}
}

func TestWideningGivesOneRuleForACookieOnEveryPage(t *testing.T) {
	b := newBench(t)
	last := b.customers(150, func(i int, v sim.Visit) sim.Visit { return withCookie(v, "/"+word(i), "consent") })
	b.server.Change(exclude, args{"request_id": last.ID, "widen": true})
	b.says(b.rules().Get("[#,0.any_path]"), `[1,{}]`)
}

func TestAStrangerCannotHaveAPathOpened(t *testing.T) {
	for _, customers := range []int{1, 10} {
		t.Run(fmt.Sprint(customers), func(t *testing.T) {
			b := newBench(t)
			last := b.customers(customers, searching)
			planted := b.Add(shoptest.Post(sim.Visit{ClientIP: "203.0.113.50"}, "/admin/export", "q", "it's new", 2))
			b.server.Change(exclude, args{"request_id": last.ID, "widen": true})
			b.wouldBlock(false, last)
			b.wouldBlock(true, planted)
		})
	}
}

func TestAnUnclearCauseIsNamedAndCanBeExcludedToo(t *testing.T) {
	b := newBench(t)
	b.customers(10, searching)
	rare := b.customers(1, func(_ int, v sim.Visit) sim.Visit { return shoptest.Post(v, "/profile", "bio", "<i>me</i>", 4) })
	assessed := b.server.OK("assess_blocking_readiness", args{"name": "shop-waf"})
	cause := assessed.Get("unclear.0.cause").Str
	b.says(b.server.OK(tune, toBlocking()).Get("[risk,risk_reasons]"), "high", "unclear causes stay blocked", "parameter (bio)", cause)

	order := toBlocking()
	order["also_exclude"] = assessed.Get("likely_attacks.0.cause").Str
	b.server.Fail(tune, order, fault.InvalidArgument)
	order["also_exclude"] = "cause-0000000000"
	b.server.Fail(tune, order, fault.NotFound)
	order["also_exclude"] = []string{" " + strings.ToUpper(cause)}
	b.says(b.server.Change(tune, order).Get("risk_codes"), `["excludes_unclear"]`)
	b.wouldBlock(false, rare)
}

func TestWhatDoesNotFitWaitsForTheNextPlanAndSoDoesBlocking(t *testing.T) {
	b := newBench(t)
	var all visits
	for form := range 14 {
		all = append(all, b.customers(20-form, func(_ int, v sim.Visit) sim.Visit {
			v.Time = v.Time.Add(-time.Duration(form) * time.Hour)
			return shoptest.Post(v, "/"+word(form), word(form), "men's", 2)
		}))
	}
	b.says(b.server.Change(tune, toBlocking()).Get("warnings"), "Still to exclude", "stays in monitoring mode")
	b.wouldBlock(false, all[0])
	b.wouldBlock(true, all[len(all)-1])
	if b.blocks() {
		t.Error("it blocks too soon")
	}
	b.server.Change(tune, toBlocking())
	b.wouldBlock(false, all...)
	if !b.blocks() {
		t.Error("it still monitors")
	}
}

func TestEverySiteOfTheFirewallIsTuned(t *testing.T) {
	b := newBench(t)
	b.Put(shoptest.LoadBalancer.Kind, "prod", "blog", `{"domains": ["blog.example.com"], "app_firewall": {"name": "shop-waf"}}`)
	onShop := b.customers(10, searching)
	onBlog := b.Clients(10, func(i int, v sim.Visit) visits {
		v.LoadBalancer = "blog"
		return visits{shoptest.Get(v, "/posts", 200), searching(i, v)}
	})
	b.says(b.server.Change(tune, toBlocking()).Get("objects"), "3")
	b.wouldBlock(false, onShop, onBlog)
}
