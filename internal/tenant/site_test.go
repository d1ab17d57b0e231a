package tenant_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const httpLB = catalog.HTTPLoadBalancer

// A company is a simulated tenant, of which prod, staging and shared are allowed.
type company struct {
	*sim.Tenant
	client *xc.Client
}

func newCompany() company {
	t := sim.New()
	t.AddNamespace("prod", "staging", "shared", "finance")
	c := config.Config{
		BaseURL: &url.URL{Scheme: "https", Host: "xc.invalid"}, Namespaces: []string{"prod", "staging", "shared"},
		Timeout: time.Minute, MaxResponseBytes: 16 << 10,
	}
	return company{t, xc.NewClient(c, t.Transport(), "test")}
}

// call returns the view of a new call.
func (c company) call() *tenant.View {
	return &tenant.View{XC: c.client.Reader(secret.New(sim.Token)), Now: time.Now()}
}

func at(kind catalog.Kind, id string) object.Ref {
	namespace, name, _ := strings.Cut(id, "/")
	return object.Ref{Kind: kind, Namespace: namespace, Name: name}
}

func (c company) put(kind catalog.Kind, id, spec string) {
	ref := at(kind, id)
	c.Put(kind, ref.Namespace, ref.Name, spec)
}

func draft(t *testing.T, ref object.Ref, spec string) object.Form {
	t.Helper()
	form := object.Form{Ref: ref}
	if err := object.Decode([]byte(`{"metadata":{},"spec":`+spec+`}`), &form.Doc); err != nil {
		t.Fatal(err)
	}
	return form
}

// wired has one load balancer for each path to an object, and one that uses nothing.
func wired() company {
	c := newCompany()
	c.put(catalog.AppFirewall, "shared/waf", `{"blocking":{}}`)
	c.put(catalog.AppFirewall, "prod/waf", `{"blocking":{}}`)
	c.put(catalog.WAFExclusionPolicy, "prod/quiet", `{}`)
	c.put(catalog.IPPrefixSet, "prod/bad", `{"prefix":["203.0.113.0/24"]}`)
	c.put(catalog.ServicePolicy, "prod/deny", `{"deny_list":{"ip_prefix_set":[{"name":"bad"}],"default_action_next_policy":{}}}`)
	c.put(catalog.Route, "shared/custom", `{"routes":[{"match":[{"path":{"prefix":"/"}}],
		"waf_type":{"app_firewall":{"app_firewall":[{"kind":"app_firewall","namespace":"shared","name":"waf"}]}}}]}`)
	c.SetActivePolicies("prod", "deny")
	for id, members := range map[string]string{
		"prod/own":       `"app_firewall":{"namespace":"shared","name":"waf"},"no_service_policies":{}`,
		"prod/namesake":  `"app_firewall":{"name":"waf"},"no_service_policies":{},"waf_exclusion":{"waf_exclusion_policy":{"name":"quiet"}}`,
		"prod/inherits":  `"service_policies_from_namespace":{}`,
		"staging/custom": `"routes":[{"custom_route_object":{"route_ref":{"namespace":"shared","name":"custom"}}}]`,
		"staging/simple": `"routes":[{"simple_route":{"path":{"prefix":"/a"},"advanced_options":{"app_firewall":{"namespace":"shared","name":"waf"}}}}]`,
		"staging/listed": `"active_service_policies":{"policies":[{"namespace":"prod","name":"deny"}]}`,
		"staging/early":  `"app_firewall":{"name":"unborn"}`,
	} {
		c.put(httpLB, id, `{"domains":["`+at(httpLB, id).Name+`.example.com"],`+members+`}`)
	}
	return c
}

func ids(users tenant.Users) string {
	return strings.Join(prose.Each(users.Sites, func(s *waap.Site) string { return s.ID() }), " ")
}

