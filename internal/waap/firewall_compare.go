package waap

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Weakness is one way in which a firewall stops less than another.
type Weakness struct {
	// Path is the setting's path in the spec.
	Path string
	What string
}

// WeakerThan lists what other detects and f does not, whatever their modes. The
// zero Firewall has XC's default detection.
func (f Firewall) WeakerThan(other Firewall) []Weakness {
	var found []Weakness
	addIf := func(weaker bool, path, format string, args ...any) {
		if weaker {
			found = append(found, Weakness{path, fmt.Sprintf(format, args...)})
		}
	}
	const signatures = "detection_settings.signature_selection_setting"
	mine := f.Detection
	theirs := other.Detection
	attacks := missingFrom(theirs.Signatures.AttackTypes.Disabled, mine.Signatures.AttackTypes.Disabled)
	violations, violationsAt := f.violationsOffBeyond(other)

	addIf(f.accuracyLevel() < other.accuracyLevel(), signatures, "fewer signatures, by accuracy")
	addIf(len(attacks) > 0, signatures+".attack_type_settings", "attack types off %q", attacks)
	addIf(len(violations) > 0, violationsAt, "violations off %q", violations)
	addIf(mine.NoThreatCampaigns != nil && theirs.NoThreatCampaigns == nil, "detection_settings.disable_threat_campaigns", "threat campaigns off")
	addIf(mine.NoSuppression == nil && theirs.NoSuppression != nil, "detection_settings", "signatures suppressed automatically")
	addIf(f.stagingLevel() > other.stagingLevel(), "detection_settings", "recent signatures are staged, and do not block")
	addIf(other.stagingLevel() > 0 && f.stagingDays() > other.stagingDays(), "detection_settings", "recent signatures are staged for longer")
	addIf(f.passesBots(other, BotSettings.blocksMalicious), "bot_protection_setting", "malicious bots are not blocked")
	addIf(f.passesBots(other, BotSettings.blocksSuspicious), "bot_protection_setting", "suspicious bots are not blocked")
	addIf(f.passesBots(other, BotSettings.reports), "bot_protection_setting", "malicious or suspicious bots are ignored")
	addIf(f.aiLevel() < other.aiLevel(), "enable_ai_enhancements", "less AI risk mitigation")
	addIf(f.AllowedCodes == nil && other.AllowedCodes != nil, "allow_all_response_codes", "all response codes pass")
	if f.AllowedCodes != nil && other.AllowedCodes != nil {
		codes := missingFrom(other.AllowedCodes.Codes, f.AllowedCodes.Codes)
		addIf(len(codes) > 0, "allowed_response_codes", "more response codes pass %v", codes)
	}
	return found
}

// violationsOffBeyond returns the violations that other looks for and f does not, and
// the setting that turns them off. F5 leaves some off by default, and says so beside each.
func (f Firewall) violationsOffBeyond(other Firewall) (names []string, path string) {
	path = "detection_settings.violation_settings"
	if len(f.Detection.Checks) > 0 {
		path = "detection_settings.violations_view"
	}
	candidates := slices.Clone(f.Detection.Violations.Disabled)
	offByDefault := map[string]bool{}
	for _, check := range slices.Concat(f.Detection.Checks, other.Detection.Checks) {
		candidates = append(candidates, check.Name)
		if strings.EqualFold(check.Default, "no") || strings.EqualFold(check.Default, "false") {
			offByDefault[check.Name] = true
		}
	}
	looksFor := func(f Firewall, name string) bool {
		on, stated := f.looksForViolation(name)
		return on && (stated || !offByDefault[name])
	}
	for _, name := range candidates {
		if looksFor(other, name) && !looksFor(f, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, path
}

// MayMaskLessThan reports whether f may log a value that other masks.
func (f Firewall) MayMaskLessThan(other Firewall) bool {
	return other.NoMasking == nil && (f.NoMasking != nil || !reflect.DeepEqual(f.CustomMasking, other.CustomMasking))
}

// missingFrom returns the items that a list lacks.
func missingFrom[T comparable](list, items []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(list, item) })
}

// passesBots reports whether f may let through a class of bot that other may block.
func (f Firewall) passesBots(other Firewall, blocks func(BotSettings) bool) bool {
	mine := f.bots()
	theirs := other.bots()
	passes := func(b BotSettings) bool { return !blocks(b) }
	return !slices.Equal(mine, theirs) && slices.ContainsFunc(theirs, blocks) && slices.ContainsFunc(mine, passes)
}

// comparedSettings are the settings that the comparisons understand, and those that only
// say what a blocked client sees.
var comparedSettings = strings.Fields(`blocking monitoring use_loadbalancer_setting default_detection_settings detection_settings
	signature_selection_setting default_violation_settings violation_settings violations_view enable_suppression disable_suppression
	enable_threat_campaigns disable_threat_campaigns disable_staging stage_new_signatures stage_new_and_updated_signatures
	default_bot_setting bot_protection_setting disable_ai_enhancements enable_ai_enhancements allow_all_response_codes
	allowed_response_codes default_anonymization custom_anonymization disable_anonymization use_default_blocking_page blocking_page`)

// IncomparableSettings returns the settings in which two firewalls' specs differ, and of which
// nothing here can say which is the stronger.
func IncomparableSettings(first, second object.Doc) []string {
	var names []string
	for _, path := range [][]string{nil, {"detection_settings"}} {
		a := object.At[object.Doc](first, path...)
		b := object.At[object.Doc](second, path...)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
			bothUnset := object.Unset(a[name]) && object.Unset(b[name])
			if !slices.Contains(comparedSettings, name) && !bothUnset && !reflect.DeepEqual(a[name], b[name]) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
