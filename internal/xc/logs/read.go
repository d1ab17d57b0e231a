package logs

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// PageSize is how many records one request to XC brings.
const PageSize = maxPageSize

// Read returns every record of a scope if at most limit match, and otherwise the
// newest page. It is for analysis: unlike [Log.Search] it gives no cursor, and keeps
// only one page undecoded, so that thousands of records cost little memory.
func (l Log[R]) Read(ctx context.Context, reader *xc.Reader, scope Scope, limit int) (Found[R], error) {
	type positioned struct {
		position
		record R
	}
	s := search{Source: l.Source, reader: reader, mismatches: new(atomic.Int64)}
	const unknownTotal = 0
	pageRead := progress.Start(ctx, "reading pages of "+l.Name, unknownTotal)
	readPart := func(p part, newer int) (partResult[[]positioned], error) {
		if newer > max(limit, PageSize) {
			first, err := s.firstPage(ctx, p, oneRecord) // only to be counted
			return partResult[[]positioned]{total: int(first.Total)}, err
		}
		reply, err := s.firstPage(ctx, p, PageSize)
		if err != nil {
			return partResult[[]positioned]{}, err
		}
		wantsAll := newer+int(reply.Total) <= limit
		if wantsAll && int(reply.Total) > len(reply.records()) && reply.ScrollID == "" {
			reply, err = s.send(ctx, p, PageSize, withScroll)
			if err != nil {
				return partResult[[]positioned]{}, err
			}
		}
		result := partResult[[]positioned]{total: int(reply.Total)}
		b := s.batch(p)
		for {
			// A record is many times larger as a map, so only one at a time is held as one.
			for _, text := range reply.records() {
				b.addRecord(text)
				for _, h := range b.hits {
					result.value = append(result.value, positioned{h.position, l.decode(h.record)})
				}
				b.hits = b.hits[:0]
			}
			pageRead()
			if b.seen >= result.total || !wantsAll {
				break
			}
			reply, err = b.nextPage(ctx, p, reply)
			if err != nil {
				result.gaps = append(result.gaps, fault.NewGap(p.namespace, "the older "+s.Name, err))
				break
			}
		}
		return finish(b, result), nil
	}
	parts, coverage, err := survey[[]positioned]{source: l.Source, reader: reader, ask: readPart}.run(ctx, scope)

	all := slices.Concat(parts...)
	slices.SortFunc(all, func(a, b positioned) int { return a.compare(b.position) })
	found := Found[R]{Coverage: coverage, Mismatches: int(s.mismatches.Load()), Records: make([]R, len(all))}
	for i, p := range all {
		found.Records[i] = p.record
	}
	return found, err
}
