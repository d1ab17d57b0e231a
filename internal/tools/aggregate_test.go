package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestAggregationGivesTopValuesAndATimeline(t *testing.T) {
	t.Parallel()
	s := company(t)
	got := s.OK("aggregate_security_events", servertest.Args{"start": "7d", "group_by": "Path", "step": "1d", "limit": 2})
	holds(t, got, "items", `[{"value":"/v1/notes","count":61,"clients":31},{"value":"/checkout/address","count":41,"clients":26}]`)
	mentions(t, got.Get("caveats").Raw, "only the 2 commonest")
	var sum int64
	for _, n := range got.Get("timeline.#.count").Array() {
		sum += n.Int()
	}
	if sum != got.Get("total").Int() || got.Get("timeline.#").Int() < 6 {
		t.Errorf("the timeline does not add up to the total: %s", got.Raw)
	}

	got = s.OK("aggregate_access_logs", servertest.Args{"start": "8d", "group_by": []string{"load_balancer"}, "filters": filtered("status", "", 503)})
	holds(t, got, "items", `[{"value":"portal","count":45}]`)
	mentions(t, got.Get("caveats").Raw, "sampled", "for 7 days")
}

func TestEveryFieldIsGroupedAsXCAllowsOrRefused(t *testing.T) {
	t.Parallel()
	s := company(t)
	for tool, source := range map[string]*logs.Source{"aggregate_security_events": logs.Events.Source, "aggregate_access_logs": logs.AccessLogs.Source} {
		for _, field := range source.Filterable() {
			if text, failed := s.Call(tool, servertest.Args{"group_by": field}); failed {
				mentions(t, text, "invalid_argument", "cannot be grouped by", "use one of")
			}
		}
		s.Fail(tool, servertest.Args{"group_by": "user"}, fault.InvalidArgument)
		mentions(t, s.OK(tool, servertest.Args{"group_by": "Time"}).Raw, "timeline")
		s.Fail(tool, servertest.Args{"step": "1M"}, fault.InvalidArgument)
		s.Fail(tool, servertest.Args{"step": "1s"}, fault.InvalidArgument)
		s.Fail(tool, servertest.Args{"step": "often"}, fault.InvalidArgument)
	}
}

func TestClientsOfSeveralNamespacesAreNotAddedUp(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.AddRecords(sim.Events, "prod", sim.Visit{}.WAFEvent())
	tenant.AddRecords(sim.Events, "staging", sim.Visit{}.WAFEvent())
	got := serve(t, tenant).OK("aggregate_security_events", servertest.Args{"group_by": "type"})
	holds(t, got, "clients", "1", "items", `[{"value":"waf","count":2,"clients":1}]`)
	mentions(t, got.Get("caveats").Raw, "lower bounds")
}

func TestHitsWithoutGroupsAreNotAnEmptyAnswer(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Inject(sim.Fault{Op: catalog.SecurityEventsAggregation, Body: `{"total_hits":"7","aggs":{}}`})
	serve(t, tenant).Fail("aggregate_security_events", servertest.Args{"group_by": "path"}, fault.ResponseInvalid)
}

func TestRuleHitsNameTheCommonestSignatures(t *testing.T) {
	t.Parallel()
	got := company(t).OK("get_waf_rule_hits", servertest.Args{"load_balancer": "api", "start": "7d"})
	holds(t, got,
		"items.0", `{"signature_id":"200001475","name":"XSS HTML tag with a link (Parameter)","count":61,"clients":31}`,
		"total", "7", "waf_events", "79", "actions.#.value", `["allow"]`, "attack_types.0.value", "ATTACK_TYPE_CROSS_SITE_SCRIPTING",
	)
}
