package logs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

// People filter on what a result has shown them. So each member that a record prints
// is a field, or is refused with the filter that comes closest.

// aliases are other names for fields, most of them as records print them.
var aliases = map[string]string{
	"ip": "src_ip", "client_ip": "src_ip", "host": "domain", "as": "asn",
	"signature": "signature_id", "signatures": "signature_id", "violations": "violation",
	"attack_types": "attack_type", "signatures.attack_type": "attack_type", "violations.attack_type": "attack_type",
	"threat_campaigns": "threat_campaign", "policies": "policy", "policies.policy": "policy",
	"bot.name": "bot", "bot.class": "bot_class",
}

// notFilters are printed members that are selected by a tool's arguments and not by a filter. Each has its advice.
var notFilters = map[string]string{
	"time": "give start and end instead", "started": "give start and end instead", "namespace": "give the argument namespace instead",
}

// insteadOf says what to use in place of a name that is no usable field.
func (s *Source) insteadOf(name string, usable func(field) bool) string {
	names := s.names(usable)
	parent, _, _ := strings.Cut(name, ".")
	sibling := cmp.Or(aliases[parent], parent)
	switch {
	case notFilters[name] != "":
		return notFilters[name]
	case slices.Contains(names, sibling):
		return "use " + sibling + " instead"
	case name == outcomeField && slices.Contains(names, "action"):
		return "use action instead"
	}
	return "use one of " + strings.Join(names, ", ")
}

// outcomeField is no field of XC's. This server works it out from action and recommended_action.
const outcomeField = "outcome"

// outcomeFilters returns the filters in XC's own fields for one on an event's outcome.
func outcomeFilters(f Filter) ([]Filter, error) {
	outcome := Outcome(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(f.Value)), " ", "_"))
	op := f.Op.canonical()
	switch {
	case outcome == Blocked && (op == Eq || op == Ne):
		return []Filter{{"action", op, block}}, nil
	case outcome == WouldBlock && op == Eq:
		return []Filter{{"action", Ne, block}, Is("recommended_action", block)}, nil
	}
	return nil, fault.Invalid("XC can filter by outcome only for eq blocked, ne blocked and eq would_block").
		Then("filter with field action, op ne and value block, and read each event's outcome")
}

// inXCTerms replaces each filter on an event's outcome with filters on XC's own fields.
func (s *Source) inXCTerms(filters []Filter) ([]Filter, error) {
	var all []Filter
	for _, f := range filters {
		equivalent := []Filter{f}
		if s == Events.Source && strings.EqualFold(strings.TrimSpace(f.Field), outcomeField) {
			var err error
			equivalent, err = outcomeFilters(f)
			if err != nil {
				return nil, err
			}
		}
		all = append(all, equivalent...)
	}
	return all, nil
}

// invisible matches an invisible character as a result prints it, such as <U+200B>.
var invisible = regexp.MustCompile(`<U\+[0-9A-F]{4,6}>`)

// omission is what a result prints in place of a secret, an invisible character or a long tail.
var omission = regexp.MustCompile(regexp.QuoteMeta(secret.Mask) + "|" + invisible.String() + `|\.\.\.\[\d+ more characters\]$`)

// checkLiteral refuses a printed value that is not the one which XC holds, or that
// cannot be sent. Either would match nothing.
func (f Filter) checkLiteral(on field) error {
	op := f.Op.canonical()
	value := strings.TrimSpace(f.Value)
	if op == likeLogged || op == serverRegex || op == Regex || op == NotRegex || len(value) > maxValueBytes {
		return nil
	}
	unmasked := value
	if on.hasMasks() {
		unmasked = strings.ReplaceAll(value, secret.Mask, "") // there it stands for any text
	}
	var why string
	switch {
	case omission.MatchString(unmasked):
		why = "a part that a result masked or left out"
	case strings.ContainsFunc(value, unsendable):
		why = "a quote, a backslash or an invisible character, which XC cannot be sent"
	default:
		return nil
	}
	write := quote
	if on.hasMasks() {
		write = quoteWords
	}
	pieces := omission.Split(invisible.ReplaceAllString(value, "\x00"), -1)
	equivalent := strings.Join(prose.Each(pieces, write), ".*")
	instead := Regex
	switch op {
	case Ne, NotIn:
		instead = NotRegex
	case Prefix:
		equivalent += ".*"
	case Contains:
		equivalent = ".*" + equivalent + ".*"
	default:
	}
	if translated, err := lucene.Translate(equivalent); err == nil {
		equivalent = translated.Text // which has no backslash for a caller to escape
	}
	return fault.Invalid("the filter on %s has %s", on.name, why).Then("use op %s with value %s", instead, equivalent)
}
