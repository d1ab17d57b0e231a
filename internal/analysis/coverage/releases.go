package coverage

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

// Releases are F5's recent releases of signatures, newest first, as one load balancer has them.
type Releases struct {
	// Version is the newest release's date, since XC gives releases no numbers.
	Version      string `json:"latest_release"`
	LoadBalancer string `json:"load_balancer"`
	// Staged is nil if it could not be read. Staged signatures log, and do not block.
	Staged   *SignatureSet `json:"staged_on_load_balancer,omitempty"`
	Releases []Release     `json:"releases"`
}

// A Release is the signatures that changed on one day.
type Release struct {
	Date    string       `json:"date"`
	Added   SignatureSet `json:"added"`
	Updated SignatureSet `json:"updated"`
}

// A SignatureSet is some signatures.
type SignatureSet struct {
	Count int              `json:"count"`
	IDs   logs.Few[string] `json:"ids,omitempty"`
}

func newSet(ids []string) SignatureSet { return SignatureSet{len(ids), ids} }

// ReadReleases asks XC what is released, and what a load balancer stages.
func ReadReleases(ctx context.Context, view *tenant.View, lb object.Ref) (Releases, error) {
	released, err := view.XC.ReleasedSignatures(ctx, lb)
	if err != nil {
		return Releases{}, err
	}
	report := Releases{Version: "unknown", LoadBalancer: lb.ID(), Releases: []Release{}}
	for _, r := range released {
		report.Releases = append(report.Releases, Release{r.Date, newSet(r.Added), newSet(r.Updated)})
	}
	slices.SortFunc(report.Releases, func(a, b Release) int { return cmp.Compare(b.Date, a.Date) })
	if len(released) > 0 {
		report.Version = report.Releases[0].Date
	}
	staged, err := view.XC.StagedSignatures(ctx, lb)
	view.Tolerate(lb.Namespace, "the staged signatures", err)
	if err == nil {
		report.Staged = new(newSet(idsOf(staged)))
	}
	return report, nil
}

// idsOf returns the signatures that some releases add or update, sorted and each once.
func idsOf(releases []xc.SignatureRelease) []string {
	var ids []string
	for _, r := range releases {
		ids = append(ids, r.Added...)
		ids = append(ids, r.Updated...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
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
	switch {
	case len(refs) > 0:
		return refs[0], nil
	case err != nil:
		return object.Ref{}, err
	}
	return object.Ref{}, fault.Invalid("XC tells of signature releases only through a load balancer, and none that could be read has a WAF").
		Then("name one in load_balancer")
}
