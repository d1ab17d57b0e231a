package serving_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/serving"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const challengeRecord = "_acme-challenge.shop.example.com"

func inDays(days int) string {
	return time.Now().AddDate(0, 0, days).Add(time.Hour).Format(time.RFC3339)
}

func automatic(state, expiry string) string {
	return fmt.Sprintf(`"https_auto_cert":{},"cert_state":%q,"auto_cert_info":{"auto_cert_expiry":%q,
		"dns_records":[{"name":%q,"type":"CNAME","value":"abc.autocerts.example.net"}]}`, state, expiry, challengeRecord)
}

func uploaded(namespace, name string) string {
	return fmt.Sprintf(`"https":{"tls_cert_params":{"certificates":[{"namespace":%q,"name":%q}]}}`, namespace, name)
}

func putCertificate(tenant *sim.Tenant, namespace, name string, days int) {
	tenant.Put(catalog.Certificate, namespace, name, fmt.Sprintf(`{"infos":[{"common_name":"shop.example.com","expiry":%q}]}`, inDays(days)))
}

func TestEachCertificateHasItsStatus(t *testing.T) {
	for _, c := range []struct {
		name, listener string
		want           waap.Condition
		// waits says that the result names the DNS record that XC needs.
		waits bool
	}{
		{"automatic and valid", automatic("CertificateValid", inDays(20)), waap.Valid, false},
		{"automatic and not renewed", automatic("CertificateValid", inDays(10)), waap.Expiring, true},
		{"a renewal that is stuck", automatic("DomainChallengePending", inDays(25)), waap.Valid, true},
		{"never issued", automatic("PreDomainChallengePending", ""), waap.NotIssued, true},
		{"expired", automatic("CertificateExpired", inDays(-2)), waap.Expired, true},
		{"uploaded, and so warned of earlier", uploaded("shared", "soon"), waap.Expiring, false},
		{"uploaded and gone", uploaded("shared", "gone"), "not_found", false},
		{"uploaded out of sight", uploaded("finance", "theirs"), waap.UnknownExpiry, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			tenant := sim.New()
			putCertificate(tenant, "shared", "soon", 20)
			tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],`+c.listener+`}`)

			all, err := serving.Certificates(t.Context(), viewtest.New(t, tenant, "prod", "shared"), "prod")
			if err != nil || len(all) != 1 {
				t.Fatalf("got %d certificates and %v", len(all), err)
			}
			got := string(object.Encode(all[0]))
			if all[0].Status != c.want || strings.Contains(got, challengeRecord) != c.waits || !strings.Contains(got, "prod/shop") {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestCertificatesOfAnotherNamespaceAreReadFromOneList(t *testing.T) {
	const sites = 12
	tenant := sim.New()
	for i := range sites {
		name := fmt.Sprint("site-", i)
		putCertificate(tenant, "shared", name, 100-i)
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name, `{"domains":["example.com"],`+uploaded("shared", name)+`}`)
	}
	all, err := serving.Certificates(t.Context(), viewtest.New(t, tenant, "prod", "shared"), "prod")
	if err != nil || len(all) != sites || all[0].Name != "site-11" {
		t.Fatalf("got %d certificates and %v", len(all), err)
	}
	for _, r := range tenant.Requests() {
		if r.Op == catalog.Certificate.Get() {
			t.Errorf("%s was read by itself", r.URL)
		}
	}
}

func TestCertificatesFailOnlyIfNothingCanBeRead(t *testing.T) {
	tenant := sim.New()
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],`+automatic("CertificateValid", inDays(60))+`}`)
	tenant.Inject(sim.Fault{Op: catalog.Certificate.List(), Status: http.StatusForbidden})
	view := viewtest.New(t, tenant, "prod")
	if all, err := serving.Certificates(t.Context(), view, ""); err != nil || len(all) != 1 || len(view.Gaps()) != 1 {
		t.Errorf("without one list: got %d certificates, %v and %v", len(all), view.Gaps(), err)
	}

	tenant.Inject(sim.Fault{Status: http.StatusForbidden})
	if _, err := serving.Certificates(t.Context(), viewtest.New(t, tenant, "prod"), ""); err == nil {
		t.Error("without any list, there is no error")
	}
}
