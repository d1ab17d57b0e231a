package logs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

const (
	// maxListing is the most bytes of visible values, and again of hidden ones, that a query lists.
	maxListing = 16 << 10
	// A census reads one page, and then up to maxCensus records of the values that it has not yet met.
	maxRounds, maxCensus = 5, 5000
)

// A census is the values that a part filter matches. Of a filter that is not negated it has
// only those that may have a masked part, since the others can be left to XC.
type census struct {
	partFilter
	// visible has the expressions for those that match whatever their masks hide.
	visible map[string]bool
	// hidden has those for the rest.
	hidden map[string]bool
	// These two have the same values' heads: see [thinned].
	visibleHeads, heads map[string]bool

	// complete says that there are no other values. If a part of the log could not be read, failure says why.
	complete bool
	failure  error
}

func (s *Source) takeCensus(ctx context.Context, reader *xc.Reader, scope Scope, p partFilter) (census, error) {
	c := census{partFilter: p, visible: map[string]bool{}, hidden: map[string]bool{}, heads: map[string]bool{}, visibleHeads: map[string]bool{}}
	if p.negated {
		scope = scope.with(p.pattern.matcher(p.field.key, false))
	} else {
		scope = scope.with(expression(p.field.mayBeMasked()).matcher(p.field.key, false))
	}
	values := Log[string]{s, func(r record) string { return r.raw(p.field.key) }}
	var met []string
	for round, limit := 0, PageSize; round < maxRounds; round, limit = round+1, maxCensus {
		found, err := values.Read(ctx, reader, scope.without(p.field, met), limit)
		if err != nil {
			return c, err
		} else if len(found.Gaps) > 0 {
			c.failure = found.Gaps[0].Err
			break
		}
		for _, value := range slices.Compact(slices.Sorted(slices.Values(found.Records))) {
			c.add(value)
		}
		visible, _ := c.visibleExpressions()
		var hidden []string
		if round == 0 { // a head may stand for visible values too, so those get their chance to be read first
			hidden, _ = fitting(c.hidden)
		} else {
			hidden, _ = c.hiddenExpressions()
		}
		more := slices.Concat(visible, hidden)
		stuck := round > 0 && slices.Equal(more, met)
		if c.complete, met = !found.Sampled(), more; c.complete || stuck {
			break
		}
	}
	return c, nil
}

func (c *census) add(value string) {
	shown := c.field.shown(value)
	whole, head := thinned(value, shown)
	if shape, ok := c.shapeOf(value, shown); ok {
		c.visible[shape], c.visibleHeads[head] = true, true
	} else {
		c.hidden[whole], c.heads[head] = true, true
	}
}

// visibleExpressions returns as many as a query has room for, and whether those are all.
func (c *census) visibleExpressions() ([]string, bool) { return fitting(c.visible) }

// hiddenExpressions is likewise. If the values are too many, as when one token stands before
// thousands of IDs, each token stands for all that follows it.
func (c *census) hiddenExpressions() (expressions []string, exact bool) {
	if expressions, all := fitting(c.hidden); all {
		return expressions, true
	}
	expressions, exact = fitting(c.heads)
	return expressions, exact && !slices.ContainsFunc(expressions, func(head string) bool { return c.visibleHeads[head] })
}

// fitting takes the shortest first, which stand for the most.
func fitting(set map[string]bool) (expressions []string, all bool) {
	expressions = slices.SortedStableFunc(maps.Keys(set), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	room := maxListing
	for i, e := range expressions {
		if room -= len(e) + len("|"); room < 0 {
			return expressions[:i], false
		}
	}
	return expressions, true
}
