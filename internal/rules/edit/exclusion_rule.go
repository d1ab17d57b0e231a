package edit

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	controlMember = "app_firewall_detection_control"
	skipMember    = "waf_skip_processing"
)

// A Rule is an exclusion that has been checked, and is yet to be placed.
type Rule struct {
	waap.Exclusion
	doc object.Doc
	// stem is set for a rule that may take any unused name which starts with it.
	stem     string
	warnings []string
}

func ruleSchema() *catalog.Schema {
	return catalog.WAFExclusionPolicy.Schema().Member("waf_exclusion_rules").Item()
}

// NewRule checks an exclusion in XC's own shape. reason and expires may be zero.
func NewRule(given object.Doc, reason string, expires, now time.Time) (Rule, error) {
	r := Rule{doc: object.Clone(given)}
	for _, member := range []string{"path_prefix", "path_regex"} {
		if err := refuseURL("the rule's "+member, object.At[string](given, member)); err != nil {
			return r, err
		}
	}
	named := object.RuleName(given) != ""
	normalizeSpelling(r.doc)
	if !named {
		object.Set(r.doc, "exclusion", "metadata", "name")
	}
	if !expires.IsZero() {
		if r.doc[rules.ExpiryMember] != nil {
			return r, fault.Invalid("both ttl and the rule's %s are given", rules.ExpiryMember).Then("leave one out")
		}
		r.doc[rules.ExpiryMember] = rfc3339(expires)
	}
	if err := cmp.Or(r.describe(reason), r.dropTokens()); err != nil {
		return r, err
	}
	err := ruleSchema().Check(r.doc)
	if err == nil {
		err = object.Convert(r.doc, &r.Exclusion)
	}
	switch {
	case err != nil:
		return r, fault.Invalid("rule: %v", err).Then("give load_balancer and a rule that XC's schema allows")
	case r.Skip == nil && len(r.Control.All()) == 0:
		return r, fault.Invalid("the rule excludes nothing, and would only hide later rules").Then("list signatures in %s.exclude_signature_contexts", controlMember)
	case !r.Live(now):
		return r, fault.Invalid("the rule is disabled, or has already expired").Then("give one that would apply")
	case joint.IsName(r.Name()):
		return r, fault.Invalid("names that start with %s are reserved for joint rules", joint.NamePrefix).Then("choose another name, or leave it out")
	}
	writeDefaults(r.doc, r.Scope)
	r.warnOfSurprisingScope()
	if !named {
		pathWords := strings.Trim(characterClass.ReplaceAllString(r.PathPrefix+r.PathRegex, ""), "^/$.*+")
		r.stem = "exclude-" + cmp.Or(pathWords, r.Domain)
	}
	return r, nil
}

// writeDefaults writes XC's defaults, which are the widest choices, so that the diff shows them.
func writeDefaults(rule object.Doc, scope waap.Scope) {
	if scope.AnyDomain() {
		choose(ruleSchema(), rule, "any_domain", object.Doc{})
	}
	if scope.PathPrefix+scope.PathRegex == "" {
		choose(ruleSchema(), rule, "any_path", object.Doc{})
	}
}

// describe writes the rule's description: the reason, what it had, and the note that it is additive.
func (r *Rule) describe(reason string) error {
	own := strings.TrimSuffix(object.At[string](r.doc, "metadata", "description"), joint.AdditiveNote)
	var sentences []string
	for _, text := range []string{reason, own, joint.AdditiveNote} {
		text = strings.Join(strings.Fields(sanitize.Paths(text)), " ")
		// A plan that holds the text of a masked secret would be refused, as copied from a tool's result.
		text = strings.ReplaceAll(text, secret.Mask, "*")
		if text != "" {
			sentences = append(sentences, strings.TrimSuffix(text, ".")+".")
		}
	}
	description := strings.Join(sentences, " ")
	over := utf8.RuneCountInString(description) - joint.MaxDescription
	if over > 0 {
		return fault.Invalid("the reason is too long for a rule's description").Then("shorten it by %d characters", over)
	}
	object.Set(r.doc, description, "metadata", "description")
	return nil
}

// dropTokens puts a pattern in place of each token in the rule's path.
func (r *Rule) dropTokens() error {
	given := waap.Scope{PathPrefix: object.At[string](r.doc, "path_prefix"), PathRegex: object.At[string](r.doc, "path_regex")}
	scope, err := WithoutTokens(given)
	if err == nil && scope.PathRegex != given.PathRegex {
		if given.PathRegex == "" {
			delete(r.doc, "path_prefix")
		}
		r.doc["path_regex"] = scope.PathRegex
		r.warnings = append(r.warnings, "A token is never copied into a rule, so the path has a pattern in its place, which any other token fits too.")
	}
	return err
}

// warnOfSurprisingScope points out where a rule means more, or less, than it seems to.
func (r *Rule) warnOfSurprisingScope() {
	if strings.ContainsAny(r.PathPrefix, "*?") {
		r.warnings = append(r.warnings, "A path prefix is literal: * is no wildcard in it, and a path has no query.")
	}
	if r.DependsOnAnchoring() {
		r.warnings = append(r.warnings, "F5 does not say whether an expression must match the whole path: without ^ and $, this one may match any path that contains it.")
	}
	if slices.ContainsFunc(r.Control.All(), waap.Detection.Unplaced) {
		r.warnings = append(r.warnings, "An entry with no context applies to the whole request, and one with no context_name to every parameter, header or cookie.")
	}
}

var characterClass = regexp.MustCompile(`\[[^]]*]`)

// forDomain returns the rule for one of its domains.
func (r Rule) forDomain(domain string) Rule {
	r.Domain = domain
	r.Suffix = ""
	r.stem = cmp.Or(r.stem, r.Name())
	r.doc = object.Clone(r.doc)
	choose(ruleSchema(), r.doc, "exact_value", domain)
	r.warnings = append(slices.Clip(r.warnings), "Other load balancers use the same policy, so this one gets a rule for each of its own domains.")
	return r
}

var digits = regexp.MustCompile(`^[1-9]\d*$`)

// normalizeSpelling rewrites the spellings that logs and people use as XC wants them.
func normalizeSpelling(rule object.Doc) {
	for _, member := range []string{"exact_value", "suffix_value"} {
		if domain, ok := rule[member].(string); ok {
			rule[member] = strings.ToLower(strings.TrimSpace(domain))
		}
	}
	methods := object.At[[]any](rule, "methods")
	for i, method := range methods {
		if method, ok := method.(string); ok {
			methods[i] = strings.ToUpper(strings.TrimSpace(method))
		}
	}
	for _, entry := range object.At[[]any](rule, controlMember, "exclude_signature_contexts") {
		id := strings.TrimSpace(object.At[string](entry, "signature_id"))
		if digits.MatchString(id) {
			object.At[object.Doc](entry)["signature_id"] = json.Number(id)
		}
	}
}

// RuleFor returns the rule that excludes some detections for the requests in a scope.
func RuleFor(scope waap.Scope, detections waap.DetectionControl, reason string, expires, now time.Time) (Rule, error) {
	return NewRule(toDoc(waap.Exclusion{Scope: scope, Effect: waap.Effect{Control: detections}}), reason, expires, now)
}

func toDoc(v any) (doc object.Doc) {
	_ = object.Convert(v, &doc) // a struct always is an object
	return doc
}
