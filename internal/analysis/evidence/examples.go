package evidence

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// minExamples is how many records with one value of a trait are enough to show what the rest are like.
	minExamples = 10
	// takenFromEachPage is how many records of a page are kept, besides those with a value that needs them.
	takenFromEachPage = 125
)

// examples are the records that were read of a [part], beside XC's counts of the whole part.
type examples[R Record] struct {
	counts  logs.Counts
	traits  []logs.Trait
	records []R
	read    map[identity]bool
	// totals has XC's count of each value that it lists.
	totals map[traitValue]int
	// byValue has the indexes of the records that have each value.
	byValue map[traitValue][]int
}

// A traitValue is one value of the trait with that name.
type traitValue struct{ trait, text string }

// An identity tells records apart. A client can choose its own request ID.
type identity struct {
	id, address string
	time        time.Time
}

func newExamples[R Record](counts logs.Counts, traits []logs.Trait) *examples[R] {
	x := &examples[R]{counts: counts, traits: traits, read: map[identity]bool{}, totals: map[traitValue]int{}, byValue: map[traitValue][]int{}}
	for _, trait := range traits {
		for _, g := range counts.Groups[trait.Name] {
			text := string(g.Value)
			if trait.Name == logs.ByInput.Name {
				text = stableInput(text)
			}
			x.totals[traitValue{trait.Name, text}] += g.Count
		}
	}
	return x
}

// valuesOf returns a record's values of the traits, each once.
func (x *examples[R]) valuesOf(record R) []traitValue {
	request := record.Common()
	event, _ := any(record).(logs.Event)
	texts := map[string][]string{
		logs.ByClient.Name:    {request.IP},
		logs.BySite.Name:      {request.LoadBalancer},
		logs.ByPath.Name:      {string(request.Path)},
		logs.ByRating.Name:    {strconv.Itoa(event.Rating)},
		logs.ByBot.Name:       {cmp.Or(event.Bot.Name, "UNKNOWN")},
		logs.BySignature.Name: prose.Each(event.Signatures, func(f logs.Finding) string { return f.ID }),
		logs.ByViolation.Name: prose.Each(event.Violations, func(f logs.Finding) string { return f.Name }),
		logs.ByInput.Name:     prose.Each(event.Signatures, func(f logs.Finding) string { return stableInput(f.RawInput()) }),
	}
	var values []traitValue
	for _, trait := range x.traits {
		for _, text := range texts[trait.Name] {
			v := traitValue{trait.Name, text}
			if !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// add keeps what a search found, or some of it if it is only the newest page. It returns
// how many records are new.
func (x *examples[R]) add(found logs.Found[R]) int {
	before := len(x.records)
	// Multiplying by a prime scatters the chosen records over the page. Taking every fourth record
	// would see only one of four clients that send in turn.
	const prime = 7919
	for i, record := range found.Records {
		request := record.Common()
		id := identity{request.ID, request.IP, request.Time}
		values := x.valuesOf(record)
		chosen := i*prime%logs.PageSize < takenFromEachPage
		isWanted := !found.Sampled() || chosen || slices.ContainsFunc(values, x.needs)
		if x.read[id] || !isWanted {
			continue
		}
		x.read[id] = true
		for _, v := range values {
			x.byValue[v] = append(x.byValue[v], len(x.records))
		}
		x.records = append(x.records, record)
	}
	return len(x.records) - before
}

// needs reports whether a value that XC lists has too few examples. One with few records needs them all.
func (x *examples[R]) needs(v traitValue) bool {
	const readWhole = 100
	wanted := minExamples
	if x.totals[v] <= readWhole && v.trait != logs.ByPath.Name {
		wanted = readWhole
	}
	return len(x.byValue[v]) < min(x.totals[v], wanted)
}

// cutShort reports whether the trait may have more values than XC lists.
func (x *examples[R]) cutShort(trait logs.Trait) bool {
	return len(x.counts.Groups[trait.Name]) >= logs.MaxGroups
}

// textsOf returns, in order, the values of a trait among the keys of a map that pass a test.
func textsOf[T any](values map[traitValue]T, trait logs.Trait, passes func(traitValue) bool) []string {
	var texts []string
	for v := range values {
		if v.trait == trait.Name && passes(v) {
			texts = append(texts, v.text)
		}
	}
	slices.Sort(texts)
	return texts
}

// lacking returns the values that need more examples.
func (x *examples[R]) lacking(trait logs.Trait) []string { return textsOf(x.totals, trait, x.needs) }

// hasEach reports whether each value of a trait has an example. It leaves out the masked
// values, which cannot be asked for.
func (x *examples[R]) hasEach(trait logs.Trait) bool {
	hasNone := func(v traitValue) bool { return len(x.byValue[v]) == 0 && !isMasked(v.text) }
	return len(textsOf(x.totals, trait, hasNone)) == 0
}

// wellKnown returns the values that have enough examples.
func (x *examples[R]) wellKnown(trait logs.Trait) []string {
	return textsOf(x.byValue, trait, func(v traitValue) bool { return len(x.byValue[v]) >= minExamples })
}

// recentOnly returns the values that have unread records, and whose examples all lie within
// a day, each with the time of its newest example.
func (x *examples[R]) recentOnly(trait logs.Trait) map[string]time.Time {
	newest := map[string]time.Time{}
	for _, text := range textsOf(x.byValue, trait, x.hasUnread) {
		var span Span
		for _, i := range x.byValue[traitValue{trait.Name, text}] {
			span.Add(x.records[i].Common().Time)
		}
		if span.Length() < logs.Day {
			newest[text] = span.Last
		}
	}
	return newest
}

func (x *examples[R]) hasUnread(v traitValue) bool { return len(x.byValue[v]) < x.totals[v] }
