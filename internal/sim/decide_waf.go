package sim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Mode is how a request is inspected.
type Mode string

// The modes.
const (
	NoFirewall Mode = "none"    // there is none, it is disabled, or the route turns it off
	Skipped    Mode = "skipped" // for a trusted client, or by a policy rule or an exclusion
	Monitoring Mode = "monitoring"
	Blocking   Mode = "blocking"
)

// The states of a signature or violation in an event. Only an enabled one blocks.
const (
	Enabled        = "Enabled"
	AutoSuppressed = "AutoSuppressed" // F5 judged it a false positive
	Suppressed     = "Suppressed"     // by an exclusion; F5 does not publish the word
	Staged         = "Staging"        // the signature is new, and only reports; this word is not published either
)

// Inspection is what the WAF makes of a request.
type Inspection struct {
	Mode       Mode
	Firewall   string      // namespace/name
	Exclusion  string      // the name of the exclusion rule that applies
	Signatures []Signature // those that the firewall looks for, each with its state
	Violations []Violation // likewise
	BotAction  string      // BLOCK or REPORT, if a bot is noticed
}

// WouldBlock reports whether a firewall in blocking mode stops the request.
func (i Inspection) WouldBlock() bool {
	return i.BotAction == "BLOCK" ||
		slices.ContainsFunc(i.Signatures, func(s Signature) bool { return s.State == Enabled }) ||
		slices.ContainsFunc(i.Violations, func(v Violation) bool { return v.State == Enabled })
}

// Blocks reports whether the firewall stops the request.
func (i Inspection) Blocks() bool { return i.Mode == Blocking && i.WouldBlock() }

func (i Inspection) raisesEvent() bool {
	return len(i.Signatures)+len(i.Violations) > 0 || i.BotAction != ""
}

func (x *exchange) inspect(r route) Inspection {
	firewall := x.follow(x.lb, catalog.AppFirewall, x.lb.spec["app_firewall"])
	if r.firewall != nil {
		firewall = x.follow(r.owner, catalog.AppFirewall, r.firewall)
	}
	if firewall == nil || r.wafOff {
		return Inspection{Mode: NoFirewall}
	}
	rule := x.exclusion(r)
	found := Inspection{Mode: Monitoring, Firewall: firewall.namespace + "/" + firewall.name, Exclusion: nameOf(rule)}
	switch {
	case x.skips["WAF"] || has(rule, "waf_skip_processing"):
		found.Mode = Skipped
		return found
	case has(firewall.spec, "blocking"):
		found.Mode = Blocking
	}
	x.detectionControls = append(x.detectionControls, at[Doc](rule, "app_firewall_detection_control"))
	settings := at[Doc](firewall.spec, "detection_settings")
	for _, s := range x.Signatures {
		s = s.withDefaults()
		if looksForSignature(settings, s) {
			s.State = x.signatureState(settings, s)
			found.Signatures = append(found.Signatures, s)
		}
	}
	for _, v := range x.Violations {
		v = v.withDefaults()
		if looksForViolation(settings, v) {
			if x.excludes("violation", "exclude_violation", v.Context, v.Name) || x.excludesAttackType(v.Context, v.AttackType) {
				v.State = Suppressed
			}
			found.Violations = append(found.Violations, v)
		}
	}
	found.BotAction = x.botAction(firewall.spec)
	return found
}

// exclusion returns the first rule that matches, which is the only one to apply.
func (x *exchange) exclusion(r route) any {
	for _, rule := range x.exclusionRules(r) {
		switch {
		case !x.fitsExclusion(rule): // try the next
		case x.inForce(rule):
			return rule
		case x.assume.InactiveExclusionsMatch:
			return nil
		}
	}
	return nil
}

// exclusionRules returns the rules to try, in order. A route's own policy replaces all of the
// load balancer's rules.
func (x *exchange) exclusionRules(r route) []any {
	rulesOf := func(owner *object, ref any) []any {
		if policy := x.follow(owner, catalog.WAFExclusionPolicy, ref); policy != nil {
			return at[[]any](policy.spec, "waf_exclusion_rules")
		}
		return nil
	}
	if r.exclusions != nil {
		return rulesOf(r.owner, r.exclusions)
	}
	older := at[[]any](x.lb.spec, "waf_exclusion_rules")
	inline := at[[]any](x.lb.spec, "waf_exclusion", "waf_exclusion_inline_rules", "rules")
	shared := rulesOf(x.lb, at[any](x.lb.spec, "waf_exclusion", "waf_exclusion_policy"))
	if x.assume.OlderExclusionsFirst {
		return slices.Concat(older, inline, shared)
	}
	return slices.Concat(inline, shared, older)
}

