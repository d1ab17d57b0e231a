package change_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
)

// patiently calls a tool until it has an answer, which must be a success.
func patiently(t *testing.T, s *servertest.Server, tool string, in args) gjson.Result {
	t.Helper()
	text, failed := s.Patiently(tool, in)
	if failed {
		t.Fatalf("%s: %s", tool, text)
	}
	return gjson.Parse(text)
}

func TestEveryRealLoadBalancerIsChangedAndRevertedUnderTheLimit(t *testing.T) {
	t.Parallel()
	captures := spectest.Real(t, "http_loadbalancer/*.json")
	synctest.Test(t, func(t *testing.T) {
		tenant := sim.New()
		var names []string
		for i, file := range slices.Sorted(maps.Keys(captures)) {
			names = append(names, fmt.Sprint("real-", i))
			must(t, tenant.Load(lb, "prod", names[i], captures[file]))
		}
		changeAndRevert(t, tenant, names, sim.TypicalLimit)
	})
}

func TestManySitesAreChangedAndRevertedUnderAnyLimit(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		sites int
		limit sim.APILimit
	}{
		{5, sim.APILimit{PerMinute: 600, Burst: 10}},
		{50, sim.APILimit{PerMinute: 3000, Burst: 50, NoRetryAfter: true}},
		{50, sim.TypicalLimit},
	} {
		if tt.sites > 5 && !slowtest.Enabled() {
			continue
		}
		synctest.Test(t, func(t *testing.T) {
			changeAndRevert(t, fleet(tt.sites), prose.Each(upTo(tt.sites), siteName), tt.limit)
		})
	}
}

// changeAndRevert blocks a client on all of a limited tenant's sites, and undoes that.
func changeAndRevert(t *testing.T, tenant *sim.Tenant, names []string, limit sim.APILimit) {
	t.Helper()
	forms := func() map[string]sim.Doc {
		all := map[string]sim.Doc{}
		for _, name := range names {
			all[name] = tenant.Form(lb, "prod", name)
		}
		return all
	}
	before := forms()
	tenant.SetLimit(limit)
	s := serve(t, tenant, servertest.InProcess)

	block := servertest.PlanID(patiently(t, s, "plan_block_client", args{"load_balancer": "*", "client": attacker, "ttl": "1h"}))
	planning := len(tenant.Requests())
	patiently(t, s, "apply_plan", block)
	accepted := slices.DeleteFunc(tenant.Requests()[planning:], func(r sim.Request) bool { return r.OverLimit })
	if len(accepted) > 3*len(names)+20 {
		t.Errorf("%d requests to change %d sites", len(accepted), len(names))
	}
	for name, form := range forms() {
		if rules := strings.Count(fmt.Sprint(form["spec"]), attacker+"/32"); rules != 1 {
			t.Errorf("%s has %d rules for the client", name, rules)
		}
	}

	patiently(t, s, "apply_plan", servertest.PlanID(patiently(t, s, "plan_revert", block)))
	if diff := cmp.Diff(before, forms()); diff != "" {
		t.Errorf("the revert left:\n%s", diff)
	}
	if refused := tenant.Refused(); refused == 0 || refused > len(tenant.Requests())/10 {
		t.Errorf("%d of %d requests were refused", refused, len(tenant.Requests()))
	}
}
