package logs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	maxFilters      = 16
	maxValueBytes   = 1024
	maxAlternatives = 50
)

// An Op is how a filter compares.
type Op string

// The comparisons. In and NotIn take values with commas between them.
const (
	Eq       Op = "eq"
	Ne       Op = "ne"
	In       Op = "in"
	NotIn    Op = "not_in"
	Prefix   Op = "prefix"
	Contains Op = "contains"
	Regex    Op = "regex"
	NotRegex Op = "not_regex"

	// These two are not UTF-8, so no caller's JSON can name them.

	// like is Eq for a value that an attacker chose: see [Like].
	like Op = "\xfflike"
	// own is Regex for an expression that the server wrote itself.
	own Op = "\xffown"
)

// spellings are the other names of an Op, XC's among them.
var spellings = map[Op]Op{
	"": Eq, "=": Eq, "==": Eq, "equals": Eq, "is": Eq, "!=": Ne, "neq": Ne, "not_equals": Ne,
	"not in": NotIn, "starts_with": Prefix, "=~": Regex, "!~": NotRegex,
}

// plain returns the Op that op spells.
func (op Op) plain() Op {
	if op == like || op == own {
		return op
	}
	op = Op(strings.ToLower(string(op)))
	return cmp.Or(spellings[op], op)
}

// A Filter is one condition on a record.
type Filter struct {
	Field string
	Op    Op
	Value string
}

// Is returns the filter for a field that has this value. For src_ip, that may be
// an IPv4 prefix, and for status a class such as 5xx.
func Is(field, value string) Filter { return Filter{field, Eq, value} }

// AnyOf returns the filter for a field that has one of these values.
func AnyOf(field string, values ...string) Filter {
	return Filter{field, In, strings.Join(values, ",")}
}

// Like is [Is] for a value out of a record, which is never refused. Where the
// value cannot be written in a query, the filter matches a little more.
func Like(field, value string) Filter { return Filter{field, like, value} }

// StartsWith returns the filter for a field that has one of these beginnings.
func StartsWith(field string, beginnings ...string) Filter {
	return Filter{field, own, strings.Join(prose.Each(beginnings, func(b string) string { return quote(b) + ".*" }), "|")}
}

// PathsUnder returns the filter for the paths that have one of these beginnings once they
// are normalised and decoded. The logs hold a path as it was sent, so it also takes those
// that are spelled in a roundabout way, whatever they come to.
func PathsUnder(beginnings ...string) Filter {
	const (
		needlessEscape = "%(2[d-fD-F]|3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[fF]|7[eE])"
		dotSegment     = "/([.]|%2[eE]){1,2}/"
	)
	longest := 0
	f := StartsWith("path", prose.Each(beginnings, func(b string) string {
		b = neverEscaped.FindString(b[:min(len(b), 200)])
		longest = max(longest, len(b))
		return b
	})...)
	f.Value += fmt.Sprintf("|.{0,%d}(//|%s).*|.*%s.*", longest, needlessEscape, dotSegment)
	return f
}

// neverEscaped matches as much of a path's beginning as a browser sends as it is.
var neverEscaped = regexp.MustCompile(`^[\w/.~-]*`)

// LoadBalancers returns the HTTP load balancers that the filter asks for by name.
func (f Filter) LoadBalancers() (names []string) {
	if op := f.Op.plain(); (f.Field != "load_balancer" && f.Field != "vh_name") || (op != Eq && op != In) {
		return nil
	}
	for value := range strings.SplitSeq(strings.ToLower(f.Value), ",") {
		if name := loadBalancer(strings.TrimSpace(value)); name != "" && !strings.HasPrefix(name, generated) {
			names = append(names, name)
		}
	}
	return names
}

// Query returns the XC query for the records that pass every filter.
func (s *Source) Query(filters []Filter) (string, error) {
	if len(filters) > maxFilters {
		return "", fault.Invalid("there are more than %d filters", maxFilters).Then("join values of one field with op in")
	}
	filters, err := s.inXCTerms(filters)
	if err != nil {
		return "", err
	}
	matchers := make([]string, len(filters))
	for i, filter := range filters {
		f, err := s.field(filter.Field, "filtered", filterable)
		if err != nil {
			return "", err
		}
		if err := filter.checkLiteral(f); err != nil {
			return "", err
		}
		p, negated, err := f.compare(filter.Op, filter.Value)
		if err != nil {
			return "", fault.Invalid("the filter on %s %v", f.name, err).Then("correct it and call again")
		}
		matchers[i] = p.matcher(f.key, negated)
	}
	return "{" + strings.Join(matchers, ", ") + "}", nil
}

// recheck returns the test of whether a record that XC returned passes the filters'
// expressions. XC does not say that one must match a whole value, and if it need
// not, a search for 10.1.2.0/24 also finds 110.1.2.3.
func (s *Source) recheck(filters []Filter) func(record) bool {
	var tests []func(record) bool
	for _, filter := range filters {
		f, _ := s.field(filter.Field, "filtered", filterable) // the search reports a bad filter
		p, negated, _ := f.compare(filter.Op, filter.Value)
		if whole, err := regexp.Compile("^(?s:" + p.text + ")$"); err == nil && p.regex && !negated {
			tests = append(tests, func(r record) bool { return r.raw(f.key) == "" || whole.MatchString(r.raw(f.key)) })
		}
	}
	return func(r record) bool {
		return !slices.ContainsFunc(tests, func(passes func(record) bool) bool { return !passes(r) })
	}
}