func TestSitesUsingFollowsEveryPath(t *testing.T) {
	c := wired()
	for ref, want := range map[object.Ref]string{
		at(catalog.AppFirewall, "shared/waf"):        "prod/own staging/custom staging/simple",
		at(catalog.AppFirewall, "prod/waf"):          "prod/namesake",
		at(catalog.AppFirewall, "staging/unborn"):    "staging/early",
		at(catalog.AppFirewall, "prod/unwanted"):     "",
		at(catalog.Route, "shared/custom"):           "staging/custom",
		at(catalog.WAFExclusionPolicy, "prod/quiet"): "prod/namesake",
		at(catalog.ServicePolicy, "prod/deny"):       "prod/inherits staging/listed",
		at(catalog.IPPrefixSet, "prod/bad"):          "prod/inherits staging/listed",
		at(httpLB, "prod/own"):                       "prod/own",
	} {
		if got := c.call().SitesUsing(t.Context(), ref); ids(got) != want || !got.Complete() {
			t.Errorf("%s is used by %q, not %q; gaps: %v", ref, ids(got), want, got.Gaps)
		}
	}
}

//proves:hidden-users lowering: An object that is also used outside the allowed namespaces is never taken to be fully known
func TestSitesUsingSaysWhenThereMayBeMore(t *testing.T) {
	waf, set := at(catalog.AppFirewall, "shared/waf"), at(catalog.IPPrefixSet, "prod/bad")
	deny := func(op catalog.Op, namespace string) func(company) {
		return func(c company) { c.Inject(sim.Fault{Op: op, Namespace: namespace, Status: http.StatusForbidden}) }
	}
	put := func(kind catalog.Kind, id, spec string) func(company) {
		return func(c company) { c.put(kind, id, spec) }
	}
	for name, tt := range map[string]struct {
		ref   object.Ref
		setup func(company)
	}{
		"a user outside":           {waf, put(httpLB, "finance/a", `{"app_firewall":{"namespace":"shared","name":"waf"}}`)},
		"one outside, by a route":  {waf, put(httpLB, "finance/a", `{"routes":[{"custom_route_object":{"route_ref":{"namespace":"shared","name":"custom"}}}]}`)},
		"a shared policy":          {set, put(catalog.ServicePolicy, "shared/a", `{"deny_list":{"ip_prefix_set":[{"namespace":"prod","name":"bad"}]}}`)},
		"unreadable referrers":     {waf, deny(catalog.AppFirewall.Get(), "")},
		"an unreadable route":      {waf, deny(catalog.Route.List(), "")},
		"an unreadable namespace":  {waf, deny(httpLB.List(), "staging")},
		"unreadable active policy": {set, deny(catalog.ActiveServicePolicies, "prod")},
	} {
		c := wired()
		tt.setup(c)
		view := c.call()
		if got := view.SitesUsing(t.Context(), tt.ref); got.Complete() || len(got.Sites) == 0 || !slices.Contains(view.Gaps(), got.Gaps[0]) {
			t.Errorf("%s: got %q with the gaps %v", name, ids(got), got.Gaps)
		}
	}
}

func TestACDNIsAKnownUserWhoseLogsAreUnread(t *testing.T) {
	c := wired()
	c.put(catalog.CDNLoadBalancer, "prod/a", `{"app_firewall":{"namespace":"shared","name":"waf"}}`)
	view := c.call()
	got := view.SitesUsing(t.Context(), at(catalog.AppFirewall, "shared/waf"))
	if !got.Complete() || got.AllLogged() || len(view.Gaps()) != 1 {
		t.Errorf("complete: %t, all logged: %t, gaps of the call: %v", got.Complete(), got.AllLogged(), view.Gaps())
	}
}

func TestWithShowsTheDraftsAndLeavesTheViewAlone(t *testing.T) {
	c := wired()
	before := c.call()
	own, unborn := at(httpLB, "prod/own"), at(catalog.AppFirewall, "prod/unborn")
	after := before.With(draft(t, unborn, `{"blocking":{}}`)).With(draft(t, own, `{"domains":["new.example.com"],"app_firewall":{"name":"unborn"}}`))
	for view, drafted := range map[*tenant.View]bool{before: false, after: true} {
		site, err := view.Site(t.Context(), own)
		if err != nil || site.Uses(unborn) != drafted {
			t.Errorf("drafted %v: the Site is wrong, or %v", drafted, err)
		}
		if got := ids(view.SitesUsing(t.Context(), unborn)); (got == "prod/own") != drafted {
			t.Errorf("drafted %v: the new firewall is used by %q", drafted, got)
		}
		if got := ids(view.SitesUsing(t.Context(), at(catalog.AppFirewall, "shared/waf"))); strings.Contains(got, "prod/own") == drafted {
			t.Errorf("drafted %v: the old firewall is used by %q", drafted, got)
		}
		if _, err := view.Get(t.Context(), unborn); (err == nil) != drafted {
			t.Errorf("drafted %v: reading the new firewall gave %v", drafted, err)
		}
	}
	if after.Missed("prod", "something", fault.Invalid("no")); len(before.Gaps()) != 1 {
		t.Errorf("the call's gaps are %v", before.Gaps())
	}
}

