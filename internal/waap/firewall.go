package waap

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Firewall is the spec of an app_firewall.
type Firewall struct {
	// Blocking is the only sign that it blocks: absent means monitoring.
	Blocking  *Marker `json:"blocking"`
	Detection struct {
		Signatures struct {
			OnlyHigh    *Marker `json:"only_high_accuracy_signatures"`
			DownToLow   *Marker `json:"high_medium_low_accuracy_signatures"`
			AttackTypes struct {
				Disabled []string `json:"disabled_attack_types"`
			} `json:"attack_type_settings"`
		} `json:"signature_selection_setting"`
		Violations struct {
			Disabled []string `json:"disabled_violation_types"`
		} `json:"violation_settings"`
		// Checks is what XC enforces. Violations is the older way to turn some off.
		Checks []struct {
			Name    string `json:"name"`
			Enabled bool   `json:"enabled"`
			Default string `json:"enabled_by_default"`
		} `json:"violations_view"`
		NoSuppression     *Marker      `json:"disable_suppression"`
		NoThreatCampaigns *Marker      `json:"disable_threat_campaigns"`
		StageNew          *Staging     `json:"stage_new_signatures"`
		StageUpdated      *Staging     `json:"stage_new_and_updated_signatures"`
		Bots              *BotSettings `json:"bot_protection_setting"`
	} `json:"detection_settings"`
	Bots *BotSettings `json:"bot_protection_setting"`
	AI   *struct {
		Medium *Marker `json:"mitigate_high_medium_risk_action"`
	} `json:"enable_ai_enhancements"`
	AllowedCodes *struct {
		Codes []int `json:"response_code"`
	} `json:"allowed_response_codes"`
	NoMasking     *Marker `json:"disable_anonymization"`
	CustomMasking any     `json:"custom_anonymization"`
}

// Staging is how long a recent signature only reports.
type Staging struct {
	Days int `json:"staging_period"`
}

// BotSettings are BLOCK, REPORT or IGNORE for each class of bot.
type BotSettings struct {
	Malicious  string `json:"malicious_bot_action"`
	Suspicious string `json:"suspicious_bot_action"`
	Good       string `json:"good_bot_action"`
}

// Blocks reports whether the firewall is in blocking mode.
func (f Firewall) Blocks() bool { return f.Blocking != nil }

func (f *Firewall) compile(*compiler) any { return f }

// A Weakness is one way in which a firewall stops less than another.
type Weakness struct {
	// Path is the setting, from the spec.
	Path string
	What string
}

// WeakerThan lists what other detects and f does not, whatever their modes. The
// zero Firewall has XC's default detection.
func (f Firewall) WeakerThan(other Firewall) []Weakness {
	var found []Weakness
	note := func(weaker bool, path, format string, args ...any) {
		if weaker {
			found = append(found, Weakness{path, fmt.Sprintf(format, args...)})
		}
	}
	const signatures = "detection_settings.signature_selection_setting"
	mine, theirs := f.Detection, other.Detection
	attacks := missingFrom(theirs.Signatures.AttackTypes.Disabled, mine.Signatures.AttackTypes.Disabled)
	violations, violationsAt := f.violationsOffBeyond(other)

	note(f.accuracies() < other.accuracies(), signatures, "fewer signatures, by accuracy")
	note(len(attacks) > 0, signatures+".attack_type_settings", "attack types off %q", attacks)
	note(len(violations) > 0, violationsAt, "violations off %q", violations)
	note(mine.NoThreatCampaigns != nil && theirs.NoThreatCampaigns == nil, "detection_settings.disable_threat_campaigns", "threat campaigns off")
	note(mine.NoSuppression == nil && theirs.NoSuppression != nil, "detection_settings", "signatures suppressed automatically")
	note(f.staging() > other.staging(), "detection_settings", "recent signatures are staged, and do not block")
	note(other.staging() > 0 && f.stagingDays() > other.stagingDays(), "detection_settings", "recent signatures are staged for longer")
	note(f.passesBots(other, BotSettings.blocksMalicious), "bot_protection_setting", "malicious bots are not blocked")
	note(f.passesBots(other, BotSettings.blocksSuspicious), "bot_protection_setting", "suspicious bots are not blocked")
	note(f.passesBots(other, BotSettings.reports), "bot_protection_setting", "malicious or suspicious bots are ignored")
	note(f.ai() < other.ai(), "enable_ai_enhancements", "less AI risk mitigation")
	note(f.AllowedCodes == nil && other.AllowedCodes != nil, "allow_all_response_codes", "all response codes pass")
	if f.AllowedCodes != nil && other.AllowedCodes != nil {
		codes := missingFrom(other.AllowedCodes.Codes, f.AllowedCodes.Codes)
		note(len(codes) > 0, "allowed_response_codes", "more response codes pass %v", codes)
	}
	return found
}

