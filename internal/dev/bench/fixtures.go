package main

import (
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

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

// fillWithAttackedSites makes a namespace of small load balancers, each visited by [sim.AttackerIP].
func (l *lab) fillWithAttackedSites(namespace string, sites int) {
	l.fill(namespace, sites, 1, 1)
	for i := range sites {
		l.tenant.AddRecords(sim.AccessLogs, namespace, sim.Visit{LoadBalancer: fmt.Sprint("lb-", i), ClientIP: sim.AttackerIP}.AccessLog())
	}
}
