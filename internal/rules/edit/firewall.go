package edit

import (
	"cmp"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// AttachFirewall makes firewall the load balancer's WAF. In a reference that is
// there already, it changes only what points elsewhere.
func (d *Draft) AttachFirewall(firewall object.Ref, tenant string) {
	reference := object.At[object.Doc](d.spec(), "app_firewall")
	if reference == nil {
		reference = object.Doc{"namespace": firewall.Namespace, "tenant": tenant}
	}
	// implied is what XC takes the member to be when it is absent.
	setIfDifferent := func(member, value, implied string) {
		if cmp.Or(object.At[string](reference, member), implied) != value {
			reference[member] = value
		}
	}
	setIfDifferent("name", firewall.Name, "")
	setIfDifferent("namespace", firewall.Namespace, d.Base.Namespace)
	setIfDifferent("tenant", tenant, tenant)
	choose(d.Base.Kind.Schema(), d.spec(), "app_firewall", reference)
}

// WarnOfRouteFirewalls names the routes that a load balancer's own WAF does not reach.
func (d *Draft) WarnOfRouteFirewalls() {
	var routes []string
	for i, route := range object.At[[]any](d.spec(), "routes") {
		options := object.At[object.Doc](route, "simple_route", "advanced_options")
		if options["disable_waf"] != nil || options["app_firewall"] != nil {
			routes = append(routes, fmt.Sprintf("routes[%d]", i))
		}
	}
	if len(routes) > 0 {
		d.Warn("This does not change %s, where the WAF is off or is another one.", prose.List(routes))
	}
}
