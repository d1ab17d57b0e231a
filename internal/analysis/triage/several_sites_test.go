package triage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func addBlog(s *shop) {
	s.Put(catalog.HTTPLoadBalancer, "prod", "blog", `{"domains": ["blog.example.com"], "app_firewall": {"name": "shop-waf"}}`)
}

func onBlog(v sim.Visit) sim.Visit {
	v.LoadBalancer = "blog"
	v.Domain = "blog.example.com"
	return v
}

// readBlogDirectly sends n requests to the blog that do not pass the shop's CDN.
func readBlogDirectly(s *shop, n int) {
	for i := range n {
		reader := sim.Visit{ClientIP: fmt.Sprintf("10.2.%d.%d", i/200, 1+i%200), Time: s.HoursAgo(1)}
		s.Send("prod", onBlog(get(reader, "/story", 200)))
	}
}

func TestARulingIsTheSameWhicheverSitesAreAskedAbout(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		logging shoptest.Logging
		play    func(*shop) sim.Visit
	}{
		"the shop's subscribers read the blog": {
			play: func(s *shop) sim.Visit {
				return s.Clients(12, func(i int, v sim.Visit) visits {
					v.UserAgent = browser
					return visits{onBlog(get(v, "/story", 200)), post(v, "/subscribe", "name", fmt.Sprint("O'Brien ", i), 2)}
				})
			},
		},
		"only the shop is behind a CDN, and the blog is busier": {
			logging: shoptest.Logging{BehindCDN: true},
			play:    func(s *shop) sim.Visit { readBlogDirectly(s, 470); return searchers(s, 12) },
		},
		"only the shop is behind a CDN, and the blog has all the newest records": {
			logging: shoptest.Logging{BehindCDN: true},
			play: func(s *shop) sim.Visit {
				readBlogDirectly(s, 1200)
				s.Add(probe(sim.Visit{ClientIP: "203.0.113.9", Time: s.HoursAgo(3)}, "/.env"))
				return searchers(s, 200)
			},
		},
		"the blog has cookies that are named like one of the shop's": {
			play: func(s *shop) sim.Visit {
				withCookie := func(v sim.Visit, name string) sim.Visit {
					return trip(get(v, "/products", 200), "200000001", "cookie ("+name+")", `{"ads":false}`, 2)
				}
				for i, ending := range []string{"muvo", "kira", "bela", "tosu"} {
					s.Add(onBlog(withCookie(sim.Visit{ClientIP: shoptest.Address(10 + i)}, "state_"+ending)))
				}
				return s.Clients(2, func(_ int, v sim.Visit) visits {
					return visits{get(v, "/about", 200), withCookie(v, "state_lino")}
				})
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(c.logging)
			addBlog(s)
			asked := c.play(s)
			view := s.View()
			ofNamespace, err := triage.Gather(t.Context(), evidence.For(view), evidence.In(view.Recent(evidence.Lookback), "prod"))
			if err != nil {
				t.Fatal(err)
			}
			alone := rulingOn(t, judgeOf(t, s), asked)
			together := rulingOn(t, ofNamespace, asked)
			if alone != together || alone.Judgement != triage.FalsePositive {
				t.Errorf("for the shop alone %+v, and for its namespace %+v", alone, together)
			}
		})
	}
}

// The shop's own log is short enough to be read whole, but says nothing of who reads the blog.
func TestAClientThatXCWasNotAskedAboutIsNoStranger(t *testing.T) {
	t.Parallel()
	s := shoptest.New(shoptest.Logging{})
	addBlog(s)
	asked := s.Clients(500, func(i int, v sim.Visit) visits {
		v.UserAgent = browser
		return visits{onBlog(get(v, "/story", 200)), post(v, "/subscribe", "name", fmt.Sprint("O'Brien ", i), 2)}
	})
	view := s.View()
	judge, err := triage.GatherBriefly(t.Context(), evidence.For(view), shoptest.Week(view))
	if err != nil {
		t.Fatal(err)
	}
	if got := rulingOn(t, judge, asked); got.Judgement != triage.FalsePositive || strings.Contains(got.Why, "do not use") {
		t.Errorf("got %+v", got)
	}
}
