package readiness_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

func TestAnAttackOnARealPageIsListedBeforeProbesThatFoundNone(t *testing.T) {
	s := shoptest.New(shoptest.Logging{})
	s.Clients(20, func(_ int, v sim.Visit) []sim.Visit { return []sim.Visit{shoptest.Probe(v, "/.env")} })
	s.Add(shoptest.Post(sim.Visit{ClientIP: "203.0.113.9", Time: s.HoursAgo(1)}, "/product", "id", "7' or 1=1--", 5))
	view := s.View()
	r, err := readiness.Assess(t.Context(), evidence.For(view), shoptest.Firewall, view.Recent(evidence.Lookback), nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Attacks) != 2 || r.Attacks[0].Path != "/product" {
		t.Errorf("got %+v", r.Attacks)
	}
}
