package tools_test

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// twoTeams has unprotected sites that each leak a file, fail, trust a client and were changed.
func twoTeams(t *testing.T) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	for _, site := range []struct{ namespace, name, team string }{
		{"prod", "checkout", "pay"}, {"prod", "blog", "web"}, {"staging", "ledger", "pay"}, {"shared", "gateway", "pay"},
	} {
		tenant.Put(catalog.HTTPLoadBalancer, site.namespace, site.name, `{"domains":["`+site.name+`.example.com"],"http":{"port":80},
			"trusted_clients":[{"metadata":{"name":"office-`+site.name+`"},"ip_prefix":"192.0.2.0/28","actions":["SKIP_PROCESSING_BOT"]}]}`)
		tenant.EditAs("a@example.com", time.Now().Add(-2*time.Hour), catalog.HTTPLoadBalancer, site.namespace, site.name, func(form sim.Doc) {
			object.Set(form, sim.Doc{"team": site.team}, "metadata", "labels")
		})
		leak := sim.Visit{LoadBalancer: site.name, Path: "/.env", Time: time.Now().Add(-time.Hour)}
		failure := sim.Visit{LoadBalancer: site.name, Status: 502, SampleRate: 0.01, Time: leak.Time}
		tenant.AddRecords(sim.AccessLogs, site.namespace, leak.AccessLog(), failure.AccessLog())
	}
	return serve(t, tenant, servertest.Namespaces("prod", "staging", "shared"))
}

func TestAJobAboutOneTeamNamesOnlyItsSites(t *testing.T) {
	t.Parallel()
	s := twoTeams(t)
	for name, args := range map[string]servertest.Args{
		auditTool:      {},
		coverageTool:   covering("200002147"),
		exceptionsTool: {},
		briefingTool:   {},
	} {
		args["load_balancer"] = "team=pay"
		got := s.OK(name, args).Raw
		mentions(t, got, "checkout", "ledger", "gateway")
		if strings.Contains(got, "blog") {
			t.Errorf("%s names another team's site: %s", name, got)
		}
		args["load_balancer"] = "team=nobody"
		s.Fail(name, args, fault.NotFound)
	}
	holds(t, s.OK(briefingTool, onLB("team=web")), "totals.5xx.now", "100")
}

func TestABriefingAboutOneSiteListsOnlyTheChangesToItsOwnParts(t *testing.T) {
	t.Parallel()
	tenant := sim.New()
	for _, name := range []string{"checkout", "blog"} {
		tenant.Put(catalog.AppFirewall, "prod", name+"-waf", `{"blocking":{}}`)
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name, `{"domains":["`+name+`.example.com"],"http":{},"app_firewall":{"name":"`+name+`-waf"}}`)
		tenant.EditAs("a@example.com", time.Now().Add(-time.Hour), catalog.AppFirewall, "prod", name+"-waf", func(form sim.Doc) {
			object.Set(form, "edited", "metadata", "description")
		})
	}
	got := serve(t, tenant, servertest.Namespaces("prod")).OK(briefingTool, onLB("checkout")).Raw
	if !strings.Contains(got, "1 change, to app_firewall prod/checkout-waf") || strings.Contains(got, "blog") {
		t.Error(got)
	}
}

func TestABriefingAboutOneSiteListsAChangeBehindAnUnreadablePolicy(t *testing.T) {
	t.Parallel()
	tenant := sim.New()
	tenant.Put(catalog.IPPrefixSet, "prod", "feed", `{"ipv4_prefixes":[{"ipv4_prefix":"203.0.113.0/24"}]}`)
	tenant.Put(catalog.ServicePolicy, "prod", "base", `{"deny_list":{"ip_prefix_set":[{"name":"feed"}],"default_action_allow":{}}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "checkout", `{"domains":["checkout.example.com"],"http":{},"active_service_policies":{"policies":[{"name":"base"}]}}`)
	tenant.EditAs("a@example.com", time.Now().Add(-time.Hour), catalog.IPPrefixSet, "prod", "feed", func(form sim.Doc) {
		object.Set(form, "edited", "metadata", "description")
	})
	tenant.Inject(sim.Fault{Op: catalog.ServicePolicy.List(), Status: http.StatusForbidden})
	tenant.Inject(sim.Fault{Op: catalog.ServicePolicy.Get(), Status: http.StatusForbidden})
	got := serve(t, tenant, servertest.Namespaces("prod")).OK(briefingTool, onLB("checkout")).Raw
	if !strings.Contains(got, "1 change, to ip_prefix_set prod/feed") {
		t.Error(got)
	}
}

func TestAURLWithAQueryDoesNotSwallowTheRestOfAList(t *testing.T) {
	t.Parallel()
	s := twoTeams(t)
	for list, wantsBlog := range map[string]bool{
		"http://checkout.example.com/?ids=1,2":    false,
		"http://checkout.example.com/?id=1, blog": true,
		"http://checkout.example.com/?id=1\nblog": true,
	} {
		summary := s.OK(blockTool, servertest.Args{"namespace": "prod", "load_balancer": list, "client": "203.0.113.7", "ttl": "1h"}).Get("summary").Raw
		if !strings.Contains(summary, "checkout") || strings.Contains(summary, "blog") != wantsBlog {
			t.Errorf("%q: %s", list, summary)
		}
	}
}

func TestAPlanForOneTeamLeavesSharedAlone(t *testing.T) {
	t.Parallel()
	s := twoTeams(t)
	s.Change("plan_block_client", servertest.Args{"load_balancer": "team=pay", "client": "203.0.113.9", "ttl": "1h"})
	var written []string
	for _, w := range s.Tenant.Writes() {
		written = append(written, path.Base(w.URL))
	}
	slices.Sort(written)
	if !slices.Equal(written, []string{"checkout", "ledger"}) {
		t.Errorf("it wrote %v", written)
	}
}
