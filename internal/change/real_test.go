package change_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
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
	captures := spectest.Real(t, "http_loadbalancer/*.json")
	synctest.Test(t, func(t *testing.T) {
		tenant := sim.New()
		var names []string
		for i, file := range slices.Sorted(maps.Keys(captures)) {
			names = append(names, fmt.Sprint("real-", i))
			must(t, tenant.Load(lb, "prod", names[i], captures[file]))
		}
		changeAndRevert(t, tenant, names)
	})
}

func TestFiftySitesAreChangedAndRevertedUnderTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var names []string
		for i := range 50 {
			names = append(names, siteName(i))
		}
		changeAndRevert(t, fleet(len(names)), names)
	})
}

// changeAndRevert blocks a client on all of a limited tenant's sites, and undoes that.
func changeAndRevert(t *testing.T, tenant *sim.Tenant, names []string) {
	t.Helper()
	forms := func() map[string]sim.Doc {
		all := map[string]sim.Doc{}
		for _, name := range names {
			all[name] = tenant.Form(lb, "prod", name)
		}
		return all
	}
	before := forms()
	tenant.SetLimit(sim.TypicalLimit)
	s := serve(t, tenant, servertest.InProcess)

	block := servertest.PlanID(patiently(t, s, "plan_block_client", args{"load_balancer": "*", "client": attacker, "ttl": "1h"}))
	planning := len(tenant.Requests())
	patiently(t, s, "apply_plan", block)
	accepted := slices.DeleteFunc(tenant.Requests()[planning:], func(r sim.Request) bool { return r.OverLimit })
	if len(accepted) > 3*len(names)+20 {
		t.Errorf("%d requests to change %d sites", len(accepted), len(names))
	}
	for name, form := range forms() {
		wantIn(t, fmt.Sprint(name, form["spec"]), attacker)
	}

	patiently(t, s, "apply_plan", servertest.PlanID(patiently(t, s, "plan_revert", block)))
	if diff := cmp.Diff(before, forms()); diff != "" {
		t.Errorf("the revert left:\n%s", diff)
	}
	if refused := tenant.Refused(); refused == 0 || refused > len(tenant.Requests())/10 {
		t.Errorf("%d of %d requests were refused", refused, len(tenant.Requests()))
	}
}
