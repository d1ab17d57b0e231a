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
func readStaging(ctx context.Context, view *tenant.View, surveys []survey) staging {
	var through []survey
	for _, s := range surveys {
		stages := slices.ContainsFunc(s.covers[0], func(c waap.Cover) bool { return c.Firewall == s.own && c.Stages && c.Mode == waap.WAFBlocking })
		if stages && len(through) < maxStagingReads && !slices.ContainsFunc(through, func(other survey) bool { return other.own == s.own }) {
			through = append(through, s)
		}
	}
	staged := staging{map[object.Ref][]string{}, view.Now}
	for _, r := range fanout.Map(through, func(s survey) ([]xc.SignatureRelease, error) { return view.XC.StagedSignatures(ctx, s.lb) }) {
		if view.Tolerate(r.Item.lb.Namespace, "the signatures staged on "+r.Item.lb.Name, r.Err); r.Err != nil {
			continue
		}
		var ids []string
		for _, release := range r.Value {
			ids = slices.Concat(ids, release.Added, release.Updated)
		}
		staged.ids[r.Item.own] = ids
	}
	return staged
}
