package investigate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

func TestAWholeSlash64IsOneClient(t *testing.T) {
	t.Parallel()
	s := shoptest.New(shoptest.Logging{})
	s.Clients(30, func(i int, v sim.Visit) []sim.Visit {
		v.ClientIP = fmt.Sprintf("2001:db8:0:1::%x", i+1)
		return []sim.Visit{shoptest.Probe(v, "/.env")}
	})
	server := servertest.New(t, s.Tenant)
	for _, typed := range []string{"2001:db8:0:1::/64", " 2001:DB8:0:1::7 "} {
		got := server.OK("investigate_client", servertest.Args{"ip": typed})
		if got.Get("[client,role,security_events]").Raw != `["2001:db8:0:1::/64","attacker",30]` || !strings.Contains(got.Get("next").Str, "client 2001:db8:0:1::/64") {
			t.Error(got.Raw)
		}
	}
}

func TestTheForwardedAddressCountsOnlyOnAProxiedSite(t *testing.T) {
	t.Parallel()
	const client = "203.0.113.9"
	for behindCDN, want := range map[bool]string{true: `["attacker",1,true]`, false: `["unknown",0]`} {
		s := shoptest.New(shoptest.Logging{BehindCDN: behindCDN})
		probe := shoptest.Probe(sim.Visit{ClientIP: client}, "/.env")
		if !behindCDN {
			probe.ClientIP = "203.0.113.66"
			probe.Headers = map[string][]string{"X-Forwarded-For": {client}}
		}
		sent := s.Add(probe)
		server := servertest.New(t, s.Tenant)
		got := server.OK("investigate_client", servertest.Args{"ip": client})
		if got.Get("[role,security_events,behind_proxy]").Raw != want || strings.Contains(got.Get("next").Str, "plan_block_client") {
			t.Error(got.Raw)
		}
		explained := server.OK("explain_request", servertest.Args{"request_id": sent.ID})
		if explained.Get("role").Str != "attacker" || (explained.Get("client_behind_proxy").Str == client) != behindCDN {
			t.Error(explained.Raw)
		}
	}
}
