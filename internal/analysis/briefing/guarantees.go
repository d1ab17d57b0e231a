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

// guarantees gives a finding for each that cannot be shown to hold, as after an edit in the console.
func (b *briefer) guarantees(ctx context.Context, file guarantee.File) (findings []Finding) {
	all, err := file.Load()
	b.view.Tolerate("", "the guarantees", err)
	if len(all) == 0 {
		return nil
	}
	for _, r := range guarantee.Verify(ctx, b.view, all) {
		f := Finding{
			Severity: posture.High, Kind: BrokenGuarantee, RequestID: r.RequestID, rank: -r.Line,
			What: fmt.Sprintf("The guarantee %q is broken: %s.", r.Name, r.Why),
		}
		if namespace, name, found := strings.Cut(r.LoadBalancer, "/"); found {
			f.About = siteRef(namespace, name)
			if name, isCDN := strings.CutPrefix(name, object.CDNPrefix); isCDN {
				f.About = object.Ref{Kind: catalog.CDNLoadBalancer, Namespace: namespace, Name: name}
			}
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
