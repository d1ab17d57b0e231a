package tools_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// serve starts a server that uses no socket for the tenant and keeps no state folder. A test
// that needs either calls [servertest.New].
func serve(t testing.TB, tenant *sim.Tenant, options ...servertest.Option) *servertest.Server {
	t.Helper()
	return servertest.New(t, tenant, append(options, servertest.InMemory)...)
}

// company serves the sample company.
func company(t *testing.T, options ...servertest.Option) *servertest.Server {
	t.Helper()
	return serve(t, sim.Sample(time.Now()), options...)
}

// vacant serves a tenant whose allowed namespaces exist and hold nothing.
func vacant(t testing.TB) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	tenant.AddNamespace(sim.SampleNamespaces()...)
	return serve(t, tenant)
}

// deny makes XC answer 403. An empty op or namespace matches any.
func deny(s *servertest.Server, op catalog.Op, namespace string) {
	s.Tenant.Inject(sim.Fault{Op: op, Namespace: namespace, Status: http.StatusForbidden})
}

func onLB(name string) servertest.Args { return servertest.Args{"load_balancer": name} }

// holds checks pairs of a gjson path and its text, which is empty where it is absent.
func holds(t *testing.T, result gjson.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := result.Get(pair[0]).String(); got != pair[1] {
			t.Errorf("%s = %s, want %s\nin %.1500s", pair[0], got, pair[1], result.Raw)
		}
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.1500s", part, text)
		}
	}
}

// everyItem follows next_cursor to the end, and fails if the pages do not add up to total.
func everyItem(t *testing.T, s *servertest.Server, tool string, args servertest.Args) []gjson.Result {
	t.Helper()
	var items []gjson.Result
	for {
		page := s.OK(tool, args)
		items = append(items, unshared(page)...)
		if args["cursor"] = page.Get("next_cursor").Str; args["cursor"] == "" {
			holds(t, page, "total", fmt.Sprint(len(items)))
			return items
		}
	}
}

// unshared returns the items of a page, with a row of its own for each site that shares one.
func unshared(page gjson.Result) (items []gjson.Result) {
	for _, row := range page.Get("items").Array() {
		items = append(items, row)
		for _, other := range row.Get("same_for").Array() {
			own := row.Value().(object.Doc)
			namespace, name, _ := strings.Cut(other.Str, "/")
			own["namespace"] = namespace
			own["name"] = name
			own["load_balancer"] = name
			items = append(items, gjson.ParseBytes(object.Encode(own)))
		}
	}
	return items
}

// repeated returns a JSON list of n items, in which # stands for the index.
func repeated(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// daysAhead is a JSON timestamp an hour past that many days from now.
func daysAhead(days int) string {
	return `"` + time.Now().Add(time.Duration(24*days+1)*time.Hour).UTC().Format(time.RFC3339) + `"`
}

// fleet adds n load balancers to prod, named lb-0000 and up. Each has about 1,250
// bytes for each unit of size.
func fleet(tenant *sim.Tenant, n, size int) {
	tenant.Put(catalog.AppFirewall, "shared", "base", `{"blocking":{}}`)
	tenant.Put(catalog.OriginPool, "prod", "pool", `{}`)
	routes := repeated(3*size, `{"simple_route":{"http_method":"ANY","path":{"prefix":"/section-#/"},"headers":[],"auto_host_rewrite":{},
		"origin_pools":[{"pool":{"tenant":"acme-corp-abcdefgh","namespace":"prod","name":"pool"},"weight":1,"priority":1,"endpoint_subsets":{}}],
		"advanced_options":{"inherited_waf":{},"inherited_waf_exclusion":{},"timeout":30000}}}`)
	rules := repeated(size, `{"metadata":{"name":"rule-#"},"any_domain":{},"path_prefix":"/form-#/","app_firewall_detection_control":
		{"exclude_signature_contexts":[{"signature_id":200002147,"context":"CONTEXT_PARAMETER","context_name":"q"}]}}`)
	for i := range n {
		waf := `"app_firewall":{"namespace":"shared","name":"base"}`
		if i%10 == 9 {
			waf = `"disable_waf":{}`
		}
		tenant.Put(catalog.HTTPLoadBalancer, "prod", fmt.Sprintf("lb-%04d", i), fmt.Sprintf(
			`{"domains":["site-%d.example.com"],"http":{},%s,"routes":%s,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":%s}}}`, i, waf, routes, rules))
	}
}
