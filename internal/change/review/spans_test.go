package review_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestAPlansSecretsReachNoSpan(t *testing.T) {
	var mu sync.Mutex
	var exported bytes.Buffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&exported, r.Body)
	}))
	defer collector.Close()

	tenant := sim.New()
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"]}`)
	s := servertest.New(t, tenant, servertest.Namespaces("prod"), func(setup *servertest.Setup) { setup.OTLPEndpoint = collector.URL })

	// The review searches the logs for the address, and fails to read the firewall.
	const address = "203.0.113.199"
	update := tftest.Update(t, shop(""), shop(`description = "canary-text";`+
		`app_firewall {; name = "canary-firewall"; namespace = "prod"; };`+
		`blocked_clients {; metadata {; name = "b"; }; ip_prefix = "`+address+`/32"; };`+
		`trusted_clients {; metadata {; name = "t"; }; http_header {; headers {; name = "x-key"; exact = "canary-header"; }; }; }`))
	update.Change.AfterSensitive = object.Doc{"description": true, "app_firewall": true, "blocked_clients": true}
	if report := reviewOf(t, s, tftest.File(update)); len(report.Objects) != 1 {
		t.Fatalf("the review is %+v", report)
	}
	s.Stop() // exports the last spans

	mu.Lock()
	defer mu.Unlock()
	if !bytes.Contains(exported.Bytes(), []byte("review")) {
		t.Fatalf("the review has no span: %q", exported.Bytes())
	}
	for _, secret := range []string{"canary", address} {
		if bytes.Contains(exported.Bytes(), []byte(secret)) {
			t.Errorf("%s is in a span: %q", secret, exported.Bytes())
		}
	}
}
