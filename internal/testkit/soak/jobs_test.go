package soak_test

import (
	"math/rand/v2"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// investigations are about the sample company. Each reads many objects or records.
var investigations = []struct {
	tool string
	args servertest.Args
}{
	{"security_briefing", servertest.Args{"namespace": "prod"}},
	{"what_changed", servertest.Args{"namespace": "prod"}},
	{"analyze_traffic_spike", servertest.Args{"namespace": "prod", "load_balancer": "shop"}},
	{"check_signature_coverage", servertest.Args{"namespace": "prod", "signatures": sim.NewCVE}},
	{"review_exceptions", servertest.Args{"namespace": "prod"}},
	{"explain_request", servertest.Args{"namespace": "prod", "request_id": sim.FalsePositiveID}},
}

// act does one job, and reports whether it succeeded.
func (u *user) act() (ok bool) {
	switch n := rand.N(100); {
	case n < 2:
		return u.switchMode("")
	case n < 4:
		return u.answerIncident()
	case n < 5:
		job := investigations[rand.N(len(investigations))]
		_, ok = u.call(job.tool, job.args)
	case n < 9:
		_, ok = u.call("trace_request", servertest.Args{"namespace": "prod", "url": "https://shop.example.com/login", "ip": sim.AttackerIP})
	case n < 13:
		_, ok = u.call("get_lb_security_posture", servertest.Args{"namespace": "prod", "load_balancer": "shop.example.com"})
	case n < 16:
		_, ok = u.call("query_security_events", servertest.Args{"namespace": "prod", "start": "3h", "limit": 5})
	case n < 28:
		_, ok = u.call("list_objects", servertest.Args{"kind": "http_loadbalancer", "namespace": "prod"})
	default:
		var text string
		text, ok = u.call("get_object", servertest.Args{"kind": "app_firewall", "namespace": namespace, "name": mine, "view": "spec"})
		if ok && !strings.Contains(text, u.name) {
			u.t.Errorf("%s did not get their own firewall: %s", u.name, text)
		}
	}
	return ok
}

// answerIncident changes the user's load balancer and their firewall in one plan. It lifts
// the block that it finds, and otherwise blocks, trusts or limits.
func (u *user) answerIncident() bool {
	const client = "203.0.113.77"
	spec := u.tenant.Form(catalog.HTTPLoadBalancer, namespace, u.name)["spec"]
	args := servertest.Args{"namespace": namespace, "load_balancer": u.name}
	var tool string
	switch n := rand.N(3); {
	case len(object.At[[]any](spec, "blocked_clients")) > 0:
		tool, args["rule_name"] = "plan_unblock_client", client
	case n == 0 && len(object.At[[]any](spec, "trusted_clients")) == 0:
		tool, args["client"], args["ttl"] = "plan_trust_client", "198.51.100.77", "8h"
	case n == 1:
		tool, args["limit"], args["per"] = "plan_set_rate_limit", 100+rand.N(1000), "minute"
	default:
		tool, args["client"], args["ttl"] = "plan_block_client", client, "1h"
	}
	planned, ok := u.call(tool, args)
	return ok && u.switchMode(gjson.Get(planned, "plan_id").Str)
}

// switchMode plans the firewall's other mode, perhaps on top of an open plan, and applies it.
func (u *user) switchMode(addTo string) bool {
	mode := map[string]string{"blocking": "monitoring", "monitoring": "blocking"}[u.mode()]
	planned, ok := u.call("plan_set_waf_mode", servertest.Args{"namespace": namespace, "name": u.name, "mode": mode, "add_to": addTo})
	if !ok {
		return false
	}
	u.objects.Store(max(1, gjson.Get(planned, "objects").Uint()))
	if _, ok = u.call("apply_plan", servertest.PlanID(gjson.Parse(planned))); !ok {
		return false
	}
	u.applied.Add(u.objects.Load())
	if u.mode() != mode {
		u.t.Errorf("%s was told of a change to %s that the tenant does not have", u.name, mode)
	}
	return true
}

func (u *user) mode() string {
	if object.At[any](u.tenant.Form(catalog.AppFirewall, namespace, u.name), "spec", "blocking") != nil {
		return "blocking"
	}
	return "monitoring"
}
