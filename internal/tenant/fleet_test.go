package tenant_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// labelled has sites of several teams, one of them in shared and one out of sight.
func labelled() company {
	c := newCompany()
	for id, labels := range map[string]sim.Doc{
		"prod/pay":       {"team": "pay", "env": "prod"},
		"prod/shop":      {"team": "Web", "env": "prod"},
		"prod/orphan":    {},
		"staging/pay":    {"team": "pay", "env": "test"},
		"shared/gateway": {"team": "pay"},
		"finance/ledger": {"team": "pay"},
	} {
		ref := at(httpLB, id)
		c.put(httpLB, id, fmt.Sprintf(`{"domains":["%s.%s.example.com"]}`, ref.Name, ref.Namespace))
		c.Edit(httpLB, ref.Namespace, ref.Name, func(form sim.Doc) { object.Set(form, labels, "metadata", "labels") })
	}
	return c
}

func items(list string) []string { return strings.Split(list, ",") }

//proves:selector-protected scope: No selector picks a load balancer in shared or system for a plan
func TestSelectorsPickLoadBalancersForAPlan(t *testing.T) {
	c := labelled()
	for _, tt := range []struct{ namespace, list, want string }{
		{"", "*", "prod/orphan prod/pay prod/shop staging/pay"},
		{"staging", "*", "staging/pay"},
		{"", "team=pay", "prod/pay staging/pay"},
		{"", "Team == 'web'", "prod/shop"},
		{"", "team=pay,env=prod", "prod/pay"},
		{"", "team=pay,team=web,env!=test", "prod/pay prod/shop"},
		{"", "team!=pay", "prod/orphan prod/shop"},
		{"", "shop,env=test", "prod/shop staging/pay"},
		{"", "staging/pay,https://shop.prod.example.com/?a=b,team=pay", "staging/pay prod/shop prod/pay"},
		{"prod", "ves-io-http-loadbalancer-pay,SHOP,shop.prod.example.com", "prod/pay prod/shop"},
	} {
		found, err := c.call().FindLoadBalancers(t.Context(), tt.namespace, items(tt.list))
		got := strings.Join(prose.Each(found, func(lb xc.Object) string { return lb.ID() }), " ")
		if got != tt.want || err != nil {
			t.Errorf("%q in %q: got %q and %v, want %q", tt.list, tt.namespace, got, err, tt.want)
		}
	}
}

//proves:selector-incomplete overwrite: A selector is refused while a namespace that it covers cannot be read
func TestASelectorThatIsNotFullyResolvedIsRefused(t *testing.T) {
	forbidStaging := func(c company) {
		c.Inject(sim.Fault{Op: httpLB.List(), Namespace: "staging", Status: http.StatusForbidden})
	}
	overfill := func(c company) {
		for i := range plan.MaxObjects {
			c.put(httpLB, fmt.Sprint("prod/more-", i), `{"domains":["more.example.com"]}`)
		}
	}
	for _, tt := range []struct {
		namespace, list string
		setup           func(company)
		code            fault.Code
		says            []string
	}{
		{"", "team=pay", forbidStaging, fault.UpstreamForbidden, []string{"cannot be resolved", "staging"}},
		{"", "shop,orphan", forbidStaging, fault.InvalidArgument, []string{"another may match too"}},
		{"", "team=nobody", nil, fault.NotFound, []string{"selects no load balancer"}},
		{"", "pay,gone,team=a env=b,gone.example.com", nil, fault.InvalidArgument, []string{"prod/pay and staging/pay", "named gone", "not a test of a label", "serves gone.example.com"}},
		{"shared", "*", nil, fault.NamespaceProtected, nil},
		{"finance", "*", nil, fault.NamespaceForbidden, nil},
		{"", "*", overfill, fault.DiffTooLarge, nil},
	} {
		c := labelled()
		if tt.setup != nil {
			tt.setup(c)
		}
		found, err := c.call().FindLoadBalancers(t.Context(), tt.namespace, items(tt.list))
		if len(found) > 0 || !fault.Is(err, tt.code) {
			t.Errorf("%q: got %d and %v, want %s", tt.list, len(found), err, tt.code)
			continue
		}
		for _, part := range tt.says {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("%q: %q is not in: %v", tt.list, part, err)
			}
		}
	}
}

func TestAReadSelectsInEveryAllowedNamespace(t *testing.T) {
	c := labelled()
	for list, want := range map[string]string{
		"*":               "prod/orphan prod/pay prod/shop staging/pay shared/gateway",
		"team=pay":        "prod/pay shared/gateway staging/pay",
		"shop":            "prod/shop",
		"orphan,env=test": "prod/orphan staging/pay",
	} {
		view := c.call()
		fleet, err := view.Select(t.Context(), "", items(list))
		if err != nil {
			t.Fatal(list, err)
		}
		got, err := tenant.MapFleet(t.Context(), view, fleet, func(site *waap.Site) (string, bool) { return site.ID(), true })
		if strings.Join(got, " ") != want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", list, got, err, want)
		}
	}
}

