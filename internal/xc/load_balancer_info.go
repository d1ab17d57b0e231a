package xc

import (
	"context"
	"encoding/json"
	"net/url"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// virtualHostQuery asks about the virtual host that XC makes from a load balancer.
func virtualHostQuery(op catalog.Op, lb object.Ref, what string) Query {
	return Query{Op: op, Namespace: lb.Namespace, Name: waap.VirtualHostPrefix + lb.Name, About: what + " of " + lb.ID()}
}

// A DNSTarget is where a load balancer's domains should point.
type DNSTarget struct {
	Host      string `json:"host_name"`
	Addresses []struct {
		IP string `json:"ip_address"`
	} `json:"dns_info"`
}

// DNSTarget returns a load balancer's DNS target, which is zero if it is not advertised.
func (r *Reader) DNSTarget(ctx context.Context, lb object.Ref) (DNSTarget, error) {
	var reply struct {
		Target DNSTarget `json:"dns_info"`
	}
	err := r.Query(ctx, Query{Op: catalog.DNSInfo, Namespace: lb.Namespace, Name: lb.Name, About: "the DNS information of " + lb.ID()}, &reply)
	return reply.Target, err
}

// A DoSRule is one that XC made by itself during an attack.
type DoSRule struct {
	Name    string    `json:"name"`
	Created waap.Time `json:"creation_timestamp"`
	Item    struct {
		// At most one of Expires and TTL, which is in seconds from Created, is set.
		Expires      waap.Time `json:"expiration_timestamp"`
		TTL          uint32    `json:"expiration_ttl"`
		IPv4         []string  `json:"ip_prefixes"`
		IPv6         []string  `json:"ipv6_prefixes"`
		ASNumbers    []uint32  `json:"as_numbers"`
		Countries    []string  `json:"countries"`
		Fingerprints []string  `json:"tls_fingerprints"`
		Paths        []string  `json:"paths"`
	} `json:"item"`
}

// DoSRules returns a load balancer's automatic rules.
func (r *Reader) DoSRules(ctx context.Context, lb object.Ref) ([]DoSRule, error) {
	var reply struct {
		Rules []DoSRule `json:"dos_automitigation_rules"`
	}
	err := r.Query(ctx, Query{Op: catalog.DoSMitigationRules, Namespace: lb.Namespace, Name: lb.Name, About: "the DoS mitigation rules of " + lb.ID()}, &reply)
	return reply.Rules, err
}

// A SignatureRelease is the WAF signatures that F5 added or updated on one day.
type SignatureRelease struct {
	Date    string   `json:"release_date"`
	Added   []string `json:"added_signature_ids"`
	Updated []string `json:"updated_signature_ids"`
}

// ReleasedSignatures returns the recent releases. XC tells of them only through a load balancer.
func (r *Reader) ReleasedSignatures(ctx context.Context, lb object.Ref) ([]SignatureRelease, error) {
	return r.signatures(ctx, catalog.ReleasedSignatures, lb)
}

// StagedSignatures returns the signatures that a load balancer logs, and does not yet block.
func (r *Reader) StagedSignatures(ctx context.Context, lb object.Ref) ([]SignatureRelease, error) {
	return r.signatures(ctx, catalog.ActiveStagedSignatures, lb)
}

func (r *Reader) signatures(ctx context.Context, op catalog.Op, lb object.Ref) ([]SignatureRelease, error) {
	var reply struct {
		Releases []SignatureRelease `json:"release_signatures"`
	}
	err := r.Query(ctx, virtualHostQuery(op, lb, "the signature releases"), &reply)
	return reply.Releases, err
}

// An APIEndpoint is one that XC has learnt or been told of. It leaves out
// dyn_examples, which holds values from real requests.
type APIEndpoint struct {
	Method         string   `json:"method"`
	Path           string   `json:"collapsed_url"`
	Domains        []string `json:"domains"`
	Categories     []string `json:"category"`
	Authentication string   `json:"authentication_state"`
	Risk           struct {
		Score    float64 `json:"score"`
		Severity string  `json:"severity"`
	} `json:"risk_score"`
	Sensitive []string    `json:"sensitive_data_types"`
	Requests  json.Number `json:"requests_count"`
	Events    json.Number `json:"sec_events_count"`
}

// APIEndpoints returns all of a load balancer's endpoints, with their counts from start to end,
// and when XC last updated them. It does not use XC's filter by category: an enum in a
// query string may parse only as a number, and the OpenAPI files give no numbers.
func (r *Reader) APIEndpoints(ctx context.Context, lb object.Ref, start, end time.Time) (endpoints []APIEndpoint, updated string, err error) {
	q := virtualHostQuery(catalog.APIEndpoints, lb, "the API endpoints")
	q.Params = url.Values{"start_time": {rfc3339(start)}, "end_time": {rfc3339(end)}}
	var reply struct {
		Endpoints []APIEndpoint `json:"apiep_list"`
		Updated   string        `json:"last_update"`
	}
	err = r.Query(ctx, q, &reply)
	return reply.Endpoints, reply.Updated, err
}

func rfc3339(t time.Time) string { return t.UTC().Format(time.RFC3339) }
