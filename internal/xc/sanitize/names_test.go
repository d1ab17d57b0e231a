package sanitize_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

func TestTheNamesOfWhatAFirewallAnonymisesAreShown(t *testing.T) {
	const spec = `{"custom_anonymization":{"anonymization_config":[{"http_header":{"header_name":"X-Api-Key"}},` +
		`{"cookie":{"cookie_name":"sid"}},{"query_parameter":{"query_param_name":"q"}}]}}`
	masked := doc(t, spec)
	sanitize.Object(catalog.AppFirewall, object.Doc{"spec": masked})
	if got := string(object.Encode(masked)); got != spec {
		t.Errorf("got %s", got)
	}
}
