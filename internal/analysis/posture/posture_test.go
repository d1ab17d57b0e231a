package posture

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func stored(kind catalog.Kind, namespace, name, spec string) Object {
	return Object{
		Ref:    object.Ref{Kind: kind, Namespace: namespace, Name: name},
		Decode: func(view any) error { return object.Decode([]byte(spec), view) },
	}
}

func TestASnapshotAsksForEachListOnceAsReferencesLeadToIt(t *testing.T) {
	const spec = `{"no_service_policies":{},"default_route_pools":[{"pool":{"name":"p"}}],"routes":[{"custom_route_object":{"route_ref":{"name":"r"}}}]}`
	lists := map[catalog.Kind][]Object{
		catalog.Route: {
			stored(catalog.Route, "prod", "r", `{"routes":[{"waf_type":{"app_firewall":{"app_firewall":[{"namespace":"shared","name":"w"}]}}}]}`),
		},
		catalog.AppFirewall: {stored(catalog.AppFirewall, "shared", "w", `{"blocking":{}}`)},
	}
	s := NewSnapshot(time.Now(), []Object{stored(catalog.HTTPLoadBalancer, "prod", "a", spec), stored(catalog.HTTPLoadBalancer, "prod", "b", spec)})
	for _, want := range []string{"[{origin_pool prod false} {route prod true}]", "[{app_firewall shared true}]", "[]"} {
		needs := s.Needs()
		if got := fmt.Sprint(needs); got != want {
			t.Fatalf("needs %s, want %s", got, want)
		}
		for _, need := range needs {
			s.Add(need, lists[need.Kind], nil)
		}
	}
	if got := s.Assess(1)[0].WAF; got != Partial {
		t.Errorf("waf is %s", got)
	}
}

func TestWhatWasNeverSuppliedIsUnknown(t *testing.T) {
	s := NewSnapshot(time.Now(), []Object{stored(catalog.HTTPLoadBalancer, "prod", "a", `{"app_firewall":{"name":"w"}}`)})
	if report := s.Assess(1)[0]; report.WAF != Unknown || report.Findings[0].Status != "unknown" {
		t.Errorf("%+v", report)
	}
}

func TestChecksAreDistinctAndGravestFirst(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range checks {
		if seen[c.ID] {
			t.Errorf("%s is there twice", c.ID)
		}
		seen[c.ID] = true
	}
	if !slices.IsSortedFunc(checks, func(a, b Check) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	}) {
		t.Error("findings would not come gravest first")
	}
}
