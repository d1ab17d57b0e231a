package tools_test

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestAnOverwrittenChangeIsReportedAndNoOtherIs(t *testing.T) {
	t.Parallel()
	const pipeline = "ci-abcdefgh@volterracredentials.io"
	block := servertest.Args{"client": "203.0.113.50", "ttl": "7d", "load_balancer": "shop"}
	exclude := servertest.Args{"load_balancer": "shop", "rule": object.Doc{
		"metadata": object.Doc{"name": "search"}, "exact_value": "shop.example.com", "path_prefix": "/search",
		"app_firewall_detection_control": object.Doc{"exclude_signature_contexts": []any{object.Doc{"signature_id": 200002147, "context": "CONTEXT_BODY"}}},
	}}
	editAs := func(user string, edit func(spec object.Doc)) func(*servertest.Server, string) {
		return func(s *servertest.Server, _ string) {
			time.Sleep(2 * time.Millisecond) // the audit log orders writes by the millisecond
			s.Tenant.EditAs(user, time.Now(), catalog.HTTPLoadBalancer, "prod", "shop", func(form sim.Doc) { edit(object.At[object.Doc](form, "spec")) })
		}
	}
	wipe := editAs(pipeline, func(spec object.Doc) {
		delete(spec, "blocked_clients")
		delete(spec, "waf_exclusion")
	})
	addDomain := editAs("alice@example.com", func(spec object.Doc) { spec["domains"] = []any{"shop.example.com", "www.example.com"} })

	for name, c := range map[string]struct {
		tool       string
		arguments  servertest.Args
		afterwards []func(s *servertest.Server, planID string)
		undoneBy   string
	}{
		"nothing happens":            {"plan_block_client", block, nil, ""},
		"an apply removes the block": {"plan_block_client", block, []func(*servertest.Server, string){addDomain, wipe, addDomain}, pipeline},
		"it is removed, restored and removed again": {"plan_block_client", block, []func(*servertest.Server, string){func(s *servertest.Server, planID string) {
			rules := object.At[any](s.Tenant.Form(catalog.HTTPLoadBalancer, "prod", "shop"), "spec", "blocked_clients")
			editAs("bob@example.com", func(spec object.Doc) { delete(spec, "blocked_clients") })(s, planID)
			editAs("bob@example.com", func(spec object.Doc) { spec["blocked_clients"] = rules })(s, planID)
		}, wipe}, pipeline},
		"an apply removes the exclusion": {"plan_add_waf_exclusion_rule", exclude, []func(*servertest.Server, string){wipe}, pipeline},
		"it is copied under a new name": {"plan_block_client", block, []func(*servertest.Server, string){editAs(pipeline, func(spec object.Doc) {
			object.Set(object.At[object.Doc](object.At[[]any](spec, "blocked_clients")[0]), object.Doc{"name": "ours"}, "metadata")
		})}, ""},
		"someone adds a rule beside it": {"plan_add_waf_exclusion_rule", exclude, []func(*servertest.Server, string){editAs(pipeline, func(spec object.Doc) {
			list := object.At[object.Doc](spec, "waf_exclusion", "waf_exclusion_inline_rules")
			list["rules"] = append(object.At[[]any](list, "rules"), object.Doc{"metadata": object.Doc{"name": "other"}, "path_prefix": "/other", "waf_skip_processing": object.Doc{}})
		})}, ""},
		"it is reverted": {"plan_block_client", block, []func(*servertest.Server, string){func(s *servertest.Server, planID string) {
			s.Change("plan_revert", servertest.Args{"plan_id": planID})
		}}, ""},
		"a later plan lifts it": {"plan_block_client", block, []func(*servertest.Server, string){func(s *servertest.Server, _ string) {
			s.Change("plan_remove_rules", servertest.Args{"rules": "203.0.113.50", "load_balancer": "shop"})
		}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tenant := sim.New()
			tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
			tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"http":{"port":80},"app_firewall":{"name":"waf","namespace":"prod"}}`)
			s := serve(t, tenant, servertest.Namespaces("prod"))
			planID := s.Change(c.tool, c.arguments).Get("plan_id").Str
			for _, step := range c.afterwards {
				step(s, planID)
			}

			finding := s.OK("security_briefing", nil).Get(`findings.#(kind=="change_undone")`)
			changes := s.OK("what_changed", nil)
			undoneBy := changes.Get(`items.#(plan_id=="` + planID + `").undone_by`).Str
			if undoneBy != c.undoneBy || finding.Exists() != (c.undoneBy != "") {
				t.Fatalf("what_changed blames %q, want %q; the briefing has %s", undoneBy, c.undoneBy, finding.Raw)
			}
			if c.undoneBy == "" {
				return
			}
			summary := changes.Get("summary").Str
			if strings.Contains(summary, "Not reverted") || !strings.Contains(finding.Get("what").Str, "is no longer in force: "+pipeline+" overwrote") {
				t.Errorf("%s\n%s", summary, finding.Raw)
			}
			s.OK(finding.Get("next.tool").Str, finding.Get("next.arguments").Value())
		})
	}
}
