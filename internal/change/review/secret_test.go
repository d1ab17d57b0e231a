package review_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAReplacedSecretIsMentionedAndNotShown(t *testing.T) {
	withSecret := func(content string) string {
		return shop(`more_option {; request_headers_to_add {; name = "x-key"; secret_value {; clear_secret_info {; url = "string:///` + content + `"; }; }; }; }`)
	}
	for content, replaced := range map[string]bool{"CANARY-old": false, "CANARY-new": true} {
		tenant := sim.New()
		tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],
			"more_option":{"request_headers_to_add":[{"name":"x-key","secret_value":{"clear_secret_info":{"url":"string:///CANARY-old"}}}]}}`)
		s := servertest.New(t, tenant, servertest.Namespaces("prod"))
		report := reviewOf(t, s, tftest.File(tftest.Update(t, withSecret("CANARY-old"), withSecret(content))))

		output := everyOutput(t, s, report)
		countsAsUnchanged := report.Unchanged == 1
		if strings.Contains(output, "changes a secret") != replaced || countsAsUnchanged == replaced || strings.Contains(output, "CANARY") {
			t.Errorf("with %s:\n%s", content, output)
		}
	}
}
