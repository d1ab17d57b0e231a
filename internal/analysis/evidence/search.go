package evidence

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// readAllBelow is how many records are simply read. More are counted first.
	readAllBelow = 4 * logs.PageSize
	// maxAccessLogsRead is about as deep as XC lets a search go.
	maxAccessLogsRead = 20 * logs.PageSize
	// maxRecordsHeld bounds a call's memory. Beyond it, no search reads more than [readAllBelow].
	maxRecordsHeld = 20_000
	// minFlood is the fewest records of one client that are cheaper to count than to read.
	minFlood = logs.PageSize / 2
)

// A search accounts for the records of one namespace. It divides them into parts that do
// not overlap, and at the end the parts must add up to XC's total: XC answers a filter
// that it does not understand with no records and no error.
type search[R Record] struct {
	gatherer *Gatherer
	log      logs.Log[R]
	set      Set[R]
	// requestsLeft is how many more may be sent.
	requestsLeft int
	// accounted is how many records were read, or counted in a flood that its samples can stand for.
	accounted int
}

func (s *search[R]) run(ctx context.Context, scope logs.Scope) (Set[R], error) {
	first, err := s.log.Read(ctx, s.gatherer.View.XC, scope, readAllBelow)
	if err != nil {
		return s.set, err
	}
	s.requestsLeft--
	s.set = Set[R]{Queries: []string{first.Query}, Total: first.Total, Gaps: first.Gaps}
	if first.Total > readAllBelow {
		s.divide(ctx, scope)
	}
	if len(s.set.Samples) == 0 {
		s.addRecords(first.Records)
	}
	//guard:evidence-adds-up s.accounted < s.set.Total => false
	if s.accounted < s.set.Total && s.set.Complete() {
		err := fault.New(fault.ResponseTooLarge, "only %d of %d could be read or counted", s.accounted, s.set.Total).
			Then("take the figures as lower bounds; a tool that takes start can ask about a shorter time")
		s.miss(scope, err)
	}
	return s.set, nil
}

// divide accounts for the clients that flood a scope apart from everyone else, whom they would hide.
func (s *search[R]) divide(ctx context.Context, scope logs.Scope) {
	counts := s.count(ctx, scope, logs.ByClient)
	//guard:evidence-flood floodingClients(counts) => []string(nil), counts.Total
	flooding, remaining := floodingClients(counts)
	batches := logs.ByClient.Batches(flooding)

	// Set aside the requests that the floods need, and spend the rest on everyone else first.
	reserved := min(len(flooding)+2*len(batches), s.requestsLeft/2)
	s.requestsLeft -= reserved
	if remaining > 0 {
		s.accountForCrowd(ctx, scope.Except(logs.ByClient, flooding...), remaining)
	}
	s.requestsLeft += reserved
	for _, batch := range batches {
		s.sample(ctx, part{scope: scope.Among(logs.ByClient, batch...), byClient: true})
	}
}

// floodingClients picks the largest clients until what remains is easy to read, and
// returns how many records remain.
func floodingClients(counts logs.Counts) (clients []string, remaining int) {
	remaining = counts.Total
	for _, g := range counts.Groups[logs.ByClient.Name] {
		if g.Count < minFlood || (remaining <= readAllBelow && g.Count < readAllBelow) {
			break
		}
		addr, err := parse.Addr(string(g.Value))
		if err == nil && addr.String() == string(g.Value) {
			clients = append(clients, addr.String())
			remaining -= g.Count
		}
	}
	return clients, remaining
}

// accountForCrowd accounts for a scope with about total records, none from a flooding client.
func (s *search[R]) accountForCrowd(ctx context.Context, scope logs.Scope, total int) {
	switch {
	case total <= readAllBelow:
		s.addRecords(s.read(ctx, scope, 2*readAllBelow).Records) // more may have arrived
	case !s.readsEvents():
		// No field tells a customer's record in the access log from another's, so no sample will do.
		affordable := min(maxAccessLogsRead, s.requestsLeft*logs.PageSize, maxRecordsHeld-int(s.gatherer.recordsHeld.Load()))
		if total > affordable && total == s.set.Total {
			return // it would be the newest page again
		}
		s.addRecords(s.read(ctx, scope, affordable).Records)
	default:
		s.sampleCrowd(ctx, scope)
	}
}

// sampleCrowd keeps the events that customers are likeliest to raise apart from those that
// scanners and botnets raise most.
func (s *search[R]) sampleCrowd(ctx context.Context, scope logs.Scope) {
	onRealPages := scope.Except(logs.ByStatus, "404")
	parts := []part{
		{scope: onRealPages.Except(logs.ByRating, "4", "5")},
		{scope: onRealPages.Among(logs.ByRating, "4", "5")},
		{scope: scope.Among(logs.ByStatus, "404"), notFound: true},
	}
	for i, p := range parts {
		const countAndPage = 2
		reserved := countAndPage * (len(parts) - 1 - i)
		s.requestsLeft -= reserved
		s.sample(ctx, p)
		s.requestsLeft += reserved
	}
}

func (s *search[R]) readsEvents() bool { return s.log.Source == logs.Events.Source }

// read returns all of a scope if at most limit records match, and otherwise its newest page.
func (s *search[R]) read(ctx context.Context, scope logs.Scope, limit int) logs.Found[R] {
	if s.requestsLeft <= 0 {
		return logs.Found[R]{}
	}
	found, err := s.log.Read(ctx, s.gatherer.View.XC, scope, limit)
	pages := (len(found.Records) + logs.PageSize - 1) / logs.PageSize
	s.requestsLeft -= max(1, pages)
	s.recordGaps(scope, found.Coverage, err)
	return found
}

func (s *search[R]) count(ctx context.Context, scope logs.Scope, traits ...logs.Trait) logs.Counts {
	if s.requestsLeft <= 0 {
		return logs.Counts{}
	}
	s.requestsLeft--
	counts, err := s.log.Count(ctx, s.gatherer.View.XC, scope, logs.Breakdown{Traits: traits, Step: scope.Window.Step(maxPeriods)})
	s.recordGaps(scope, counts.Coverage, err)
	return counts
}

// recordGaps records what a request missed. After a failure, no more are sent.
func (s *search[R]) recordGaps(scope logs.Scope, coverage logs.Coverage, err error) {
	if err == nil {
		s.set.Gaps = append(s.set.Gaps, coverage.Gaps...)
		return
	}
	s.miss(scope, err)
	s.requestsLeft = -maxRequests // so low that giving back reserved requests leaves none
}

func (s *search[R]) miss(scope logs.Scope, err error) {
	s.set.Gaps = append(s.set.Gaps, fault.NewGap(scope.Namespaces[0], "some "+s.log.Name, err))
}

// addRecords adds records that stand only for themselves.
func (s *search[R]) addRecords(records []R) {
	s.set.Samples = slices.Grow(s.set.Samples, len(records))
	for _, r := range records {
		s.set.Samples = append(s.set.Samples, Sample[R]{Record: r, Count: 1})
	}
	s.accounted += len(records)
	s.gatherer.recordsHeld.Add(int64(len(records)))
}
