package logs

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

const (
	// MaxValues is the most values that one filter may list.
	MaxValues = 1000

	maxFilters    = 16
	maxValueBytes = 1024
)

var (
	errNoValue   = errors.New("has no value")
	errLongValue = errors.New("has a value of over 1024 bytes")
)

var lineBreak = regexp.MustCompile(`\r?\n`)

// invalidFilter is the error for a bad filter. reason completes "the filter on path ...".
func invalidFilter(f field, reason error) error {
	return fault.Invalid("the filter on %s %v", f.name, reason).Then("correct it and call again")
}

// conditions checks filters, and turns their values into those that XC stores.
func (s *Source) conditions(filters []Filter) ([]condition, error) {
	if len(filters) > maxFilters {
		return nil, fault.Invalid("there are more than %d filters", maxFilters).Then("join values of one field with op in")
	}
	filters, err := s.inXCTerms(filters)
	if err != nil {
		return nil, err
	}
	var conditions []condition
	for _, filter := range filters {
		f, err := s.field(filter.Field, "filtered", filterable)
		if err != nil {
			return nil, err
		}
		op := filter.Op.canonical()
		if op == In || op == NotIn {
			filter.Value = lineBreak.ReplaceAllString(filter.Value, ",") // a pasted column
		}
		if err := filter.checkLiteral(f); err != nil {
			return nil, err
		}
		patterns, err := f.patterns(op, filter.Value)
		if err != nil {
			return nil, invalidFilter(f, err)
		}
		conditions = append(conditions, condition{
			field:      f,
			patterns:   patterns,
			negated:    op == Ne || op == NotIn || op == NotRegex,
			fromCaller: op != likeLogged && op != serverRegex,
		})
	}
	return conditions, nil
}

// patterns returns what a filter compares the field with.
func (f field) patterns(op Op, value string) ([]pattern, error) {
	if op == likeLogged {
		return []pattern{f.like(value)}, nil
	}
	if op == serverRegex && value != "" {
		var patterns []pattern
		for line := range strings.SplitSeq(value, "\n") {
			patterns = append(patterns, expression(line))
		}
		return patterns, nil
	}
	value = strings.TrimSpace(value)
	if value == "" {
		return nil, errNoValue
	}
	if op == In || op == NotIn {
		return f.list(value)
	}
	patterns, err := f.spellings(op, value)
	if err != nil && (op == Eq || op == Ne) && strings.Contains(value, ",") {
		return f.list(value)
	}
	return patterns, err
}

// spellings returns a pattern for each way in which a log may spell a value that a caller
// typed. A path is logged as it was sent, and a browser sends /café as /caf%C3%A9.
func (f field) spellings(op Op, value string) ([]pattern, error) {
	typed, err := f.pattern(op, value)
	escaped := notASCII.ReplaceAllStringFunc(value, url.PathEscape)
	if err != nil || escaped == value || !f.isVisitorPath() || op == Regex || op == NotRegex {
		return []pattern{typed}, err
	}
	sent, err := f.pattern(op, escaped)
	return []pattern{typed, sent}, err
}

var notASCII = regexp.MustCompile(`[^[:ascii:]]+`)

// like returns the pattern for a value that was taken from a log record. It never holds a token.
func (f field) like(value string) pattern {
	if !f.hasMasks() {
		return approximate(value)
	}
	shown := f.shown(value)
	if !strings.Contains(shown, secret.Mask) {
		return approximate(value)
	}
	if len(shown) <= alwaysFits {
		return expression(aroundMasks(shown, quote, f.anyMasked()))
	}
	beginning := shown[:alwaysFits]
	if cut := strings.LastIndex(beginning, "["); cut > alwaysFits-len(secret.Mask) {
		beginning = beginning[:cut] // half a mask would be taken for text
	}
	return expression(aroundMasks(beginning, quote, f.anyMasked()) + ".*")
}

// pattern returns the pattern for one value that a caller typed.
func (f field) pattern(op Op, value string) (pattern, error) {
	if len(value) > maxValueBytes {
		return pattern{}, errLongValue
	}
	switch op {
	case Regex, NotRegex:
		return f.matching(value)
	case Prefix:
		value = strings.TrimRight(value, "*")
	case Contains:
		value = strings.Trim(value, "*")
	case Eq, Ne:
	default:
		return pattern{}, errors.New("has an op other than eq, ne, in, not_in, prefix, contains, regex and not_regex")
	}
	if strings.ContainsFunc(value, unsendable) {
		return pattern{}, errors.New("has a quote, a backslash or an invisible character, which XC cannot be sent")
	}
	if err := f.checkShown(op, value); err != nil {
		return pattern{}, err
	}
	switch op {
	case Prefix:
		return f.beginning(value), nil
	case Contains:
		return f.part(value), nil
	default:
		return f.stored(value)
	}
}

// list returns a pattern for each of some values with commas between them.
func (f field) list(text string) ([]pattern, error) {
	values := f.splitList(text)
	if len(values) > MaxValues {
		return nil, fmt.Errorf("has more than %d values", MaxValues)
	}
	var patterns []pattern
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value == "" {
			continue
		}
		spelt, err := f.spellings(Eq, value)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, spelt...)
	}
	if len(patterns) == 0 {
		return nil, errNoValue
	}
	return patterns, nil
}

