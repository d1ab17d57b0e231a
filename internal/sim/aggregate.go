package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultTopK = 10
	maxTopK     = 100
)

// aggregation is one entry of a request's aggs; one of its members is set.
type aggregation struct {
	Field       *grouping `json:"field_aggregation"`
	MultiField  *grouping `json:"multi_field_aggregation"`
	Date        *grouping `json:"date_aggregation"`
	Cardinality *grouping `json:"cardinality_aggregation"`
}

type grouping struct {
	Field   string                 `json:"field"`
	TopK    int                    `json:"topk"`
	Step    string                 `json:"step"`
	SubAggs map[string]aggregation `json:"sub_aggs"`
}

// aggregator computes the response entry of a valid aggregation.
type aggregator func([]*record) Doc

// An aggregatedLog is what an aggregation is compiled against: the log, whose fields it may
// name, and the shortest step of a timeline.
type aggregatedLog struct {
	Source
	minStep time.Duration
}

func aggregate(source aggregatedLog, aggs map[string]aggregation, hits []*record) (Doc, error) {
	run, err := compileAll(source, aggs)
	if err != nil {
		return nil, err
	}
	return run(hits), nil
}

func compileAll(source aggregatedLog, aggs map[string]aggregation) (aggregator, error) {
	compiled := map[string]aggregator{}
	for name, a := range aggs {
		run, err := a.compile(source)
		if err != nil {
			return nil, fmt.Errorf("aggregation %s: %w", name, err)
		}
		compiled[name] = run
	}
	return func(hits []*record) Doc {
		out := Doc{}
		for name, run := range compiled {
			out[name] = run(hits)
		}
		return out
	}, nil
}

func (a aggregation) compile(source aggregatedLog) (aggregator, error) {
	switch {
	case a.Field != nil:
		return a.Field.byField(source)
	case a.MultiField != nil:
		return a.MultiField.byFields(source)
	case a.Date != nil:
		return a.Date.byDate(source)
	case a.Cardinality != nil && source.Source != AuditLogs:
		key, err := source.key(a.Cardinality.Field)
		return func(hits []*record) Doc {
			return Doc{"cardinality_aggregation": Doc{"count": strconv.Itoa(len(groupBy(hits, key)))}}
		}, err
	}
	return nil, errors.New("aggregation_type should be not nil")
}

// subAggs compiles the nested aggregations, of which XC takes only one type at each place.
func (g *grouping) subAggs(source aggregatedLog, allowed func(aggregation) bool) (aggregator, error) {
	for name, sub := range g.SubAggs {
		if !allowed(sub) {
			return nil, fmt.Errorf("sub_aggs %s: this type cannot be nested here", name)
		}
	}
	return compileAll(source, g.SubAggs)
}

func (g *grouping) checkTopK() error {
	if g.TopK < 0 || g.TopK > maxTopK {
		return fmt.Errorf("topk must be at most %d, got %d", maxTopK, g.TopK)
	}
	return nil
}

func (g *grouping) byField(source aggregatedLog) (aggregator, error) {
	key, keyErr := source.key(g.Field)
	sub, subErr := g.subAggs(source, func(a aggregation) bool { return a.Cardinality != nil })
	return func(hits []*record) Doc {
		groups := groupBy(hits, key)
		buckets := []Doc{}
		for _, value := range g.top(groups) {
			buckets = append(buckets, Doc{"key": value, "count": strconv.Itoa(len(groups[value])), "sub_aggs": sub(groups[value])})
		}
		return Doc{"field_aggregation": Doc{"buckets": buckets}}
	}, errors.Join(keyErr, subErr, g.checkTopK())
}

func (g *grouping) byFields(source aggregatedLog) (aggregator, error) {
	keys, err := source.combination(g.Field)
	return func(hits []*record) Doc {
		groups := groupBy(hits, keys...)
		buckets := []Doc{}
		for _, joined := range g.top(groups) {
			buckets = append(buckets, Doc{"keys": labelled(keys, joined), "count": strconv.Itoa(len(groups[joined]))})
		}
		return Doc{"multi_field_aggregation": Doc{"buckets": buckets}}
	}, errors.Join(err, g.checkTopK())
}

// byDate counts from multiples of the step since the epoch, and leaves out empty buckets.
func (g *grouping) byDate(source aggregatedLog) (aggregator, error) {
	step, stepErr := parseStep(g.Step)
	step = max(step, source.minStep)
	sub, subErr := g.subAggs(source, func(a aggregation) bool { return a.Field != nil })
	return func(hits []*record) Doc {
		groups := map[int64][]*record{}
		buckets := []Doc{}
		for _, r := range hits {
			start := r.time.UnixMilli() / step.Milliseconds() * step.Milliseconds()
			groups[start] = append(groups[start], r)
		}
		for _, start := range slices.Sorted(maps.Keys(groups)) {
			buckets = append(buckets, Doc{
				"time": strconv.FormatInt(start, 10), "count": strconv.Itoa(len(groups[start])), "sub_aggs": sub(groups[start]),
			})
		}
		return Doc{"date_aggregation": Doc{"step": stepText(g.Step, step), "buckets": buckets}}
	}, errors.Join(stepErr, subErr)
}

// top returns the values with the most records.
func (g *grouping) top(groups map[string][]*record) []string {
	ranked := slices.SortedStableFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(groups[b]), len(groups[a])), cmp.Compare(a, b))
	})
	return ranked[:min(len(ranked), cmp.Or(g.TopK, defaultTopK))]
}

const keySeparator = "\x00"

// groupBy files each record, in order, under every combination of its values for keys.
func groupBy(records []*record, keys ...string) map[string][]*record {
	switch {
	case len(records) == 0:
		return nil
	case len(keys) == 0:
		return map[string][]*record{"": records}
	}
	groups := map[string][]*record{}
	key := keys[0]
	rest := keys[1:]
	distinct := column(key, func(found []string) []string {
		slices.Sort(found)
		return slices.Compact(found)
	})
	for _, r := range records {
		for _, value := range distinct(r) {
			groups[value] = append(groups[value], r)
		}
	}
	if len(rest) == 0 {
		return groups
	}
	nested := map[string][]*record{}
	for head, group := range groups {
		for tail, members := range groupBy(group, rest...) {
			nested[head+keySeparator+tail] = members
		}
	}
	return nested
}

// labelled splits the key that groupBy gave to a group, and returns its parts by label.
func labelled(labels []string, joined string) Doc {
	doc := Doc{}
	for i, value := range strings.SplitN(joined, keySeparator, len(labels)) {
		doc[labels[i]] = value
	}
	return doc
}
