package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var httpsMembers = []string{"https", "https_auto_cert"}

// listener is how strictly a site insists on TLS. A change to its ports, or
// between HTTP and HTTPS, is unclaimed.
var listener = &Kind{holders: siteKinds, members: httpsMembers, compare: compareListener}

// A tlsLevel is one of XC's named sets of TLS versions and ciphers.
type tlsLevel struct {
	member, name string
	// rank is higher for a stricter level.
	rank int
}

// highTLS is the level of a listener that chooses none.
var highTLS = tlsLevel{member: "default_security", name: "high (TLS 1.2 and later)", rank: 2}

var tlsLevels = []tlsLevel{
	{member: "low_security", name: "low (TLS 1.0 and later)", rank: 0},
	{member: "medium_security", name: "medium (TLS 1.0 and later)", rank: 1},
	highTLS,
	// A CDN load balancer with an automatic certificate has these.
	{member: "tls_11_plus", name: "TLS 1.1 and later", rank: 1},
	{member: "tls_12_plus", name: "TLS 1.2 and later", rank: highTLS.rank},
}

// customTLS stands for a list of versions and ciphers, which cannot be ranked.
var customTLS = tlsLevel{rank: -1}

// tlsConfigPaths are where the different ways to get a certificate keep the TLS level.
var tlsConfigPaths = []Path{
	{"tls_config"},
	{"tls_parameters", "tls_config"},
	{"tls_cert_params", "tls_config"},
	{"tls_cert_options", "tls_cert_params", "tls_config"},
	{"tls_cert_options", "tls_inline_params", "tls_config"},
}

func compareListener(c *comparison) {
	for _, member := range httpsMembers {
		before := object.At[object.Doc](c.before, member)
		after := object.At[object.Doc](c.after, member)
		if before == nil || after == nil {
			continue
		}
		c.compareFlag(before, after, "http_redirect", "the redirect from HTTP to HTTPS", plainHTTP)
		c.compareFlag(before, after, "add_hsts", "HSTS")
		for _, path := range tlsConfigPaths {
			c.compareTLSLevel(before, after, path)
		}
		c.compareDeliveryPaths("spec."+member, before, after, listenerDeliveryPaths)
	}
}

// compareFlag compares an on/off setting of a listener. name is what sentences call it, and
// refusals are the sorts of request that it may refuse when it is on.
func (c *comparison) compareFlag(before, after object.Doc, member, name string, refusals ...*Refusal) {
	wasOn := extract(before, member) != nil
	isOn := extract(after, member) != nil
	if wasOn == isOn {
		return
	}
	if isOn {
		change := c.addChange(Stricter)
		change.say(clause{verb: "Turns on", what: name, link: "for", term: permanently})
		change.refuses(refusals...)
		return
	}
	change := c.addChange(Looser)
	change.say(clause{verb: "Turns off", what: name, link: "for", term: permanently})
	change.addRisk(ProtectionOff, "It turns off %s.", name)
}

func tlsLevelOf(config object.Doc) tlsLevel {
	for _, level := range tlsLevels {
		if config[level.member] != nil {
			return level
		}
	}
	if len(config) > 0 {
		return customTLS
	}
	return highTLS
}

func (c *comparison) compareTLSLevel(before, after object.Doc, path Path) {
	was := tlsLevelOf(object.At[object.Doc](before, path...))
	is := tlsLevelOf(object.At[object.Doc](after, path...))
	// No named level requires TLS 1.3, so a move from a custom level that does must not pass for
	// a stricter one. Like a move to a custom level, it stays unclaimed.
	wasNewestOnly := object.At[string](object.At[object.Doc](before, path...), "custom_security", "min_version") == "TLSv1_3"
	if is == customTLS || wasNewestOnly {
		return
	}
	extract(before, path...)
	extract(after, path...)
	if was.rank == is.rank {
		return
	}

	sentence := clause{verb: "Sets the TLS level", link: "of", rest: " to " + is.name, term: permanently}
	if is.rank < was.rank || (was == customTLS && is.rank < highTLS.rank) {
		change := c.addChange(Looser)
		change.say(sentence)
		change.addRisk(ProtectionOff, "It allows weaker TLS versions or ciphers.")
		return
	}
	change := c.addChange(Stricter)
	change.say(sentence)
	if is.rank == highTLS.rank {
		change.refuses(oldTLSVersions, oldCiphers)
	} else {
		change.stopsUnloggedClients("a stricter TLS level", "Clients that need the weakest ciphers will no longer connect")
	}
}
