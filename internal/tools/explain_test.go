package tools_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func supportID(text string) servertest.Args { return servertest.Args{"request_id": text} }

func TestExplainRequest(t *testing.T) {
	t.Parallel()
	s := company(t)
	for id, c := range map[string]struct{ facts, summary, next string }{
		sim.FalsePositiveID: {`["blocked","WAF shop-waf","likely_false_positive",25]`, "signature 200002147 in parameter (street) and signature 200002476 in parameter (street).", "plan_add_waf_exclusion_rule"},
		sim.WouldBlockID:    {`["would_block","WAF api-waf","likely_false_positive",30]`, "was not blocked", "plan_add_waf_exclusion_rule"},
		sim.AttackID:        {`["blocked","WAF shop-waf","likely_attack",2]`, "from 203.0.113.66 on load balancer prod/shop", "do not add an exclusion"},
		sim.PolicyBlockID:   {`["blocked","service policy",2]`, "policy deny-bad-actors", "get_object"},
	} {
		got := s.OK("explain_request", supportID("The requested URL was rejected.\nYour support ID is: "+strings.ToUpper(id)+"\n[Go Back]"))
		holds(t, got, "[outcome,engine,judgement,other_clients]", c.facts, "events.0.request_id", id, "incomplete", "")
		mentions(t, got.Get("summary").Str, c.summary)
		mentions(t, got.Get("next").Str, c.next)
	}
}

func TestExplainRequestFindsAnOldEventInASplitWindow(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Set(sim.Options{MaxWindow: 24 * time.Hour})
	old := sim.Visit{ID: visitID(1), Time: time.Now().AddDate(0, 0, -29), Path: `/a"b`, Signatures: []sim.Signature{{ID: "200000001"}}}
	reported := old.WAFEvent()
	reported["sec_event_type"], reported["action"], reported["recommended_action"] = "api_sec_event", "allow", ""
	tenant.AddRecords(sim.Events, "prod", old.WAFEvent(), reported)
	holds(t, serve(t, tenant).OK("explain_request", supportID(old.ID)),
		"outcome", "blocked", "events.#", "2", "other_clients", "0", "incomplete", "")
}

func TestExplainRequestFallsBackOnTheAccessLog(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{ID: visitID(1), Status: 503, Details: "no_healthy_upstream"}.AccessLog())
	holds(t, serve(t, tenant).OK("explain_request", supportID(visitID(1))),
		"outcome", "allowed", "why", "no origin server passes its health check", "next", "diagnose_errors with load_balancer prod/shop",
	)
}

func TestARequestIsNotFoundOnlyIfEverythingWasSearched(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"explain_request", "suggest_waf_exclusion_rule"} {
		s := company(t)
		mentions(t, s.Fail(tool, supportID(visitID(1)), fault.NotFound), "prod, staging and shared", "two minutes")
		misspelt := company(t, servertest.Namespaces("prdo", "staging"))
		mentions(t, misspelt.Fail(tool, supportID(sim.AttackID), fault.NotFound), "namespace prdo does not exist")
		s.Fail(tool, supportID("1234"), fault.InvalidArgument)

		s.Tenant.Inject(sim.Fault{Namespace: "staging", Status: http.StatusForbidden})
		mentions(t, s.Fail(tool, supportID(visitID(1)), fault.UpstreamForbidden), "staging was incomplete")
		holds(t, s.OK(tool, supportID(sim.FalsePositiveID)), "incomplete.#.namespace", `["staging"]`)
	}
}

func TestExplainRequestSaysWhatItCouldNotLookAt(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	fresh := sim.Visit{ID: visitID(1), Monitoring: true, Signatures: []sim.Signature{{ID: "200000001"}}}
	tenant.AddRecords(sim.AccessLogs, "prod", fresh.AccessLog(), sim.Visit{ID: visitID(2), Status: 429, Details: "request_rate_limited"}.AccessLog())
	s := serve(t, tenant)
	holds(t, s.OK("explain_request", supportID(fresh.ID)), "outcome", "may_block")

	remove := tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Namespace: "staging", Status: http.StatusForbidden})
	holds(t, s.OK("explain_request", supportID(visitID(2))), "outcome", "refused", "incomplete.#.namespace", `["staging"]`)
	remove()
	deny(s, catalog.AccessLogs, "")
	mentions(t, s.Fail("explain_request", supportID(visitID(2)), fault.UpstreamForbidden), "unknown", "access logs")
}

