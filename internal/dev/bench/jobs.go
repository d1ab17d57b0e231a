package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func warm(ctx context.Context, s side) (sample, error) {
	return s.overStdio(ctx, func(p *process) (sample, error) { return p.warmCost(p.call) })
}

func cold(ctx context.Context, s side) (sample, error) {
	return s.overStdio(ctx, func(p *process) (sample, error) { return p.cost(p.call) })
}

// auditedRules is how many routes, and how many exclusions, make just over 10 kB.
const auditedRules = 9

// audit measures how the namespace audit grows.
func (l *lab) audit(ctx context.Context) ([]row, error) {
	const inAll = 4000 // load balancers audited by each process
	auditOf := func(size int) side {
		namespace := fmt.Sprint("fleet-", size)
		l.fill(namespace, size, auditedRules, auditedRules)
		return l.server(inAll/size, "audit_namespace_security", object.Doc{"namespace": namespace}, fmt.Sprintf(`\"total\":%d,`, size), namespace)
	}
	of, err := compare(ctx, l.rounds, warm, auditOf(200), auditOf(2000))
	if err != nil {
		return nil, err
	}
	few := of[0]
	many := of[1]
	growth := atMost(12, "times that of 200")
	return []row{
		{"Namespace audit, 2,000 load balancers of 10 kB, ms", many["wall"], many["wall"].over(few["wall"]), growth},
		{"The same by the process's own CPU, ms", many["cpu"], many["cpu"].over(few["cpu"]), growth},
		{"Peak memory then, MiB", many["peak"], many["peak"], atMost(256, "MiB")},
	}, nil
}

// plan measures whole plan calls on a very large load balancer, their requests to XC included.
func (l *lab) plan(ctx context.Context) ([]row, error) {
	const (
		namespace = "large"
		size      = 256
		calls     = 30
	)
	l.fill(namespace, 1, size, size-2)

	// The plan fills the list, with its rule and one that joins it to the last, after comparing all the others.
	rule := object.Doc{
		"exact_value": "lb-0.example.com", "path_prefix": fmt.Sprintf("/app-%d/form", size-3), "methods": []string{"POST"},
		"app_firewall_detection_control": object.Doc{"exclude_signature_contexts": []object.Doc{{"signature_id": 200002476, "context": "CONTEXT_BODY"}}},
	}
	sides := []side{
		l.server(calls, "plan_add_waf_exclusion_rule", object.Doc{"load_balancer": "lb-0", "rule": rule}, "plan_id", namespace),
		l.server(calls, "plan_set_lb_waf", object.Doc{"load_balancer": "lb-0", "app_firewall": "stricter"}, "plan_id", namespace),
	}
	// Open plans outlive their process, and a user may have only 100.
	withNoOpenPlans := func(ctx context.Context, s side) (sample, error) {
		if err := os.RemoveAll(l.path("state")); err != nil {
			return nil, err
		}
		return warm(ctx, s)
	}
	of, err := compare(ctx, l.rounds, withNoOpenPlans, sides...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for i, planned := range sides {
		cpu := of[i]["cpu"]
		rows = append(rows, row{"`" + planned.tool + "`, 256 routes and 256 exclusions, ms of CPU", cpu, cpu, atMost(200, "ms")})
	}
	return rows, nil
}

// explain measures a process's first call, which also connects and asks whoami.
func (l *lab) explain(ctx context.Context) ([]row, error) {
	const latency = 100 * time.Millisecond
	namespaces := sim.SampleNamespaces()
	for len(namespaces) < 10 {
		namespaces = append(namespaces, fmt.Sprint("team-", len(namespaces)))
	}
	l.tenant.AddNamespace(namespaces...)
	l.latency.Store(int64(latency))
	defer l.latency.Store(0)

	explain := l.server(1, "explain_request", object.Doc{"request_id": sim.FalsePositiveID}, "other_clients", namespaces...)
	of, err := compare(ctx, l.rounds, cold, explain)
	if err != nil {
		return nil, err
	}
	server := of[0]["wall"]
	trips := server.roundTrips(latency)
	return []row{{"`explain_request`, 10 namespaces, XC answering in 100 ms, ms", server, trips, atMost(6, "round trips")}}, nil
}

// fill makes a namespace of load balancers, and what they refer to.
func (l *lab) fill(namespace string, loadBalancers, routes, exclusions int) {
	l.tenant.Put(catalog.AppFirewall, namespace, "waf", `{"blocking":{}}`)
	l.tenant.Put(catalog.AppFirewall, namespace, "stricter", `{"blocking":{}}`)
	l.tenant.Put(catalog.OriginPool, namespace, "pool", `{"origin_servers":[{"public_name":{"dns_name":"origin.example.com"}}],"port":443}`)
	spec := fmt.Sprintf(loadBalancerJSON, repeat(routeJSON, routes), repeat(exclusionJSON, exclusions))
	for i := range loadBalancers {
		name := fmt.Sprint("lb-", i)
		fill := strings.NewReplacer("TENANT", sim.TenantID, "NAMESPACE", namespace, "NAME", name)
		l.tenant.Put(catalog.HTTPLoadBalancer, namespace, name, fill.Replace(spec))
	}
}

func repeat(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

// These have the defaults that XC fills in, which make up most of a real object.
const (
	loadBalancerJSON = `{"domains":["NAME.example.com"],
		"https_auto_cert":{"http_redirect":true,"add_hsts":true,"port":443,"tls_config":{"default_security":{}},"no_mtls":{}},
		"advertise_on_public_default_vip":{},"no_challenge":{},"user_id_client_ip":{},"disable_rate_limit":{},"round_robin":{},
		"service_policies_from_namespace":{},"disable_bot_defense":{},"disable_api_discovery":{},"blocked_clients":[],"trusted_clients":[],
		"app_firewall":{"tenant":"TENANT","namespace":"NAMESPACE","name":"waf"},
		"routes":[%s],"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[%s]}}}`
	routeJSON = `{"simple_route":{"http_method":"ANY","path":{"prefix":"/app-%d/"},"headers":[],"incoming_port":{"no_port_match":{}},
		"origin_pools":[{"pool":{"tenant":"TENANT","namespace":"NAMESPACE","name":"pool"},"weight":1,"priority":1,"endpoint_subsets":{}}],
		"auto_host_rewrite":{},"advanced_options":{"common_hash_policy":{},"priority":"DEFAULT","endpoint_subsets":{},"disable_prefix_rewrite":{},
		"request_headers_to_add":[],"request_headers_to_remove":[],"response_headers_to_add":[],"response_headers_to_remove":[],
		"disable_location_add":false,"inherited_waf":{},"disable_spdy":{},"disable_web_socket_config":{},"default_retry_policy":{},
		"timeout":30000,"common_buffering":{},"disable_mirroring":{},"retract_cluster":{}}}}`
	exclusionJSON = `{"metadata":{"name":"form-%[1]d","description":"The form takes free text","disable":false},
		"exact_value":"NAME.example.com","path_prefix":"/app-%[1]d/form","methods":["POST"],"expiration_timestamp":null,
		"app_firewall_detection_control":{"exclude_violation_contexts":[],"exclude_attack_type_contexts":[],"exclude_bot_name_contexts":[],
		"exclude_signature_contexts":[{"signature_id":200002147,"context":"CONTEXT_PARAMETER","context_name":"text"}]}}`
)
