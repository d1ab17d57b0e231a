package replay_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

func TestAnImpactSaysInWordsWhatItRestsOn(t *testing.T) {
	t.Parallel()
	block := args{"client": client, "ttl": "1h"}
	checkImpacts(t, "plan_block_client", map[string]impactCase{
		"no record": {args: block, want: "measured standard", says: "Based on the last 7 days of logs: no matching record."},
		"a sampled log": {
			logging: shoptest.Logging{SampleEvery: 10},
			args:    block, want: "partial high", says: "The impact could be measured only in part: XC logs only 1 request in 10",
		},
	})
}

func TestABlockOfAnAddressBehindAProxySaysWhyItFindsNoSite(t *testing.T) {
	t.Parallel()
	s := shoptest.New(shoptest.Logging{BehindCDN: true})
	s.Add(shoptest.Probe(sim.Visit{ClientIP: client}, "/.env"))
	server := servertest.New(t, s.Tenant, servertest.Namespaces("prod"))
	for address, isForwarded := range map[string]bool{client: true, "203.0.113.200": false} {
		text := server.Fail("plan_block_client", args{"client": address, "ttl": "1h"}, fault.NotFound)
		if strings.Contains(text, "x_forwarded_for") != isForwarded {
			t.Errorf("%s: %s", address, text)
		}
	}
}
