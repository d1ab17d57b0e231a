package logs

// XC compares a filter with a whole path or user agent, and says how many records pass. A
// caller who could ask for "/reset/a", then "/reset/a3", would read a masked token off the
// totals. So such a filter is made to match only what is shown: the server first reads the
// values that it matches, and then keeps out those that it matches only by what is masked.

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// A partFilter is a caller's filter that could match by a masked part of a value.
type partFilter struct {
	field   field
	pattern pattern
	negated bool
	whole   *regexp.Regexp
	// start is set by [Source.blindQuery].
	start waap.Reading
}

// splitFilters returns the part filters, and all the others.
func (s *Source) splitFilters(filters []Filter) (parts []partFilter, others []Filter) {
	for _, filter := range filters {
		f, _ := s.field(filter.Field, "filtered", filterable) // the search reports a bad filter
		p, negated, _ := f.compare(filter.Op, filter.Value)
		callers := filter.Op != own && filter.Op != like
		if callers && p.regex && (f.isUserAgent() || (f.hasTokens() && !byWholeSegments(p.text))) {
			if whole, err := regexp.Compile("^(?s:" + p.text + ")$"); err == nil {
				parts = append(parts, partFilter{field: f, pattern: p, negated: negated, whole: whole})
				continue
			}
		}
		others = append(others, filter)
	}
	return parts, others
}

// passesOnlyByToken returns the test of whether XC found a record by something that is masked.
func (s *Source) passesOnlyByToken(filters []Filter) func(record) bool {
	parts, _ := s.splitFilters(filters)
	return func(r record) bool {
		return slices.ContainsFunc(parts, func(p partFilter) bool {
			value := r.raw(p.field.key)
			return !p.negated && p.whole.MatchString(value) && !p.whole.MatchString(p.field.shown(value))
		})
	}
}

// blindQuery returns the query to send in place of that of a scope with one namespace, or ""
// if that will do. Its gaps say what the query leaves out for safety's sake.
func (s *Source) blindQuery(ctx context.Context, reader *xc.Reader, scope Scope) (query string, gaps []Gap, err error) {
	parts, others := s.splitFilters(scope.Filters)
	scope.Filters = others
	for _, p := range parts {
		if !p.negated {
			scope = scope.with(p.pattern.matcher(p.field.key, false))
		}
	}
	blind, blinded := scope, false
	for _, p := range parts {
		var quick bool
		if p.start, quick = waap.StartReading("(?s:" + p.pattern.text + ")"); !quick {
			return "", nil, fault.Invalid("the filter on %s is too intricate to keep from masked values", p.field.name).Then("use fewer repeats and alternatives")
		}
		c, err := s.takeCensus(ctx, reader, scope, p)
		if err != nil {
			return "", nil, err
		}
		tooMany := fault.New(fault.ResponseTooLarge, "the filter on %s matches too many different values to tell which are masked", p.field.name).
			Then("narrow it, as by a longer text, one load balancer or a shorter window")
		hidden, exact := c.hiddenExpressions()
		visible, listed := c.visibleExpressions()
		switch {
		case p.negated && (!c.complete || !listed):
			return "", nil, cmp.Or(c.failure, error(tooMany))
		case p.negated && len(c.hidden) == 0:
			blind = blind.with(p.pattern.matcher(p.field.key, true))
		case p.negated:
			blind, blinded = blind.without(p.field, visible), true
		//guard:filters-fail-closed !c.complete || !exact => false && !exact
		case !c.complete || !exact:
			blind, blinded = blind.without(p.field, []string{p.field.mayBeMasked()}), true
			gaps = append(gaps, Gap{scope.Namespaces[0], s.Name + " whose " + p.field.name + " may have a masked part", cmp.Or(c.failure, error(tooMany))})
		default:
			blind, blinded = blind.without(p.field, hidden), blinded || len(hidden) > 0
		}
	}
	if blinded {
		query, _ = s.Query(others) // the survey has checked them
		query = and(query, blind.matchers...)
	}
	return query, gaps, nil
}

// without leaves out the records in which a field matches any of some expressions.
func (s Scope) without(f field, expressions []string) Scope {
	const longest = 1000 // search engines commonly take no more in one
	for len(expressions) > 0 {
		n, length := 1, len(expressions[0])
		for ; n < len(expressions) && length+len(expressions[n]) < longest; n++ {
			length += len("|") + len(expressions[n])
		}
		s, expressions = s.with(expression(strings.Join(expressions[:n], "|")).matcher(f.key, true)), expressions[n:]
	}
	return s
}
