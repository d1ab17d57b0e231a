package replay_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

type (
	args = servertest.Args
	shop = shoptest.Shop
)

const client = "203.0.113.9"

// An impactCase is a plan for the shop, and its impact's status and its risk.
type impactCase struct {
	logging shoptest.Logging
	play    func(*shop)
	args    args
	want    string
	says    string
}

func checkImpacts(t *testing.T, tool string, cases map[string]impactCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(c.logging)
			if c.play != nil {
				c.play(s)
			}
			arguments := args{"load_balancer": "shop"}
			maps.Copy(arguments, c.args)
			server := servertest.New(t, s.Tenant, servertest.Namespaces("prod"))
			if tool == "plan_add_rule" {
				// A namespace's first rule is high risk whatever it matches.
				server.Change(tool, args{"load_balancer": "shop", "action": "deny", "path": "/first"})
			}
			s.ResetRequests()
			planned := server.OK(tool, arguments)
			got := planned.Get("impact.status").Str + " " + planned.Get("risk").Str
			findings := planned.Get("[risk_reasons,impact]").Raw
			if got != c.want || !strings.Contains(findings, c.says) || len(s.Requests()) > 40 {
				t.Errorf("got %s after %d requests, want %s and %q: %s", got, len(s.Requests()), c.want, c.says, findings)
			}
		})
	}
}

// copies logs n requests like one, spread evenly over the last hours and over some clients.
func copies(s *shop, record sim.Doc, n, hours int, clientOf func(i int) string) {
	apart := time.Duration(hours) * time.Hour / time.Duration(n)
	s.AddCopies(sim.AccessLogs, "prod", record, n, func(i int) sim.Copy {
		return sim.Copy{ClientIP: clientOf(i), Time: s.HoursAgo(1).Add(-time.Duration(i) * apart)}
	})
}

//proves:impact-sampled lowering: A sampled log does not show that a client is absent
//proves:impact-flood lowering: A flood whose sample shows no flip never makes an impact say "no request"
func TestTheImpactOfABlock(t *testing.T) {
	t.Parallel()
	block := func(whom string) args { return args{"client": whom, "ttl": "1h"} }
	sampled := shoptest.Logging{SampleEvery: 10}
	cdn := shoptest.Logging{BehindCDN: true}
	one := sim.Visit{ClientIP: client}
	scans := func(s *shop) { s.Add(shoptest.Get(one, "/", 301), shoptest.Probe(one, "/.env")) }
	checkImpacts(t, "plan_block_client", map[string]impactCase{
		"an address that a whole log lacks": {args: block(client), want: "measured standard", says: "changed no request"},
		"a visitor whom sampling hides": {
			logging: sampled, play: func(s *shop) { s.Add(shoptest.Get(one, "/about", 200)) },
			args: block(client), want: "partial high", says: "up to 30 requests may have left no record",
		},
		"a scanner that was redirected first": {play: scans, args: block(client), want: "measured standard", says: `"role":"attacker"`},
		"a scanner, on a sampled site":        {logging: sampled, play: scans, args: block(client), want: "measured standard"},
		"a scanner's /64, on a sampled site": {
			logging: sampled, play: func(s *shop) { s.Add(shoptest.Probe(sim.Visit{ClientIP: "2001:db8:0:1::5"}, "/.env")) },
			args: block("2001:db8:0:1::/64"), want: "measured standard",
		},
		"a fingerprint that records lack": {
			play: func(s *shop) {
				record := shoptest.Get(one, "/about", 200).AccessLog()
				delete(record, "ja4_tls_fingerprint")
				s.AddRecords(sim.AccessLogs, "prod", record)
			},
			args: block("t13d1516h2_000000000000_111111111111"), want: "partial high", says: "lack what the rule matches by",
		},
		"a partner that is reported as a bot": {
			play: func(s *shop) {
				v := shoptest.Get(one, "/api/orders", 200)
				v.UserAgent = "Go-http-client/1.1"
				v.Bot = sim.Bot{Class: "suspicious", Name: "Go-http-client"}
				s.Add(slices.Repeat([]sim.Visit{v}, 200)...)
			},
			args: block(client), want: "measured high", says: `"role":"partner"`,
		},
		"the CDN's address that an attacker came through": {
			logging: cdn, play: scans, args: block(shoptest.Proxy(122)), want: "measured high", says: "2 ordinary clients",
		},
		"the attacker's own address, behind a CDN": {logging: cdn, play: scans, args: block(client), want: "measured standard", says: "does nothing there"},
		"a flood that something else stops for now": {
			play: func(s *shop) {
				denied := shoptest.Get(one, "/login", 403)
				denied.Details = "ext_authz_denied"
				copies(s, denied.AccessLog(), 2100, 2, func(int) string { return client })
			},
			args: block("203.0.113.0/24"), want: "partial high", says: "only some were replayed",
		},
	})
}

