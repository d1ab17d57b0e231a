package traffic_test

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/traffic"
)

func TestEveryKindPlantsWhatItsLabelSays(t *testing.T) {
	site := traffic.Replay(traffic.Twin(2000), traffic.Setup{End: logEnd, Blocking: true})
	tenant := site.Tenant()
	for _, kind := range traffic.Kinds() {
		planted := site.Plant(kind, "this week")
		blocked := 0
		for _, v := range planted.Visits {
			if v.Time.Before(site.Start) || v.Time.After(site.End) {
				t.Errorf("%s has a request at %s, outside the log", kind.Name, v.Time)
			}
			if tenant.Decide(traffic.Namespace, v).Blocked() {
				blocked++
			}
		}
		if blocked != len(planted.Labelled) {
			t.Errorf("%s has %d labelled requests, but the firewall blocks %d", kind.Name, len(planted.Labelled), blocked)
		}
		hasLabel := slices.ContainsFunc(planted.Labelled, func(r traffic.Labelled) bool { return r.Label == kind.Label })
		if !hasLabel && kind.Name != "reported-bots" {
			t.Errorf("%s trips nothing", kind.Name)
		}
	}
}
