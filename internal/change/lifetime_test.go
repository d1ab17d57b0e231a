package change_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAPlanThatOnlyThePageCanShowLivesForAnHour(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	registry := passkey.NewRegistry(passkey.File(filepath.Join(dir, "passkeys", "passkeys.json")), new(passkey.Memory), nil)
	user := identity.User{Tenant: sim.TenantID, Email: "secops@example.com"}
	must(t, registry.Add(t.Context(), passkey.AccountOf(user), passkey.Key{ID: "k"}, "", nil))
	tenant := sim.New()
	tenant.Put(catalog.IPPrefixSet, "prod", "feed", `{"ipv4_prefixes": [{"ipv4_prefix": "192.0.2.1/32"}]}`)
	s := serve(t, tenant, func(s *setup) { s.StateDir = dir })

	for prefixes, want := range map[int]time.Duration{1: 5 * time.Minute, 100: time.Hour} {
		var feed []string
		for i := range prefixes {
			feed = append(feed, fmt.Sprintf("198.18.0.%d/32", i))
		}
		planned := s.OK("plan_update_ip_prefix_set", args{"namespace": "prod", "name": "feed", "add": feed})
		if life := time.Until(planned.Get("expires").Time()).Round(time.Minute); life > want || life < want-time.Minute {
			t.Errorf("a plan of %d prefixes lives for %v, want %v", prefixes, life, want)
		}
	}
}
