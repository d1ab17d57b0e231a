package query

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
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

	// like is Eq for a value that an attacker chose: see [Like].
	like Op = "\x00like"
)

// spellings are the other names of an Op, XC's among them.
var spellings = map[Op]Op{"": Eq, "=": Eq, "==": Eq, "!=": Ne, "neq": Ne, "=~": Regex, "!~": NotRegex}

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

// LoadBalancer returns the one HTTP load balancer that the filter asks for, if any.
func (f Filter) LoadBalancer() (string, bool) {
	name := loadBalancer(strings.ToLower(f.Value))
	return name, (f.Field == "load_balancer" || f.Field == "vh_name") && cmp.Or(spellings[f.Op], f.Op) == Eq && !strings.HasPrefix(name, generated)
}

// Query returns the XC query for the records that pass every filter.
func (s *Source) Query(filters []Filter) (string, error) {
	if len(filters) > maxFilters {
		return "", fault.Invalid("there are more than %d filters", maxFilters).Then("join values of one field with op in")
	}
	matchers := make([]string, len(filters))
	for i, filter := range filters {
		f, err := s.field(filter.Field, "filtered", filterable)
		if err != nil {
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

func (f field) compare(op Op, value string) (p pattern, negated bool, err error) {
	if op == like {
		return approximate(value), false, nil
	}
	op, value = Op(strings.ToLower(string(op))), strings.TrimSpace(value)
	if known, ok := spellings[op]; ok {
		op = known
	}
	switch {
	case value == "":
		return p, false, errors.New("has no value")
	case len(value) > maxValueBytes:
		return p, false, errors.New("has a value of over 1024 bytes")
	case strings.ContainsFunc(value, unsafe):
		return p, false, errors.New("has a quote, a backslash or an invisible character, which XC cannot be sent (with op regex, write [.] for a dot and . for any of these)")
	}
	switch op {
	case Eq, Ne:
		p, err = f.stored(value)
	case In, NotIn:
		p, err = f.anyOf(strings.Split(value, ","))
	case Prefix:
		p = expression(quote(f.beginning(value)) + ".*")
	case Contains:
		p = expression(".*" + quote(value) + ".*")
	case Regex, NotRegex:
		if _, bad := regexp.Compile(value); bad != nil {
			err = errors.New("is not a valid regular expression")
		}
		p = expression(value)
	default:
		err = errors.New("has an op other than eq, ne, in, not_in, prefix, contains, regex and not_regex")
	}
	return p, op == Ne || op == NotIn || op == NotRegex, err
}

func (f field) stored(value string) (pattern, error) {
	if f.pattern == nil {
		return literal(value), nil
	}
	return f.pattern(value)
}

// beginning returns the start of a value as XC stores it, if a part of one can
// be converted.
func (f field) beginning(value string) string {
	if p, err := f.stored(value); err == nil && !p.regex {
		return p.text
	}
	return value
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

// unsafe reports whether r could end a value early. XC does not say how to escape
// one, so none is ever sent.
func unsafe(r rune) bool { return r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }

// A pattern is the right-hand side of a matcher.
type pattern struct {
	text  string
	regex bool
}

func literal(text string) pattern    { return pattern{text, false} }
func expression(text string) pattern { return pattern{text, true} }

func approximate(value string) pattern {
	switch {
	case len(value) > maxValueBytes:
		return expression(quote(value[:maxValueBytes/4]) + ".*")
	case strings.ContainsFunc(value, unsafe):
		return expression(quote(value))
	}
	return literal(value)
}

func (p pattern) expression() string {
	if p.regex {
		return p.text
	}
	return quote(p.text)
}

func (p pattern) matcher(key string, negated bool) string {
	operator := "="
	switch {
	case p.regex && negated:
		operator = "!~"
	case p.regex:
		operator = "=~"
	case negated:
		operator = "!="
	}
	return key + operator + `"` + p.text + `"`
}

// quote returns an expression for text that has no backslash, and means the same
// in RE2 and in Lucene, either of which XC may use.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == utf8.RuneError:
			b.WriteString(".?")
		case unsafe(r) || strings.ContainsRune("[]^", r):
			b.WriteByte('.')
		case strings.ContainsRune(".+*?()|{}$#@&<>~", r):
			b.WriteString("[" + string(r) + "]")
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
