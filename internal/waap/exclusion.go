package waap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ExclusionPolicy is the spec of a waf_exclusion_policy.
type ExclusionPolicy struct {
	Rules []Exclusion `json:"waf_exclusion_rules"`
}

// An Exclusion is a rule that relaxes the WAF for the requests in its scope.
// Only the first that matches a request applies.
type Exclusion struct {
	Rule
	Scope
	Effect
}

// An Effect is what an exclusion turns off.
type Effect struct {
	// Skip turns the whole WAF off.
	Skip    *Marker          `json:"waf_skip_processing,omitempty"`
	Control DetectionControl `json:"app_firewall_detection_control,omitzero"`
}

// DetectionControl lists the detections that an exclusion turns off.
type DetectionControl struct {
	Signatures  []Detection `json:"exclude_signature_contexts,omitempty"`
	Violations  []Detection `json:"exclude_violation_contexts,omitempty"`
	AttackTypes []Detection `json:"exclude_attack_type_contexts,omitempty"`
	Bots        []Detection `json:"exclude_bot_name_contexts,omitempty"`
}

// AnyContext is what an omitted context means.
const AnyContext = "CONTEXT_ANY"

// A Detection is one entry of a [DetectionControl] list. Each list uses one of the first
// four members.
type Detection struct {
	// SignatureID 0, or omitted, means every signature.
	SignatureID uint32 `json:"signature_id,omitempty"`
	Violation   string `json:"exclude_violation,omitempty"`
	AttackType  string `json:"exclude_attack_type,omitempty"`
	Bot         string `json:"bot_name,omitempty"`
	Context     string `json:"context,omitempty"`
	// ContextName empty means all of them; * at either end is a wildcard.
	ContextName string `json:"context_name,omitempty"`
}

// Includes reports whether excluding d also excludes other, of the same list.
func (d Detection) Includes(other Detection) bool {
	return (d.SignatureID == 0 || d.SignatureID == other.SignatureID) &&
		d.Violation == other.Violation && d.AttackType == other.AttackType && d.Bot == other.Bot &&
		d.Reaches(other.Context, other.ContextName)
}

// Reaches reports whether d applies to the named part of a request.
func (d Detection) Reaches(context, name string) bool {
	own := cmp.Or(d.Context, AnyContext)
	if own != AnyContext && own != context {
		return false
	}
	stem, anyStart := strings.CutPrefix(d.ContextName, "*")
	stem, anyEnd := strings.CutSuffix(stem, "*")
	switch {
	case stem == "", anyStart && anyEnd:
		return strings.Contains(name, stem)
	case anyStart:
		return strings.HasSuffix(name, stem)
	case anyEnd:
		return strings.HasPrefix(name, stem)
	}
	return name == stem
}

// Unplaced reports whether d lacks a context or a name, and so applies to more than one part
// of a request.
func (d Detection) Unplaced() bool {
	named := slices.Contains([]string{"CONTEXT_PARAMETER", "CONTEXT_HEADER", "CONTEXT_COOKIE"}, d.Context)
	return d.Bot == "" && (cmp.Or(d.Context, AnyContext) == AnyContext || (named && d.ContextName == ""))
}

func (d Detection) String() string {
	what := cmp.Or(d.Violation, d.AttackType, "every signature")
	switch {
	case d.Bot != "":
		return fmt.Sprintf("bot %q", d.Bot)
	case d.SignatureID != 0:
		what = fmt.Sprintf("signature %d", d.SignatureID)
	}
	where := strings.ToLower(strings.TrimPrefix(cmp.Or(d.Context, AnyContext), "CONTEXT_"))
	if d.ContextName != "" {
		return fmt.Sprintf("%s in %s %q", what, where, d.ContextName)
	}
	return what + " in " + where + " context"
}

// All returns the entries of every list.
func (c DetectionControl) All() []Detection {
	return slices.Concat(c.Signatures, c.Violations, c.AttackTypes, c.Bots)
}

// Without returns the entries of c that other does not already exclude.
func (c DetectionControl) Without(other DetectionControl) DetectionControl {
	rest := func(mine, theirs []Detection) []Detection {
		var remaining []Detection
		for _, d := range mine {
			if !slices.ContainsFunc(theirs, func(t Detection) bool { return t.Includes(d) }) {
				remaining = append(remaining, d)
			}
		}
		return remaining
	}
	return DetectionControl{
		Signatures:  rest(c.Signatures, other.Signatures),
		Violations:  rest(c.Violations, other.Violations),
		AttackTypes: rest(c.AttackTypes, other.AttackTypes),
		Bots:        rest(c.Bots, other.Bots),
	}
}

// Includes reports whether e turns off all that other does.
func (e Effect) Includes(other Effect) bool {
	if e.Skip != nil {
		return true
	}
	return other.Skip == nil && len(other.Control.Without(e.Control).All()) == 0
}

func (e Effect) relaxes() bool {
	c := e.Control
	return e.Skip != nil || len(c.Signatures)+len(c.Violations)+len(c.AttackTypes)+len(c.Bots) > 0
}

// SkipsInspection reports whether the effect skips the WAF, or excludes every signature in
// every part of a request, which leaves as good as nothing inspected.
func (e Effect) SkipsInspection() bool {
	return e.Skip != nil || slices.ContainsFunc(e.Control.Signatures, func(d Detection) bool {
		return d.SignatureID == 0 && cmp.Or(d.Context, AnyContext) == AnyContext && strings.Trim(d.ContextName, "*") == ""
	})
}
