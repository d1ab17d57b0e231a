package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	maxLimit       = 500
	scrollLife     = 2 * time.Minute
	maxScrolls     = 1024
	maxScrollDepth = 10_000 // a scroll ends here in silence, whatever total_hits says

	auditRetention = 30 * day
)

type searchRequest struct {
	period
	Query  string                 `json:"query"`
	Limit  int                    `json:"limit"`
	Sort   string                 `json:"sort"`
	Scroll bool                   `json:"scroll"`
	Aggs   map[string]aggregation `json:"aggs"`
}

func (t *Tenant) search(source Source) handler {
	return func(c call) (Doc, error) {
		var req searchRequest
		if err := decode(c.Body, &req); err != nil {
			return nil, err
		}
		return t.firstPage(source, c.namespace, req)
	}
}

func (t *Tenant) aggregation(source Source) handler {
	return func(c call) (Doc, error) {
		var req searchRequest
		if err := decode(c.Body, &req); err != nil {
			return nil, err
		}
		hits, aggs, err := t.hits(source, c.namespace, req)
		return Doc{"aggs": aggs, "total_hits": t.options.Quirks.totalHits(len(hits))}, err
	}
}

func (t *Tenant) alertHistory(c call) (Doc, error) {
	page, err := t.firstPage(AlertHistory, c.namespace, searchRequest{
		period: period{c.params.Get("start_time"), c.params.Get("end_time")},
		Query:  c.params.Get("filter"),
		Scroll: true,
	})
	delete(page, "aggs")
	return page, err
}

// hits returns the records that req selects, oldest first, and their aggregations.
func (t *Tenant) hits(source Source, namespace string, req searchRequest) ([]*record, Doc, error) {
	q, err := parseQuery(req.Query)
	if err != nil {
		return nil, nil, err
	}
	w, err := req.window()
	if err != nil {
		return nil, nil, err
	}
	longest := t.options.MaxWindow
	if longest > 0 && w.end.Sub(w.start) > longest {
		if t.options.Quirks.TerseLimit {
			return nil, nil, errors.New("invalid time range")
		}
		return nil, nil, &refusal{
			status:  http.StatusInternalServerError,
			message: "There was a server error in processing request",
			detail:  fmt.Sprintf("Query duration (end_time - start_time) cannot be > %gh", longest.Hours()),
		}
	}
	quirks := t.options.Quirks
	hits := quirks.distortQuery(q).filter(t.records(source, namespace), quirks.distortWindow(w))
	if source == AuditLogs {
		hits = slices.DeleteFunc(hits, func(r *record) bool { return time.Since(r.time) > auditRetention })
	}
	aggs, err := aggregate(aggregatedLog{Source: source, minStep: t.options.MinStep}, req.Aggs, quirks.aggregated(hits))
	return hits, aggs, err
}

func (t *Tenant) firstPage(source Source, namespace string, req searchRequest) (Doc, error) {
	if req.Limit < 0 || req.Limit > maxLimit {
		return nil, fmt.Errorf("limit must be at most %d, got %d", maxLimit, req.Limit)
	}
	hits, aggs, err := t.hits(source, namespace, req)
	if err != nil {
		return nil, err
	}
	switch cmp.Or(t.options.Quirks.Sort, req.Sort) {
	case "", "DESCENDING":
		slices.Reverse(hits)
	case "ASCENDING":
	default:
		return nil, fmt.Errorf("unknown value %q for enum ves.io.schema.SortOrder", req.Sort)
	}
	reachable := slices.Clone(hits[:min(len(hits), maxScrollDepth)])
	page := t.page(cursor{source: source, namespace: namespace, rest: reachable, total: len(hits), limit: cmp.Or(req.Limit, maxLimit)}, req.Scroll)
	page["aggs"] = aggs
	return page, nil
}

// scroll returns the handler for the later pages of a search, which XC calls a scroll.
func (t *Tenant) scroll(source Source) handler {
	return func(c call) (Doc, error) {
		var req struct {
			ID string `json:"scroll_id"`
		}
		if err := decode(c.Body, &req); err != nil {
			return nil, err
		}
		cur, ok := t.scrolls.resume(req.ID)
		if !ok || cur.source != source || cur.namespace != c.namespace {
			return nil, refuse(http.StatusNotFound, "No search context found for the scroll id")
		}
		const keepsScrolling = true
		cur.rest = cur.rest[min(t.options.Quirks.ScrollSkips, len(cur.rest)):]
		return t.page(cur, keepsScrolling), nil
	}
}

// page returns the next records of cur. A full page comes with a scroll id even
// if it is the last, so a client has to stop on an empty page too.
func (t *Tenant) page(cur cursor, scroll bool) Doc {
	texts := make([]string, min(cur.limit, len(cur.rest)))
	for i := range texts {
		texts[i] = t.options.Quirks.recordText(cur.rest[i])
	}
	id := ""
	cur.rest = cur.rest[len(texts):]
	if scroll && len(texts) == cur.limit {
		id = t.scrolls.suspend(cur)
	}
	return Doc{cur.source.member(): texts, "total_hits": t.options.Quirks.totalHits(cur.total), "scroll_id": id}
}

// cursor is a search between two of its pages.
type cursor struct {
	source       Source
	namespace    string
	rest         []*record
	total, limit int
	id           string
	expires      time.Time
}

// scrolls keeps the latest cursors in a ring, so that abandoned ones cannot pile up.
type scrolls struct {
	mu     sync.Mutex
	ring   [maxScrolls]*cursor
	issued int
}

func (s *scrolls) suspend(cur cursor) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.issued++
	cur.id = uuid("scroll", s.issued)
	cur.expires = time.Now().Add(scrollLife)
	s.ring[s.issued%maxScrolls] = &cur
	return cur.id
}

func (s *scrolls) resume(id string) (cursor, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cur := range &s.ring {
		if cur != nil && cur.id == id {
			return *cur, time.Now().Before(cur.expires)
		}
	}
	return cursor{}, false
}
