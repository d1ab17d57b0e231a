package briefing_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const day = 24 * time.Hour

// A shop is prod/shop behind a blocking firewall.
type shop struct{ *sim.Tenant }

func (s shop) configure(members string) {
	s.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"http":{},"app_firewall":{"name":"waf"}`+members+`}`)
}

// send spreads n visits evenly from one age to another.
func (s shop) send(n int, from, to time.Duration, visit func(i int) sim.Visit) {
	visits := make([]sim.Visit, n)
	for i := range visits {
		visits[i] = visit(i)
		visits[i].Time = time.Now().Add(-from + (from-to)/time.Duration(n)*time.Duration(i))
	}
	s.Send("prod", visits...)
}

// customer is one of 300, of whom every third is Dutch. Each comes back for other pages.
func customer(i int) sim.Visit {
	n := i % 300
	return sim.Visit{
		ClientIP: fmt.Sprintf("198.18.%d.%d", n%250, 1+n/250),
		Country:  []string{"NL", "US", "DE"}[n%3],
		Path:     fmt.Sprint("/products/", i%7),
	}
}

// trade logs 20 requests of customers for each hour from one age to another.
func (s shop) trade(from, to time.Duration) { s.send(20*int((from-to).Hours()), from, to, customer) }

func bot(i int) sim.Visit {
	return sim.Visit{ClientIP: fmt.Sprint("203.0.113.", 1+i%40), Country: "NL", Path: "/search"}
}

func signIn(who func(int) sim.Visit, status int) func(int) sim.Visit {
	return func(i int) sim.Visit {
		v := who(i)
		v.Method = http.MethodPost
		v.Path = "/api/v1/login"
		v.Status = status
		return v
	}
}

func (s shop) denyTheNetherlands() {
	s.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list":{"country_list":["COUNTRY_NL"],"default_action_allow":{}}}`)
	s.configure(`,"active_service_policies":{"policies":[{"name":"geo"}]}`)
}

