// Package signatures says which WAF signatures F5 has released lately, and which of
// them a load balancer only stages.
package signatures

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Report is the recent releases, newest first, as one load balancer has them.
type Report struct {
	// Version is the newest release's date, since XC numbers none.
	Version      string `json:"latest_release"`
	LoadBalancer string `json:"load_balancer"`
	// Staged is nil if it could not be read. Staged signatures log, and do not block.
	Staged   *Set      `json:"staged_on_load_balancer,omitempty"`
	Releases []Release `json:"releases"`
}

// A Release is the signatures that changed on one day.
type Release struct {
	Date    string `json:"date"`
	Added   Set    `json:"added"`
	Updated Set    `json:"updated"`
}

// A Set is some signatures.
type Set struct {
	Count int              `json:"count"`
	IDs   logs.Few[string] `json:"ids,omitempty"`
}

func newSet(ids []string) Set { return Set{len(ids), ids} }

// Read reports on a load balancer.
func Read(ctx context.Context, view *tenant.View, lb object.Ref) (Report, error) {
	released, err := view.XC.ReleasedSignatures(ctx, lb)
	if err != nil {
		return Report{}, err
	}
	report := Report{Version: "unknown", LoadBalancer: lb.ID(), Releases: []Release{}}
	for _, r := range released {
		report.Releases = append(report.Releases, Release{r.Date, newSet(r.Added), newSet(r.Updated)})
	}
	slices.SortFunc(report.Releases, func(a, b Release) int { return cmp.Compare(b.Date, a.Date) })
	if len(released) > 0 {
		report.Version = report.Releases[0].Date
	}
	staged, err := view.XC.StagedSignatures(ctx, lb)
	if view.Tolerate(lb.Namespace, "the staged signatures", err); err == nil {
		var ids []string
		for _, r := range staged {
			ids = slices.Concat(ids, r.Added, r.Updated)
		}
		slices.Sort(ids)
		report.Staged = new(newSet(slices.Compact(ids)))
	}
	return report, nil
}

// AnyWithWAF returns a load balancer through which to ask, in the namespace or in any
// that is allowed: XC tells of releases only through one.
func AnyWithWAF(ctx context.Context, view *tenant.View, namespace string) (object.Ref, error) {
	selection := xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true}
	refs, err := tenant.Collect(ctx, view, selection, func(lb xc.Object) (object.Ref, bool) {
		var spec struct {
			Firewall *waap.Reference `json:"app_firewall"`
		}
		err := lb.Decode(&spec)
		return lb.Ref, err == nil && spec.Firewall != nil
	})
	if len(refs) == 0 {
		return object.Ref{}, cmp.Or[error](err, fault.Invalid("XC tells of signature releases only through a load balancer, and none that could be read has a WAF").
			Then("name one in load_balancer"))
	}
	return refs[0], nil
}
