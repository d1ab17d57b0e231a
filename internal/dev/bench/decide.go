package main

import (
	"context"
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	decidedRules      = 256
	decidedExclusions = 64
	decisions         = 100_000
)

// decide measures the model alone, in this process and on one core.
func (l *lab) decide(ctx context.Context) ([]row, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	site := crowdedSite()
	requests := requestsToTheEnd()
	now := time.Now()
	var rates series
	for range l.rounds {
		start := time.Now()
		for i := range decisions {
			d := site.Decide(requests[i%len(requests)], now)
			if d.Verdict != waap.Allowed || d.WAF.Exclusion.Rule != "last" {
				return nil, fmt.Errorf("a request did not reach the last rules: %+v", d)
			}
		}
		rates = append(rates, decisions/time.Since(start).Seconds())
	}
	measure := fmt.Sprintf("Decisions a second on one core, %d policy rules and %d exclusions", decidedRules, decidedExclusions)
	return []row{{measure, rates, rates, atLeast(100_000, "a second")}}, ctx.Err()
}

// crowdedSite has rules of the usual kinds, of which only the last in each list matches.
func crowdedSite() *waap.Site {
	list := func(n int, forms []string, last string) string {
		rules := make([]string, n)
		for i := range rules {
			rules[i] = strings.ReplaceAll(`{"metadata":{"name":"r#"},`+forms[i%len(forms)]+`}`, "#", fmt.Sprint(i))
		}
		rules[n-1] = `{"metadata":{"name":"last"},` + last + `}`
		return "[" + strings.Join(rules, ",") + "]"
	}
	const signature = `"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001}]}`
	rules := list(decidedRules, []string{
		`"spec":{"ip_prefix_list":{"ip_prefixes":["10.#.0.0/24","10.#.7.0/24"]}}`,
		`"spec":{"path":{"prefix_values":["/admin/#","/internal/#"]}}`,
		`"spec":{"path":{"regex_values":["^/api/v#/[a-z]+/export$"]}}`,
		`"spec":{"http_method":{"methods":["PUT","DELETE"]},"path":{"exact_values":["/items/#"]}}`,
		`"spec":{"headers":[{"name":"User-Agent","item":{"exact_values":["scanner/#"]}}]}`,
		`"spec":{"asn_list":{"as_numbers":[65#]}}`,
		`"spec":{"client_selector":{"expressions":["geoip.ves.io/country in (KP, CU)"]}}`,
		`"spec":{"ip_matcher":{"prefix_sets":[{"name":"set"}]}}`,
	}, `"spec":{"action":"ALLOW"}`)
	exclusions := list(decidedExclusions, []string{
		`"exact_value":"shop.example.com","path_prefix":"/forms/#",` + signature,
		`"exact_value":"shop.example.com","path_regex":"^/orders/#/notes$","methods":["POST"],` + signature,
	}, signature)
	specs := map[catalog.Kind]string{
		catalog.HTTPLoadBalancer: `{"app_firewall":{"name":"waf"},"active_service_policies":{"policies":[{"name":"policy"}]},
			"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":` + exclusions + `}}}`,
		catalog.AppFirewall:   `{"blocking":{}}`,
		catalog.ServicePolicy: `{"rule_list":{"rules":` + rules + `}}`,
		catalog.IPPrefixSet:   `{"prefix":["203.0.113.0/28","203.0.113.64/28","192.0.2.0/24"]}`,
	}
	compile := func(ref object.Ref) *waap.Part {
		return waap.Compile(waap.Object{Ref: ref, Decode: func(view any) error { return object.Decode([]byte(specs[ref.Kind]), view) }})
	}
	return waap.NewSite(compile(object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}), compile)
}

// requestsToTheEnd each trip the signature that the last exclusion turns off.
func requestsToTheEnd() []waap.Request {
	requests := make([]waap.Request, 250)
	for i := range requests {
		requests[i] = waap.Request{
			Domain: "shop.example.com", Method: "POST", Path: fmt.Sprintf("/orders/%d/items", i), Country: "NL", ASN: 64500,
			IP: netip.AddrFrom4([4]byte{198, 51, 100, byte(i)}), Headers: map[string][]string{"user-agent": {"Mozilla/5.0"}},
			Inspection: &waap.Inspection{Hits: []waap.Hit{{Detection: waap.Detection{SignatureID: 200000001, Context: "CONTEXT_URL"}}}},
		}
	}
	return requests
}
