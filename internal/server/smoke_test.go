package server_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func TestReadsInEveryPairing(t *testing.T) {
	servertest.EachPairing(t, func(t *testing.T, p servertest.Pairing) {
		s := servertest.New(t, sim.Sample(time.Now()), servertest.Over(p))
		if got := s.OK("get_object", servertest.Args{"kind": "app_firewall", "name": "shop-waf"}); got.Get("namespace").Str != "prod" {
			t.Error(got)
		}
	})
}
