package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// The arguments of the shop in everydayTenant. A semicolon stands for a line break.
const (
	oneDomain  = `domains = ["shop.example.com"];`
	twoDomains = `domains = ["shop.example.com", "www.example.com"];`
	withWAF    = `app_firewall {; name = "waf"; namespace = "prod"; };`
	withPool   = `default_route_pools {; pool {; name = "pool"; namespace = "prod"; }; };`
	withHTTPS  = `https_auto_cert {; port = 443; };`
	withBlock  = `blocked_clients {; metadata {; name = "hosting"; }; as_number = 64500; };`
	everyday   = oneDomain + withWAF + withPool + withHTTPS + withBlock
)

// everydayTenant has a shop behind a blocking firewall, and its customers' requests.
func everydayTenant() *sim.Tenant {
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"https_auto_cert":{"port":443},
		"app_firewall":{"name":"waf","namespace":"prod"},"default_route_pools":[{"pool":{"name":"pool","namespace":"prod"}}],
		"blocked_clients":[{"metadata":{"name":"hosting"},"as_number":64500}]}`)
	for i := range 30 {
		tenant.Send("prod", sim.Visit{ClientIP: fmt.Sprint("198.51.100.", 1+i%5), Path: "/cart", Time: time.Now().Add(-time.Duration(i+1) * time.Hour)})
	}
	return tenant
}

func resourceHCL(kind, name, arguments string) string {
	text := fmt.Sprintf(`resource "volterra_%s" %q {; name = %[2]q; namespace = "prod"; %s; }`, kind, name, arguments)
	return strings.ReplaceAll(text, ";", "\n")
}

// editShop returns the change that gives the shop other arguments.
func editShop(t *testing.T, arguments string) tftest.Resource {
	t.Helper()
	return tftest.Update(t, resourceHCL("http_loadbalancer", "shop", everyday), resourceHCL("http_loadbalancer", "shop", arguments))
}

func TestEverydayPullRequests(t *testing.T) {
	replace := func(old, with string) tftest.Resource { return editShop(t, strings.Replace(everyday, old, with, 1)) }
	route := func(kind, path, rest string) tftest.Resource {
		return editShop(t, fmt.Sprintf(`%s routes {; %s {; path {; %s; }; %s; }; }`, everyday, kind, path, rest))
	}
	newSite := func(arguments string) tftest.Resource {
		return tftest.Parse(t, resourceHCL("http_loadbalancer", "blog", `domains = ["blog.example.com"];`+withPool+arguments))[0]
	}
	const redirect = `route_redirect {; path_redirect = "/new"; }`
	const graphQLRule = `graphql_rules {; exact_value = "shop.example.com"; exact_path = "/graphql"; };`
	answer := func(status int) string { return fmt.Sprintf(`route_direct_response {; response_code = %d; }`, status) }
	poolInRoute := `routes {; simple_route {; path {; prefix = "/"; }; origin_pools {; pool {; name = "pool"; }; }; }; };`

	for name, test := range map[string]struct {
		change      tftest.Resource
		says, codes string
	}{
		"another domain": {replace(oneDomain, twoDomains), `Adds the domain "www.example.com"`, ""},
		"a domain that a GraphQL rule leaves out": {
			replace(oneDomain, twoDomains+graphQLRule), `Adds the domain "www.example.com"`, "impact_not_measured protection_off unjudged_change",
		},
		"a misspelt domain":   {replace("shop.example", "shoop.example"), `Removes the domain "shop.example.com"`, "may_stop_clients"},
		"a longer timeout":    {replace("port = 443", "port = 443; connection_idle_timeout = 60000"), "no bearing", ""},
		"a renamed rule":      {replace(`"hosting"`, `"ticket-42"`), "changes no request", ""},
		"a new site":          {newSite(withWAF), "Creates load balancer prod/blog", ""},
		"a new site, no WAF":  {newSite(""), "without a WAF", "waf_off"},
		"no pool":             {replace(withPool, ""), "without a default origin", "may_stop_clients"},
		"the pool in a route": {replace(withPool, poolInRoute), "Adds a route", ""},
		"a redirect":          {route("redirect_route", `path = "/old"`, redirect), `Redirects requests to "/old"`, ""},
		"robots.txt":          {route("direct_response_route", `path = "/robots.txt"`, answer(200)), `Answers requests to "/robots.txt"`, ""},
		"a redirect of all":   {route("redirect_route", `prefix = "/"`, redirect), "Changes spec.routes", "impact_not_measured unjudged_change"},
		"a refusal":           {route("direct_response_route", `path = "/cart"`, answer(403)), "Changes spec.routes", "impact_not_measured unjudged_change"},
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.New(t, everydayTenant(), servertest.InProcess, servertest.Namespaces("prod"))
			report := reviewOf(t, s, tftest.File(test.change))
			codes := strings.Join(slices.Sorted(slices.Values(report.RiskCodes)), " ")
			if codes != test.codes || !strings.Contains(strings.Join(report.Summary, " "), test.says) || len(report.Warnings) > 0 {
				t.Errorf("got %q with the codes %q and the warnings %v; want %q with %q", report.Summary, codes, report.Warnings, test.says, test.codes)
			}
		})
	}
}

func TestANewDomainThatEscapesARuleIsHighRisk(t *testing.T) {
	const denyAdmin = `"rule_list":{"rules":[{"metadata":{"name":"patch"},"spec":{"action":"DENY","path":{"prefix_values":["/admin"]}%s}},
		{"metadata":{"name":"rest"},"spec":{"action":"ALLOW"}}]}`
	forDomains := func(list string) string {
		return `{"any_server":{},` + fmt.Sprintf(denyAdmin, `,"domain_matcher":{"exact_values":[`+list+`]}`) + `}`
	}
	for policy, escapes := range map[string]bool{
		`{"any_server":{},` + fmt.Sprintf(denyAdmin, "") + `}`:                  false,
		`{"server_name":"shop.example.com",` + fmt.Sprintf(denyAdmin, "") + `}`: true,
		forDomains(`"shop.example.com"`):                                        true,
		forDomains(`"shop.example.com","www.example.com"`):                      false,
		forDomains(`"other.example.com"`):                                       false,
	} {
		tenant := everydayTenant()
		tenant.Put(catalog.ServicePolicy, "prod", "patches", policy)
		tenant.SetActivePolicies("prod", "patches")
		s := servertest.New(t, tenant, servertest.InProcess, servertest.Namespaces("prod"))
		report := reviewOf(t, s, tftest.File(editShop(t, strings.Replace(everyday, oneDomain, twoDomains, 1))))
		if report.HighRisk() != escapes {
			t.Errorf("%s: the reasons are %q", policy, report.RiskReasons)
		}
	}
}

func TestLogsCannotShowWhatAStricterFirewallWouldStop(t *testing.T) {
	for setting, stricter := range map[string]bool{
		`allowed_response_codes {; response_code = [404]; }`:                                                    true,
		`bot_protection_setting {; malicious_bot_action = "BLOCK"; suspicious_bot_action = "BLOCK"; }`:          true,
		`detection_settings {; signature_selection_setting {; high_medium_low_accuracy_signatures = true; }; }`: true,
		`blocking_page {; response_code = "Forbidden"; }`:                                                       false,
	} {
		s := servertest.New(t, everydayTenant(), servertest.InProcess, servertest.Namespaces("prod"))
		update := tftest.Update(t, resourceHCL("app_firewall", "waf", "blocking = true"), resourceHCL("app_firewall", "waf", "blocking = true;"+setting))
		report := reviewOf(t, s, tftest.File(update))
		if report.HighRisk() != stricter || (report.Impact.Status == plan.Partial) != stricter {
			t.Errorf("%s: the reasons are %q, and the impact is: %s", setting, report.RiskReasons, report.Impact.Summary)
		}
	}
}
