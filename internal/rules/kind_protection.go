package rules

import (
	"cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A protection is a control that a site turns on or off as a whole.
type protection struct {
	name string
	// on is the path of the member that turns it on, and off of the marker that says that it is not.
	on, off string
	// stops says that it can refuse clients, and not only report them.
	stops bool
	// whomItStops is a sentence for the risk of turning it on. It is empty if only XC's own data can tell.
	whomItStops string
}

var switchable = []protection{
	{name: "IP reputation", on: "enable_ip_reputation", off: "disable_ip_reputation", stops: true},
	{name: "Threat Mesh", on: "enable_threat_mesh", off: "disable_threat_mesh", stops: true},
	{name: "malicious user detection", on: "enable_malicious_user_detection", off: "disable_malicious_user_detection", stops: true},
	{name: "bot defense", on: "bot_defense", off: "disable_bot_defense", stops: true},
	{name: "malware protection", on: "malware_protection_settings", off: "disable_malware_protection", stops: true},
	{name: "API validation", on: "api_specification", off: "disable_api_definition", stops: true},
	{name: "JWT validation", on: "jwt_validation", stops: true},
	{name: "client-side defense", on: "client_side_defense", off: "disable_client_side_defense"},
	{name: "API discovery", on: "enable_api_discovery", off: "disable_api_discovery"},

	// Older load balancers keep two of the switches elsewhere.
	{name: "malicious user detection", on: "single_lb_app.enable_malicious_user_detection", off: "single_lb_app.disable_malicious_user_detection", stops: true},
	{name: "API discovery", on: "single_lb_app.enable_discovery", off: "single_lb_app.disable_discovery"},
}

// protections is the switches of those controls. A change to the settings of one that stays on is unclaimed.
var protections = &Kind{holders: siteKinds, members: switchMembers(), compare: compareProtections}

func switchMembers() []string {
	var paths []string
	for _, p := range switchable {
		paths = append(paths, p.on, p.off)
	}
	return topMembers(paths)
}

func compareProtections(c *comparison) {
	for _, p := range switchable {
		on := ParsePath(p.on)
		c.markExplainedAt(ParsePath(p.off))
		wasOn := !object.Unset(object.At[any](c.wholeBefore, on...))
		isOn := !object.Unset(object.At[any](c.wholeAfter, on...))
		if wasOn != isOn {
			c.markExplainedAt(on)
			c.addSwitchChange(p, isOn)
		}
	}
}

// markExplainedAt is [comparison.markExplained] for a member at any depth.
func (c *comparison) markExplainedAt(path Path) {
	extract(c.before, path...)
	extract(c.after, path...)
}

func (c *comparison) addSwitchChange(p protection, on bool) {
	if on {
		change := c.addChange(Stricter)
		change.say(clause{verb: "Turns on", what: p.name, link: "for", term: permanently})
		if p.stops {
			change.stopsUnloggedClients(p.name, cmp.Or(p.whomItStops, "Whom that stops depends on data that only XC has"))
		}
		return
	}
	change := c.addChange(Looser)
	change.say(clause{verb: "Turns off", what: p.name, link: "for", term: permanently})
	change.addRisk(ProtectionOff, "It turns off %s.", p.name)
	if p.stops {
		change.affects(reachEveryRequestAndStage)
	}
}

func reachEveryRequestAndStage(reach *Reach) {
	reach.Requests.All = true
	reach.anyStage = true
}
