package waap

import (
	"cmp"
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
		// Checks says of each violation whether XC looks for it. For one that it lists, it overrides
		// Violations, which is the older way to turn some off.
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

// looksForViolation reports whether the firewall looks for a violation, and whether it says so
// itself rather than leaving it to F5's default.
func (f Firewall) looksForViolation(violation string) (on, stated bool) {
	for _, check := range f.Detection.Checks {
		if check.Name == violation {
			return check.Enabled, true
		}
	}
	if slices.Contains(f.Detection.Violations.Disabled, violation) {
		return false, true
	}
	return true, false
}

// level numbers the three steps of a setting: 0 for the lowest, 1 for the middle and 2 for the
// highest.
func level(atMiddle, atHighest bool) int {
	switch {
	case atHighest:
		return 2
	case atMiddle:
		return 1
	}
	return 0
}

// accuracyLevel is 0 for only high accuracy, 1 for medium too, and 2 for low too.
func (f Firewall) accuracyLevel() int {
	return level(f.Detection.Signatures.OnlyHigh == nil, f.Detection.Signatures.DownToLow != nil)
}

// stagingLevel is 0 for none, 1 for new signatures, and 2 for updated ones too.
func (f Firewall) stagingLevel() int {
	return level(f.Detection.StageNew != nil, f.Detection.StageUpdated != nil)
}

func (f Firewall) stagingDays() int {
	return cmp.Or(f.Detection.StageUpdated, f.Detection.StageNew, &Staging{}).Days
}

// aiLevel is 0 for no mitigation by AI, 1 for high risk, and 2 for medium risk too.
func (f Firewall) aiLevel() int { return level(f.AI != nil, f.AI != nil && f.AI.Medium != nil) }

// bots returns the settings that may apply. A spec has two places for them, and F5
// does not say which wins.
func (f Firewall) bots() []BotSettings {
	defaults := &BotSettings{Malicious: "BLOCK", Suspicious: "REPORT", Good: "REPORT"}
	return []BotSettings{*cmp.Or(f.Detection.Bots, f.Bots, defaults), *cmp.Or(f.Bots, f.Detection.Bots, defaults)}
}

// An omitted action is the enum's zero value, which is BLOCK.
func (b BotSettings) blocksMalicious() bool  { return cmp.Or(b.Malicious, "BLOCK") == "BLOCK" }
func (b BotSettings) blocksSuspicious() bool { return cmp.Or(b.Suspicious, "BLOCK") == "BLOCK" }

func (b BotSettings) reports() bool { return b.Malicious != "IGNORE" && b.Suspicious != "IGNORE" }