func TestAnEmptyLogShowsNothing(t *testing.T) {
	t.Parallel()
	s := shoptest.New(shoptest.Logging{})
	s.Put(shoptest.LoadBalancer.Kind, "prod", "new", `{"domains": ["new.example.com"]}`)
	planned := servertest.New(t, s.Tenant).OK("plan_block_client", args{"client": client, "ttl": "1h", "load_balancer": "new"})
	if got := planned.Get("[impact.status,risk]").Raw; got != `["partial","high"]` {
		t.Error(planned.Raw)
	}
}

func TestARateLimitIsMeasuredByCounting(t *testing.T) {
	t.Parallel()
	among := func(clients int) func(int) string {
		return func(i int) string { return fmt.Sprintf("10.0.%d.%d", i%clients/250, 1+i%clients%250) }
	}
	login := sim.Visit{Method: "POST", Path: "/login"}
	logins := func(s *shop) { copies(s, login.AccessLog(), 10_500, 160, among(5000)) }
	limit := func(path string, perMinute int) args { return args{"path": path, "limit": perMinute, "per": "minute"} }
	burst := func(s *shop, v sim.Visit, n int) {
		v.Time = s.HoursAgo(50).Truncate(time.Minute)
		s.AddCopies(sim.AccessLogs, "prod", v.AccessLog(), n, func(int) sim.Copy { return sim.Copy{ClientIP: client} })
	}
	checkImpacts(t, "plan_set_rate_limit", map[string]impactCase{
		"10,500 log-ins, and nobody near the limit": {play: logins, args: limit("/login", 10), want: "measured standard", says: "changed no request"},
		"one guesses passwords among them": {
			play: func(s *shop) { logins(s); burst(s, shoptest.Get(login, "/login", 401), 50) },
			args: limit("/login", 10), want: "measured standard", says: "stopped 40 requests from 1 client",
		},
		"a busy site whose every client is over the limit in a week, and one in a minute": {
			play: func(s *shop) {
				copies(s, sim.Visit{Path: "/api"}.AccessLog(), 12_000, 10, among(300))
				burst(s, sim.Visit{Path: "/api", UserAgent: "sync/1.0"}, 35)
			},
			args: limit("", 30), want: "measured high", says: "stopped 5 requests from 1 client",
		},
		"a path as the log spells it": {
			play: func(s *shop) { burst(s, sim.Visit{Path: "/caf%C3%A9", Status: 404}, 15) },
			args: limit("/caf%C3%A9", 10), want: "measured standard", says: "stopped 5 requests",
		},
		"a low limit on a sampled site": {logging: shoptest.Logging{SampleEvery: 10}, args: limit("/products", 10), want: "partial high", says: "too few to show bursts"},
		"a burst that sampling thins": {
			logging: shoptest.Logging{SampleEvery: 10}, play: func(s *shop) { burst(s, sim.Visit{Path: "/login", Status: 401, SampleRate: 0.1}, 30) },
			args: limit("/login", 10), want: "partial high", says: "stopped at least 290 requests",
		},
	})
}
