package risk

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

func (a *assessment) mode(context.Context) {
	if _, after := views[waap.Firewall](a); !after.Blocks() {
		a.because("The firewall will only monitor: attacks will be logged and let through.")
	}
}

func (a *assessment) attachment(ctx context.Context) {
	before, after := views[*waap.Reference](a, "app_firewall")
	if after == nil {
		a.because("The load balancer will have no WAF.")
		return
	}
	ref := after.Resolve(catalog.AppFirewall, a.target.Namespace)
	attached, disabled, err := a.firewall(ctx, ref)
	switch {
	case err != nil:
		a.because("Firewall %s cannot be read (%s), so what it stops is unknown.", ref.ID(), why(err))
		return
	case disabled:
		a.because("Firewall %s is disabled.", ref.ID())
	case !attached.Blocks():
		a.because("Firewall %s only monitors: attacks will be logged and let through.", ref.ID())
	}
	if before == nil {
		return
	}
	formerRef := before.Resolve(catalog.AppFirewall, a.target.Namespace)
	switch former, _, err := a.firewall(ctx, formerRef); {
	case fault.Is(err, fault.NotFound): // it protected nothing
	case err != nil:
		a.because("The present firewall, %s, cannot be read (%s), so the new one may detect less.", formerRef.ID(), why(err))
	default:
		for _, weakness := range attached.WeakerThan(former) {
			a.because("Firewall %s detects less than %s: %s.", ref.ID(), formerRef.ID(), weakness.What)
		}
		if attached.MayMaskLessThan(former) {
			a.because("Firewall %s may log sensitive values that %s masks.", ref.ID(), formerRef.ID())
		}
	}
}

func (a *assessment) firewall(ctx context.Context, ref object.Ref) (spec waap.Firewall, disabled bool, err error) {
	o, err := a.reader.Get(ctx, ref)
	if err == nil {
		err = o.Decode(&spec)
	}
	return spec, o.Disabled, err
}
