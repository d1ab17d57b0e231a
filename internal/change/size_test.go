package change_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

//proves:object-limit confirmation: A plan holds at most 250 objects
func TestTheLargestPlanListsEveryObject(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		tenant := sim.New()
		longName := func(i int) string { return fmt.Sprintf("%s-%03d", strings.Repeat("x", 59), i) }
		for i := range plan.MaxObjects {
			tenant.Put(lb, "prod", longName(i), fmt.Sprintf(`{"domains": ["s%d.example.com"]}`, i))
			tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: longName(i), ClientIP: attacker}.AccessLog())
		}
		s := serve(t, tenant, servertest.InProcess)
		planned := s.OK("plan_block_client", args{"load_balancer": "*", "client": attacker, "ttl": "1h"})

		tenant.Put(lb, "prod", "one-more", `{"domains": ["more.example.com"]}`)
		oneMore := args{"load_balancer": "one-more", "client": attacker, "ttl": "1h", "add_to": planned.Get("plan_id").Str}
		wantIn(t, s.Fail("plan_block_client", oneMore, fault.DiffTooLarge), "at most 250", "several plans")

		texts := []string{planned.Raw}
		if slowtest.Enabled() {
			receipt := s.OK("apply_plan", servertest.PlanID(planned))
			texts = append(texts, s.Dialogs()[0], receipt.Raw)
		}
		for i := range plan.MaxObjects {
			for _, text := range texts {
				if !strings.Contains(text, longName(i)) {
					t.Fatalf("object %d is not in %.600s", i, text)
				}
			}
		}
	})
}

//proves:large-needs-passkey confirmation: A plan that no form can show whole is made only for a user with a passkey
func TestAFeedOfAThousandPrefixesNeedsThePage(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	tenant := sim.New()
	tenant.Put(catalog.IPPrefixSet, "prod", "feed", `{"ipv4_prefixes": [{"ipv4_prefix": "192.0.2.1/32"}]}`)
	var feed []string
	for i := range 1000 {
		feed = append(feed, fmt.Sprintf("198.18.%d.%d/32", i/250, i%250))
	}
	update := args{"namespace": "prod", "name": "feed", "add": feed}
	dir := t.TempDir()
	s := serve(t, tenant, servertest.Over(servertest.HTTPModern), func(s *setup) {
		s.StateDir = dir
		s.PublicURL = "https://mcp.example.com"
		s.Timeout = "1"
	})
	wantIn(t, s.Fail("plan_update_ip_prefix_set", update, fault.DiffTooLarge), "passkey add")

	registry := passkey.NewRegistry(passkey.File(filepath.Join(dir, "passkeys", "passkeys.json")), new(passkey.Memory), nil)
	user := identity.User{Tenant: sim.TenantID, Email: "secops@example.com"}
	must(t, registry.Add(t.Context(), passkey.AccountOf(user), passkey.Key{ID: "k"}, "", nil))
	planned := s.OK("plan_update_ip_prefix_set", update)
	wantIn(t, planned.Raw, "only approve it on the page", "too long for this result", `"name":"feed"`)

	s.Fail("apply_plan", servertest.PlanID(planned), fault.ApprovalPending)
	s.NoWrites()
}
