package briefing_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestTheAdviceOnPasswordGuessingAgreesWithItsPlan(t *testing.T) {
	for name, c := range map[string]struct {
		sampleEvery, status int
		// over is how long three clients take for 900 guesses.
		over time.Duration
		want string
	}{
		"a whole log":                           {status: http.StatusUnauthorized, over: 10 * time.Minute, want: "measured standard"},
		"slow guesses":                          {status: http.StatusUnauthorized, over: 45 * time.Minute, want: "measured standard"},
		"very slow guesses":                     {status: http.StatusUnauthorized, over: 20 * time.Hour, want: "measured high"},
		"a sampled log":                         {sampleEvery: 10, status: http.StatusUnauthorized, over: 10 * time.Minute, want: "measured standard"},
		"a form that answers failures with 200": {status: http.StatusOK, over: 10 * time.Minute, want: "measured high"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := shop{sim.New()}
				s.Set(sim.Options{SampleEvery: c.sampleEvery})
				s.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
				s.configure("")
				s.trade(3*day, 0)
				s.send(30, 2*day, 0, signIn(customer, http.StatusFound))
				guesser := func(i int) sim.Visit { return bot(i % 3) }
				s.send(900, time.Hour+c.over, time.Hour, signIn(guesser, c.status))

				server := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces("prod"))
				next := server.OK("security_briefing", servertest.Args{}).Get(`findings.#(kind=="login_abuse").next`)
				planned := server.OK(next.Get("tool").Str, next.Get("arguments").Value())
				risk := planned.Get("risk").Str
				foretold := strings.Contains(next.Get("why").Str, "high risk") == (risk == "high")
				stopsMany := planned.Get("impact.stopped.requests").Int() > 300
				if planned.Get("impact.status").Str+" "+risk != c.want || !foretold || !stopsMany {
					t.Errorf("the advice is %s, and its plan says %s", next, planned.Get("[risk_reasons,impact.summary]"))
				}
			})
		})
	}
}

func TestCustomersWhoSignInDoNotHideThatTheGuessersAreFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := shop{sim.New()}
		s.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
		s.configure("")
		s.trade(3*day, 0)
		s.send(150, day, 0, signIn(customer, http.StatusFound))
		s.send(600, 30*time.Minute, 0, signIn(func(i int) sim.Visit { return bot(i % 3) }, http.StatusUnauthorized))

		server := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces("prod"))
		next := server.OK("security_briefing", servertest.Args{}).Get(`findings.#(kind=="login_abuse").next`)
		planned := server.OK(next.Get("tool").Str, next.Get("arguments").Value())
		if next.Get("tool").Str != "plan_set_rate_limit" || planned.Get("risk").Str != "standard" {
			t.Errorf("the advice is %s, and its plan says %s", next, planned.Get("[risk_reasons,impact.summary]"))
		}
	})
}

func TestGuessingBehindAProxyBlamesNoAddressOfTheProxy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := shoptest.New(shoptest.Logging{BehindCDN: true})
		for i := range 300 {
			s.Add(sim.Visit{
				ClientIP: "203.0.113.10", Method: http.MethodPost, Path: "/login", Status: http.StatusUnauthorized,
				Time: s.HoursAgo(1).Add(time.Duration(i) * time.Second),
			})
		}
		server := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces("prod"))
		finding := server.OK("security_briefing", servertest.Args{}).Get(`findings.#(kind=="login_abuse")`)
		if finding.Get("client").Exists() || !strings.Contains(finding.Get("what").Str, "through a proxy") {
			t.Errorf("the finding is %s", finding)
		}
	})
}
