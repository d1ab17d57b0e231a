package coverage

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxStagingReads keeps the requests from growing with the fleet.
const maxStagingReads = 16

// staging has the ids that each firewall stages at some time. One that was not asked is absent.
type staging struct {
	ids map[object.Ref][]string
	at  time.Time
}

// readStaging asks about each blocking firewall that stages signatures, through one
// load balancer that has it as its own.
func readStaging(ctx context.Context, view *tenant.View, sites []siteCovers) staging {
	var toAsk []siteCovers
	asked := map[object.Ref]bool{}
	for _, s := range sites {
		if len(toAsk) < maxStagingReads && !asked[s.firewall] && s.hasSignatureData() && s.stages() {
			asked[s.firewall] = true
			toAsk = append(toAsk, s)
		}
	}
	results := fanout.Map(toAsk, func(s siteCovers) ([]xc.SignatureRelease, error) {
		return view.XC.StagedSignatures(ctx, s.lb)
	})
	staged := staging{ids: map[object.Ref][]string{}, at: view.Now}
	for _, r := range results {
		if r.Err != nil {
			view.Missed(r.Item.lb.Namespace, "the signatures staged on "+r.Item.lb.Name, r.Err)
			continue
		}
		staged.ids[r.Item.firewall] = idsOf(r.Value)
	}
	return staged
}

// stages reports whether the site's own firewall blocks, and stages new signatures.
func (s siteCovers) stages() bool {
	return slices.ContainsFunc(s.bySignature[0], func(c waap.Cover) bool {
		return c.Firewall == s.firewall && c.Stages && c.Mode == waap.WAFBlocking
	})
}