func TestATenantThatCannotSearchByIDDoesNotSayNotFound(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.AddRecords(sim.Events, "prod", sim.Visit{ID: visitID(1)}.WAFEvent())
	// The second search is the only one that has no filter on req_id.
	tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Times: 1, Body: `{"total_hits":"0"}`})
	tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Skip: 1, Body: `{"total_hits":"0"}`})
	s := serve(t, tenant, servertest.Namespaces("prod"))
	mentions(t, s.Fail("explain_request", supportID(visitID(1)), fault.UpstreamError), "unknown", "by their ID")
}

func TestEachSignatureOfARequestIsJudgedByAllWhoTripIt(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/search", "/orders/#"} {
		tenant := quietShop()
		sendCustomers(tenant, 21, func(i int, v *sim.Visit) {
			v.Path, v.Signatures = strings.ReplaceAll(path, "#", fmt.Sprint(i)), append(v.Signatures, v.Signatures[0])
			if v.Signatures[1].ID = "200000002"; i > 0 {
				v.Signatures = v.Signatures[i%2:][:1]
			}
		})
		holds(t, serve(t, tenant).OK("explain_request", supportID(visitID(0))), "other_clients", "10", "judgement", "likely_false_positive")
	}
}

func TestOtherClientsAreUnknownWhenTheyCannotBeRead(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Namespace: "prod", Skip: 1, Status: http.StatusInternalServerError})
	holds(t, s.OK("explain_request", supportID(sim.FalsePositiveID)), "outcome", "blocked", "other_clients", "", "judgement", "", "incomplete.#", "1")
}

func TestExplainRequestTakesFewRoundTrips(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const roundTrip, most = 100 * time.Millisecond, 6
		tenant := sim.Sample(time.Now())
		namespaces := []string{"prod"}
		for i := range 9 {
			namespaces = append(namespaces, fmt.Sprint("team-", i))
		}
		tenant.AddNamespace(namespaces...)
		tenant.Set(sim.Options{Latency: roundTrip})
		s := serve(t, tenant, servertest.Namespaces(namespaces...))
		start := time.Now()
		s.OK("explain_request", supportID(sim.FalsePositiveID))
		if rounds := int(time.Since(start) / roundTrip); rounds > most {
			t.Errorf("it took %d round trips", rounds)
		}
	})
}

func TestSuggestionIsAskedForEnabledSignaturesAndChecked(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK("suggest_waf_exclusion_rule", supportID(sim.FalsePositiveID)),
		"load_balancer", "prod/shop", "rule.path_prefix", "/checkout/address", "warnings", "", "already_exists", "false",
		"rule.app_firewall_detection_control.exclude_signature_contexts.#.signature_id", "[200002147,200002476]",
	)
	mentions(t, s.Fail("suggest_waf_exclusion_rule", supportID(sim.PolicyBlockID), fault.InvalidArgument), "would not help")

	remove := s.Tenant.Inject(sim.Fault{Op: catalog.SuggestWAFExclusion, Body: `{"waf_exclusion_rule":{"any_domain":{}},"found_existing_rule":{}}`})
	got := s.OK("suggest_waf_exclusion_rule", supportID(sim.FalsePositiveID))
	mentions(t, got.Raw, "applies to every domain", "does not cover", `"already_exists":true`)
	remove()
	s.Tenant.Inject(sim.Fault{Op: catalog.SuggestWAFExclusion, Body: `{}`})
	s.Fail("suggest_waf_exclusion_rule", supportID(sim.FalsePositiveID), fault.UpstreamError)
	s.NoWrites()
}