func (x *exchange) fitsExclusion(rule any) bool {
	exact := at[string](rule, "exact_value")
	suffix := strings.ToLower(at[string](rule, "suffix_value"))
	regex := at[string](rule, "path_regex")
	return (exact == "" || strings.EqualFold(exact, x.host)) &&
		(suffix == "" || strings.HasSuffix("."+x.host, "."+strings.TrimPrefix(suffix, "."))) &&
		strings.HasPrefix(x.decodedPath, at[string](rule, "path_prefix")) &&
		(regex == "" || x.fitsRegex(regex, x.decodedPath, x.assume.AnchoredRegex)) &&
		x.hasMethod(values(rule, "methods"))
}

func looksForSignature(settings Doc, s Signature) bool {
	selection := at[Doc](settings, "signature_selection_setting")
	switch {
	case slices.Contains(values(selection, "attack_type_settings.disabled_attack_types"), s.AttackType):
		return false
	case has(selection, "only_high_accuracy_signatures"):
		return s.Accuracy == "high_accuracy"
	case has(selection, "high_medium_low_accuracy_signatures"):
		return true
	}
	return s.Accuracy != "low_accuracy" // the default is high and medium
}

func (x *exchange) signatureState(settings Doc, s Signature) string {
	switch {
	case x.excludesSignature(s), x.excludesAttackType(s.Context, s.AttackType):
		return Suppressed
	case s.New && stagesSignatures(settings):
		return Staged
	case s.State == AutoSuppressed && has(settings, "disable_suppression"):
		return Enabled
	}
	return s.State
}

func stagesSignatures(settings Doc) bool {
	return has(settings, "stage_new_signatures") || has(settings, "stage_new_and_updated_signatures")
}

// looksForViolation goes by the deprecated violation_settings only for a violation that violations_view does not list.
func looksForViolation(settings Doc, v Violation) bool {
	for _, entry := range at[[]any](settings, "violations_view") {
		if at[string](entry, "name") == v.Name {
			return at[bool](entry, "enabled")
		}
	}
	return !slices.Contains(values(settings, "violation_settings.disabled_violation_types"), v.Name)
}

// botAction returns what the firewall does to a bot. By default it blocks a malicious one, and
// reports any other.
func (x *exchange) botAction(firewall Doc) string {
	excluded := slices.ContainsFunc(x.detectionControls, func(control Doc) bool {
		return slices.Contains(values(control, "exclude_bot_name_contexts.bot_name"), x.Bot.Name)
	})
	member := x.Bot.Class + "_bot_action"
	action := cmp.Or(at[string](firewall, "detection_settings", "bot_protection_setting", member), at[string](firewall, "bot_protection_setting", member))
	switch {
	case x.Bot.Class == "" || excluded || action == "IGNORE":
		return ""
	case x.Bot.Class == "malicious":
		return cmp.Or(action, "BLOCK")
	}
	return cmp.Or(action, "REPORT")
}

func (x *exchange) excludesSignature(s Signature) bool {
	const everySignature = "0" // an entry without an ID means the same
	return x.excludes("signature", "signature_id", s.Context, s.ID, everySignature, "")
}

func (x *exchange) excludesAttackType(context, attackType string) bool {
	return x.excludes("attack_type", "exclude_attack_type", context, attackType)
}

// excludes reports whether an entry of exclude_<list>_contexts has one of the values in member, and covers the context.
func (x *exchange) excludes(list, member, context string, anyOf ...string) bool {
	for _, control := range x.detectionControls {
		for _, entry := range at[[]any](control, "exclude_"+list+"_contexts") {
			if slices.Contains(anyOf, strings.Join(values(entry, member), "")) && coversContext(entry, context) {
				return true
			}
		}
	}
	return false
}

// coversContext compares an exclusion's entry with an event's context, such as "parameter (q)".
func coversContext(entry any, context string) bool {
	kind, name, _ := strings.Cut(strings.TrimSuffix(context, ")"), " (")
	kind = "CONTEXT_" + strings.ToUpper(kind)
	if want := cmp.Or(at[string](entry, "context"), "CONTEXT_ANY"); want != kind {
		return want == "CONTEXT_ANY"
	}
	pattern := at[string](entry, "context_name")
	switch kind {
	case "CONTEXT_HEADER":
		return fitsWildcard(strings.ToLower(pattern), strings.ToLower(name))
	case "CONTEXT_PARAMETER", "CONTEXT_COOKIE":
		return fitsWildcard(pattern, name)
	}
	return true
}

// fitsWildcard matches a name. A star at either end of the pattern stands for any text, and an
// empty pattern matches every name.
func fitsWildcard(pattern, name string) bool {
	core, anyStart := strings.CutPrefix(pattern, "*")
	core, anyEnd := strings.CutSuffix(core, "*")
	switch {
	case core == "" || (anyStart && anyEnd):
		return strings.Contains(name, core)
	case anyStart:
		return strings.HasSuffix(name, core)
	case anyEnd:
		return strings.HasPrefix(name, core)
	}
	return name == core
}
