package evidence

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// maxRequests is what one question may cost in one namespace, however many records match.
	maxRequests = 40
	// few records are simply read. More are first searched for floods.
	few = 4 * logs.PageSize
	// maxRead is about as deep as XC lets a search go.
	maxRead = 20 * logs.PageSize
	// maxKept bounds a call's memory. Beyond it, each search reads only [few].
	maxKept = 30_000
)

// A search accounts for the records of one namespace. It parts them into pieces
// that do not overlap, and at the end the pieces must add up to XC's total: XC
// answers a filter that it does not understand with no records and no error.
type search[R Record] struct {
	gatherer *Gatherer
	log      logs.Log[R]
	set      Set[R]
	// requests is how many more may be sent.
	requests int
	// accounted is how many records were read, or counted in a flood that its samples can stand for.
	accounted int
}

func (s *search[R]) run(ctx context.Context, scope logs.Scope, client string) (Set[R], error) {
	first, err := s.log.Read(ctx, s.gatherer.View.XC, scope, few)
	if err != nil {
		return s.set, err
	}
	s.requests--
	s.set = Set[R]{Queries: []string{first.Query}, Total: first.Total, Gaps: first.Gaps}
	if first.Total > few {
		s.divide(ctx, scope, first.Total, piece{calm: client != "", traits: s.traits(), shared: map[string]string{sender: client}})
	}
	if len(s.set.Samples) == 0 {
		s.keep(first.Records)
	}
	//guard:evidence-adds-up s.accounted < s.set.Total => false
	if s.accounted < s.set.Total && s.set.Complete() {
		err := fault.New(fault.ResponseTooLarge, "only %d of %d could be read or counted", s.accounted, s.set.Total).Then("take the figures as at least; a tool that takes start can ask about less")
		s.miss(scope, err)
	}
	return s.set, nil
}

// divide accounts for a scope that holds about total records.
func (s *search[R]) divide(ctx context.Context, scope logs.Scope, total int, p piece) {
	if total <= few {
		s.keep(s.read(ctx, scope, 2*few).Records) // more may have arrived
		return
	}
	counts := s.count(ctx, scope, append([]string{"src_ip"}, p.traits...)...)
	//guard:evidence-flood len(floods) > 0 => false
	if floods, rest := floodingClients(counts); len(floods) > 0 && !p.calm {
		p.calm = true
		others := scope
		for _, batch := range batches(clientsOf(floods)) {
			others = others.Where(noneOf("src_ip", batch...))
		}
		reserved := min(len(floods)+2, s.requests/2)
		s.requests -= reserved
		s.divide(ctx, others, rest, p) // the few come first
		s.requests += reserved
		s.sampleClients(ctx, scope, floods)
		return
	}
	if affordable := s.affordable(); total <= affordable {
		s.keep(s.read(ctx, scope, affordable+logs.PageSize).Records)
		return
	}
	s.divideByTrait(ctx, scope, counts, p)
}

// affordable returns how many records can still be read one by one.
func (s *search[R]) affordable() int {
	return min(maxRead, s.requests*logs.PageSize, maxKept-int(s.gatherer.kept.Load()))
}

// read returns all of a scope if at most limit records match, and else its newest page.
func (s *search[R]) read(ctx context.Context, scope logs.Scope, limit int) logs.Found[R] {
	if s.requests <= 0 {
		return logs.Found[R]{}
	}
	found, err := s.log.Read(ctx, s.gatherer.View.XC, scope, limit)
	s.requests -= max(1, (len(found.Records)+logs.PageSize-1)/logs.PageSize)
	s.note(scope, found.Coverage, err)
	return found
}

func (s *search[R]) count(ctx context.Context, scope logs.Scope, by ...string) logs.Counts {
	if s.requests <= 0 {
		return logs.Counts{}
	}
	s.requests--
	counts, err := s.log.Count(ctx, s.gatherer.View.XC, scope, logs.Breakdown{By: by, Step: scope.Window.Step(maxPeriods)})
	s.note(scope, counts.Coverage, err)
	return counts
}

// note records what a request missed. After a failure, which may be a rate limit, no more are sent.
func (s *search[R]) note(scope logs.Scope, coverage logs.Coverage, err error) {
	if err != nil {
		s.miss(scope, err)
	} else {
		s.set.Gaps = append(s.set.Gaps, coverage.Gaps...)
	}
	if err != nil && !fault.Is(err, fault.InvalidArgument) {
		s.requests = -maxRequests
	}
}

func (s *search[R]) miss(scope logs.Scope, err error) {
	s.set.Gaps = append(s.set.Gaps, logs.Gap{Namespace: scope.Namespaces[0], What: "some " + s.log.Name, Err: err})
}

// keep adds records that stand for themselves.
func (s *search[R]) keep(records []R) {
	s.set.Samples = slices.Grow(s.set.Samples, len(records))
	for _, r := range records {
		s.set.Samples = append(s.set.Samples, Sample[R]{Record: r, Count: 1})
	}
	s.accounted += len(records)
	s.gatherer.kept.Add(int64(len(records)))
}

// keepFlood adds records that stand for a whole flood, in shares that add up to it.
func (s *search[R]) keepFlood(f *Flood, records []R) {
	f.Read, f.Records = len(records), max(f.Records, len(records))
	for i, r := range records {
		s.set.Samples = append(s.set.Samples, Sample[R]{r, (f.Records + i) / f.Read, f})
	}
	s.set.Floods = append(s.set.Floods, f)
	s.accounted += f.Records
	s.gatherer.kept.Add(int64(len(records)))
}

func noneOf(field string, values ...string) logs.Filter {
	return logs.Filter{Field: field, Op: logs.NotIn, Value: strings.Join(values, ",")}
}
