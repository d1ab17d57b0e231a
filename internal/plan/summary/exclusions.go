package summary

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const control = "app_firewall_detection_control"

func (t *telling) exclusions(before, after object.Doc) {
	exclude := func(rule any, what []detection) {
		for _, one := range what {
			t.say("Makes the WAF ignore", one.what, one.where+"for "+scope(rule)+" in", t.lifetime(rule))
		}
	}
	restore := func(rule any, what []detection) {
		for _, one := range what {
			t.say("Removes the exclusion of", one.what, one.where+"for "+scope(rule)+" from", "")
		}
	}
	list := ruleList{
		noun:    "exclusion",
		added:   func(rule any) { exclude(rule, orNothing(ignored(rule))) },
		removed: func(rule any) { restore(rule, orNothing(ignored(rule))) },
		changed: func(was, is any) bool {
			gained, lost := without(ignored(is), ignored(was)), without(ignored(was), ignored(is))
			exclude(is, gained)
			restore(was, lost)
			return len(gained)+len(lost) > 0 && scope(was) == scope(is) && t.lifetime(was) == t.lifetime(is)
		},
	}
	for _, find := range []func(object.Doc) []any{
		func(spec object.Doc) []any { return takeList(spec, "waf_exclusion_rules") },
		func(spec object.Doc) []any {
			return takeList(spec, "waf_exclusion", "waf_exclusion_inline_rules", "rules")
		},
	} {
		was, is := find(before), find(after)
		ownWas, jointsWas := splitJoints(was)
		ownIs, jointsIs := splitJoints(is)
		if object.Equal(ownWas, ownIs) {
			t.rules(list, was, is)
			continue
		}
		// What a joint rule excludes is said of the rules that it repeats.
		if t.rules(list, ownWas, ownIs); !object.Equal(jointsWas, jointsIs) {
			t.say("Updates", "the joint rules", "in", ", so that exclusions which overlap all apply")
		}
	}
}

func splitJoints(rules []any) (own, joints []any) {
	for _, rule := range rules {
		if strings.HasPrefix(object.RuleName(rule), waap.JointName) {
			joints = append(joints, rule)
		} else {
			own = append(own, rule)
		}
	}
	return own, joints
}

func orNothing(what []detection) []detection {
	if len(what) == 0 {
		return []detection{{what: "nothing"}}
	}
	return what
}

func without[T comparable](list, others []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(others, item) })
}

// A detection is one thing that an exclusion turns off. where is empty, or ends with a space.
type detection struct{ what, where string }

func ignored(rule any) []detection {
	if object.At[any](rule, "waf_skip_processing") != nil {
		return []detection{{what: "EVERYTHING"}}
	}
	var all []detection
	for _, list := range []struct{ member, key, noun string }{
		{"exclude_signature_contexts", "signature_id", "signature"},
		{"exclude_violation_contexts", "exclude_violation", "violation"},
		{"exclude_attack_type_contexts", "exclude_attack_type", "attack type"},
	} {
		for _, entry := range object.At[[]any](rule, control, list.member) {
			what := "EVERY " + list.noun
			if names := texts(object.At[any](entry, list.key)); len(names) > 0 {
				what = list.noun + " " + names[0]
			}
			all = append(all, detection{what, part(entry) + " "})
		}
	}
	for _, entry := range object.At[[]any](rule, control, "exclude_bot_name_contexts") {
		all = append(all, detection{what: "bot " + diff.Quote(object.At[string](entry, "bot_name"))})
	}
	return all
}

// part says where in a request a detection is ignored.
func part(entry any) string {
	context := strings.ToLower(strings.TrimPrefix(object.At[string](entry, "context"), "CONTEXT_"))
	switch name := object.At[string](entry, "context_name"); {
	case context == "" || context == "any":
		return "anywhere"
	case name != "":
		return "in " + context + " " + diff.Quote(name)
	case slices.Contains([]string{"parameter", "header", "cookie"}, context):
		return "in any " + context
	}
	return "in the " + context
}

// scope says which requests a rule is for.
func scope(rule any) string {
	domain := "any domain"
	if exact := cmp.Or(object.At[string](rule, "exact_value"), object.At[string](rule, "specific_domain")); exact != "" {
		domain = diff.Quote(exact)
	} else if suffix := object.At[string](rule, "suffix_value"); suffix != "" {
		domain = "domains ending in " + diff.Quote(suffix)
	}
	methods := texts(object.At[any](rule, "methods"), object.At[any](rule, "api_endpoint_method", "methods"))
	if len(methods) == 0 || slices.Contains(methods, "ANY") {
		methods = []string{"requests to"}
	} else if object.At[bool](rule, "api_endpoint_method", "invert_matcher") {
		methods[0] = "methods other than " + methods[0]
	}
	return prose.List(methods) + " " + paths(rule) + " on " + domain
}

func paths(rule any) string {
	prefix, pattern := cmp.Or(object.At[string](rule, "path_prefix"), object.At[string](rule, "base_path")), object.At[string](rule, "path_regex")
	switch endpoint := object.At[string](rule, "api_endpoint_path"); {
	case endpoint != "":
		return diff.Quote(endpoint)
	case prefix != "" && prefix != "/":
		return "paths starting " + diff.Quote(prefix)
	case pattern == "":
		return "any path"
	}
	if re, err := regexp.Compile(strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$")); err == nil {
		if literal, whole := re.LiteralPrefix(); whole && pattern == waap.ExactPath(literal) {
			return diff.Quote(literal)
		}
	}
	return "paths matching " + diff.Quote(pattern)
}
