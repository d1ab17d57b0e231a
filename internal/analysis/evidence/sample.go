package evidence

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A part is records that are too many to read. They are sampled so that every signature,
// input, rating and so on that XC counts among them has examples, however rare it is.
type part struct {
	scope logs.Scope
	// byClient says that they come from a few flooding clients, each of which needs examples.
	byClient bool
	// notFound says that the origin answered them all with 404. Blocking those hurts nobody,
	// so it does no harm if some kind of them has no example.
	notFound bool
}

// eventTraits tell one kind of event from another.
var eventTraits = []logs.Trait{logs.ByInput, logs.BySignature, logs.ByViolation, logs.ByRating, logs.ByBot, logs.BySite}

// sample adds a part to the set: whole if it turns out to be small, and otherwise as floods.
func (s *search[R]) sample(ctx context.Context, p part) {
	var required []logs.Trait
	counted := []logs.Trait{logs.ByClient}
	if s.readsEvents() {
		required = eventTraits
		counted = slices.Concat(eventTraits, []logs.Trait{logs.ByPath, logs.ByClient})
	}
	counts := s.count(ctx, p.scope, counted...)
	if counts.Total == 0 {
		return
	}
	first := s.read(ctx, p.scope, readAllBelow)
	if !first.Sampled() {
		s.addRecords(first.Records)
		return
	}
	if !p.byClient {
		counted = counted[:len(counted)-1] // a crowd's clients need no examples
	}
	known := newExamples[R](counts, counted)
	known.add(first)

	representative := s.readsEvents()
	for _, trait := range required {
		covered := !p.notFound && s.readEachValue(ctx, p.scope, known, trait)
		representative = representative && covered
	}
	mainTrait := logs.BySignature
	if p.byClient {
		mainTrait = logs.ByClient
		// If some client has no example, the part is treated as a crowd from here on.
		p.byClient = s.readEachValue(ctx, p.scope, known, logs.ByClient)
	}
	if representative {
		s.readOlder(ctx, p.scope, known, mainTrait)
		s.readLacking(ctx, p.scope, known, logs.ByPath)
	}

	// A crowd's samples cannot stand for records of a kind that they may not show.
	//guard:evidence-crowd !representative => false
	if !representative && !p.byClient && !p.notFound {
		s.addRecords(known.records)
		return
	}
	samples, floods := known.toSamples(p, representative)
	s.set.Samples = append(s.set.Samples, samples...)
	s.set.Floods = append(s.set.Floods, floods...)
	s.accounted += counts.Total
	s.gatherer.recordsHeld.Add(int64(len(samples)))
}

// readEachValue reads examples of each value of a trait, and reports whether every value has one.
func (s *search[R]) readEachValue(ctx context.Context, scope logs.Scope, known *examples[R], trait logs.Trait) bool {
	if known.cutShort(trait) {
		return s.readRemainder(ctx, scope, known, trait)
	}
	for s.readLacking(ctx, scope, known, trait) {
		continue
	}
	return known.hasEach(trait)
}

// readLacking asks for the values that have too few examples, and reports whether it got any.
func (s *search[R]) readLacking(ctx context.Context, scope logs.Scope, known *examples[R], trait logs.Trait) bool {
	lacking := slices.DeleteFunc(known.lacking(trait), isMasked)
	if len(lacking) == 0 {
		return false
	}
	return known.add(s.read(ctx, scope.Among(trait, trait.Batches(lacking)[0]...), 2*logs.PageSize)) > 0
}

// readRemainder is for a trait with more values than XC lists. It asks for all but the values
// that have enough examples, until few enough records remain to read them all.
func (s *search[R]) readRemainder(ctx context.Context, scope logs.Scope, known *examples[R], trait logs.Trait) bool {
	for s.requestsLeft > 0 {
		common := slices.DeleteFunc(known.wellKnown(trait), isMasked)
		found := s.read(ctx, scope.Having(trait).Except(trait, common...), readAllBelow)
		known.add(found)
		if !found.Sampled() {
			return s.set.Complete()
		}
		if len(known.wellKnown(trait)) == len(common) {
			break
		}
	}
	return false
}

// readOlder reads a page from at least a day before the newest examples of the commonest values.
// Those cover only minutes, and whether something goes on for days matters to its judgement.
func (s *search[R]) readOlder(ctx context.Context, scope logs.Scope, known *examples[R], trait logs.Trait) {
	newest := known.recentOnly(trait)
	if len(newest) == 0 {
		return
	}
	scope.Window.End = slices.MinFunc(slices.Collect(maps.Values(newest)), time.Time.Compare).Add(-logs.Day - time.Hour)
	timeline := known.counts.Timeline
	if len(timeline) == 0 || !timeline[0].Start.Before(scope.Window.End) || !scope.Window.Start.Before(scope.Window.End) {
		return
	}
	values := slices.Sorted(maps.Keys(newest))
	const onlyNewestPage = 0
	known.add(s.read(ctx, scope.Among(trait, trait.Batches(values)[0]...), onlyNewestPage))
}

func isMasked(value string) bool { return strings.Contains(value, secret.Mask) }
