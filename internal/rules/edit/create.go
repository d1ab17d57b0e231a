package edit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const maxDescriptionBytes = 1200

var (
	// objectName is a DNS-1035 label, as XC requires.
	objectName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	// prefixMembers hold a prefix, or a list of them, in the kinds that can be created.
	prefixMembers = []string{"ipv4_prefix", "ipv6_prefix", "ipv6_prefixes", "ip_prefixes", "prefix", "prefixes"}
)

// CheckName refuses what cannot be an object's name.
func CheckName(name string) error {
	if !objectName.MatchString(name) {
		return fault.Invalid("%.80q is not an XC name", name).Then("use up to 63 letters, digits and dashes, starting with a letter")
	}
	return nil
}

// Create fills the draft of an object that does not exist yet.
func (d *Draft) Create(spec object.Doc, description string, labels map[string]string, widest PrefixLimit) error {
	ref := d.Base.Ref
	if err := CheckName(ref.Name); err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(ref.Name, "ves-io-"):
		return fault.Invalid("names that start with ves-io- are XC's own").Then("choose another")
	case len(description) > maxDescriptionBytes:
		return fault.Invalid("the description is over %d bytes", maxDescriptionBytes).Then("shorten it")
	}
	metadata := object.Doc{"name": ref.Name, "namespace": ref.Namespace}
	if description != "" {
		metadata["description"] = description
	}
	if len(labels) > 0 {
		metadata["labels"] = toDoc(labels)
	}
	var bad []string
	d.After = object.Doc{"metadata": metadata, "spec": normalizePrefixes(object.Clone(spec), "", widest, &bad)}
	if len(bad) > 0 {
		slices.Sort(bad)
		return fault.Invalid("%s", prose.List(bad)).Then("correct each of them; nothing was planned")
	}
	switch {
	case ref.Kind == catalog.AppFirewall && spec["blocking"] == nil:
		d.Warn("Without \"blocking\": {}, the firewall only monitors.")
	case ref.Kind == catalog.ServicePolicy:
		return checkPolicy(spec)
	case ref.Kind == catalog.WAFExclusionPolicy:
		for _, rule := range d.items(rules.PlainExclusions) {
			normalizeSpelling(object.At[object.Doc](rule))
		}
	}
	return nil
}

// checkPolicy refuses a rule that both denies and relaxes the WAF. XC refuses one too, though
// its schema allows it.
func checkPolicy(spec object.Doc) error {
	var bad []string
	for i, rule := range object.At[[]any](spec, "rule_list", "rules") {
		denies := cmp.Or(object.At[string](rule, "spec", "action"), waap.Deny) == waap.Deny
		wafAction := object.At[object.Doc](rule, "spec", "waf_action")
		if denies && (wafAction["waf_skip_processing"] != nil || wafAction["app_firewall_detection_control"] != nil) {
			bad = append(bad, fmt.Sprintf("rule_list.rules[%d]", i))
		}
	}
	if len(bad) > 0 {
		return fault.Invalid("XC refuses DENY, which is also the action when none is given, with any waf_action but none: see %s", prose.List(bad)).
			Then(`use "waf_action": {"none": {}} to deny, or "action": "ALLOW" to relax the WAF; nothing was planned`)
	}
	return nil
}

// normalizePrefixes rewrites every IP prefix in v as XC wants it. member is the name of the
// member that holds v. For each prefix that is invalid or too wide, it adds a message to bad.
func normalizePrefixes(v any, member string, widest PrefixLimit, bad *[]string) any {
	switch v := v.(type) {
	case object.Doc:
		for key, child := range v {
			v[key] = normalizePrefixes(child, key, widest, bad)
		}
	case []any:
		for i, item := range v {
			v[i] = normalizePrefixes(item, member, widest, bad)
		}
	case string:
		if slices.Contains(prefixMembers, member) {
			prefix, err := widest.Parse(v)
			if err != nil {
				*bad = append(*bad, err.Error())
			}
			return prefix.String()
		}
	}
	return v
}
