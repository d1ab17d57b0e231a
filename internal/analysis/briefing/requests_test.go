package briefing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/traffic"
)

func TestTheRequestsOfABriefingOnARealLog(t *testing.T) {
	slowtest.Skip(t)
	// The sign-ins' count, its sampling rates and the site are read for the finding and its advice.
	const toLookIntoSignIns = 5
	for name, most := range map[string]int{"blog": 19, "data-api": 16} {
		t.Run(name, func(t *testing.T) {
			log, err := traffic.Read(spectest.Dir(t), name)
			if err != nil {
				t.Fatal(err)
			}
			synctest.Test(t, func(t *testing.T) {
				s := shop{traffic.Replay(log, traffic.Setup{End: time.Now()}).Tenant()}
				s.Set(sim.Options{}) // so that it records requests
				server := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces(traffic.Namespace))
				server.OK("list_alerts", servertest.Args{}) // a user's first call also asks who they are

				check := func(kind string, most int) {
					s.ResetRequests()
					findings := server.OK("security_briefing", servertest.Args{}).Get("findings.#.kind").Raw
					report := fmt.Sprintf("%d requests to find %s", len(s.Requests()), findings)
					t.Log(report)
					if len(s.Requests()) > most || !strings.Contains(findings, kind) {
						t.Errorf("it takes %s; want at most %d to find %s", report, most, kind)
					}
				}
				check("attack_got_through", most)
				s.send(900, time.Hour, 50*time.Minute, signIn(func(i int) sim.Visit { return bot(i % 3) }, http.StatusUnauthorized))
				check("login_abuse", most+toLookIntoSignIns)
			})
		})
	}
}