func TestOneSiteIsReadWithoutAListAndOnlyOnce(t *testing.T) {
	c := wired()
	view := c.call()
	for _, v := range []*tenant.View{view, view, view.With()} {
		if site, err := v.Site(t.Context(), at(httpLB, "prod/inherits")); err != nil || !site.Uses(at(catalog.IPPrefixSet, "prod/bad")) {
			t.Fatal("the Site lacks its prefix set", err)
		}
	}
	want := []catalog.Op{httpLB.Get(), catalog.ActiveServicePolicies, catalog.ServicePolicy.Get(), catalog.IPPrefixSet.Get()}
	if got := prose.Each(c.Requests(), func(r sim.Request) string { return string(r.Op) }); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("it took %v", got)
	}
}

func TestRequestsDoNotGrowWithTheSitesOrTheirParts(t *testing.T) {
	var counts []int
	for _, n := range []int{20, 200} { // the longer list is several times the limit on a reply
		c := newCompany()
		var routes []string
		for i := range n {
			c.put(catalog.AppFirewall, fmt.Sprint("prod/waf-", i), `{"blocking":{}}`)
			c.put(httpLB, fmt.Sprint("prod/lb-", i), fmt.Sprintf(`{"domains":["%d.example.com"],"app_firewall":{"name":"waf-%[1]d"}}`, i))
			routes = append(routes, fmt.Sprintf(`{"simple_route":{"advanced_options":{"app_firewall":{"name":"waf-%d"}}}}`, i))
		}
		names, err := tenant.MapSites(t.Context(), c.call(), "prod", func(s *waap.Site) (string, bool) { return s.Name, len(s.Needs()) == 0 })
		if err != nil || len(names) != n || !slices.IsSorted(names) {
			t.Errorf("got %q, %v", names, err)
		}
		if got := c.call().SitesUsing(t.Context(), at(catalog.AppFirewall, "prod/waf-7")); ids(got) != "prod/lb-7" || !got.Complete() {
			t.Errorf("got %q and %v", ids(got), got.Gaps)
		}
		if lb, err := c.call().FindLoadBalancer(t.Context(), "", "7.example.com"); lb.Name != "lb-7" {
			t.Errorf("found %q, %v", lb.Name, err)
		}
		view := c.call().With(draft(t, at(httpLB, "prod/routed"), `{"routes":[`+strings.Join(routes, ",")+`]}`))
		if _, err := view.Site(t.Context(), at(httpLB, "prod/routed")); err != nil || len(view.Gaps()) > 0 {
			t.Error(err, view.Gaps())
		}
		counts = append(counts, len(c.Requests()))
	}
	if counts[0] != counts[1] {
		t.Errorf("they took %v requests", counts)
	}
}

func TestAHostnameLeadsToWhatServesItNow(t *testing.T) {
	c := newCompany()
	c.put(httpLB, "prod/wild", `{"domains":["*.example.com"]}`)
	find := func(want string) {
		t.Helper()
		if lb, err := c.call().FindLoadBalancer(t.Context(), "", "shop.example.com"); lb.ID() != want {
			t.Errorf("found %s, not %s: %v", lb.ID(), want, err)
		}
	}
	find("prod/wild")
	c.put(httpLB, "prod/zz", `{"domains":["shop.example.com"]}`)
	find("prod/zz")
	c.Set(sim.Options{ListsWithoutSpecs: true})
	find("prod/zz")
}
