package waap

import (
	"cmp"
	"fmt"
	"slices"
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
		NoSuppression     *Marker      `json:"disable_suppression"`
		NoThreatCampaigns *Marker      `json:"disable_threat_campaigns"`
		StageNew          *Marker      `json:"stage_new_signatures"`
		StageUpdated      *Marker      `json:"stage_new_and_updated_signatures"`
		Bots              *BotSettings `json:"bot_protection_setting"`
	} `json:"detection_settings"`
	Bots *BotSettings `json:"bot_protection_setting"`
	AI   *struct {
		Medium *Marker `json:"mitigate_high_medium_risk_action"`
	} `json:"enable_ai_enhancements"`
	AllowedCodes *Marker `json:"allowed_response_codes"`
}

// BotSettings are BLOCK, REPORT or IGNORE for each class of bot.
type BotSettings struct {
	Malicious  string `json:"malicious_bot_action"`
	Suspicious string `json:"suspicious_bot_action"`
}

// Blocks reports whether the firewall is in blocking mode.
func (f Firewall) Blocks() bool { return f.Blocking != nil }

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
	violations := missingFrom(theirs.Violations.Disabled, mine.Violations.Disabled)

	note(f.accuracies() < other.accuracies(), signatures, "fewer signatures, by accuracy")
	note(len(attacks) > 0, signatures+".attack_type_settings", "attack types off %q", attacks)
	note(len(violations) > 0, "detection_settings.violation_settings", "violations off %q", violations)
	note(mine.NoThreatCampaigns != nil && theirs.NoThreatCampaigns == nil, "detection_settings.disable_threat_campaigns", "threat campaigns off")
	note(mine.NoSuppression == nil && theirs.NoSuppression != nil, "detection_settings", "signatures suppressed automatically")
	note(f.staging() > other.staging(), "detection_settings", "recent signatures are staged, and do not block")
	note(!f.bots().blocksMalicious() && other.bots().blocksMalicious(), "bot_protection_setting", "malicious bots are not blocked")
	note(!f.bots().blocksSuspicious() && other.bots().blocksSuspicious(), "bot_protection_setting", "suspicious bots are not blocked")
	note(f.ai() < other.ai(), "enable_ai_enhancements", "less AI risk mitigation")
	note(f.AllowedCodes == nil && other.AllowedCodes != nil, "allow_all_response_codes", "all response codes pass")
	return found
}

func missingFrom(list, items []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(list, item) })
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

func (f Firewall) ai() int { return level(f.AI != nil, f.AI != nil && f.AI.Medium != nil) }

func (f Firewall) bots() BotSettings {
	return *cmp.Or(f.Detection.Bots, f.Bots, &BotSettings{Malicious: "BLOCK", Suspicious: "REPORT"})
}

// An omitted action is the enum's zero value, which is BLOCK.
func (b BotSettings) blocksMalicious() bool  { return cmp.Or(b.Malicious, "BLOCK") == "BLOCK" }
func (b BotSettings) blocksSuspicious() bool { return cmp.Or(b.Suspicious, "BLOCK") == "BLOCK" }
