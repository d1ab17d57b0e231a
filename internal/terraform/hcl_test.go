package terraform_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestAnEditIsWrittenAsWhatToChange(t *testing.T) {
	before := decode(t, `{"spec":{"disable_waf":{},"domains":["a.example.com"],"blocked_clients":[
		{"metadata":{"name":"old"},"as_number":1},{"metadata":{"name":"kept"},"as_number":2,"expiration_timestamp":"2030-01-01T00:00:00Z"}]}}`)
	after := decode(t, `{"spec":{"app_firewall":{"name":"waf","namespace":"prod"},"domains":["a.example.com"],"blocked_clients":[
		{"metadata":{"name":"kept"},"as_number":2,"expiration_timestamp":"2031-01-01T00:00:00Z"},
		{"metadata":{"name":"new","description":"${x} %{y}\n}"},"ip_prefix":"192.0.2.1/32","actions":[]}]}}`)
	site := func(name string) terraform.Edit {
		return terraform.Edit{Target: object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: name}, Before: before, After: after}
	}

	got := strings.Join(terraform.HCL([]terraform.Edit{site("web-shop"), site("blog")}), "\n")
	want := `# Make the same change for each of prod/web-shop, prod/blog.
resource "volterra_http_loadbalancer" "web_shop" {
  # Remove disable_waf.
  app_firewall {
    name      = "waf"
    namespace = "prod"
  }
  # Remove the blocked_clients block "old".
  # Add this block after the others of its kind.
  blocked_clients {
    metadata {
      name        = "new"
      description = "$${x} %%{y}\n}"
    }
    ip_prefix = "192.0.2.1/32"
  }
  # Change this in the blocked_clients block "kept".
  blocked_clients {
    expiration_timestamp = "2031-01-01T00:00:00Z"
  }
}`
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

var knownLosses = regexp.MustCompile(`route_direct_response|enable_ddos_detection|api_definition|protected_app_endpoints.*http_methods`)

// Each real object is written as a whole resource, which the provider must accept, and
// whose apply must leave the object as it is.
func TestRealObjectsComeBackThroughHCL(t *testing.T) {
	provider := tftest.RealProvider(t)
	for _, kind := range []catalog.Kind{catalog.HTTPLoadBalancer, catalog.AppFirewall, catalog.ServicePolicy, catalog.IPPrefixSet} {
		for name, capture := range spectest.Real(t, string(kind)+"/*.json") {
			t.Run(name, func(t *testing.T) {
				doc := decode(t, string(capture))
				if form := object.At[object.Doc](doc, "replace_form"); form != nil {
					doc = form
				}
				spec := object.At[object.Doc](doc, "spec")
				if spec == nil {
					spec = object.At[object.Doc](doc, "get_spec")
				}
				current := object.Doc{"metadata": object.Doc{"name": "shop", "namespace": "prod"}, "spec": spec}
				target := object.Ref{Kind: kind, Namespace: "prod", Name: "shop"}
				text := strings.Join(terraform.HCL([]terraform.Edit{{Target: target, After: current}}), "\n")

				planned := tftest.Parse(t, text)[0]
				if problems := provider.Problems(planned, true); len(problems) > 0 {
					t.Errorf("the provider would refuse it: %q", problems)
				}
				change := mustRead(t, tftest.File(planned)).Changes[0]
				for _, difference := range diff.Compute(current, change.Stored(current)) {
					// The catalog lacks a few hidden members, and one enum has been respelt since 2022.
					if !knownLosses.MatchString(difference.Path.String() + string(object.Encode([]any{difference.Old, difference.New}))) {
						t.Errorf("%s %s: %s, then %s", difference.Op, difference.Path, object.Encode(difference.Old), object.Encode(difference.New))
					}
				}
			})
		}
	}
}
