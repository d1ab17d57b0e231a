package doctor_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestCheckNamesWhatIsMissingAndNothingElse(t *testing.T) {
	forbid := func(op catalog.Op) func(*sim.Tenant) {
		return func(tenant *sim.Tenant) { tenant.Inject(sim.Fault{Op: op, Status: http.StatusForbidden}) }
	}
	useSharedFirewall := func(tenant *sim.Tenant) {
		tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"app_firewall":{"namespace":"shared","name":"waf"}}`)
	}
	readOnly := func(tenant *sim.Tenant) {
		tenant.AddUser(sim.Token, sim.User{Email: "ann@example.com", ReadOnly: true})
	}
	reads := doctor.Settings{Topics: []catalog.Topic{catalog.WAF}}
	writes := doctor.Settings{Topics: reads.Topics, Writes: true}

	for _, c := range []struct {
		name       string
		namespaces string
		settings   doctor.Settings
		arrange    func(*sim.Tenant)
		// want has the start of each finding that is not ok.
		want []string
	}{
		{name: "all is well", namespaces: "prod", settings: writes},
		{name: "a misspelt namespace", namespaces: "prod,prdo", settings: reads, want: []string{"failed prdo does not exist"}},
		{name: "no site", namespaces: "shared", settings: reads, want: []string{"warning namespaces none has an HTTP load balancer"}},
		{"no events", "prod", reads, forbid(catalog.SecurityEvents), []string{"failed prod cannot read security events (403)"}},
		{"no CDN", "prod", reads, forbid(catalog.CDNLoadBalancer.List()), []string{"warning prod cannot read cdn_loadbalancer objects (403)"}},
		{"no metrics, whose topic is off", "prod", reads, forbid(catalog.ServiceGraph), nil},
		{"a firewall out of sight", "prod", reads, useSharedFirewall, []string{"warning prod has load balancers that use firewalls or policies in shared"}},
		{"a role that only reads, without writes", "prod", reads, readOnly, nil},
		{"a role that only reads", "prod", writes, readOnly, []string{"failed prod your role may not change objects", "warning prod your role may not create objects"}},
	} {
		tenant := sim.New()
		tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"]}`)
		if c.arrange != nil {
			c.arrange(tenant)
		}
		var got []string
		for _, f := range doctor.Check(t.Context(), viewtest.New(t, tenant, c.namespaces), c.settings) {
			if f.Status == doctor.OK {
				continue
			}
			got = append(got, fmt.Sprintf("%s %s %s", f.Status, f.About, f.Text))
			if f.Fix == "" {
				t.Errorf("%s: %q has no fix", c.name, f.Text)
			}
		}
		if !slices.EqualFunc(got, c.want, strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
