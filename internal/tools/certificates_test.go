package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const certificatesTool = "list_certificate_expiry"

func TestCertificatesOfAllThreeSourcesComeSoonestFirst(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK(certificatesTool, nil), "items.#.name", `["api-cert","portal","shop","preview","legacy"]`,
		"items.#.source", `["uploaded","automatic","automatic","automatic","inline"]`,
		"items.0.status", "expiring", "items.0.days_left", "8", "items.0.used_by", `["http_loadbalancer prod/api"]`,
		"items.4.subject", "CN=legacy.example.com", "items.4.status", "valid")
	holds(t, s.OK(certificatesTool, servertest.Args{"within_days": 30}), "items.#.name", `["api-cert"]`)
	holds(t, s.OK(certificatesTool, servertest.Args{"namespace": "shared"}), "items", "[]", "incomplete", "")
	s.Fail(certificatesTool, servertest.Args{"within_days": -1}, fault.InvalidArgument)
	s.Fail(certificatesTool, servertest.Args{"namespace": "finance"}, fault.NamespaceForbidden)

	deny(s, "", "staging")
	holds(t, s.OK(certificatesTool, nil), "total", "4", "incomplete.0.namespace", "staging")
	s.Fail(certificatesTool, servertest.Args{"namespace": "staging"}, fault.UpstreamForbidden)
}

func TestUploadedCertificatesAreFollowedAcrossNamespaces(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	const uses = `{"tls_cert_params":{"certificates":[{"namespace":"shared","name":"wild"}]}}`
	s.Tenant.Put(catalog.Certificate, "shared", "wild",
		`{"infos":[{"expiry":`+daysAhead(-3)+`}],"http_loadbalancers":[{"namespace":"finance","name":"ledger"}]}`)
	s.Tenant.Put(catalog.TCPLoadBalancer, "prod", "mail", `{"tls_tcp":`+uses+`}`)
	s.Tenant.Put(catalog.CDNLoadBalancer, "prod", "assets", `{"https":{"tls_cert_options":`+uses+`}}`)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "site",
		`{"https":{"tls_cert_params":{"certificates":[{"name":"gone"},{"namespace":"finance","name":"far"}]}}}`)
	holds(t, s.OK(certificatesTool, servertest.Args{"namespace": "prod", "within_days": 1}),
		"items.#.status", `["unknown","not_found","expired"]`, "incomplete.#.namespace", `["finance"]`,
		"items.2.used_by", `["cdn_loadbalancer prod/assets","tcp_loadbalancer prod/mail"]`, "items.2.used_outside_allowed_namespaces", "1")
}

func TestRealCertificatesHaveAnExpiry(t *testing.T) {
	t.Parallel()
	for kind, pattern := range map[catalog.Kind]string{
		catalog.Certificate: "certificate/*.json", catalog.HTTPLoadBalancer: "http_loadbalancer/2022-base.json",
	} {
		s := vacant(t)
		for _, document := range spectest.Real(t, pattern) {
			if err := s.Tenant.Load(kind, "prod", "real", document); err != nil {
				t.Fatal(err)
			}
			holds(t, s.OK(certificatesTool, nil), "items.#.subject", `["CN=app.example.com"]`, "items.#.days_left|#", "1")
		}
	}
}
