package traffic_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/traffic"
)

func TestEveryKindPlantsWhatItsLabelSays(t *testing.T) {
	slowtest.Skip(t)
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

// The score's tables and subtests know a kind by its name.
func TestEveryKindHasANameOfItsOwn(t *testing.T) {
	taken := map[string]bool{}
	for _, kind := range traffic.Kinds() {
		if taken[kind.Name] {
			t.Errorf("two kinds are called %s", kind.Name)
		}
		taken[kind.Name] = true
	}
}

func TestScaleMultipliesALogAndSamplingThinsIt(t *testing.T) {
	log := traffic.Twin(500)
	count := func(setup traffic.Setup) (records int64) {
		setup.End = logEnd
		synctest.Test(t, func(t *testing.T) {
			server := serve(t, traffic.Replay(log, setup).Tenant(), logEnd.Add(time.Hour))
			records = server.OK("query_access_logs", servertest.Args{"start": "7d", "limit": 1}).Get("total").Int()
		})
		return records
	}
	plain := count(traffic.Setup{})
	scaled := count(traffic.Setup{Scale: 10})
	sampled := count(traffic.Setup{Scale: 10, SampleEvery: 10})
	// Requests that raise an event are always logged.
	if plain != int64(len(log.Requests)) || scaled != 10*plain || sampled < plain || sampled > scaled/2 {
		t.Errorf("of %d requests: %d records, %d when scaled, and %d when also sampled", len(log.Requests), plain, scaled, sampled)
	}
}
