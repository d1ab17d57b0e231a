package summary

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const control = "app_firewall_detection_control"

func (t *telling) exclusions(before, after object.Doc) {
	exclude := func(rule any, what []string) {
		for _, one := range what {
			t.say("Makes the WAF ignore", one, "for "+scope(rule)+" in", t.lifetime(rule))
		}
	}
	restore := func(rule any, what []string) {
		for _, one := range what {
			t.say("Removes the exclusion of", one, "for "+scope(rule)+" from", "")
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
	for _, path := range [][]string{{"waf_exclusion_rules"}, {"waf_exclusion", "waf_exclusion_inline_rules", "rules"}} {
		t.rules(list, takeList(before, path...), takeList(after, path...))
	}
}

func orNothing(what []string) []string {
	if len(what) == 0 {
		return []string{"nothing"}
	}
	return what
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}

// ignored returns each thing that an exclusion turns off.
func ignored(rule any) []string {
	if object.At[any](rule, "waf_skip_processing") != nil {
		return []string{"EVERYTHING"}
	}
	var all []string
	for _, list := range [][3]string{
		{"exclude_signature_contexts", "signature_id", "signature"}, {"exclude_violation_contexts", "exclude_violation", "violation"},
		{"exclude_attack_type_contexts", "exclude_attack_type", "attack type"}, {"exclude_bot_name_contexts", "bot_name", "bot"},
	} {
		member, key, noun := list[0], list[1], list[2]
		for _, entry := range object.At[[]any](rule, control, member) {
			what := "EVERY " + noun
			if id := object.At[any](entry, key); noun == "bot" {
				all = append(all, "bot "+diff.Quote(id))
				continue
			} else if names := texts(id); len(names) > 0 {
				what = noun + " " + names[0]
			}
			all = append(all, what+" "+part(entry))
		}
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
		if literal, whole := re.LiteralPrefix(); whole && pattern == "^"+regexp.QuoteMeta(literal)+"$" {
			return diff.Quote(literal)
		}
	}
	return "paths matching " + diff.Quote(pattern)
}