func (f field) compare(op Op, value string) (p pattern, negated bool, err error) {
	if op == like {
		if f.hasTokens() && wholePath(value).regex && len(value) <= maxValueBytes {
			return wholePath(value), false, nil
		}
		return approximate(value), false, nil
	}
	op, value = op.plain(), strings.TrimSpace(value)
	switch {
	case value == "":
		return p, false, errors.New("has no value")
	case len(value) > maxValueBytes:
		return p, false, errors.New("has a value of over 1024 bytes")
	case strings.ContainsFunc(value, unsafe):
		return p, false, errors.New("has a quote, a backslash or an invisible character, which XC cannot be sent (write [.] for a dot and . for any of these)")
	case f.hasTokens() && op != Regex && op != NotRegex && op != own && unquotable(value) > maxUnknown:
		return p, false, errSpells
	case f.hasMasks() && (op == Prefix || op == Contains):
		if err := f.checkShown(op, strings.Trim(value, "*")); err != nil {
			return p, false, err
		}
	}
	switch op {
	case Eq, Ne:
		if p, err = f.stored(value); err != nil && strings.Contains(value, ",") {
			p, err = f.anyOf(f.values(value))
		}
	case In, NotIn:
		p, err = f.anyOf(f.values(value))
	case Prefix:
		p = f.beginning(strings.TrimRight(value, "*"))
	case Contains:
		p = f.part(strings.Trim(value, "*"))
	case Regex, NotRegex:
		if f.hasMasks() {
			value = strings.ReplaceAll(value, secret.Mask, f.withAnySecret(secret.Mask))
		}
		if p, err = f.whole(value); err == nil && f.hasMasks() {
			//guard:filter-guesses checkGuesses(p.text) => nil
			err = checkGuesses(p.text)
		}
	case own:
		p = expression(value)
	default:
		err = errors.New("has an op other than eq, ne, in, not_in, prefix, contains, regex and not_regex")
	}
	return p, op == Ne || op == NotIn || op == NotRegex, err
}

func (f field) stored(value string) (pattern, error) {
	if f.hasMasks() {
		if err := f.checkShown(Eq, value); err != nil {
			return pattern{}, err
		}
	}
	switch {
	case value != "*" && strings.Trim(value, "*") != value:
		return pattern{}, errors.New("has a *, which is no wildcard (use op prefix or contains)")
	case f.isUserAgent() && strings.Contains(value, secret.Mask):
		return expression(f.withAnySecret(value)), nil
	case f.pattern == nil:
		return literal(value), nil
	}
	return f.pattern(value)
}

// converted returns a value as XC stores it, if it is a whole one of a field that has a form.
func (f field) converted(value string) (string, bool) {
	p, err := f.stored(value)
	return p.text, err == nil && !p.regex && f.pattern != nil
}

// beginning returns the pattern for the values that start with this one.
func (f field) beginning(value string) pattern {
	if f.hasTokens() {
		return pathPrefix(value)
	} else if f.isUserAgent() {
		return expression(aroundMasks(value, loosely, ".+") + ".*")
	}
	if text, ok := f.converted(value); ok {
		return expression(quote(text) + ".*")
	}
	return expression(f.afterLead(loosely(value)) + ".*")
}

// part returns the pattern for the values that hold this piece, or a whole one that XC
// stores under another name.
func (f field) part(value string) pattern {
	if f.hasTokens() {
		return pathContaining(value)
	} else if f.isUserAgent() {
		return expression(".*" + aroundMasks(value, loosely, ".+") + ".*")
	}
	if text, ok := f.converted(value); ok && !strings.Contains(strings.ToLower(text), strings.ToLower(value)) {
		return expression(".*" + quote(text) + ".*")
	}
	return expression(".*" + loosely(value) + ".*")
}

func (f field) afterLead(expression string) string {
	if lead := leads[f.name]; lead != "" {
		return "(" + lead + ")?(" + expression + ")"
	}
	return expression
}

var class = regexp.MustCompile(`\[[^\]]*\]`)

// whole returns a caller's expression as one for a whole value, without the anchors
// that XC may take for characters.
func (f field) whole(value string) (pattern, error) {
	value, starts := strings.CutPrefix(value, "^")
	value, ends := strings.CutSuffix(value, "$")
	switch _, err := regexp.Compile(value); {
	case err != nil:
		return pattern{}, errors.New("is not a valid regular expression")
	case strings.ContainsAny(class.ReplaceAllString(value, ""), "^$"):
		return pattern{}, errors.New("has a ^ or $ inside it (an expression matches the whole value, so write .* for the rest)")
	case starts && !ends:
		value = "(" + value + ").*"
	case ends && !starts:
		value = ".*(" + value + ")"
	}
	return expression(f.afterLead(value)), nil
}

func (f field) anyOf(values []string) (pattern, error) {
	if len(values) > maxAlternatives {
		return pattern{}, errors.New("has more than 50 values")
	}
	var last pattern
	var alternatives []string
	for _, value := range values {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		var err error
		if last, err = f.stored(value); err != nil {
			return pattern{}, err
		} else if f.isUserAgent() && len(values) > 1 && unquotable(value) > maxUnknown {
			return pattern{}, errSpells
		}
		alternatives = append(alternatives, last.expression())
	}
	switch len(alternatives) {
	case 0:
		return pattern{}, errors.New("has no value")
	case 1:
		return last, nil
	}
	return expression(strings.Join(alternatives, "|")), nil
}
