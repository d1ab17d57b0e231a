package logs

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/fnv"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	// maxPageSize is the most records that XC returns at once. minPageSize and maxScrolls bound
	// the requests that a flood of records in one second can cost.
	minPageSize = 100
	maxPageSize = 500
	maxScrolls  = 40
	// extraRecords are read beyond the limit. That usually covers all those with the last one's timestamp.
	extraRecords = 20
	// oneRecord is the size of a page that is read only for its first record or its total.
	oneRecord = 1
)

// Found is the newest records of a scope.
type Found[R any] struct {
	Records []R
	Coverage
	// Mismatches is how many records XC returned that do not pass the filters. They are
	// left out, but Total may count others like them.
	Mismatches int

	// positions has one for each record, and one more if a record follows.
	positions []position
	cursor    cursor
}

// Sampled reports whether more records match than were fetched.
func (f Found[R]) Sampled() bool { return f.Total > len(f.Records) }

// Search returns the newest records of a scope, at most limit of them. It fails
// only if nothing could be read; what else could not is in the Gaps.
func (l Log[R]) Search(ctx context.Context, reader *xc.Reader, scope Scope, limit int) (Found[R], error) {
	return l.find(ctx, scope, search{reader: reader, limit: limit})
}

// Oldest returns the first record of a scope, if it has any.
func (l Log[R]) Oldest(ctx context.Context, reader *xc.Reader, scope Scope) (Found[R], error) {
	s := search{Source: l.Source, reader: reader, ascending: true}
	askOldest := func(p part, _ int) (partResult[[]hit], error) {
		reply, err := s.firstPage(ctx, p, oneRecord)
		b := s.batch(p)
		b.add(reply)
		return partResult[[]hit]{value: b.hits, total: int(reply.Total)}, err
	}
	batches, coverage, err := survey[[]hit]{source: l.Source, reader: reader, ask: askOldest}.run(ctx, scope)
	found := Found[R]{Coverage: coverage}
	if hits := slices.Concat(batches...); len(hits) > 0 {
		found.Records = []R{l.show(reader, slices.MaxFunc(hits, hit.compare).record)}
	}
	return found, err
}

// A search says which records of a source to fetch, and in which order.
type search struct {
	*Source
	reader    *xc.Reader
	limit     int
	ascending bool
	// from, if set, is the first position that is wanted.
	from *position
	// requestID, if set, is checked here too: XC does not publish it as a key.
	requestID string
	// mismatches, if set, has each record checked against its query again, and counts those that fail.
	mismatches *atomic.Int64
}

// A hit is a record that a search found, with its position among the others.
type hit struct {
	position
	record record
}

func (h hit) compare(other hit) int { return h.position.compare(other.position) }

func (l Log[R]) find(ctx context.Context, scope Scope, s search) (Found[R], error) {
	s.Source = l.Source
	s.mismatches = new(atomic.Int64)
	askNewest := func(p part, newer int) (partResult[[]hit], error) {
		if s.from == nil && newer > s.limit {
			first, err := s.firstPage(ctx, p, oneRecord) // only to be counted
			return partResult[[]hit]{total: int(first.Total)}, err
		}
		return s.read(ctx, p)
	}
	newest := survey[[]hit]{source: l.Source, reader: s.reader, untilFound: s.requestID != "", ask: askNewest}
	batches, coverage, err := newest.run(ctx, scope)
	hits := slices.Concat(batches...)
	slices.SortFunc(hits, hit.compare)
	found := Found[R]{Coverage: coverage, Mismatches: int(s.mismatches.Load())}
	found.cursor = cursor{Window: scope.Window, Total: coverage.Total, Question: l.question(scope)}
	for _, gap := range coverage.Gaps {
		found.cursor.Missed |= bitOf(scope, gap)
	}
	for i, h := range hits[:min(len(hits), s.limit+1)] {
		found.positions = append(found.positions, h.position)
		if i < s.limit {
			found.Records = append(found.Records, l.show(s.reader, h.record))
		}
	}
	return found, err
}

// read returns the newest records of a part: more than the limit, if there are,
// and all that share the last one's instant, whose order XC does not promise.
func (s search) read(ctx context.Context, p part) (partResult[[]hit], error) {
	size := min(max(s.limit+extraRecords, minPageSize), maxPageSize)
	b := s.batch(p)
	reply, err := s.firstPage(ctx, p, size)
	if err != nil {
		return partResult[[]hit]{}, err
	}
	b.add(reply)
	if !b.full() && b.seen < int(reply.Total) && reply.ScrollID == "" {
		// One page is not enough, so start again with a scroll.
		b = s.batch(p)
		reply, err = s.send(ctx, p, size, withScroll)
		if err != nil {
			return partResult[[]hit]{}, err
		}
		b.add(reply)
	}
	result := partResult[[]hit]{total: int(reply.Total)}
	for !b.full() && b.seen < result.total {
		reply, err = b.nextPage(ctx, p, reply)
		if err != nil {
			if len(b.hits) > 0 {
				p.End = b.hits[len(b.hits)-1].Time
			}
			result.gaps = append(result.gaps, fault.NewGap(p.namespace, s.Name+" from "+p.String(), err))
			break
		}
		b.add(reply)
	}
	result.value = b.hits
	return finish(b, result), nil
}

// finish corrects a result for the records that a batch could not read or left out.
func finish[T any](b *batch, result partResult[T]) partResult[T] {
	if b.unreadable > 0 {
		err := fault.New(fault.ResponseInvalid, "%s could not be read as JSON", prose.Count(b.unreadable, "record")).Then("look in the XC console")
		result.gaps = append(result.gaps, fault.NewGap(b.namespace, b.Name, err))
	}
	b.mismatches.Add(int64(b.mismatched))
	result.total = max(result.total, b.seen) - b.unwanted - b.mismatched
	return result
}

