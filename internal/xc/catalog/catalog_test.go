package catalog

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
)

func kindsWhere(holds func(Kind) bool) []Kind {
	return slices.DeleteFunc(Kinds(), func(k Kind) bool { return !holds(k) })
}

func TestEveryKindHasATopicAndCanBeRead(t *testing.T) {
	if n := len(Kinds()); n != 47 {
		t.Errorf("%d kinds, want 47", n)
	}
	for _, k := range Kinds() {
		if !slices.Contains(Topics(), k.Topic()) {
			t.Errorf("%s has topic %q", k, k.Topic())
		}
		list := k.List().Path("prod", "")
		if !strings.HasSuffix(list, "/namespaces/prod/"+string(k)+"s") || k.Get().Path("prod", "x") != list+"/x" {
			t.Errorf("%s: List is %s and Get is %s", k, list, k.Get().Template())
		}
		if k.Schema().IsObject() != k.Writable() {
			t.Errorf("%s: only a writable kind has a schema, and each has one", k)
		}
	}
}

func TestKindTraits(t *testing.T) {
	creatable := []Kind{Healthcheck, AppFirewall, WAFExclusionPolicy, ServicePolicy, RateLimiter, RateLimiterPolicy, IPPrefixSet}
	for name, c := range map[string]struct{ got, want []Kind }{
		"creatable": {kindsWhere(Kind.Creatable), creatable},
		"writable":  {kindsWhere(Kind.Writable), append([]Kind{HTTPLoadBalancer, CDNLoadBalancer}, creatable...)},
		"sensitive": {kindsWhere(Kind.Sensitive), []Kind{Certificate, "api_crawler", "api_testing", "alert_receiver", "global_log_receiver"}},
		"in system": {kindsWhere(func(k Kind) bool { return k.Home() == "system" }), []Kind{"network_firewall", "dns_zone", "dns_load_balancer", "dns_lb_pool", "dns_lb_health_check"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestParseKindForgivesSpelling(t *testing.T) {
	spellings := map[string]Kind{
		" HTTP Load Balancers\n": HTTPLoadBalancer, "http_load_balancer": HTTPLoadBalancer, "http-lb": HTTPLoadBalancer,
		"dns_loadbalancer": "dns_load_balancer", "Health Checks": Healthcheck, "service policies": ServicePolicy,
		"AppFirewall": AppFirewall, "": "", "s": "", "load balancer": "", "cloud_credentials": "", "../route": "",
	}
	for _, k := range Kinds() {
		spellings[string(k)], spellings[strings.ToUpper(string(k))+"S"] = k, k
	}
	for s, want := range spellings {
		if got, ok := ParseKind(s); got != want || ok != (want != "") {
			t.Errorf("ParseKind(%q) = %q, %v; want %q", s, got, ok, want)
		}
	}
}

func TestOnlyCreateAndReplaceWrite(t *testing.T) {
	want := []Op{
		HTTPLoadBalancer.Replace(), CDNLoadBalancer.Replace(), AppFirewall.Replace(), WAFExclusionPolicy.Replace(), IPPrefixSet.Replace(),
		ServicePolicy.Replace(), ActivePolicies.Replace(),
	}
	for _, k := range kindsWhere(Kind.Creatable) {
		want = append(want, k.Create())
	}
	slices.Sort(want)
	if got := slices.DeleteFunc(Ops(), func(op Op) bool { return !op.Writes() }); !slices.Equal(got, want) {
		t.Errorf("writes are %v, want %v", got, want)
	}
	for _, op := range Ops() {
		if op.Method() == http.MethodDelete || strings.Contains(op.Template(), "all_ns") {
			t.Errorf("%s %s must not be in the catalog", op.Method(), op.Template())
		}
	}
}

func TestUnknownOperationIsAWriteWithNoPath(t *testing.T) {
	for _, op := range []Op{"app_firewall.API.Delete", HTTPLoadBalancer.Create(), RateLimiter.Replace(), Kind("role").List()} {
		if !op.Writes() || op.Method() != "" || op.Path("prod", "x") != "" {
			t.Errorf("%q: Writes = %v, request %q %q", op, op.Writes(), op.Method(), op.Path("prod", "x"))
		}
	}
}

func TestNoNameLeadsToAnotherOperation(t *testing.T) {
	var reached Op
	mux := http.NewServeMux()
	for _, op := range Ops() {
		mux.HandleFunc(op.Method()+" "+op.Template(), func(http.ResponseWriter, *http.Request) { reached = op })
	}
	for _, op := range Ops() {
		for _, name := range []string{"shop", ".", "..", "../../system/routes", "a/get-dns-info", "a?b#c", "{name}", "%2F", "a b\n"} {
			reached = ""
			mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), op.Method(), op.Path(name, name), nil))
			if reached != op {
				t.Errorf("%s with %q reached %q", op, name, reached)
			}
		}
	}
}

func TestPaths(t *testing.T) {
	for op, want := range map[Op]string{
		Whoami:                 "GET /api/web/custom/namespaces/system/whoami",
		GetNamespace:           "GET /api/web/namespaces/prod",
		AccessLogsScroll:       "POST /api/data/namespaces/prod/access_logs/scroll",
		ActiveServicePolicies:  "GET /api/config/namespaces/prod/active_service_policies",
		ReleasedSignatures:     "GET /api/config/namespaces/prod/virtual_hosts/shop/released_signatures",
		AppFirewall.Replace():  "PUT /api/config/namespaces/prod/app_firewalls/shop",
		Kind("dns_zone").Get(): "GET /api/config/dns/namespaces/prod/dns_zones/shop",
	} {
		if got := op.Method() + " " + op.Path("prod", "shop"); got != want {
			t.Errorf("%s is %s, want %s", op, got, want)
		}
	}
}

func TestEveryOperationIsInTheAPI(t *testing.T) {
	spectest.Dir(t)
	for _, op := range Ops() {
		var body []byte
		if op.Method() != http.MethodGet {
			body = []byte("{}")
		}
		if err := spectest.CheckRequest(op.Method(), op.Path("prod", "shop"), body); err != nil {
			t.Error(err)
		}
	}
}

func TestSecretPathsPassThroughLists(t *testing.T) {
	for k, want := range map[Kind][]string{
		Certificate:      {"private_key"},
		HTTPLoadBalancer: {"https", "tls_parameters", "tls_certificates", "private_key"},
		"dns_zone":       {"secondary", "tsig_key_value"},
	} {
		if !slices.ContainsFunc(k.SecretPaths(), func(p []string) bool { return slices.Equal(p, want) }) {
			t.Errorf("%s: %v is not among %v", k, want, k.SecretPaths())
		}
	}
	if got := AppFirewall.SecretPaths(); got != nil {
		t.Errorf("a firewall has secrets at %v", got)
	}
}
