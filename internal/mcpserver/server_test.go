package mcpserver_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type (
	args  = servertest.Args
	setup = servertest.Setup
)

var (
	// toBlocking is a standard plan, and toMonitoring a high-risk one.
	toBlocking   = args{"namespace": "prod", "name": "waf", "mode": "blocking"}
	toMonitoring = args{"namespace": "prod", "name": "strict", "mode": "monitoring"}
	getWAF       = args{"kind": "app_firewall", "namespace": "prod", "name": "waf"}

	replaceWAF = catalog.AppFirewall.Replace()
)

// start serves a small tenant.
func start(t *testing.T, options ...servertest.Option) *servertest.Server {
	t.Helper()
	return servertest.New(t, smallTenant(), options...)
}

func smallTenant() *sim.Tenant {
	tenant := sim.New()
	tenant.AddNamespace("staging")
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring": {}}`)
	tenant.Put(catalog.AppFirewall, "prod", "strict", `{"blocking": {}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains": ["shop.example.com"], "http": {"port": 80}, "disable_waf": {}}`)
	return tenant
}

// describe plays a console edit that touches nothing which a plan changes.
func describe(tenant *sim.Tenant) func() {
	return func() {
		tenant.Edit(catalog.AppFirewall, "prod", "waf", func(form sim.Doc) { form["metadata"].(sim.Doc)["description"] = "edited" })
	}
}

// approveAfter does something while the dialog is open.
func approveAfter(meanwhile func()) servertest.Person {
	return func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
		meanwhile()
		return servertest.Approve(ctx, form)
	}
}

// wantAudit compares one field of every audit line of an event.
func wantAudit(t *testing.T, s *servertest.Server, event, field string, want ...string) {
	t.Helper()
	var got []string
	for _, line := range s.Audit(event) {
		got = append(got, line.Get(field).String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s of the %s lines is %q, want %q", field, event, got, want)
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

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// manual leaves both rounds of a modern confirmation to the test.
func manual(o *mcp.ClientOptions) { o.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true} }

// ask makes the first round, and returns the call that would approve.
func ask(t *testing.T, c *servertest.Client, planned gjson.Result) *mcp.CallToolParams {
	t.Helper()
	params := &mcp.CallToolParams{Name: "apply_plan", Arguments: servertest.PlanID(planned)}
	asked, err := c.Session.CallTool(t.Context(), params)
	if err != nil || len(asked.InputRequests) != 1 {
		t.Fatalf("no question: %v %s", err, servertest.Text(asked))
	}
	params.RequestState, params.InputResponses = asked.RequestState, mcp.InputResponseMap{}
	for key, form := range asked.InputRequests {
		params.InputResponses[key] = servertest.Approve(t.Context(), form.(*mcp.ElicitParams))
	}
	return params
}

func send(t *testing.T, c *servertest.Client, params *mcp.CallToolParams) string {
	t.Helper()
	own := *params // the SDK writes to it
	own.Meta = nil
	result, err := c.Session.CallTool(t.Context(), &own)
	if err != nil {
		t.Error(err)
		return ""
	}
	return servertest.Text(result)
}
