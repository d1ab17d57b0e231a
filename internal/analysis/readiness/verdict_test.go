package readiness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type visits = []sim.Visit

func assessShop(t *testing.T, s *shoptest.Shop) *readiness.Readiness {
	t.Helper()
	view := s.View()
	r, err := readiness.Assess(t.Context(), evidence.For(view), shoptest.Firewall, view.Recent(evidence.Lookback), nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// crowd logs an event n times, each from another address.
func crowd(s *shoptest.Shop, n int, event sim.Doc) {
	s.AddCopies(sim.Events, "prod", event, n, func(i int) sim.Copy {
		return sim.Copy{ClientIP: fmt.Sprintf("10.0.%d.%d", i/250, 1+i%250), Time: s.HoursAgo(1).Add(-time.Duration(i) * time.Second)}
	})
}

//proves:ready-flood lowering: A firewall is not ready while customers could hide in a flood
func TestReadyMeansThatNoOrdinaryUseWouldBeBlocked(t *testing.T) {
	t.Parallel()
	monitored := sim.Visit{Monitoring: true}
	for name, c := range map[string]struct {
		logging shoptest.Logging
		play    func(*shoptest.Shop)
		want    readiness.Verdict
	}{
		"an app's User-Agent, with one 404 for each user": {
			play: func(s *shoptest.Shop) {
				s.Clients(80, func(_ int, v sim.Visit) visits {
					v = shoptest.Trip(v, "200000001", "header (User-Agent)", "ShopApp/3.1", 4)
					return visits{shoptest.Get(v, "/api/feed", 200), shoptest.Get(v, "/api/cart", 200), shoptest.Get(v, "/api/avatar", 404)}
				})
			},
			want: readiness.NotReady,
		},
		"two editors' embeds, rated 5": {
			play: func(s *shoptest.Shop) {
				s.Clients(2, func(_ int, v sim.Visit) visits {
					return visits{shoptest.Get(v, "/admin/posts", 200), shoptest.Post(v, "/admin/save", "body", `<script src="https://video.example/e.js">`, 5)}
				})
			},
			want: readiness.NotReady,
		},
		"nine commenters whom sampling hides": {
			logging: shoptest.Logging{SampleEvery: 100},
			play: func(s *shoptest.Shop) {
				s.Clients(9, func(i int, v sim.Visit) visits {
					return visits{shoptest.Post(v, "/"+strings.Repeat("ab", i+1), "text", "it's <b>great</b>", 4)}
				})
			},
			want: readiness.NotReady,
		},
		"30 scanners, of which five were redirected first": {
			play: func(s *shoptest.Shop) {
				s.Clients(30, func(i int, v sim.Visit) visits {
					if i < 5 {
						return visits{shoptest.Get(v, "/", 301), shoptest.Probe(v, "/.env")}
					}
					return visits{shoptest.Probe(v, "/.env")}
				})
			},
			want: readiness.Ready,
		},
		"10,500 bots that are only reported": {
			play: func(s *shoptest.Shop) {
				v := monitored
				v.Bot = sim.Bot{Class: "suspicious", Name: "curl"}
				event := v.WAFEvent()
				event["recommended_action"] = "report"
				crowd(s, 10_500, event)
			},
			want: readiness.Ready,
		},
		"a botnet that probes": {
			play: func(s *shoptest.Shop) { crowd(s, 3000, shoptest.Probe(monitored, "/.env").WAFEvent()) },
			want: readiness.Ready,
		},
		"a botnet in the search box, rated as low as customers are": {
			play: func(s *shoptest.Shop) {
				crowd(s, 3000, shoptest.Post(monitored, "/search", "q", "x' or 1=1--", 3).WAFEvent())
			},
			want: readiness.InsufficientData,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(c.logging)
			c.play(s)
			if got := assessShop(t, s); got.Verdict != c.want {
				t.Errorf("got %s, want %s: %q", got.Verdict, c.want, got.Reasons)
			}
		})
	}
}

func TestTheLogsOfManySitesCostNoMoreThanThoseOfAFew(t *testing.T) {
	t.Parallel()
	s := shoptest.New(shoptest.Logging{})
	for i := range 40 {
		name := fmt.Sprint("site-", i)
		s.Put(catalog.HTTPLoadBalancer, "prod", name, `{"domains": ["`+name+`.example.com"], "app_firewall": {"name": "shop-waf"}}`)
		s.Add(sim.Visit{LoadBalancer: name, Time: s.HoursAgo(30)}, sim.Visit{LoadBalancer: name})
	}
	s.ResetRequests()
	if got := assessShop(t, s); got.Verdict != readiness.Ready || len(s.Requests()) > 20 {
		t.Errorf("%s after %d requests: %q", got.Verdict, len(s.Requests()), got.Reasons)
	}
}

// Access logs hold no headers, so any share of the requests may have the one that a rule goes by.
func TestASkipByHeaderPreventsReadyOnlyIfItWillExpire(t *testing.T) {
	t.Parallel()
	for want, expiry := range map[readiness.Verdict]string{
		readiness.Ready:            "",
		readiness.InsufficientData: fmt.Sprintf(`"expiration_timestamp": %q,`, time.Now().Add(48*time.Hour).Format(time.RFC3339)),
	} {
		s := shoptest.New(shoptest.Logging{})
		s.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains": ["shop.example.com"], "app_firewall": {"name": "shop-waf"},
			"trusted_clients": [{"metadata": {"name": "testers"}, "actions": ["SKIP_PROCESSING_WAF"], `+expiry+`
				"http_header": {"headers": [{"name": "x-test", "exact": "yes"}]}}]}`)
		if got := assessShop(t, s); got.Verdict != want {
			t.Errorf("got %s, want %s: %q", got.Verdict, want, got.Reasons)
		}
	}
}