// checks reports whether the firewall looks for a violation, and whether it says so
// itself rather than leaving it to F5's default.
func (f Firewall) checks(violation string) (on, stated bool) {
	for _, check := range f.Detection.Checks {
		if check.Name == violation {
			return check.Enabled, true
		}
	}
	off := slices.Contains(f.Detection.Violations.Disabled, violation)
	return !off, off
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
		on, stated := f.checks(name)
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

func missingFrom[T comparable](list, items []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(list, item) })
}

// level returns how many steps up a scale of two a setting stands.
func level(first, second bool) int {
	switch {
	case second:
		return 2
	case first:
		return 1
	}
	return 0
}

func (f Firewall) accuracies() int {
	return level(f.Detection.Signatures.OnlyHigh == nil, f.Detection.Signatures.DownToLow != nil)
}

func (f Firewall) staging() int {
	return level(f.Detection.StageNew != nil, f.Detection.StageUpdated != nil)
}

func (f Firewall) stagingDays() int {
	return cmp.Or(f.Detection.StageUpdated, f.Detection.StageNew, &Staging{}).Days
}

func (f Firewall) ai() int { return level(f.AI != nil, f.AI != nil && f.AI.Medium != nil) }

// bots returns the settings that may apply. A spec has two places for them, and F5
// does not say which wins.
func (f Firewall) bots() []BotSettings {
	defaults := &BotSettings{Malicious: "BLOCK", Suspicious: "REPORT", Good: "REPORT"}
	return []BotSettings{*cmp.Or(f.Detection.Bots, f.Bots, defaults), *cmp.Or(f.Bots, f.Detection.Bots, defaults)}
}

// passesBots reports whether f may pass a class of bot that other may block.
func (f Firewall) passesBots(other Firewall, blocks func(BotSettings) bool) bool {
	mine, theirs := f.bots(), other.bots()
	return !slices.Equal(mine, theirs) && slices.ContainsFunc(theirs, blocks) && slices.ContainsFunc(mine, func(b BotSettings) bool { return !blocks(b) })
}

// An omitted action is the enum's zero value, which is BLOCK.
func (b BotSettings) blocksMalicious() bool  { return cmp.Or(b.Malicious, "BLOCK") == "BLOCK" }
func (b BotSettings) blocksSuspicious() bool { return cmp.Or(b.Suspicious, "BLOCK") == "BLOCK" }

func (b BotSettings) reports() bool { return b.Malicious != "IGNORE" && b.Suspicious != "IGNORE" }

// weighed are the settings that the comparisons understand, and those that only
// say what a blocked client sees.
var weighed = strings.Fields(`blocking monitoring use_loadbalancer_setting default_detection_settings detection_settings
	signature_selection_setting default_violation_settings violation_settings violations_view enable_suppression disable_suppression
	enable_threat_campaigns disable_threat_campaigns disable_staging stage_new_signatures stage_new_and_updated_signatures
	default_bot_setting bot_protection_setting disable_ai_enhancements enable_ai_enhancements allow_all_response_codes
	allowed_response_codes default_anonymization custom_anonymization disable_anonymization use_default_blocking_page blocking_page`)

// Unweighed returns the settings in which two firewalls' specs differ, and of which
// nothing here can say which is the stronger.
func Unweighed(a, b object.Doc) []string {
	var names []string
	for _, path := range [][]string{nil, {"detection_settings"}} {
		a, b := object.At[object.Doc](a, path...), object.At[object.Doc](b, path...)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
			if !slices.Contains(weighed, name) && !reflect.DeepEqual(a[name], b[name]) && (!object.Unset(a[name]) || !object.Unset(b[name])) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
