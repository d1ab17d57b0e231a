package logs

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	// maxListing is the most bytes of values that a query lists in place of a filter.
	maxListing = 16 << 10
	// maxRounds is how often XC is asked for the values that are not yet listed.
	maxRounds = 5
)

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
// It first asks which values each part filter matches. Unless none is matched only by what
// is masked, the query lists the others.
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
		l, err := s.listShown(ctx, reader, scope, p)
		if err != nil {
			return "", l.gaps, err
		}
		gaps = append(gaps, l.gaps...)
		if l.cutShort {
			tooMany := fault.New(fault.ResponseTooLarge, "the filter on %s matches too many different values to tell which are masked", p.field.name).
				Then("narrow it, as by a longer text, one load balancer or a shorter window")
			if p.negated { // the records that were not listed would pass it
				return "", nil, tooMany
			}
			gaps = append(gaps, Gap{What: "some " + s.Name, Err: tooMany})
		}
		//guard:filters-fail-closed l.cutShort || => false ||
		if l.cutShort || l.hidesSome || len(l.gaps) > 0 {
			blind, blinded = blind.with(l.matcher(p.negated)), true
		} else if p.negated {
			blind = blind.with(p.pattern.matcher(p.field.key, true))
		}
	}
	if blinded {
		query, _ = s.Query(others) // the survey has checked them
		query = and(query, blind.matchers...)
	}
	return query, gaps, nil
}

// A listing is the values in which a part filter matches what is shown.
type listing struct {
	partFilter
	// shapes are expressions. No record that the filter finds through one turns on a mask.
	shapes []string
	// hidesSome says that the filter matches other values too, and cutShort that it may.
	hidesSome, cutShort bool
	gaps                []Gap
}

func (l listing) matcher(negated bool) string {
	const noValue = "no-such-value" // which keeps it from being empty
	return expression(strings.Join(append([]string{noValue}, l.shapes...), "|")).matcher(l.field.key, negated)
}

// listShown asks for the commonest values, and then again for those that are left.
func (s *Source) listShown(ctx context.Context, reader *xc.Reader, scope Scope, p partFilter) (listing, error) {
	l := listing{partFilter: p, cutShort: true}
	if p.negated {
		scope = scope.with(p.pattern.matcher(p.field.key, false))
	} else if p.field.hasTokens() {
		l.shapes = []string{sanitize.PlainPaths}
	}
	for range maxRounds {
		rest := scope
		if l.shapes != nil {
			rest = scope.with(l.matcher(true))
		}
		values, read, all, err := s.shownValues(ctx, reader, rest, p)
		if l.gaps = append(l.gaps, read.Gaps...); err != nil {
			return l, err
		}
		listed := len(l.shapes)
		fits := l.add(values)
		if l.cutShort = !all || !fits; all || !fits || len(l.shapes) == listed {
			break
		}
	}
	return l, nil
}

// add lists some values as they are shown, and reports whether there was room.
func (l *listing) add(values []string) bool {
	room, tried := maxListing-len(l.matcher(false)), map[string]bool{}
	for _, value := range values {
		if !l.whole.MatchString(value) {
			l.hidesSome = true
			continue
		}
		shape := l.widen(value)
		if _, known := tried[shape.of("+")]; !known {
			tried[shape.of("+")] = waap.MatchesAllOf(l.pattern.text, shape.of("+"))
		}
		if !tried[shape.of("+")] {
			shape = l.shapeOf(value)
			if strings.Contains(value, secret.Mask) && !waap.MatchesAllOf(l.pattern.text, shape.of("+")) {
				l.hidesSome = true // it matches the mask's own letters
				continue
			}
		}
		if text := shape.of("*"); !slices.Contains(l.shapes, text) {
			if room -= len(text) + len("|"); room < 0 {
				return false
			}
			l.shapes = append(l.shapes, text)
		}
	}
	return true
}

// shownValues returns the different values that a filter's field has in a scope, and
// whether those are all that could be read.
func (s *Source) shownValues(ctx context.Context, reader *xc.Reader, scope Scope, p partFilter) (values []string, read Coverage, all bool, err error) {
	if !groupable(p.field) {
		found, err := Log[string]{s, func(r record) string { return p.shown(r.raw(p.field.key)) }}.Read(ctx, reader, scope, PageSize)
		return slices.Compact(slices.Sorted(slices.Values(found.Records))), found.Coverage, !found.Sampled(), err
	}
	counts, err := s.Count(ctx, reader, scope, Breakdown{By: []string{p.field.name}})
	counted := 0
	for _, g := range counts.Groups[p.field.name] {
		values, counted = append(values, string(g.Value)), counted+g.Count
	}
	return values, counts.Coverage, counted >= counts.Total, err
}
