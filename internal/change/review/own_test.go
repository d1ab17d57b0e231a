package review_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A write is a call of a plan tool.
type write struct {
	tool      string
	arguments servertest.Args
}

// randomWrites returns one of each kind of write, for managedTenant.
func randomWrites(r *rand.Rand) []write {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	client := func() string {
		return pick("198.51.100.1", "198.51.100.2", "198.51.100.0/24", "2001:db8::1", "AS64500")
	}
	site := func(arguments servertest.Args) servertest.Args {
		arguments["load_balancer"] = "shop"
		return arguments
	}
	return []write{
		{"plan_block_client", site(servertest.Args{"client": client(), "ttl": pick("2h", "7d")})},
		{"plan_block_client", site(servertest.Args{"client": pick("country:NL", "country:US"), "ttl": "1d"})},
		{"plan_trust_client", site(servertest.Args{"client": client(), "ttl": "3d"})},
		{"plan_set_rate_limit", site(servertest.Args{"limit": 1 + r.IntN(50), "per": pick("second", "minute")})},
		{"plan_set_rate_limit", site(servertest.Args{"limit": 1 + r.IntN(50), "per": "minute", "path": pick("/login", "/api/*")})},
		{"plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "monitoring"}},
		{"plan_set_lb_waf", site(servertest.Args{"app_firewall": "other"})},
		{"plan_set_lb_waf", site(servertest.Args{"disable": true})},
		{"plan_attach_service_policy", site(servertest.Args{"name": "listed"})},
		{"plan_update_ip_prefix_set", servertest.Args{"name": "abuse", "add": []string{pick("198.51.100.1/32", "203.0.113.0/24")}, "remove": []string{"192.0.2.0/24"}}},
		{"plan_remove_rules", site(servertest.Args{"rules": "old-block"})},
		{"plan_add_rule", site(servertest.Args{"action": "challenge", "path": pick("/login", "/users/{id}"), "method": "POST"})},
		{"plan_add_rule", servertest.Args{"load_balancer": "patched", "action": pick("deny", "log"), "header": "X-Api-Version: *${jndi*", "ttl": "7d"}},
		{"plan_add_rule", servertest.Args{"load_balancer": "patched", "action": "allow", "client": client() + ", country:NL", "path": "/api/*"}},
		{"plan_fix_finding", site(servertest.Args{"finding": pick("hsts-off", "https-redirect-off")})},
		{"plan_fix_finding", site(servertest.Args{"finding": "ip-reputation-off"})},
		{"plan_fix_finding", site(servertest.Args{"finding": "malicious-users-off"})},
		{"plan_add_waf_exclusion_rule", site(servertest.Args{"rule": object.Doc{
			"metadata": object.Doc{"name": "search"}, "exact_value": "shop.example.com", "path_prefix": pick("/search", "/${x}"),
			"app_firewall_detection_control": object.Doc{"exclude_signature_contexts": []any{
				object.Doc{"signature_id": 200002147, "context": "CONTEXT_PARAMETER", "context_name": "q"},
			}},
		}})},
	}
}

var managedObjects = map[object.Ref]string{
	{Kind: catalog.AppFirewall, Namespace: "prod", Name: "waf"}:   `{"blocking":{}}`,
	{Kind: catalog.AppFirewall, Namespace: "prod", Name: "other"}: `{"monitoring":{}}`,
	{Kind: catalog.IPPrefixSet, Namespace: "prod", Name: "abuse"}: `{"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.0/24"}]}`,
	{Kind: catalog.ServicePolicy, Namespace: "prod", Name: "listed"}: `{"algo":"FIRST_MATCH","any_server":{},
		"deny_list":{"ip_prefix_set":[{"name":"abuse","namespace":"prod"}],"default_action_allow":{}}}`,
	{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}: `{"domains":["shop.example.com"],"https_auto_cert":{"port":443},
		"app_firewall":{"name":"waf","namespace":"prod"},"disable_rate_limit":{},"service_policies_from_namespace":{},
		"blocked_clients":[{"metadata":{"name":"old-block"},"ip_prefix":"198.51.100.77/32"}]}`,
	// This site has had a custom rule, so that the next one is a single write.
	{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "patched"}: `{"domains":["patched.example.com"],"https_auto_cert":{"port":443},
		"active_service_policies":{"policies":[{"name":"mcp-rules","namespace":"prod"},{"name":"listed","namespace":"prod"}]}}`,
	{Kind: catalog.ServicePolicy, Namespace: "prod", Name: "mcp-rules"}: `{"algo":"FIRST_MATCH","any_server":{},
		"rule_list":{"rules":[{"metadata":{"name":"mcp-end"},"spec":{"action":"NEXT_POLICY","waf_action":{"none":{}}}}]}}`,
}

// managedTenant has a shop with some customers, all of it labelled as Terraform's.
func managedTenant(t *testing.T) *sim.Tenant {
	t.Helper()
	tenant := sim.New()
	for ref, spec := range managedObjects {
		document := `{"metadata":{"labels":{"managed_by":"terraform"}},"spec":` + spec + `}`
		if err := tenant.Load(ref.Kind, ref.Namespace, ref.Name, []byte(document)); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 60 {
		tenant.Send("prod", sim.Visit{
			LoadBalancer: "shop", ClientIP: fmt.Sprint("198.51.100.", 1+i%5),
			Path: []string{"/login", "/cart", "/api/items"}[i%3], Time: time.Now().Add(-time.Duration(i+1) * time.Hour),
		})
	}
	return tenant
}

// applied makes a write on a tenant of its own, and returns its plan and the object before and after.
func applied(t *testing.T, w write) (proposal change.Proposal, before, after object.Doc) {
	t.Helper()
	s := servertest.New(t, managedTenant(t), servertest.Namespaces("prod"))
	planned := s.OK(w.tool, w.arguments)
	if err := object.Decode([]byte(planned.Raw), &proposal); err != nil {
		t.Fatal(err)
	}
	before = s.Tenant.Form(proposal.Kind, proposal.Namespace, proposal.Name)
	receipt := s.OK("apply_plan", servertest.PlanID(planned))
	if receipt.Get("terraform").Raw != planned.Get("terraform").Raw {
		t.Errorf("the receipt's HCL is %s", receipt.Get("terraform").Raw)
	}
	if !strings.Contains(gjson.Get(planned.Raw, "warnings").Raw, "Terraform manages prod/"+proposal.Name) {
		t.Errorf("the warnings are %q", proposal.Warnings)
	}
	return proposal, before, s.Tenant.Form(proposal.Kind, proposal.Namespace, proposal.Name)
}

func wholeResource(target object.Ref, doc object.Doc) string {
	return strings.Join(terraform.HCL([]terraform.Edit{{Target: target, After: doc}}), "\n")
}

// lifetime matches how long a rule lasts, which shrinks while a test runs.
var lifetime = regexp.MustCompile(`for [^,]+, until`)

// A comparableReview has what both reviews must agree on.
type comparableReview struct {
	Summary, RiskCodes []string
	Status             string
	Stopped, Freed     plan.Flips
}

func comparableOf(summary, codes []string, impact *plan.Impact) comparableReview {
	review := comparableReview{RiskCodes: codes, Status: impact.Status, Stopped: impact.Stopped, Freed: impact.Freed}
	for _, sentence := range summary {
		review.Summary = append(review.Summary, lifetime.ReplaceAllString(sentence, "until"))
	}
	return review
}

func TestTerraformsChangeGetsTheSameReviewAsOurs(t *testing.T) {
	seeds := uint64(1)
	if slowtest.Enabled() {
		seeds = 8
	}
	for seed := range seeds {
		for _, w := range randomWrites(rand.New(rand.NewPCG(seed, 0))) {
			t.Run(fmt.Sprint(seed, " ", w.tool), func(t *testing.T) {
				t.Parallel()
				ours, before, after := applied(t, w)
				file := tftest.File(tftest.Update(t, wholeResource(ours.Ref, before), wholeResource(ours.Ref, after)))
				theirs := reviewOf(t, servertest.New(t, managedTenant(t), servertest.Namespaces("prod")), file)

				want := comparableOf(ours.Summary, ours.RiskCodes, ours.Impact)
				if difference := cmp.Diff(want, comparableOf(theirs.Summary, theirs.RiskCodes, theirs.Impact)); difference != "" {
					t.Errorf("%v (-ours +Terraform's):\n%s", w.arguments, difference)
				}
			})
		}
	}
}

func TestTheHCLOfEveryWriteConvertsBackToIt(t *testing.T) {
	for _, w := range randomWrites(rand.New(rand.NewPCG(7, 0))) {
		t.Run(w.tool, func(t *testing.T) {
			t.Parallel()
			ours, before, after := applied(t, w)
			text := strings.Join(ours.Terraform, "\n")
			snippet := tftest.Parse(t, text)[0]
			if spectest.Available() {
				if problems := tftest.RealProvider(t).Problems(snippet, false); len(problems) > 0 {
					t.Errorf("%q in:\n%s", problems, text)
				}
			}
			snippet.Change.After["name"] = ours.Name
			snippet.Change.After["namespace"] = ours.Namespace
			planned, err := terraform.Read(strings.NewReader(string(tftest.File(snippet))))
			if err != nil {
				t.Fatal(err)
			}
			converted := object.Doc{"spec": planned.Changes[0].Sent["spec"]}
			checkSameChange(t, text, converted, before, after)
		})
	}
}

// checkSameChange checks that a snippet has all that was set, a comment for each thing that was removed, and no more.
func checkSameChange(t *testing.T, text string, converted, before, after object.Doc) {
	t.Helper()
	anyItem := func(any) bool { return true }
	removals := 0
	for _, part := range diff.Parts(diff.Compute(before, after)) {
		delete(object.At[object.Doc](part.New, "spec"), "challenge_action") // XC adds it to each rule of a policy
		switch {
		case object.Unset(part.New) && !object.Unset(part.Old):
			removals++
		case slices.Contains(part.Path.Keys(), "tenant"): // XC completes a reference
		case !diff.Holds(part, converted, nil, anyItem):
			t.Errorf("%s = %s is not in:\n%s", part.Path, object.Encode(part.New), text)
		}
	}
	if got := strings.Count(text, "# Remove "); got != removals {
		t.Errorf("%d things were removed, and the HCL names %d:\n%s", removals, got, text)
	}
	for _, part := range diff.Parts(diff.Compute(object.Doc{"spec": object.Doc{}}, converted)) {
		if !diff.Holds(part, after, nil, anyItem) {
			t.Errorf("%s = %s is not part of the change:\n%s", part.Path, object.Encode(part.New), text)
		}
	}
}
