package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestDNSInfo(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK(dnsTool, onLB("shop")), "cname_target", "ves-io-shop.vh.example.com", "addresses", `["192.0.2.240"]`)

	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "hidden", `{"domains":["hidden.example.com"],"do_not_advertise":{}}`)
	mentions(t, s.OK(dnsTool, onLB("hidden")).Get("note").Str, "no target")

	deny(s, catalog.DNSInfo, "")
	s.Fail(dnsTool, onLB("shop"), fault.UpstreamForbidden)
}

func TestDNSInfoGivesTheRecordThatAPendingCertificateNeeds(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	const file = "http_loadbalancer/get-trimmed-cert-pending.json"
	if err := s.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "new", spectest.Real(t, file)[file]); err != nil {
		t.Fatal(err)
	}
	holds(t, s.OK(dnsTool, onLB("new")), "state", "VIRTUAL_HOST_PENDING_A_RECORD",
		"certificate_state", "PreDomainChallengePending", "certificate_records.0.name", "_acme-challenge.shop-production.example.com")
	holds(t, s.OK(certificatesTool, nil), "items.0.status", "not_issued", "items.0.days_left", "")
}
