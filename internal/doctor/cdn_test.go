package doctor_test

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestADomainThatHasJustMovedToACDNRefutesNothing(t *testing.T) {
	for name, move := range map[string]func(*sim.Tenant){
		"the CDN load balancer has just got it": func(tenant *sim.Tenant) {
			tenant.EditAs("zq@example.com", ago(1), catalog.CDNLoadBalancer, "zq", "zq-static", func(sim.Doc) {})
		},
		"the HTTP load balancer has just lost it": func(tenant *sim.Tenant) {
			tenant.EditAs("zq@example.com", ago(8), catalog.HTTPLoadBalancer, "zq", "zq-shop", func(sim.Doc) {})
		},
	} {
		tenant := company()
		logCDNEvent(tenant, "ves-io-http-loadbalancer-zq-shop")
		move(tenant)
		if ids, results := probe(t, tenant, "zq"); slices.Contains(ids[doctor.Refuted], "cdn-logs") {
			t.Errorf("%s: refuted %+v", name, refutations(results))
		}
	}
}
