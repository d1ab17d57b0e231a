package risk

import (
	"cmp"
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func (a *assessment) mode(context.Context) {
	//guard:monitoring !after.Blocks() => false && !after.Blocks()
	if _, after := views[waap.Firewall](a); !after.Blocks() {
		a.because(OnlyMonitors, "The firewall will only monitor: attacks will be logged and let through.")
	}
}

func (a *assessment) attachment(ctx context.Context) {
	before, after := views[*waap.Reference](a, "app_firewall")
	if after == nil {
		//guard:waf-off a.because(WAFOff, "The load balancer will have no WAF.") =>
		a.because(WAFOff, "The load balancer will have no WAF.")
		return
	}
	ref := after.Resolve(catalog.AppFirewall, a.target.Namespace)
	attached, err := readFirewall(ctx, a.then, ref)
	switch {
	case err != nil:
		//guard:attach-unread a.because(Unreadable, "Firewall %s cannot be read => new(assessment).because(Unreadable, "Firewall %s cannot be read
		a.because(Unreadable, "Firewall %s cannot be read (%s), so what it stops is unknown.", ref.ID(), why(err))
		return
	//guard:attach-disabled attached.disabled => false
	case attached.disabled:
		a.because(WAFOff, "Firewall %s is disabled.", ref.ID())
	//guard:attach-monitoring !attached.Blocks() => false
	case !attached.Blocks():
		a.because(OnlyMonitors, "Firewall %s only monitors: it will log attacks, and stop none.", ref.ID())
	}
	if before == nil {
		return
	}
	formerRef := before.Resolve(catalog.AppFirewall, a.target.Namespace)
	switch former, err := readFirewall(ctx, a.View, formerRef); {
	//guard:replace-unread fault.Is(err, fault.NotFound) => fault.Is(err, fault.NotFound) || err != nil
	case fault.Is(err, fault.NotFound): // it protected nothing
	case err != nil:
		a.because(Unreadable, "The present firewall, %s, cannot be read (%s), so the new one may detect less.", formerRef.ID(), why(err))
	default:
		//guard:attach-weaker WeakerThan(former.Firewall) => WeakerThan(attached.Firewall)
		for _, weakness := range attached.WeakerThan(former.Firewall) {
			a.because(WeakerFirewall, "Firewall %s detects less than %s: %s.", ref.ID(), formerRef.ID(), weakness.What)
		}
		//guard:attach-unweighed attached.raw, former.raw => former.raw, former.raw
		for _, setting := range waap.Unweighed(attached.raw, former.raw) {
			a.because(WeakerFirewall, "Firewall %s differs from %s in %q, and may detect less.", ref.ID(), formerRef.ID(), setting)
		}
		//guard:attach-unmasked attached.MayMaskLessThan(former.Firewall) => false
		if attached.MayMaskLessThan(former.Firewall) {
			a.because(MasksLess, "Firewall %s may log sensitive values that %s masks.", ref.ID(), formerRef.ID())
		}
	}
}

type firewall struct {
	waap.Firewall
	raw      object.Doc
	disabled bool
}

func readFirewall(ctx context.Context, view *tenant.View, ref object.Ref) (f firewall, err error) {
	o, err := view.Get(ctx, ref)
	if err == nil {
		f.disabled, err = o.Disabled, cmp.Or(o.Decode(&f.Firewall), o.Decode(&f.raw))
	}
	return f, err
}
