package triage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

const browser = "Mozilla/5.0 (X11; Linux x86_64; rv:141.0) Gecko/20100101 Firefox/141.0"

// served returns a probe of a path that the origin answers with 200.
func served(v sim.Visit, method, path string) sim.Visit {
	v = get(probe(v, path), path, 200)
	v.Method = method
	v.Rating = 2
	v.UserAgent = browser
	return v
}

// hourly sends 48 requests from one address, which XC classes as a malicious bot.
func hourly(s *shop, path func(i int) string) sim.Visit {
	var all visits
	for i := range 48 {
		v := sim.Visit{ClientIP: shoptest.Address(0), Time: s.HoursAgo(1).Add(-time.Duration(i) * time.Hour), Rating: 2}
		v.Bot = sim.Bot{Class: "malicious", Name: "SiteWatch"}
		all = append(all, get(v, path(i), 200))
	}
	return s.Add(all...)
}

// Each sign of an attack is shown twice: where behaviour explains it, and where nothing does.
func TestWhatExplainsASignOfAnAttack(t *testing.T) {
	t.Parallel()
	templateTrips := func(v sim.Visit) sim.Visit {
		return trip(get(v, "/team/{{photo}}", 404), "200000001", "url", "/team/{{photo}}", 2)
	}
	unsubscribe := func(token func(i int) string) func(*shop) sim.Visit {
		return func(s *shop) sim.Visit {
			return s.Clients(25, func(i int, v sim.Visit) visits {
				return visits{trip(get(v, "/unsubscribe", 200), "200000001", "parameter (t)", token(i), 2)}
			})
		}
	}
	readings := func(userAgent string) func(*shop) sim.Visit {
		return func(s *shop) sim.Visit {
			return s.Clients(40, func(i int, v sim.Visit) visits {
				v.UserAgent = userAgent
				return visits{post(v, "/ingest", "data", fmt.Sprint("it's ", i), 2)}
			})
		}
	}
	comments := func(pages ...string) func(*shop) sim.Visit {
		return func(s *shop) sim.Visit {
			return s.Clients(40, func(i int, v sim.Visit) visits {
				v.UserAgent = browser
				var all visits
				for daysAgo := range 3 {
					v.Time = s.HoursAgo(1).AddDate(0, 0, -daysAgo)
					for _, page := range pages {
						all = append(all, get(v, page, 200))
					}
					all = append(all, post(v, "/comments", "text", fmt.Sprintf(`See <a href="https://site%d.example/">this</a>`, i), 2))
				}
				return all
			})
		}
	}
	strangersRead := func(status int, paths ...string) func(*shop) sim.Visit {
		return func(s *shop) sim.Visit {
			return s.Clients(20, func(_ int, v sim.Visit) visits {
				var all visits
				for _, path := range paths {
					all = append(all, get(served(v, "GET", path), path, status))
				}
				return all
			})
		}
	}
	botsCall := func(statusOfPost int, reads ...string) func(*shop) sim.Visit {
		return func(s *shop) sim.Visit {
			return s.Clients(20, func(_ int, v sim.Visit) visits {
				v.Bot = sim.Bot{Class: "malicious", Name: "okhttp", Type: "HTTP Library"}
				var all visits
				for _, path := range reads {
					all = append(all, get(v, path, 200))
				}
				v.Method = "POST"
				return append(all, get(v, "/orders", statusOfPost))
			})
		}
	}
	strangersSignIn := func(status int, redirectURI string) func(*shop) sim.Visit {
		return func(s *shop) sim.Visit {
			return s.Clients(20, func(_ int, v sim.Visit) visits {
				return visits{trip(get(v, "/oauth2/authorize", status), "200000001", "parameter (redirect_uri)", redirectURI, 3)}
			})
		}
	}
	for name, c := range map[string]struct {
		play func(*shop) sim.Visit
		want triage.Judgement
	}{
		"an old program that strangers come for":          {play: strangersRead(200, "/cgi-bin/track.pl"), want: triage.Unclear},
		"the same program, where the site has none":       {play: strangersRead(404, "/cgi-bin/track.pl"), want: triage.Attack},
		"several programs, on a site that answers anyone": {play: strangersRead(200, "/cgi-bin/a.pl", "/cgi-bin/b.pl"), want: triage.Attack},
		"sign-ins of an app that listens on loopback":     {play: strangersSignIn(302, "http://127.0.0.1:8400/done"), want: triage.Unclear},
		"such sign-ins, which the origin turns down":      {play: strangersSignIn(400, "http://127.0.0.1:8400/done"), want: triage.Attack},
		"sign-ins with an exploit":                        {play: strangersSignIn(302, "http://169.254.169.254/"), want: triage.Attack},
		"a console's script, to which the site's readers post": {
			play: func(s *shop) sim.Visit {
				return s.Clients(20, func(_ int, v sim.Visit) visits {
					return visits{get(v, "/story", 200), served(v, "POST", "/wp-admin/admin-ajax.php")}
				})
			},
			want: triage.FalsePositive,
		},
		"a console's sign-in page, to which strangers post": {
			play: func(s *shop) sim.Visit {
				return s.Clients(20, func(_ int, v sim.Visit) visits { return visits{served(v, "POST", "/wp-login.php")} })
			},
			want: triage.Attack,
		},
		"a file with a secret's name, deep in a repository that users read": {
			play: func(s *shop) sim.Visit {
				return s.Clients(8, func(_ int, v sim.Visit) visits {
					return visits{get(v, "/code/shop", 200), served(v, "GET", "/code/shop/blob/main/.env.example")}
				})
			},
			want: triage.FalsePositive,
		},
		"the site's own file of secrets, whoever reads it": {
			play: func(s *shop) sim.Visit {
				return s.Clients(8, func(_ int, v sim.Visit) visits {
					return visits{get(v, "/a", 200), get(v, "/b", 200), served(v, "GET", "/.env")}
				})
			},
			want: triage.Attack,
		},
		"an app that F5 takes for a malicious bot":  {play: botsCall(201, "/me", "/orders"), want: triage.Unclear},
		"such bots, whose posts the origin refuses": {play: botsCall(401, "/me", "/orders"), want: triage.Attack},
		"such bots, which only fetch the form":      {play: botsCall(201, "/orders"), want: triage.Attack},
		"a malicious bot that checks one page for days": {
			play: func(s *shop) sim.Visit { return hourly(s, func(int) string { return "/status" }) },
			want: triage.FalsePositive,
		},
		"a malicious bot that takes page after page": {
			play: func(s *shop) sim.Visit {
				return hourly(s, func(i int) string { return "/" + strings.Repeat("ab", i+1) })
			},
			want: triage.Attack,
		},
		"a missing page that the site's users ask for": {
			play: func(s *shop) sim.Visit {
				return s.Clients(20, func(_ int, v sim.Visit) visits { return visits{get(v, "/team", 200), templateTrips(v)} })
			},
			want: triage.FalsePositive,
		},
		"a missing page that strangers ask for": {
			play: func(s *shop) sim.Visit {
				return s.Clients(20, func(_ int, v sim.Visit) visits { return visits{templateTrips(v)} })
			},
			want: triage.Attack,
		},
		"strangers that each bring a token of their own": {
			play: unsubscribe(func(i int) string { return fmt.Sprintf("k3Jx9QmZ--%08xLw", uint32(i+1)*2654435761) }),
			want: triage.FalsePositive,
		},
		"strangers that all bring one token": {
			play: unsubscribe(func(int) string { return "k3Jx9QmZ--0a1b2c3dLw" }),
			want: triage.Unclear,
		},
		"devices that only deliver, under their own name": {play: readings("Meter/2.1"), want: triage.FalsePositive},
		"browsers that only deliver":                      {play: readings(browser), want: triage.Unclear},
		"odd passwords of strangers, which all fail": {
			play: func(s *shop) sim.Visit {
				return s.Clients(30, func(_ int, v sim.Visit) visits {
					v.Time = s.HoursAgo(1)
					return visits{get(post(v, "/session", "password", "********", 2), "/session", 401)}
				})
			},
			want: triage.Attack,
		},
		"a user whose values make the origin fail, one after another": {
			play: func(s *shop) sim.Visit {
				v := sim.Visit{ClientIP: shoptest.Address(0), Time: s.HoursAgo(1)}
				all := visits{get(v, "/products", 200), get(v, "/workspace", 200)}
				for port := range 6 {
					all = append(all, get(post(v, "/preview", "link", fmt.Sprint("http://127.0.0.1:800", port), 2), "/preview", 502))
				}
				return s.Add(all...)
			},
			want: triage.Attack,
		},
		"an analyst whose queries fail now and then": {
			play: func(s *shop) sim.Visit {
				v := sim.Visit{ClientIP: shoptest.Address(0), Time: s.HoursAgo(1)}
				all := visits{get(v, "/products", 200), get(v, "/workspace", 200)}
				for i, status := range []int{200, 200, 200, 400, 200, 200, 400, 200, 200, 400} {
					query := fmt.Sprint("select table_name from information_schema.tables limit ", i)
					all = append(all, get(post(v, "/query", "sql", query, 2), "/query", status))
				}
				return s.Add(all...)
			},
			want: triage.Unclear,
		},
		"browsers that report one script on page after page": {
			play: func(s *shop) sim.Visit {
				return s.Clients(20, func(_ int, v sim.Visit) visits {
					var all visits
					for _, page := range []string{"/a", "/b", "/c"} {
						all = append(all, get(v, page, 200), post(v, "/reports", "report", page+" eval(atob(settings))", 2))
					}
					return all
				})
			},
			want: triage.Unclear,
		},
		"readers who post links day after day":            {play: comments("/story", "/story.css", "/photo.jpg"), want: triage.FalsePositive},
		"programs that fetch the form for each such post": {play: comments("/story"), want: triage.Unclear},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(shoptest.Logging{})
			asked := c.play(s)
			if got := rulingOn(t, judgeOf(t, s), asked); got.Judgement != c.want {
				t.Errorf("got %+v, want %s", got, c.want)
			}
		})
	}
}
