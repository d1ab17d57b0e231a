package change_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type (
	args  = servertest.Args
	setup = servertest.Setup
)

const (
	lb       = catalog.HTTPLoadBalancer
	waf      = catalog.AppFirewall
	attacker = "203.0.113.66"
)

func siteName(i int) string { return fmt.Sprintf("storefront-eu-%02d", i) }

func upTo(n int) (sites []int) {
	for i := range n {
		sites = append(sites, i)
	}
	return sites
}

// fleet has n load balancers behind one firewall, with lists of blocked clients that
// are absent, empty or in use.
func fleet(n int) *sim.Tenant {
	tenant := sim.New()
	tenant.Put(waf, "prod", "waf", `{"monitoring": {}}`)
	for i := range n {
		blocked := []string{``, `, "blocked_clients": []`, `, "blocked_clients": [{"metadata": {"name": "old"}, "ip_prefix": "192.0.2.1/32"}]`}[i%3]
		tenant.Put(lb, "prod", siteName(i), fmt.Sprintf(`{"domains": ["s%d.example.com"], "app_firewall": {"name": "waf", "namespace": "prod"}%s}`, i, blocked))
	}
	return tenant
}

type blockArgs struct {
	Sites  []int  `json:"sites"`
	Client string `json:"client"`
	tool.AddTo
}

// blockSites drafts several objects in the order given, and leaves the rest to the engine.
var blockSites = tool.PlanSeveral("plan_block_sites", "Block", "Blocks.", func(ctx context.Context, call *tool.Call, in blockArgs) ([]*edit.Draft, error) {
	var refs []object.Ref
	for _, i := range in.Sites {
		refs = append(refs, object.Ref{Kind: lb, Namespace: "prod", Name: siteName(i)})
	}
	started, err := call.EditEach(ctx, refs)
	var drafts []*edit.Draft
	for _, r := range started {
		if r.Err != nil {
			return nil, r.Err
		}
		rule := object.Doc{
			"metadata": object.Doc{"name": "block-" + strings.ReplaceAll(in.Client, ".", "-")}, "ip_prefix": in.Client + "/32",
			"expiration_timestamp": call.Now.Add(time.Hour).Format(time.RFC3339),
		}
		object.Set(r.Value.After, append(object.At[[]any](r.Value.After, "spec", "blocked_clients"), rule), "spec", "blocked_clients")
		drafts = append(drafts, r.Value)
	}
	return drafts, err
})

func serve(t *testing.T, tenant *sim.Tenant, options ...servertest.Option) *servertest.Server {
	t.Helper()
	return servertest.New(t, tenant, append(options, servertest.Namespaces("prod"), func(s *setup) { s.Extra = []tool.Tool{blockSites} })...)
}

func planBlock(s *servertest.Server, sites []int) gjson.Result {
	return s.OK(blockSites.Name, args{"sites": sites, "client": attacker})
}

// blocking returns those of the first n sites that block a client.
func blocking(tenant *sim.Tenant, n int, client string) []int {
	return slices.DeleteFunc(upTo(n), func(i int) bool {
		return !strings.Contains(string(object.Encode(tenant.Form(lb, "prod", siteName(i)))), `"`+client+`/32"`)
	})
}

func wantBlocking(t *testing.T, tenant *sim.Tenant, n int, want ...int) {
	t.Helper()
	if got := blocking(tenant, n, attacker); !slices.Equal(got, want) {
		t.Errorf("sites %v block the attacker, want %v", got, want)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// written returns the name of the object of each write.
func written(tenant *sim.Tenant) (names []string) {
	for _, w := range tenant.Writes() {
		names = append(names, gjson.GetBytes(w.Body, "metadata.name").Str)
	}
	return names
}

func describe(tenant *sim.Tenant, site int) {
	tenant.Edit(lb, "prod", siteName(site), func(form sim.Doc) { object.Set(form, "edited in the console", "metadata", "description") })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
