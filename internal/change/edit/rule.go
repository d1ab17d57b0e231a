package edit

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	controlMember = "app_firewall_detection_control"
	skipMember    = "waf_skip_processing"
	expiryMember  = "expiration_timestamp"
)

// A Rule is an exclusion that has been checked, and is yet to be placed.
type Rule struct {
	waap.Exclusion
	doc object.Doc
	// named is false for a rule whose name is only a suggestion.
	named bool
}

// NewRule checks an exclusion in XC's own shape. expires may be zero.
func NewRule(given object.Doc, expires, now time.Time) (Rule, error) {
	r := Rule{doc: object.Clone(given), named: object.RuleName(given) != ""}
	tidy(r.doc)
	if !r.named {
		object.Set(r.doc, "exclusion", "metadata", "name")
	}
	if !expires.IsZero() {
		if r.doc[expiryMember] != nil {
			return r, fault.Invalid("both ttl and the rule's %s are given", expiryMember).Then("leave one out")
		}
		r.doc[expiryMember] = stamp(expires)
	}
	schema := catalog.WAFExclusionPolicy.Schema().Member("waf_exclusion_rules").Item()
	err := schema.Check(r.doc)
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
	}
	// XC's defaults are the widest choices, so the diff spells them out.
	if r.AnyDomain() {
		choose(schema, r.doc, "any_domain", object.Doc{})
	}
	if r.PathPrefix+r.PathRegex == "" {
		choose(schema, r.doc, "any_path", object.Doc{})
	}
	return r, nil
}

var digits = regexp.MustCompile(`^[1-9]\d*$`)

// tidy forgives the spellings that logs and people use, where XC wants another.
func tidy(rule object.Doc) {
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
		if id := strings.TrimSpace(object.At[string](entry, "signature_id")); digits.MatchString(id) {
			object.At[object.Doc](entry)["signature_id"] = json.Number(id)
		}
	}
}

// RuleFor returns the narrowest rule that lets a request through. XC has no exact
// path, so it covers every longer one too.
func RuleFor(request waap.Request, tripped waap.Control, description string, expires, now time.Time) (Rule, error) {
	e := waap.Exclusion{
		Scope:  waap.Scope{Domain: request.Domain, PathPrefix: request.Path, Methods: []string{request.Method}},
		Effect: waap.Effect{Control: tripped},
	}
	e.Metadata.Description = description
	return NewRule(docOf(e), expires, now)
}

func docOf(v any) (doc object.Doc) {
	_ = object.Convert(v, &doc) // a struct always is an object
	return doc
}
