package logs

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// lookupLimit is enough for one request: each engine raises one event at most.
const lookupLimit = 20

// Lookup returns the records of one request, from the scope of all that it may be
// in. Before saying that there are none, see [Source.CheckLookupWorks].
func (l Log[R]) Lookup(ctx context.Context, reader *xc.Reader, scope Scope, requestID string) (Found[R], error) {
	return l.find(ctx, scope.Where(Is("request_id", requestID)), search{reader: reader, limit: lookupLimit, requestID: requestID})
}

// CheckLookupWorks returns a gap for each namespace in which a lookup by ID cannot be trusted. XC does not
// publish req_id as a key, and answers an unknown key with no hits, so this looks up
// a record that is known to exist.
func (s *Source) CheckLookupWorks(ctx context.Context, reader *xc.Reader, scope Scope) []fault.Gap {
	probe := search{Source: s, reader: reader}
	checkPart := func(p part, _ int) (partResult[struct{}], error) {
		reply, err := probe.firstPage(ctx, p, lookupLimit)
		b := probe.batch(p)
		b.add(reply)
		i := slices.IndexFunc(b.hits, func(h hit) bool { return h.record.raw("req_id") != "" })
		if i < 0 {
			return partResult[struct{}]{}, err
		}
		byID, _ := s.queries([]Filter{Like("request_id", b.hits[i].record.raw("req_id"))}) // Like is never refused
		p.query = byID[0]
		reply, err = probe.firstPage(ctx, p, oneRecord)
		if err == nil && reply.Total == 0 {
			err = fault.New(fault.UpstreamError, "XC does not find %s by their ID", s.Name).Then("use investigate_client with the person's address")
		}
		return partResult[struct{}]{total: 1}, err
	}
	_, coverage, _ := survey[struct{}]{source: s, reader: reader, untilFound: true, ask: checkPart}.run(ctx, scope)
	return coverage.Gaps
}
