package replay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

var oneInTen = shoptest.Logging{SampleEvery: 10}

// configure gives the shop's load balancer some more members.
func configure(s *shop, members string) {
	s.Put(shoptest.LoadBalancer.Kind, "prod", "shop", `{"domains": ["shop.example.com"], "app_firewall": {"name": "shop-waf"}, `+members+`}`)
}

func TestARuleForOneSiteNeedsNoLogsOfTheOthersThatShareItsPolicy(t *testing.T) {
	t.Parallel()
	checkImpacts(t, "plan_add_rule", map[string]impactCase{
		"an idle site": {
			play: func(s *shop) { s.Put(shoptest.LoadBalancer.Kind, "prod", "blog", `{"domains": ["blog.example.com"]}`) },
			args: args{"action": "deny", "path": "/debug"}, want: "measured standard",
		},
	})
}

func TestEachSiteOfAPlanNeedsLogs(t *testing.T) {
	t.Parallel()
	addBlog := func(s *shop) { s.Put(shoptest.LoadBalancer.Kind, "prod", "blog", `{"domains": ["blog.example.com"]}`) }
	block := args{"client": client, "ttl": "1h", "load_balancer": "shop,blog"}
	checkImpacts(t, "plan_block_client", map[string]impactCase{
		"one has none": {play: addBlog, args: block, want: "partial high", says: "access logs of blog hold no ordinary request"},
		"one is too quiet to be among the newest records": {
			play: func(s *shop) {
				addBlog(s)
				s.Add(sim.Visit{LoadBalancer: "blog", Path: "/about", Time: s.HoursAgo(100)})
				copies(s, sim.Visit{LoadBalancer: "shop", Path: "/products"}.AccessLog(), 600, 2, shoptest.Address)
			},
			args: block, want: "measured standard",
		},
	})
}

func TestAServedClientOfNoKnownRoleCouldBeOrdinary(t *testing.T) {
	t.Parallel()
	// kiosks are 20 clients that each ask for the front page so many times.
	kiosks := func(status, times int) func(*shop) {
		return func(s *shop) {
			for i := range 20 {
				for range times {
					s.Add(shoptest.Get(sim.Visit{ClientIP: fmt.Sprint("203.0.113.", 100+i), UserAgent: "kiosk", Time: s.HoursAgo(1)}, "/", status))
				}
			}
		}
	}
	const reason = "20 clients whom the site served"
	deny := args{"action": "deny", "user_agent": "kiosk"}
	checkImpacts(t, "plan_add_rule", map[string]impactCase{
		"a rule":                     {play: kiosks(200, 1), args: deny, want: "measured high", says: reason},
		"a rule, with a cached page": {play: kiosks(304, 1), args: deny, want: "measured high", says: reason},
		"a rule, and no such page":   {play: kiosks(404, 1), args: deny, want: "measured standard"},
	})
	checkImpacts(t, "plan_block_client", map[string]impactCase{
		"a block": {play: kiosks(200, 1), args: args{"client": "203.0.113.0/24", "ttl": "1h"}, want: "measured high", says: reason},
		"a block of a scanner that was served the front page": {
			play: func(s *shop) {
				scanner := sim.Visit{ClientIP: client}
				s.Add(shoptest.Get(scanner, "/", 200), shoptest.Probe(scanner, "/.env"))
			},
			args: args{"client": client, "ttl": "1h"}, want: "measured standard",
		},
	})
	checkImpacts(t, "plan_set_rate_limit", map[string]impactCase{
		"a limit": {play: kiosks(200, 4), args: args{"limit": 2, "per": "minute"}, want: "measured high", says: reason},
	})
}

func TestARuleOnAPathKnowsClientsByAllThatTheyDo(t *testing.T) {
	t.Parallel()
	// visitors each read one page, and get an answer with some status at /offers.
	visitors := func(n, status int) func(*shop) {
		return func(s *shop) {
			s.Clients(n, func(_ int, v sim.Visit) []sim.Visit {
				return []sim.Visit{shoptest.Get(v, "/about", 200), shoptest.Get(v, "/offers", status)}
			})
		}
	}
	deny := args{"action": "deny", "path": "/offers"}
	checkImpacts(t, "plan_add_rule", map[string]impactCase{
		"a page":                       {play: visitors(20, 200), args: deny, want: "measured high", says: ": 20 ordinary clients"},
		"a redirect":                   {play: visitors(20, 302), args: deny, want: "measured high", says: ": 20 ordinary clients"},
		"a dead link":                  {play: visitors(20, 404), args: deny, want: "measured high", says: ": 20 ordinary clients"},
		"more than can be looked up":   {play: visitors(300, 302), args: deny, want: "partial high", says: "is a lower bound"},
		"a dead link that many follow": {play: visitors(300, 404), args: deny, want: "measured high", says: "is a lower bound"},
		"a path that only scanners try": {
			play: func(s *shop) {
				s.Clients(300, func(_ int, v sim.Visit) []sim.Visit { return []sim.Visit{shoptest.Get(v, "/offers", 404)} })
			},
			args: deny, want: "measured standard",
		},
		"one of the many pages that each reads": {
			play: func(s *shop) {
				s.Clients(20, func(_ int, v sim.Visit) (visits []sim.Visit) {
					for image := range 20 {
						visits = append(visits, shoptest.Get(v, fmt.Sprintf("/images/%d.png", image), 200))
					}
					return append(visits, shoptest.Get(v, "/products/12", 200))
				})
			},
			args: args{"action": "deny", "path": "/products/{id}"}, want: "measured high", says: ": 20 ordinary clients",
		},
	})
}

