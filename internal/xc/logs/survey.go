package logs

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

const (
	// maxParts lets a month be searched one day at a time. A day is the shortest limit on a window seen in XC.
	maxParts = 31
	// partsAtOnce keeps a long window from using up the tenant's rate limit.
	partsAtOnce = 6
	// system is the namespace whose alerts and audit log cover the whole tenant.
	system = "system"
)

// A part is one request's worth of a scope.
type part struct {
	namespace string
	query     query
	Window
}

// body is what searches and aggregations share.
type body struct {
	Namespace string `json:"namespace"`
	Query     string `json:"query"`
	Start     string `json:"start_time"`
	End       string `json:"end_time"`
}

func (p part) body() body {
	return body{Namespace: p.namespace, Query: p.query.String(), Start: p.Start.Format(time.RFC3339Nano), End: p.End.Format(time.RFC3339Nano)}
}

// assignTo marks the record as belonging to the namespace in which it was found, and reports whether
// it does. A search of the namespace "system" also returns records of other namespaces, which the
// caller may not be allowed to see.
func (r record) assignTo(namespace string) bool {
	if namespace == system && cmp.Or(r.child("labels").raw("namespace"), r.raw("namespace")) != system {
		return false
	}
	r["namespace"] = namespace
	return true
}

// A partResult is what XC returned for one part.
type partResult[T any] struct {
	value T
	total int
	gaps  []fault.Gap
}

// A survey sends the same kind of request for every part of a scope.
type survey[T any] struct {
	source *Source
	reader *xc.Reader
	// ask reads one part. newer is how many records the later parts of its window hold.
	ask func(p part, newer int) (partResult[T], error)
	// untilFound leaves the older parts alone once there is a record.
	untilFound bool
}

// run returns the answers for all that could be read. It fails only if nothing
// could, and the coverage then still says why for each namespace.
func (s survey[T]) run(ctx context.Context, scope Scope) ([]T, Coverage, error) {
	queries, err := s.queries(scope)
	if err != nil {
		return nil, Coverage{}, err
	}
	var values []T
	coverage := Coverage{Query: describe(queries)}
	results := fanout.Map(scope.Namespaces, func(namespace string) (partResult[[]T], error) {
		return s.inNamespace(namespace, queries, scope.Window)
	})
	s.verifyEmpty(ctx, results)
	for _, r := range results {
		if r.Err != nil {
			r.Value = partResult[[]T]{gaps: []fault.Gap{fault.NewGap(r.Item, s.source.Name, r.Err)}}
		}
		values = append(values, r.Value.value...)
		coverage.Total += r.Value.total
		coverage.Gaps = append(coverage.Gaps, r.Value.gaps...)
	}
	if len(values) == 0 && len(coverage.Gaps) > 0 {
		return nil, coverage, coverage.Gaps[0].Err
	}
	return values, coverage, nil
}

// queries checks a scope's filters, and returns what each of its namespaces is asked.
func (s survey[T]) queries(scope Scope) ([]query, error) {
	conditions, err := s.source.conditions(scope.Filters)
	if err != nil {
		return nil, err
	}
	if !s.reader.ShowsValues() {
		if err := checkWords(conditions); err != nil {
			return nil, err
		}
	}
	return queriesFor(append(conditions, scope.conditions...))
}

// confine limits a query in the namespace system to that namespace's own records. Otherwise
// its totals would count namespaces that are not allowed.
func confine(q query, namespace string) query {
	if namespace != system {
		return q
	}
	return q.and(matcher{key: "namespace", value: system})
}

