package logs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	firstSignature = 200_000_001
	lastSignature  = 299_999_999
	maxContextName = 128
)

// DetectionsToExclude returns what an exclusion must turn off for the WAF to pass the request
// that raised these events. It refuses rather than exclude more than was tripped.
func DetectionsToExclude(events ...Event) (waap.DetectionControl, error) {
	var c waap.DetectionControl
	for _, e := range events {
		if e.Type != TypeWAF {
			continue
		}
		if len(e.ThreatCampaigns) > 0 {
			return waap.DetectionControl{}, fault.Invalid("the request matches the threat campaign %q, which no exclusion can name", e.ThreatCampaigns[0]).
				Then("treat it as an attack")
		}
		for _, f := range e.Causes() {
			d, err := f.detection()
			if err != nil {
				return waap.DetectionControl{}, err
			}
			if d.Violation == "" {
				c.Signatures = appendNew(c.Signatures, d)
			} else {
				c.Violations = appendNew(c.Violations, d)
			}
		}
		if e.BotIsCause() && e.Bot.Name != "" {
			c.Bots = appendNew(c.Bots, waap.Detection{Bot: e.Bot.Name})
		}
	}
	if len(c.All()) == 0 {
		return c, fault.Invalid("the request tripped no enabled WAF signature or violation, so an exclusion would not help it").
			Then("see explain_request for what acted on it")
	}
	return c, nil
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (f Finding) detection() (waap.Detection, error) {
	refuse := func(why string) (waap.Detection, error) {
		return waap.Detection{}, fault.Invalid("no exclusion can be made for %s in context %q, because %s", f.Label(), f.Context, why).
			Then("write the rule by hand, if the request is legitimate")
	}
	part, name := f.splitContext()
	d := waap.Detection{Context: "CONTEXT_" + strings.ToUpper(part), ContextName: name}
	switch part {
	case "parameter", "header", "cookie":
		// The sender chose the name. To XC, an empty name means every name, and * is a wildcard.
		//guard:event-context strings.Contains(name, "*") => false
		matchesOthers := name == "" || strings.Contains(name, "*")
		unwritable := len(name) > maxContextName || strings.ContainsFunc(name, unsendable)
		masked := Text(sanitize.Name(name)).String() != name
		if matchesOthers || unwritable || masked {
			return refuse("that name would match more than itself, or cannot be written")
		}
	case "body", "url", "uri", "request", "response":
		d.ContextName = ""
	default:
		return refuse("exclusions have no such context")
	}
	if f.ID == "" {
		d.Violation = f.Name
		if !slices.Contains(violations(), f.Name) {
			return refuse("exclusions cannot name that violation")
		}
		return d, nil
	}
	id, err := strconv.ParseUint(f.ID, 10, 32)
	if err != nil || id < firstSignature || id > lastSignature {
		return refuse("that is not a signature's id") // and 0 would mean every signature
	}
	d.SignatureID = uint32(id)
	return d, nil
}

// Label names the finding in a sentence.
func (f Finding) Label() string {
	if f.ID != "" {
		return "signature " + f.ID
	}
	return f.Name
}

func violations() []string { return excludable("exclude_violation_contexts", "exclude_violation") }

func attackTypes() []string { return excludable("exclude_attack_type_contexts", "exclude_attack_type") }

// excludable returns the values that XC's schema allows for a member of one of an exclusion's lists.
func excludable(list, member string) []string {
	return catalog.WAFExclusionPolicy.Schema().Member("waf_exclusion_rules").Item().
		Member("app_firewall_detection_control").Member(list).Item().Member(member).Enum()
}