func TestSamplingMattersOnlyWhereSomethingCouldBeStopped(t *testing.T) {
	t.Parallel()
	trust := func(prefix, skip, others string) func(*shop) {
		return func(s *shop) {
			configure(s, fmt.Sprintf(`"trusted_clients": [{"metadata": {"name": "tester"}, "ip_prefix": %q, "actions": ["SKIP_PROCESSING_%s"]}]%s`, prefix, skip, others))
		}
	}
	const (
		address      = client + "/32"
		reputation   = `, "enable_ip_reputation": {"ip_threat_categories": ["BOTNETS"]}`
		countryBlock = `, "ddos_mitigation_rules": [{"metadata": {"name": "nl"}, "block": {}, "ddos_client_source": {"country_list": ["COUNTRY_NL"]}}]`
	)
	remove := args{"rules": "tester"}
	checkImpacts(t, "plan_remove_rules", map[string]impactCase{
		"the firewall monitors":            {logging: oneInTen, play: trust(address, "WAF", ""), args: remove, want: "measured standard"},
		"a whole network was trusted":      {logging: oneInTen, play: trust("203.0.113.0/24", "WAF", ""), args: remove, want: "measured standard"},
		"other controls apply as they did": {logging: oneInTen, play: trust(address, "WAF", reputation+countryBlock), args: remove, want: "measured standard"},
		"it skipped IP reputation":         {logging: oneInTen, play: trust(address, "IP_REPUTATION", reputation), args: remove, want: "partial high"},
		"it skipped a country's block":     {logging: oneInTen, play: trust(address, "DDOS_PROTECTION", countryBlock), args: remove, want: "partial high"},
		"the firewall blocks": {
			logging: oneInTen,
			play: func(s *shop) {
				trust(address, "WAF", "")(s)
				s.Put(shoptest.Firewall.Kind, "prod", shoptest.Firewall.Name, `{"blocking": {}}`)
			},
			args: remove, want: "partial high",
		},
	})
}

func TestALimitOnASampledSite(t *testing.T) {
	t.Parallel()
	// One client fails to sign in 3,000 times in ten minutes, which leaves 300 records.
	guesses := func(s *shop) {
		record := sim.Visit{Method: "POST", Path: "/login", Status: 401, SampleRate: 0.1}.AccessLog()
		start := s.HoursAgo(2)
		s.AddCopies(sim.AccessLogs, "prod", record, 300, func(i int) sim.Copy {
			return sim.Copy{ClientIP: client, Time: start.Add(time.Duration(i) * 2 * time.Second)}
		})
	}
	tenAMinute := args{"path": "/login", "limit": 10, "per": "minute"}
	checkImpacts(t, "plan_set_rate_limit", map[string]impactCase{
		"a client with many records is scaled up": {logging: oneInTen, play: guesses, args: tenAMinute, want: "partial high", says: "stopped at least 2890 requests"},
		"no record of the path is no proof":       {logging: oneInTen, args: tenAMinute, want: "partial high", says: "too few to show bursts"},
		"another path's low limit does not matter": {
			logging: oneInTen,
			play: func(s *shop) {
				configure(s, `"api_rate_limit": {"api_endpoint_rules": [{"any_domain": {}, "api_endpoint_path": "/otp", "inline_rate_limiter": {"threshold": 3, "unit": "MINUTE"}}]}`)
			},
			args: args{"path": "/login", "limit": 100, "per": "minute"}, want: "measured standard",
		},
	})
}

func TestAStrictLimitOnARarePathIsMeasuredBesideALaxOne(t *testing.T) {
	t.Parallel()
	s := shoptest.New(shoptest.Logging{})
	copies(s, sim.Visit{Path: "/api"}.AccessLog(), 2500, 10, func(i int) string { return shoptest.Address(i % 500) })
	guess := sim.Visit{Method: "POST", Path: "/otp", Status: 401, Time: s.HoursAgo(50)}
	s.AddCopies(sim.AccessLogs, "prod", guess.AccessLog(), 40, func(int) sim.Copy { return sim.Copy{ClientIP: client} })

	server := servertest.New(t, s.Tenant, servertest.Namespaces("prod"))
	lax := server.OK("plan_set_rate_limit", args{"load_balancer": "shop", "path": "/api", "limit": 1000, "per": "minute"})
	both := server.OK("plan_set_rate_limit", args{"load_balancer": "shop", "path": "/otp", "limit": 10, "per": "minute", "add_to": lax.Get("plan_id").Str})
	if summary := both.Get("impact.summary").Str; !strings.Contains(summary, "stopped 30 requests from 1 client") {
		t.Error(summary)
	}
}
