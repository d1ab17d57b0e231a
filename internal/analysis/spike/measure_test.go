package spike

import (
	"cmp"
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestWhichHeavyClientsABlockTakes(t *testing.T) {
	const (
		both      = "both blocks"
		onlyWider = "only the block that is never recommended"
		neither   = "neither block"
	)
	cases := []struct {
		name   string
		client Source
		want   string
	}{
		{"an attacker", Source{Role: triage.Attacker, ServedBefore: true}, both},
		{"a newcomer of no known role", Source{Role: triage.Unknown, isNew: true}, both},
		{"one of no known role that was here before", Source{Role: triage.Unknown, ServedBefore: true}, onlyWider},
		{"a new visitor", Source{Role: triage.Visitor, isNew: true}, onlyWider},
		{"a crawler", Source{Role: triage.Crawler, isNew: true}, neither},
		{"an attacker that is blocked", Source{Role: triage.Attacker, BlockedBy: "rule"}, neither},
		{"an attacker with a private address", Source{Role: triage.Attacker, Value: "10.0.0.1"}, neither},
		{"an attacker that is far slower than the flood", Source{Role: triage.Attacker, rise: 50}, neither},
	}
	office := Source{Value: "203.0.113.1", Role: triage.Shared, ServedBefore: true, Share: 50, rise: 1000}
	var a analysis
	a.inHistory.Total = 100
	for _, c := range cases {
		client := c.client
		client.Share = 50
		client.Value = cmp.Or(client.Value, logs.Text("203.0.113.9"))
		client.rise = cmp.Or(client.rise, office.rise)

		narrow := a.blockOutsiders([]Source{office, client})
		wide := a.blockHeavyClients([]Source{office, client})
		inNarrow := slices.Contains(narrow.Block, string(client.Value))
		inWide := slices.Contains(wide.Block, string(client.Value))
		if inNarrow != (c.want == both) || inWide != (c.want != neither) || wide.mayRecommend {
			t.Errorf("%s should be in %s, and they are %+v and %+v", c.name, c.want, narrow, wide)
		}
	}
}