// What a plan asks about its sites, before and after, comes from one list of each kind.
func TestAPlanReadsEachListOnce(t *testing.T) {
	const sites = 30
	c := newCompany()
	for i := range sites {
		c.put(catalog.AppFirewall, fmt.Sprint("prod/waf-", i), `{"blocking":{}}`)
		c.put(httpLB, fmt.Sprint("prod/lb-", i), fmt.Sprintf(`{"domains":["%d.example.com"],"app_firewall":{"name":"waf-%[1]d"}}`, i))
	}
	view := c.call()
	found, err := view.FindLoadBalancers(t.Context(), "prod", items("*"))
	if err != nil || len(found) != sites || found[0].UID == "" {
		t.Fatal(found, err)
	}
	var refs []object.Ref
	var drafts []object.Form
	for _, lb := range found {
		refs = append(refs, lb.Ref)
		drafts = append(drafts, draft(t, lb.Ref, `{"domains":["a.example.com"],"app_firewall":{"name":"waf-0"}}`))
	}
	for _, v := range []*tenant.View{view, view.With(drafts...)} {
		for i, users := range v.SitesUsingEach(t.Context(), refs) {
			if ids(users) != refs[i].ID() || len(users.Sites[0].Needs()) > 0 {
				t.Errorf("%s is used by %q", refs[i], ids(users))
			}
		}
	}
	seen := map[string]bool{}
	for _, r := range c.Requests() {
		if seen[r.URL] || r.Op == httpLB.Get() || r.Op == catalog.AppFirewall.Get() {
			t.Errorf("%s was not needed", r.URL)
		}
		seen[r.URL] = true
	}
}

func TestTheUsersOfAnObjectAreNotReadAgainAfterAChange(t *testing.T) {
	c := wired()
	view := c.call()
	set := at(catalog.IPPrefixSet, "prod/bad")
	before := view.SitesUsing(t.Context(), set)
	c.ResetRequests()

	after := view.With(draft(t, set, `{"prefix":["192.0.2.0/24"]}`))
	for _, site := range before.Sites {
		if _, err := after.Site(t.Context(), site.Ref); err != nil {
			t.Error(err)
		}
	}
	if got := ids(after.SitesUsing(t.Context(), set)); got != ids(before) || got == "" {
		t.Errorf("it was used by %q, and will be by %q", ids(before), got)
	}
	for _, r := range c.Requests() {
		t.Errorf("%s was read again", r.URL)
	}
}

func TestDraftsChangeWhoUsesAnObject(t *testing.T) {
	set, other := at(catalog.IPPrefixSet, "prod/bad"), at(catalog.IPPrefixSet, "prod/other")
	policy := at(catalog.ServicePolicy, "prod/deny")
	for name, tt := range map[string]struct {
		draft object.Form
		ref   object.Ref
		want  string
	}{
		"a policy starts to use a set": {draft(t, policy, `{"deny_list":{"ip_prefix_set":[{"name":"other"}]}}`), other, "prod/inherits staging/listed"},
		"a policy stops using a set":   {draft(t, policy, `{"allow_all_requests":{}}`), set, ""},
		"a policy is destroyed":        {object.Form{Ref: policy}, set, ""},
		"a site is destroyed":          {object.Form{Ref: at(httpLB, "prod/inherits")}, set, "staging/listed"},
		"a policy becomes inactive":    {draft(t, waap.ActiveListOf("prod"), `{"service_policies":[]}`), set, "staging/listed"},
		"a policy becomes active": {
			draft(t, waap.ActiveListOf("staging"), `{"service_policies":[{"namespace":"prod","name":"deny"}]}`), set,
			"prod/inherits staging/custom staging/early staging/listed staging/simple",
		},
	} {
		got := wired().call().With(tt.draft).SitesUsing(t.Context(), tt.ref)
		if ids(got) != tt.want || !got.Complete() {
			t.Errorf("%s: got %q and %v, want %q", name, ids(got), got.Gaps, tt.want)
		}
	}
}

// The race detector is what fails this one.
func TestObjectsMayBeFoundSideBySide(t *testing.T) {
	view := labelled().call()
	var finding sync.WaitGroup
	for range 4 {
		finding.Go(func() {
			_, err := view.FindLoadBalancer(t.Context(), "prod", "shop")
			if err != nil || view.Target().ID() != "prod/shop" {
				t.Errorf("the target is %s, and the error %v", view.Target(), err)
			}
		})
	}
	finding.Wait()
}
