package logs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

// maxQueries bounds the queries into which one set of filters is split.
const maxQueries = 32

// A matcher is one comparison of a query, such as src_ip!="192.0.2.1".
type matcher struct {
	key string
	// value is an exact value or, if regex is set, an expression from package lucene.
	value   string
	regex   bool
	negated bool
}

func (m matcher) String() string {
	operator := "="
	switch {
	case m.regex && m.negated:
		operator = "!~"
	case m.regex:
		operator = "=~"
	case m.negated:
		operator = "!="
	}
	return m.key + operator + `"` + m.value + `"`
}

// A query selects the records that pass all of its matchers.
type query []matcher

func (q query) String() string {
	return "{" + strings.Join(prose.Each(q, matcher.String), ", ") + "}"
}

func (q query) and(more ...matcher) query { return slices.Concat(q, more) }

// on returns the matchers of one key.
func (q query) on(key string) query {
	return slices.DeleteFunc(slices.Clone(q), func(m matcher) bool { return m.key != key })
}

// describe shows the queries that together answer one question.
func describe(queries []query) string {
	const maxShown = 2
	text := strings.Join(prose.Each(queries[:min(len(queries), maxShown)], query.String), " or ")
	if len(queries) > maxShown {
		text += " or " + strconv.Itoa(len(queries)-maxShown) + " more"
	}
	return text
}

// A condition is a filter that has been checked. A record passes if its field matches one of
// the patterns or, if the condition is negated, none of them.
type condition struct {
	field    field
	patterns []pattern
	negated  bool
	// fromCaller says that the filter has an [Op] that a tool's caller can give, and not one of the two
	// that are for the server alone. Such a filter is sent exactly or not at all.
	fromCaller bool
}

// matchers returns as few matchers as XC needs for the patterns, none of them negated.
func (c condition) matchers() ([]matcher, error) {
	if len(c.patterns) == 1 && !c.patterns[0].regex && c.field.key != forwardedKey {
		return []matcher{{key: c.field.key, value: c.patterns[0].text}}, nil
	}
	alternatives := prose.Each(c.patterns, c.alternative)
	slices.Sort(alternatives)
	packed, err := c.field.pack(slices.Compact(alternatives))
	if err != nil {
		return nil, invalidFilter(c.field, err)
	}
	var matchers []matcher
	for _, e := range packed {
		if e.MatchesMore && c.fromCaller {
			return nil, fault.Invalid("the filter on %s has a quote, a backslash, a ^ or an invisible character, which XC cannot be sent in an expression", c.field.name).
				Then("use op %s with value %s", c.regexOp(), e.Text)
		}
		matchers = append(matchers, matcher{key: c.field.key, value: e.Text, regex: true})
	}
	return matchers, nil
}

// pack returns the expressions for a field that has any of the alternatives.
func (f field) pack(alternatives []string) ([]lucene.Expression, error) {
	if f.key == forwardedKey {
		return lucene.PackBetween("(.*[, ])?", alternatives, "(,.*)?")
	}
	return lucene.Pack(alternatives)
}

// alternative returns a pattern as a part of an expression. A value out of a record may be of
// any length, and must not make a search fail, so a long one is matched by its beginning.
func (c condition) alternative(p pattern) string {
	if !c.fromCaller && !p.regex && len(p.text) > alwaysFits {
		return startingWith(p.text)
	}
	return p.expression()
}

// regexOp returns the op with which an expression would take the condition's place.
func (c condition) regexOp() Op {
	if c.negated {
		return NotRegex
	}
	return Regex
}

// split returns queries that together select the condition's records. No record is in two
// of them, so their totals add up.
func (c condition) split() ([]query, error) {
	matchers, err := c.matchers()
	if err != nil {
		return nil, err
	}
	if c.negated {
		return []query{noneOf(matchers)}, nil
	}
	// A record has one address, but several signatures, and two expressions may overlap.
	mayOverlap := c.field.holdsSeveral() || c.field.key == forwardedKey || slices.ContainsFunc(c.patterns, func(p pattern) bool { return p.regex })
	queries := make([]query, len(matchers))
	for i, m := range matchers {
		queries[i] = query{m}
		if mayOverlap {
			queries[i] = queries[i].and(noneOf(matchers[:i])...)
		}
	}
	return queries, nil
}

func noneOf(matchers []matcher) query {
	negated := slices.Clone(matchers)
	for i := range negated {
		negated[i].negated = true
	}
	return negated
}

// queriesFor returns the queries that together select the records which pass every
// condition. No record is in two of them. There is one, unless a list is long.
func queriesFor(conditions []condition) ([]query, error) {
	queries := []query{nil}
	for _, c := range conditions {
		choices, err := c.split()
		if err != nil {
			return nil, err
		}
		if len(queries)*len(choices) > maxQueries {
			return nil, fault.Invalid("the filters' lists are too long to send in %d queries", maxQueries).Then("list fewer values of %s in each call", c.field.name)
		}
		var combined []query
		for _, q := range queries {
			for _, choice := range choices {
				combined = append(combined, q.and(choice...))
			}
		}
		queries = combined
	}
	return queries, nil
}

// queries checks filters, and returns [queriesFor] them.
func (s *Source) queries(filters []Filter) ([]query, error) {
	conditions, err := s.conditions(filters)
	if err != nil {
		return nil, err
	}
	return queriesFor(conditions)
}

// Query returns what XC is asked for the records that pass every filter, as a result shows it.
func (s *Source) Query(filters []Filter) (string, error) {
	queries, err := s.queries(filters)
	return describe(queries), err
}

// Fits reports whether a filter is valid and takes one query. A longer list works too, in several.
func (s *Source) Fits(filter Filter) bool {
	queries, err := s.queries([]Filter{filter})
	return err == nil && len(queries) == 1
}

// Takes is [Source.Fits] for a filter that lists values, when records will be counted by each of
// them. The list must also have at most 50 values, so that XC returns a count for every one.
func (s *Source) Takes(filter Filter) bool {
	const shortList = MaxGroups / 2
	return strings.Count(filter.Value, ",") < shortList && s.Fits(filter)
}

// recheck returns the test of whether a record that XC returned matches a query's
// expressions. F5 does not say that one must match the whole value. If it need not, a
// search for 10.1.2.0/24 also finds 110.1.2.3.
func (q query) recheck() func(record) bool {
	type check struct {
		key   string
		whole *regexp.Regexp
	}
	var checks []check
	for _, m := range q {
		if m.regex && !m.negated {
			checks = append(checks, check{m.key, regexp.MustCompile("^(?s:" + m.value + ")$")}) // package lucene has parsed it
		}
	}
	return func(r record) bool {
		for _, c := range checks {
			value := r.raw(c.key)
			if value != "" && !c.whole.MatchString(value) {
				return false
			}
		}
		return true
	}
}
