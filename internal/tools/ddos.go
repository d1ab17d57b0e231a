package tools

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxDoSPrefixes is generous because no other tool shows those of an automatic rule.
const maxDoSPrefixes = 256

type dosArgs struct {
	LoadBalancerArgs
	Cursor string `json:"cursor,omitempty"`
}

type dosRules struct {
	LoadBalancer string `json:"load_balancer"`
	tool.Page[dosRule]
}

type dosRule struct {
	Name string `json:"name"`
	// Source is automatic or manual.
	Source  string    `json:"source"`
	Active  bool      `json:"active"`
	Created waap.Time `json:"created,omitzero"`
	dosMatch
	MorePrefixes int `json:"more_ip_prefixes,omitempty"`
	// Inverted means that the rule blocks every address but these.
	Inverted bool `json:"all_but_these_prefixes,omitempty"`
}

// dosMatch is named as XC names it in an automatic rule.
type dosMatch struct {
	Expires      waap.Time           `json:"expiration_timestamp,omitzero"`
	Prefixes     []string            `json:"ip_prefixes,omitempty"`
	ASNumbers    logs.Few[uint32]    `json:"as_numbers,omitempty"`
	Countries    logs.Few[string]    `json:"countries,omitempty"`
	Fingerprints logs.Few[string]    `json:"tls_fingerprints,omitempty"`
	Paths        logs.Few[logs.Text] `json:"paths,omitempty"`
}

// manualDoSRule is an entry of a load balancer's ddos_mitigation_rules.
type manualDoSRule struct {
	waap.Rule
	Addresses struct {
		Prefixes []string `json:"ip_prefixes"`
		Invert   bool     `json:"invert_match"`
	} `json:"ip_prefix_list"`
	Clients struct {
		AS struct {
			Numbers []uint32 `json:"as_numbers"`
		} `json:"asn_list"`
		Countries []string           `json:"country_list"`
		JA3       fingerprintMatcher `json:"tls_fingerprint_matcher"`
		JA4       fingerprintMatcher `json:"ja4_tls_fingerprint_matcher"`
	} `json:"ddos_client_source"`
}

type fingerprintMatcher struct {
	Classes []string `json:"classes"`
	Values  []string `json:"exact_values"`
}

func (r manualDoSRule) listed(now time.Time) dosRule {
	c := r.Clients
	return dosRule{Name: r.Name(), Source: "manual", Active: r.Live(now), Inverted: r.Addresses.Invert, dosMatch: dosMatch{
		Expires: r.Expires, Prefixes: r.Addresses.Prefixes, ASNumbers: c.AS.Numbers, Countries: c.Countries,
		Fingerprints: slices.Concat(c.JA3.Classes, c.JA3.Values, c.JA4.Values),
	}}
}

func getDoSRules(ctx context.Context, call *tool.Call, in dosArgs) (dosRules, error) {
	var spec struct {
		Rules []manualDoSRule `json:"ddos_mitigation_rules"`
	}
	lb, err := call.DecodeLoadBalancer(ctx, in.Namespace, in.LoadBalancer, &spec)
	if err != nil {
		return dosRules{}, err
	}
	rules, err := automaticDoSRules(ctx, call, lb)
	if err != nil && len(spec.Rules) == 0 {
		return dosRules{}, err
	} else if err != nil {
		call.Missed(lb.Namespace, "the automatic rules", err)
	}
	for _, rule := range spec.Rules {
		rules = append(rules, rule.listed(call.Now))
	}
	for i, rule := range rules {
		shown := min(len(rule.Prefixes), maxDoSPrefixes)
		rules[i].Prefixes, rules[i].MorePrefixes = rule.Prefixes[:shown], len(rule.Prefixes)-shown
	}
	page, err := tool.Paginate(call, rules, tool.Paging{Cursor: in.Cursor}, func(r dosRule) string { return r.Source + " " + r.Name })
	return dosRules{lb.ID(), page}, err
}

func automaticDoSRules(ctx context.Context, call *tool.Call, lb xc.Object) ([]dosRule, error) {
	var reply struct {
		Rules []struct {
			Name    string    `json:"name"`
			Created waap.Time `json:"creation_timestamp"`
			Item    dosMatch  `json:"item"`
		} `json:"dos_automitigation_rules"`
	}
	q := xc.Query{Op: catalog.DoSMitigationRules, Namespace: lb.Namespace, Name: lb.Name, About: "the DoS mitigation rules of " + lb.ID()}
	if err := call.XC.Query(ctx, q, &reply); err != nil {
		return nil, err
	}
	var rules []dosRule
	for _, r := range reply.Rules {
		active := waap.Rule{Expires: r.Item.Expires}.Live(call.Now)
		rules = append(rules, dosRule{Name: r.Name, Source: "automatic", Active: active, Created: r.Created, dosMatch: r.Item})
	}
	return rules, nil
}
