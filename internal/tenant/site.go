package tenant

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Site returns a load balancer with all that decides its requests. It fails only if
// the load balancer cannot be read: any other part that cannot is a gap, and the Site
// knows that it is unreadable.
func (v *View) Site(ctx context.Context, lb object.Ref) (*waap.Site, error) {
	return v.site(ctx, lb, waap.Decides)
}

// WholeSite is [View.Site] with the parts that decide no request, such as pools and certificates.
func (v *View) WholeSite(ctx context.Context, lb object.Ref) (*waap.Site, error) {
	return v.site(ctx, lb, everyKind)
}

// FindSite is [View.FindLoadBalancer] followed by [View.Site].
func (v *View) FindSite(ctx context.Context, namespace, text string) (*waap.Site, error) {
	lb, err := v.FindLoadBalancer(ctx, namespace, text)
	if err != nil {
		return nil, err
	}
	return v.Site(ctx, lb.Ref)
}

func everyKind(catalog.Kind) bool { return true }

func (v *View) site(ctx context.Context, ref object.Ref, wanted func(catalog.Kind) bool) (*waap.Site, error) {
	lb, err := v.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	r := resolver{view: v, wanted: wanted, compiled: &v.actual().compiled}
	return r.siteOf(ctx, r.compile(lb)), nil
}

// sitesAtOnce lets load balancers that use different kinds of object wait for their lists together.
const sitesAtOnce = 8

// MapSites returns what keep makes of each whole Site of the namespace, or of all that
// are allowed, and holds no Site itself. It makes one request for each kind of object in
// each namespace, however many load balancers there are, and may first wait for other
// calls that do the same. The rest is as for [Collect].
func MapSites[T any](ctx context.Context, v *View, namespace string, keep func(*waap.Site) (T, bool)) (kept []T, err error) {
	err = v.XC.Survey(ctx, func() error {
		r := resolver{view: v, wanted: everyKind, compiled: new(compiled), byList: true}
		resolve := func(ctx context.Context, lb xc.Object) *waap.Site { return r.siteOf(ctx, compile(lb)) }
		kept, err = collect(ctx, v, loadBalancers(namespace), keeper[*waap.Site, T]{sitesAtOnce, resolve, keep})
		return err
	})
	return kept, err
}

func loadBalancers(namespace string) xc.Selection {
	return xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true}
}
