package briefing

import (
	"context"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// guaranteeFindings gives a finding for each guarantee that cannot be shown to hold, as after an edit in the console.
func (b *briefer) guaranteeFindings(ctx context.Context) (findings []Finding) {
	all, err := b.guarantees.Load()
	b.view.Tolerate("", "the guarantees", err)
	if len(all) == 0 {
		return nil
	}
	for _, r := range guarantee.Verify(ctx, b.view, all) {
		f := Finding{
			Severity: posture.High, Kind: BrokenGuarantee, About: siteWithID(r.LoadBalancer), RequestID: r.RequestID, rank: -r.Line,
			What: fmt.Sprintf("The guarantee %q is broken: %s.", r.Name, r.Why),
		}
		if r.Status == guarantee.Unknown {
			f.Severity = posture.Medium
			f.Kind = UnknownGuarantee
			f.What = fmt.Sprintf("It is not known whether the guarantee %q holds: %s.", r.Name, r.Why)
		}
		if r.Status != guarantee.Holds && !b.leavesOut(f.About) {
			findings = append(findings, f)
		}
	}
	return findings
}

// siteWithID is the reverse of [object.Ref.ID] for a load balancer. It is zero for any other text.
func siteWithID(id string) object.Ref {
	namespace, name, found := strings.Cut(id, "/")
	if !found {
		return object.Ref{}
	}
	name, isCDN := strings.CutPrefix(name, object.CDNPrefix)
	if isCDN {
		return object.Ref{Kind: catalog.CDNLoadBalancer, Namespace: namespace, Name: name}
	}
	return siteRef(namespace, name)
}