// verifyEmpty fails each empty answer whose namespace does not exist. Once the one record
// that was sought is found, the other namespaces do not matter.
func (s survey[T]) verifyEmpty(ctx context.Context, results []fanout.Result[string, partResult[[]T]]) {
	var empty []int
	for i, r := range results {
		if r.Err == nil && r.Value.total == 0 {
			empty = append(empty, i)
		} else if r.Err == nil && s.untilFound {
			return
		}
	}
	verify := func(i int) (struct{}, error) { return struct{}{}, s.reader.Verify(ctx, results[i].Item) }
	for _, r := range fanout.Map(empty, verify) {
		results[r.Item].Err = r.Err
	}
}

// inNamespace asks every query. If one fails, the namespace counts as unread.
func (s survey[T]) inNamespace(namespace string, queries []query, window Window) (partResult[[]T], error) {
	var all partResult[[]T]
	results := fanout.Map(queries, func(q query) (partResult[[]T], error) {
		return s.inWindow(part{namespace, confine(q, namespace), window})
	})
	for _, r := range results {
		if r.Err != nil {
			return partResult[[]T]{}, r.Err
		}
		all.value = append(all.value, r.Value.value...)
		all.total += r.Value.total
		all.gaps = append(all.gaps, r.Value.gaps...)
	}
	return all, nil
}

// inWindow asks about a whole window at once, or in parts if XC finds it too long.
func (s survey[T]) inWindow(whole part) (partResult[[]T], error) {
	const noNewerRecords = 0
	first, err := s.ask(whole, noNewerRecords)
	if longest, ok := tooLong(err, whole.Window); ok {
		return s.inParts(whole, longest), nil
	}
	return partResult[[]T]{value: []T{first.value}, total: first.total, gaps: first.gaps}, err
}

// inParts asks newest first and stops at the first failure, which may be a rate
// limit. So what goes unsearched is one stretch, at the window's start.
func (s survey[T]) inParts(whole part, longest time.Duration) partResult[[]T] {
	var all partResult[[]T]
	stop := func(err error) partResult[[]T] {
		if whole.Length() > 0 {
			all.gaps = append(all.gaps, fault.NewGap(whole.namespace, s.source.Name+" from "+whole.String(), err))
		}
		return all
	}
	parts := whole.split(longest)
	for batchSize := 1; len(parts) > 0; batchSize = partsAtOnce {
		batch := parts[:min(batchSize, len(parts))]
		newer := all.total
		parts = parts[len(batch):]
		results := fanout.Map(batch, func(p part) (partResult[T], error) { return s.ask(p, newer) })
		for _, r := range results {
			if r.Err != nil {
				return stop(r.Err)
			}
			all.value = append(all.value, r.Value.value)
			all.total += r.Value.total
			all.gaps = append(all.gaps, r.Value.gaps...)
			whole.End = r.Item.Start
		}
		if s.untilFound && all.total > 0 {
			return all
		}
	}
	return stop(fault.New(fault.UpstreamError, "XC searches at most %v at once", longest).Then("ask again for the older time"))
}

// split returns the newest parts of p, newest first. XC includes both ends of a
// window, so each part stops just short of the one before.
func (p part) split(longest time.Duration) []part {
	var parts []part
	for end := p.End; end.After(p.Start) && len(parts) < maxParts; end = end.Add(-longest) {
		next := p
		next.End = end
		if end.Before(p.End) {
			next.End = end.Add(-time.Millisecond)
		}
		next.Start = end.Add(-min(longest, end.Sub(p.Start)))
		parts = append(parts, next)
	}
	return parts
}

var durationLimit = regexp.MustCompile(`(?i)duration.* cannot be > *((?:[\d.]+[smhd])+)`)

// tooLong returns the longest window that XC takes, if that is why it refused w.
func tooLong(err error, w Window) (time.Duration, bool) {
	refusal, ok := errors.AsType[*xc.Refusal](err)
	if !ok {
		return 0, false
	}
	m := durationLimit.FindStringSubmatch(refusal.Message)
	if m == nil {
		return 0, false
	}
	longest, _ := parse.Duration(m[1])
	return longest.Truncate(time.Second), longest >= time.Second && longest < w.Length()
}
