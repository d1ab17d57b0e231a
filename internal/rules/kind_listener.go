package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var httpsMembers = []string{"https", "https_auto_cert"}

// listener is how strictly a site insists on TLS. A change to its ports, or
// between HTTP and HTTPS, is unclaimed.
var listener = &Kind{holders: sites, members: httpsMembers, compare: compareListener}

// tlsLevels ranks XC's named sets of TLS versions and ciphers.
var tlsLevels = []struct{ member, name string }{
	{"low_security", "low (TLS 1.0 and later)"},
	{"medium_security", "medium (TLS 1.0 and later)"},
	{"default_security", "high (TLS 1.2 and later)"},
}

// tlsConfigPaths are where the different ways to get a certificate keep the TLS level.
var tlsConfigPaths = []Path{{"tls_config"}, {"tls_parameters", "tls_config"}, {"tls_cert_params", "tls_config"}}

func compareListener(c *comparison) {
	for _, member := range httpsMembers {
		before := object.At[object.Doc](c.before, member)
		after := object.At[object.Doc](c.after, member)
		if before == nil || after == nil {
			continue
		}
		c.compareFlag(before, after, "http_redirect", "the redirect from HTTP to HTTPS")
		c.compareFlag(before, after, "add_hsts", "HSTS")
		for _, path := range tlsConfigPaths {
			c.compareTLSLevel(before, after, path)
		}
		c.takeDelivery("spec."+member, before, after, listenerDeliveryPaths)
	}
}

func (c *comparison) compareFlag(before, after object.Doc, member, name string) {
	wasOn := take(before, member) != nil
	isOn := take(after, member) != nil
	if wasOn == isOn {
		return
	}
	if isOn {
		c.note(Stricter).say(clause{verb: "Turns on", what: name, link: "for", term: permanently})
		return
	}
	change := c.note(Looser)
	change.say(clause{verb: "Turns off", what: name, link: "for", term: permanently})
	change.risk(ProtectionOff, "It turns off %s.", name)
}

func (c *comparison) compareTLSLevel(before, after object.Doc, path Path) {
	const custom = -1
	levelOf := func(settings object.Doc) int {
		config := object.At[object.Doc](settings, path...)
		for level, named := range tlsLevels {
			if config[named.member] != nil {
				return level
			}
		}
		if len(config) > 0 {
			return custom
		}
		return len(tlsLevels) - 1
	}
	was := levelOf(before)
	is := levelOf(after)
	if is == custom {
		return // a list of ciphers cannot be ranked
	}
	take(before, path...)
	take(after, path...)
	if was == is {
		return
	}

	sentence := clause{verb: "Sets the TLS level", link: "of", rest: " to " + tlsLevels[is].name, term: permanently}
	if is < was || (was == custom && is < len(tlsLevels)-1) {
		change := c.note(Looser)
		change.say(sentence)
		change.risk(ProtectionOff, "It allows weaker TLS versions or ciphers.")
		return
	}
	change := c.note(Stricter)
	change.say(sentence)
	change.risk(MayStopClients, "Clients that need older TLS versions or ciphers will no longer connect.")
}
