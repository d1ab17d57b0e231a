package impact

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Block is the impact of blocking some addresses or, if as is not 0, a network.
func (r Replay) Block(ctx context.Context, lb object.Ref, prefix netip.Prefix, as uint32) *plan.Impact {
	scope := r.on(lb)
	switch {
	case as != 0:
		scope = scope.Where(logs.Is("asn", fmt.Sprint(as)))
	case prefix.IsSingleIP():
		scope = scope.Where(logs.Is("src_ip", prefix.Addr().String()))
	case prefix.Addr().Is4(): // a query cannot express an IPv6 prefix
		scope = scope.Where(logs.Is("src_ip", prefix.String()))
	}
	t, err := tallyOf(ctx, r, logs.AccessLogs, scope, func(_ context.Context, a logs.Access) (logs.Request, int) {
		if a.Blocked() || !prefix.Contains(a.Addr()) && (as == 0 || a.ASNumber() != as) {
			return a.Request, 0
		}
		return a.Request, a.Requests()
	})
	return r.report(t, err, "Of the traffic that was let through, the block would have hit %s.")
}
