package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// ddosSettings is whether a site mitigates the floods that XC detects, and whether it ends
// requests that never finish. A change between two ways of doing either is unclaimed.
var ddosSettings = &Kind{
	holders: siteKinds,
	members: []string{"l7_ddos_action_none", "l7_ddos_protection", "slow_ddos_mitigation"},
	compare: compareDDoSSettings,
}

// An optOut is a protection that a site has unless it sets a marker.
type optOut struct {
	protection
	// marker turns it off, and ways are the other members of the marker's oneof group.
	marker Path
	ways   []string
}

var floodMitigation = protection{name: "the automatic mitigation of layer 7 DDoS attacks", stops: true}

var ddosOptOuts = []optOut{
	{floodMitigation, Path{"l7_ddos_action_none"}, []string{"l7_ddos_action_default", "l7_ddos_action_block", "l7_ddos_action_js_challenge"}},
	{floodMitigation, Path{"l7_ddos_protection", "mitigation_none"}, []string{"mitigation_block", "mitigation_js_challenge", "mitigation_captcha_challenge"}},
	{
		protection{name: "the request timeout against slow DDoS attacks", stops: true, whomItStops: "It also ends honest requests that take as long, such as large uploads"},
		Path{"slow_ddos_mitigation", "disable_request_timeout"},
		[]string{"request_timeout"},
	},
}

func compareDDoSSettings(c *comparison) {
	for _, o := range ddosOptOuts {
		wasOff := object.At[any](c.wholeBefore, o.marker...) != nil
		isOff := object.At[any](c.wholeAfter, o.marker...) != nil
		if wasOff == isOff {
			continue
		}
		c.markExplainedAt(o.marker)
		for _, way := range o.ways {
			c.markExplainedAt(o.marker.sibling(way))
		}
		turnsOn := wasOff
		c.addSwitchChange(o.protection, turnsOn)
	}
}

// sibling returns the path of another member of the same object.
func (p Path) sibling(member string) Path {
	last := len(p) - 1
	return append(p[:last:last], member)
}