// splitList splits at commas, except those in the parentheses of a browser's user agent.
// Addresses may also have only spaces between them.
func (f field) splitList(text string) []string {
	if f.name == "src_ip" {
		return strings.Fields(strings.ReplaceAll(text, ",", " "))
	}
	var values []string
	inParentheses := false
	for piece := range strings.SplitSeq(text, ",") {
		if inParentheses {
			values[len(values)-1] += "," + piece
		} else {
			values = append(values, piece)
		}
		last := values[len(values)-1]
		inParentheses = f.isUserAgent() && len(last) <= maxValueBytes && strings.Count(last, "(") > strings.Count(last, ")")
	}
	return values
}

// stored returns the pattern for one whole value, as XC stores it.
func (f field) stored(value string) (pattern, error) {
	switch {
	case value != "*" && strings.Trim(value, "*") != value:
		return pattern{}, errors.New("has a *, which is no wildcard (use op prefix or contains)")
	case f.isUserAgent() && strings.Contains(value, secret.Mask):
		return expression(aroundMasks(value, regexp.QuoteMeta, f.anyMasked())), nil
	case f.convert == nil:
		return literal(value), nil
	}
	return f.convert(value)
}

// converted returns a value as XC stores it. It reports false unless the field converts its
// values, and this is one whole, valid value.
func (f field) converted(value string) (string, bool) {
	p, err := f.stored(value)
	return p.text, err == nil && !p.regex && f.convert != nil
}

// pathOfURL finds the path in a pasted URL, or in a path with a query.
var pathOfURL = regexp.MustCompile(`(?i)^(?:https?://[^/]+)?(/[^?]*)`)

// beginning returns the pattern for the values that start with this one.
func (f field) beginning(value string) pattern {
	m := pathOfURL.FindStringSubmatch(value)
	if m != nil && f.isVisitorPath() {
		return expression(aroundMasks(m[1], regexp.QuoteMeta, anySegment) + ".*")
	}
	if f.hasMasks() {
		return expression(aroundMasks(value, loosely, f.anyMasked()) + ".*")
	}
	if text, ok := f.converted(value); ok {
		return expression(regexp.QuoteMeta(text) + ".*")
	}
	return expression(f.withStoredPrefix(loosely(value)) + ".*")
}

// part returns the pattern for the values that hold this text, or that hold the name
// under which XC stores it.
func (f field) part(value string) pattern {
	m := pathOfURL.FindStringSubmatch(value)
	if m != nil && f.isVisitorPath() {
		value = m[1]
	}
	if f.hasMasks() {
		return expression(".*" + aroundMasks(value, loosely, f.anyMasked()) + ".*")
	}
	text, ok := f.converted(value)
	if ok && !strings.Contains(strings.ToLower(text), strings.ToLower(value)) {
		return expression(".*" + regexp.QuoteMeta(text) + ".*")
	}
	return expression(".*" + loosely(value) + ".*")
}

// withStoredPrefix lets an expression match with or without what XC puts before the field's values.
func (f field) withStoredPrefix(source string) string {
	prefix := storedPrefixes[f.name]
	if prefix == "" {
		return source
	}
	return "(" + prefix + ")?(" + source + ")"
}

// matching returns the pattern for a caller's regular expression. It must match the whole
// value, unless it is anchored at one end only: "^/api" asks for a beginning.
func (f field) matching(source string) (pattern, error) {
	if f.hasMasks() {
		source = strings.ReplaceAll(source, secret.Mask, f.anyMasked())
		if err := f.checkNoToken(source); err != nil {
			return pattern{}, err
		}
	}
	tree, err := lucene.Parse(source)
	if err != nil {
		return pattern{}, err
	}
	if tree.Op == syntax.OpConcat {
		dropAnchors(tree)
	}
	if f.isVisitorPath() && !mayMatchPath(tree) {
		return pattern{}, errors.New("must match a whole path, from its first / (for a part of one, write .*(PART).*)")
	}
	return expression(f.withStoredPrefix(tree.String())), nil
}

// mayMatchPath reports whether an expression can match a text that starts as a path does:
// with a slash, or with the asterisk of "OPTIONS *".
func mayMatchPath(tree *syntax.Regexp) bool {
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return true
	}
	seen := map[uint32]bool{}
	var startsPath func(at uint32) bool
	startsPath = func(at uint32) bool {
		if seen[at] {
			return false
		}
		seen[at] = true
		switch step := &program.Inst[at]; step.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			return startsPath(step.Out) || startsPath(step.Arg)
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			return startsPath(step.Out)
		default:
			return step.MatchRune('/') || step.MatchRune('*')
		}
	}
	return startsPath(uint32(program.Start)) //nolint:gosec // an index into a short program
}

// dropAnchors takes ^ and $ from the ends of a sequence. If it has only one of them, the
// other end is left open.
func dropAnchors(sequence *syntax.Regexp) {
	anything := &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}
	items := sequence.Sub
	last := len(items) - 1
	atStart := items[0].Op == syntax.OpBeginText
	atEnd := items[last].Op == syntax.OpEndText
	switch {
	case atStart && atEnd:
		sequence.Sub = items[1:last]
	case atStart:
		sequence.Sub = slices.Concat(items[1:], []*syntax.Regexp{anything})
	case atEnd:
		sequence.Sub = append([]*syntax.Regexp{anything}, items[:last]...)
	}
}