func TestFindingsAboutTraffic(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(shop)
		// kind is that of the only finding, and words are in it. With no kind there is none.
		kind, words string
	}{
		"an ordinary day": {arrange: func(s shop) { s.trade(3*day, 0) }},
		"a policy denies regular customers": {func(s shop) {
			s.trade(3*day, 20*time.Hour)
			s.denyTheNetherlands()
			s.trade(20*time.Hour, 0)
		}, "customers_blocked", "the policy geo stopped 134 requests"},
		"a policy denies only strangers": {arrange: func(s shop) {
			s.trade(3*day, 0)
			s.denyTheNetherlands()
			s.send(200, 5*time.Hour, 0, bot)
		}},
		"a limit stops customers": {func(s shop) {
			s.trade(3*day, 0)
			s.configure(`,"rate_limit":{"rate_limiter":{"total_number":2,"unit":"MINUTE","burst_multiplier":1}}`)
			s.send(100, time.Hour, 59*time.Minute, func(i int) sim.Visit { return customer(i % 10) })
		}, "customers_rate_limited", "a rate limit stopped"},
		"a flood began ten minutes ago": {func(s shop) {
			s.trade(3*day, 0)
			s.send(2000, 10*time.Minute, 0, bot)
		}, "flood", "in the last hour"},
		"a flood in the night": {func(s shop) {
			s.trade(3*day, 0)
			s.send(2000, 10*time.Hour, 590*time.Minute, bot)
		}, "flood", "calmed down"},
		"a job that runs every day": {arrange: func(s shop) {
			s.trade(3*day, 0)
			for days := range 3 {
				ago := time.Duration(days) * day
				s.send(1500, ago+10*time.Minute, ago, bot)
			}
		}},
		"4,000 sign-ins fail": {func(s shop) {
			s.trade(3*day, 0)
			s.send(200, 2*day, 0, signIn(customer, http.StatusFound))
			s.send(4000, 20*time.Hour, 0, signIn(bot, http.StatusUnauthorized))
		}, "login_abuse", "About 4000 failed"},
		"a form answers wrong passwords with 200": {func(s shop) {
			s.trade(3*day, 0)
			s.send(2000, 20*time.Hour, 0, signIn(bot, http.StatusOK))
		}, "login_abuse", "/api/v1/login"},
		"customers mistype their passwords": {arrange: func(s shop) {
			s.trade(3*day, 0)
			s.send(1500, 2*day, 0, signIn(customer, http.StatusFound))
			s.send(500, 2*day, 0, signIn(customer, http.StatusUnauthorized))
		}},
		"traffic falls to zero": {func(s shop) { s.trade(3*day, 3*time.Hour) }, "traffic_gone", "0 requests since"},
		"a site that is quiet every night": {arrange: func(s shop) {
			for days := range 4 {
				ago := time.Duration(days) * day
				s.trade(ago+16*time.Hour, ago+6*time.Hour)
			}
		}},
		"a site that was deleted": {arrange: func(s shop) {
			s.trade(3*day, 3*time.Hour)
			s.Put(catalog.HTTPLoadBalancer, "prod", "other", `{"domains":["other.example.com"],"http":{},"app_firewall":{"name":"waf"}}`)
			s.Delete(catalog.HTTPLoadBalancer, "prod", "shop")
		}},
		"a scanner's probes are blocked, and its first request is only reported": {arrange: func(s shop) {
			s.trade(3*day, 0)
			s.send(6, time.Hour, 59*time.Minute, func(i int) sim.Visit {
				v := sim.Visit{ClientIP: sim.AttackerIP, Rating: 2, Bot: sim.Bot{Class: "suspicious", Name: "curl"}}
				if i > 0 {
					v.Path = fmt.Sprintf("/app%d/.env", i)
					v.Rating = 5
					v.Signatures = []sim.Signature{{ID: "200010038", Match: v.Path}}
				}
				return v
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(40 * time.Minute) // XC's hours are those of the clock
				s := shop{sim.New()}
				s.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
				s.configure("")
				c.arrange(s)
				server := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces("prod"))
				got := server.OK("security_briefing", servertest.Args{})
				findings := got.Get("findings").Array()
				if c.kind == "" {
					if !strings.HasPrefix(got.Get("summary").Str, "Nothing needs attention") {
						t.Errorf("want no finding, got %s", got)
					}
					return
				}
				isWanted := func(f gjson.Result) bool {
					return f.Get("kind").Str == c.kind && strings.Contains(f.Get("what").Str, c.words)
				}
				if len(findings) != 1 || !slices.ContainsFunc(findings, isWanted) || got.Get("incomplete").Exists() {
					t.Fatalf("want one finding of kind %s with %q, got %s", c.kind, c.words, got)
				}
				closer := server.OK(findings[0].Get("next.tool").Str, findings[0].Get("next.arguments").Value())
				if c.kind == "flood" && !closer.Get("onset").Exists() {
					t.Errorf("the spike tool does not find the flood: %s", closer)
				}
			})
		})
	}
}

func TestABotnetOnOneSiteDoesNotHideAProbeOfAnother(t *testing.T) {
	s := shop{sim.New()}
	s.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	s.configure("")
	s.Put(catalog.HTTPLoadBalancer, "prod", "blog", `{"domains":["blog.example.com"],"http":{}}`)
	now := time.Now()
	probe := sim.Visit{LoadBalancer: "blog", ClientIP: sim.AttackerIP, Path: "/.env", Status: http.StatusNotFound, Time: now.Add(-5 * time.Hour)}
	s.AddRecords(sim.AccessLogs, "prod", probe.AccessLog())
	probe.LoadBalancer = "shop"
	s.AddCopies(sim.AccessLogs, "prod", probe.AccessLog(), 4000, func(i int) sim.Copy {
		return sim.Copy{Time: now.Add(-time.Duration(60+i) * time.Second), ClientIP: fmt.Sprintf("198.18.%d.%d", i/250, 1+i%250)}
	})
	got := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces("prod")).OK("security_briefing", servertest.Args{})
	if !strings.Contains(got.Get("findings").Raw, "origin of prod/blog") || !got.Get("incomplete").Exists() {
		t.Errorf("want the probe of the blog, and word that the botnet was not all read; got %s", got)
	}
}
