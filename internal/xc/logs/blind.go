package logs

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// maxListing is the most bytes of values that a query lists in place of a filter.
const maxListing = 16 << 10

// A partFilter is a caller's filter on a part of a value that may be partly masked. It is
// to match what is shown, or its totals would answer "is there an xyz in the token?".
type partFilter struct {
	field   field
	pattern pattern
	negated bool
	whole   *regexp.Regexp
}

// splitFilters returns the part filters, and all the others.
func (s *Source) splitFilters(filters []Filter) (parts []partFilter, others []Filter) {
	for _, filter := range filters {
		f, _ := s.field(filter.Field, "filtered", filterable) // the search reports a bad filter
		if (f.hasTokens() || f.name == "user_agent") && slices.Contains([]Op{Prefix, Contains, Regex, NotRegex}, filter.Op.plain()) {
			p, negated, _ := f.compare(filter.Op, filter.Value)
			if whole, err := regexp.Compile("^(?s:" + p.text + ")$"); err == nil {
				parts = append(parts, partFilter{f, p, negated, whole})
				continue
			}
		}
		others = append(others, filter)
	}
	return parts, others
}

// shown returns a value with its masks, and otherwise whole.
func (p partFilter) shown(value string) string {
	if p.field.hasTokens() {
		return sanitize.Path(value)
	}
	return sanitize.Paths(sanitize.Secrets(withoutQueries(value)))
}

// expression returns the one for all values that are shown as this.
func (p partFilter) expression(shown string) string {
	if p.field.hasTokens() {
		return withoutTokens(shown, quote)
	}
	return strings.Join(prose.Each(strings.Split(shown, secret.Mask), quote), ".*")
}

// passesOnlyByToken returns the test of whether XC found a record by something that is masked.
func (s *Source) passesOnlyByToken(filters []Filter) func(record) bool {
	parts, _ := s.splitFilters(filters)
	return func(r record) bool {
		return slices.ContainsFunc(parts, func(p partFilter) bool {
			value := r.raw(p.field.key)
			return !p.negated && p.whole.MatchString(value) && !p.whole.MatchString(p.shown(value))
		})
	}
}

// blindQuery returns the query to send in place of the scope's own, or "" if that will do.
// It first asks which values each part filter matches. If it matches any only by what is
// masked, the query lists the others instead.
func (s *Source) blindQuery(ctx context.Context, reader *xc.Reader, scope Scope) string {
	parts, others := s.splitFilters(scope.Filters)
	if len(parts) == 0 {
		return ""
	}
	scope.Filters = others
	for _, p := range parts {
		if !p.negated {
			scope.matchers = append(slices.Clip(scope.matchers), p.pattern.matcher(p.field.key, false))
		}
	}
	query, _ := s.Query(others) // the survey has checked them
	query, blinded := and(query, scope.matchers...), false
	for _, p := range parts {
		matching := scope
		if p.negated {
			matching.matchers = append(slices.Clip(scope.matchers), p.pattern.matcher(p.field.key, false))
		}
		values, complete := s.shownValues(ctx, reader, matching, p)
		visible := slices.DeleteFunc(slices.Clone(values), func(shown string) bool { return !p.whole.MatchString(shown) })
		listing := strings.Join(append(prose.Each(visible, p.expression), noValue), "|")
		if complete && len(visible) < len(values) && len(listing) <= maxListing {
			query, blinded = and(query, expression(listing).matcher(p.field.key, p.negated)), true
		} else if p.negated {
			query = and(query, p.pattern.matcher(p.field.key, true))
		}
	}
	if !blinded {
		return ""
	}
	return query
}

// noValue keeps a listing from being empty.
const noValue = "no-such-value"

// shownValues returns the different values that a filter's field has in a scope, and
// whether those are all.
func (s *Source) shownValues(ctx context.Context, reader *xc.Reader, scope Scope, p partFilter) (values []string, complete bool) {
	if !groupable(p.field) {
		found, err := Log[string]{s, func(r record) string { return p.shown(r.raw(p.field.key)) }}.Read(ctx, reader, scope, PageSize)
		return slices.Compact(slices.Sorted(slices.Values(found.Records))), err == nil && len(found.Gaps) == 0 && !found.Sampled()
	}
	counts, err := s.Count(ctx, reader, scope, Breakdown{By: []string{p.field.name}})
	counted := 0
	for _, g := range counts.Groups[p.field.name] {
		values, counted = append(values, string(g.Value)), counted+g.Count
	}
	return values, err == nil && len(counts.Gaps) == 0 && counted >= counts.Total
}
