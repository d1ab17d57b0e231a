package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A protection is a control that a site turns on or off as a whole.
type protection struct {
	name string
	// on is the member that turns it on, and off the marker that says that it is not.
	on, off string
	// stops says that it can refuse clients, and not only report them.
	stops bool
}

var switchable = []protection{
	{"IP reputation", "enable_ip_reputation", "disable_ip_reputation", true},
	{"Threat Mesh", "enable_threat_mesh", "disable_threat_mesh", true},
	{"malicious user detection", "enable_malicious_user_detection", "disable_malicious_user_detection", true},
	{"bot defense", "bot_defense", "disable_bot_defense", true},
	{"malware protection", "malware_protection_settings", "disable_malware_protection", true},
	{"API validation", "api_specification", "disable_api_definition", true},
	{"JWT validation", "jwt_validation", "", true},
	{"client-side defense", "client_side_defense", "disable_client_side_defense", false},
	{"API discovery", "enable_api_discovery", "disable_api_discovery", false},
}

// protections is the switches of those controls. A change to the settings of one that stays on is unclaimed.
var protections = &Kind{holders: sites, members: switchMembers(), compare: compareProtections}

func switchMembers() []string {
	var members []string
	for _, p := range switchable {
		members = append(members, p.on, p.off)
	}
	return members
}

func compareProtections(c *comparison) {
	for _, p := range switchable {
		c.explained(p.off)
		wasOn := !object.Unset(c.wholeBefore[p.on])
		isOn := !object.Unset(c.wholeAfter[p.on])
		if wasOn != isOn {
			c.explained(p.on)
			c.noteSwitch(p, isOn)
		}
	}
}

func (c *comparison) noteSwitch(p protection, on bool) {
	var change *Change
	if on {
		change = c.note(Stricter)
		change.say(clause{verb: "Turns on", what: p.name, link: "for", term: permanently})
		if p.stops && !c.creates {
			change.risk(MayStopClients, "It turns on %s. Whom that stops depends on data that only XC has.", p.name)
		}
	} else {
		change = c.note(Looser)
		change.say(clause{verb: "Turns off", what: p.name, link: "for", term: permanently})
		change.risk(ProtectionOff, "It turns off %s.", p.name)
	}
	if p.stops {
		change.affects(func(reach *Reach) {
			reach.Requests.All = true
			reach.anyStage = true
		})
	}
}