// A batch collects the records of one part.
type batch struct {
	search
	namespace string
	// passes checks a record against the part's query again.
	passes func(record) bool
	hits   []hit
	// copies counts the records that have each digest, since two may be identical.
	copies map[uint64]uint64

	scrolls int
	// seen counts all that XC returned. Of those, some may be no JSON, some of another
	// namespace or request, and some may not pass.
	seen, unreadable, unwanted, mismatched int
}

func (s search) batch(p part) *batch {
	b := &batch{search: s, namespace: p.namespace, copies: map[uint64]uint64{}}
	if s.mismatches != nil {
		b.passes = p.query.recheck()
	}
	return b
}

func (b *batch) add(reply searchReply) {
	for _, text := range reply.records() {
		b.addRecord(text)
	}
}

func (b *batch) addRecord(text string) {
	b.seen++
	r := parseRecord(text)
	switch {
	case r == nil:
		b.unreadable++
	case !r.assignTo(b.namespace), b.requestID != "" && r.raw("req_id") != b.requestID:
		b.unwanted++
	case b.passes != nil && !b.passes(r):
		b.mismatched++
	default:
		b.keep(r, digest(b.namespace, text))
	}
}

// keep adds a record, unless it comes before the first position that is wanted. sum is its digest.
func (b *batch) keep(r record, sum uint64) {
	at := position{Time: r.when(), Sum: sum + b.copies[sum]}
	b.copies[sum]++
	if b.from == nil || b.from.compare(at) <= 0 {
		b.hits = append(b.hits, hit{at, r})
	}
}

// full reports whether the batch has a record past the limit, and all others of that instant.
func (b *batch) full() bool {
	return len(b.hits) > b.limit && b.hits[len(b.hits)-1].Time.Before(b.hits[b.limit].Time)
}

// A position orders records: newest first, and then by a hash of their content.
type position struct {
	Time time.Time
	Sum  uint64
}

func (p position) compare(other position) int {
	return cmp.Or(other.Time.Compare(p.Time), cmp.Compare(p.Sum, other.Sum))
}

func digest(texts ...string) uint64 {
	h := fnv.New64a()
	for _, text := range texts {
		_, _ = h.Write([]byte(text)) // a hash does not fail
		_, _ = h.Write([]byte{0})
	}
	return h.Sum64()
}

// A count is a number that XC sends as a string.
type count int

func (c *count) UnmarshalJSON(data []byte) error {
	var number json.Number
	err := json.Unmarshal(data, &number)
	n, _ := number.Int64() // null counts nothing
	*c = count(n)
	if string(data) == `""` {
		return nil
	}
	return err
}

// searchReply has each source's name for its records.
type searchReply struct {
	Events    []string `json:"events"`
	Incidents []string `json:"incidents"`
	Logs      []string `json:"logs"`
	Alerts    []string `json:"alerts"`
	Total     count    `json:"total_hits"`
	ScrollID  string   `json:"scroll_id"`
}

func (r searchReply) records() []string {
	return slices.Concat(r.Events, r.Incidents, r.Logs, r.Alerts)
}

func (s *Source) request(op catalog.Op, p part, body any) xc.Query {
	return xc.Query{Op: op, Namespace: p.namespace, Body: body, About: "the " + s.Name + " of " + p.namespace}
}

// The values of the argument scroll of [search.send].
const (
	withScroll    = true
	withoutScroll = false
)

// firstPage returns a part's first page, when no other is wanted.
func (s search) firstPage(ctx context.Context, p part, size int) (searchReply, error) {
	return s.send(ctx, p, size, withoutScroll)
}

// send asks for a part's first page. A scroll gives the pages after it, but ties up XC's
// memory for two minutes, so one is opened only when they are needed.
func (s search) send(ctx context.Context, p part, size int, scroll bool) (searchReply, error) {
	b := p.body()
	order := "DESCENDING"
	if s.ascending {
		order = "ASCENDING"
	}
	q := s.request(s.search, p, struct {
		body
		Limit  int    `json:"limit"`
		Sort   string `json:"sort"`
		Scroll bool   `json:"scroll"`
	}{b, size, order, scroll})
	if s.search == catalog.AlertsHistory {
		q.Body = nil
		q.Params = url.Values{"filter": {b.Query}, "start_time": {b.Start}, "end_time": {b.End}}
	}
	var reply searchReply
	err := s.reader.Query(ctx, q, &reply)
	return reply, err
}

// nextPage returns the page after last. A scroll ID expires in two minutes, so it is never given to a caller.
func (b *batch) nextPage(ctx context.Context, p part, last searchReply) (searchReply, error) {
	b.scrolls++
	if last.ScrollID == "" || len(last.records()) == 0 || b.scrolls > maxScrolls {
		return searchReply{}, fault.New(fault.UpstreamError, "XC stopped after %s", prose.Count(b.seen, "record")).Then("ask for a shorter window or add filters")
	}
	return b.scrollOn(ctx, b.reader, p, last.ScrollID)
}

func (s *Source) scrollOn(ctx context.Context, reader *xc.Reader, p part, id string) (searchReply, error) {
	var reply searchReply
	err := reader.Query(ctx, s.request(s.scroll, p, map[string]string{"namespace": p.namespace, "scroll_id": id}), &reply)
	return reply, err
}
