package posture_test

import (
	"fmt"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestARouteThatNoRequestReachesLeavesTheWAFWhole(t *testing.T) {
	const (
		api     = `"path":{"prefix":"/api/"}`
		uploads = `"path":{"prefix":"/api/uploads"}`
	)
	for _, c := range []struct {
		name string
		// The second route has no WAF.
		first, second string
		want          posture.Mode
	}{
		{"a shorter prefix comes first", api, uploads, posture.Blocking},
		{"the same prefix comes first", api, api, posture.Blocking},
		{"a prefix covers an exact path", api, `"path":{"path":"/api/hook"}`, posture.Blocking},
		{"a prefix covers an expression", api, `"path":{"regex":"/api/v[0-9]+/files"}`, posture.Blocking},
		{"the first takes its method", api + `,"http_method":"POST"`, uploads + `,"http_method":"POST"`, posture.Blocking},
		{"a longer prefix comes first", uploads, api, posture.Partial},
		{"the first takes one method", api + `,"http_method":"GET"`, uploads, posture.Partial},
		{"the first needs a header", api + `,"headers":[{"name":"x-beta","presence":true}]`, uploads, posture.Partial},
		{"the expression has an alternative", api, `"path":{"regex":"/api/files|/files"}`, posture.Partial},
		{"an escaped slash is no slash", api, `"path":{"prefix":"/api%2Fuploads"}`, posture.Partial},
	} {
		routes := fmt.Sprintf(`"routes":[{"simple_route":{%s}},{"simple_route":{%s,"advanced_options":{"disable_waf":{}}}}]`, c.first, c.second)
		report := assess(t, catalog.HTTPLoadBalancer, routes)
		if report.WAF != c.want || (len(report.Findings) == 0) != (c.want == posture.Blocking) {
			t.Errorf("%s: the WAF is %s, with %+v", c.name, report.WAF, report.Findings)
		}
	}
}
