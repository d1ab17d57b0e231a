package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// minExamples of a value show what its records are like.
	minExamples = 10
	// keptOfPage is how many records of a page are kept, besides those with a value that needs them.
	keptOfPage = 125
)

// A pool is the records that were read of a part, beside XC's counts of the whole part.
type pool[R Record] struct {
	counts  logs.Counts
	traits  []logs.Trait
	records []R
	read    map[identity]bool
	// totals has XC's count of each value that it lists, and examples the places in records that have it.
	totals   map[value]int
	examples map[value][]int
}

// A value is one value of the trait with that name.
type value struct{ trait, text string }

// An identity tells records apart. A client can choose its own request ID.
type identity struct {
	id, address string
	time        time.Time
}

func newPool[R Record](counts logs.Counts, traits []logs.Trait) *pool[R] {
	p := &pool[R]{counts: counts, traits: traits, read: map[identity]bool{}, totals: map[value]int{}, examples: map[value][]int{}}
	for _, trait := range traits {
		for _, g := range counts.Groups[trait.Name] {
			text := string(g.Value)
			if trait.Name == logs.ByInput.Name {
				text = stableInput(text)
			}
			p.totals[value{trait.Name, text}] += g.Count
		}
	}
	return p
}

// valuesOf returns a record's values of the pool's traits, each once.
func (p *pool[R]) valuesOf(record R) []value {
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
	var values []value
	for _, trait := range p.traits {
		for _, text := range texts[trait.Name] {
			if v := (value{trait.Name, text}); !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// add keeps what a search found, or some of it if it is only the newest page. It returns
// how many records are new.
func (p *pool[R]) add(found logs.Found[R]) int {
	before := len(p.records)
	// One record in every few would keep in step with clients that take turns.
	const prime = 7919
	for i, record := range found.Records {
		request := record.Common()
		id := identity{request.ID, request.IP, request.Time}
		values := p.valuesOf(record)
		chosen := i*prime%logs.PageSize < keptOfPage
		if p.read[id] || (found.Sampled() && !chosen && !slices.ContainsFunc(values, p.needs)) {
			continue
		}
		p.read[id] = true
		for _, v := range values {
			p.examples[v] = append(p.examples[v], len(p.records))
		}
		p.records = append(p.records, record)
	}
	return len(p.records) - before
}

// needs reports whether a value that XC lists has too few examples. One with few records needs them all.
func (p *pool[R]) needs(v value) bool {
	const readWhole = 100
	wanted := minExamples
	if p.totals[v] <= readWhole && v.trait != logs.ByPath.Name {
		wanted = readWhole
	}
	return len(p.examples[v]) < min(p.totals[v], wanted)
}

// cutShort reports whether the trait may have more values than XC lists.
func (p *pool[R]) cutShort(trait logs.Trait) bool {
	return len(p.counts.Groups[trait.Name]) >= logs.MaxGroups
}

// textsOf returns, in order, the values of a trait among the keys of a map that pass a test.
func textsOf[T any](values map[value]T, trait logs.Trait, passes func(value) bool) []string {
	var texts []string
	for v := range values {
		if v.trait == trait.Name && passes(v) {
			texts = append(texts, v.text)
		}
	}
	slices.Sort(texts)
	return texts
}

func (p *pool[R]) lacking(trait logs.Trait) []string { return textsOf(p.totals, trait, p.needs) }

// hasEach leaves out the masked values, which cannot be asked for.
func (p *pool[R]) hasEach(trait logs.Trait) bool {
	return len(textsOf(p.totals, trait, func(v value) bool { return len(p.examples[v]) == 0 && !isMasked(v.text) })) == 0
}

// wellKnown returns the values that have enough examples.
func (p *pool[R]) wellKnown(trait logs.Trait) []string {
	return textsOf(p.examples, trait, func(v value) bool { return len(p.examples[v]) >= minExamples })
}

// recentOnly returns the values that have unread records, and whose examples all lie within
// a day, each with the time of its newest example.
func (p *pool[R]) recentOnly(trait logs.Trait) map[string]time.Time {
	newest := map[string]time.Time{}
	for _, text := range textsOf(p.examples, trait, p.hasUnread) {
		var span Span
		for _, i := range p.examples[value{trait.Name, text}] {
			span.Add(p.records[i].Common().Time)
		}
		if span.Length() < logs.Day {
			newest[text] = span.Last
		}
	}
	return newest
}

func (p *pool[R]) hasUnread(v value) bool { return len(p.examples[v]) < p.totals[v] }

// weigh turns the records into samples whose counts add up to XC's. With byClient there is
// a flood for each client, and otherwise one for each signature.
func (p *pool[R]) weigh(byClient, representative bool) ([]Sample[R], []*Flood) {
	unread := p.shareOutUnread(byClient)
	samples := make([]Sample[R], len(p.records))
	members := map[string][]int{}
	for i, record := range p.records {
		samples[i] = Sample[R]{Record: record, Count: 1}
		event, _ := any(record).(logs.Event)
		switch {
		case unread[i] == 0:
		case byClient:
			members[record.Common().IP] = append(members[record.Common().IP], i)
		case len(event.Signatures) > 0:
			members[event.Signatures[0].ID] = append(members[event.Signatures[0].ID], i)
		default:
			members[""] = append(members[""], i)
		}
	}

	var floods []*Flood
	var owed float64 // rounding each sample on its own would add up
	for _, key := range slices.Sorted(maps.Keys(members)) {
		flood := &Flood{Client: key, Clients: 1, Read: len(members[key]), Representative: representative, shape: p.counts.Timeline}
		if !byClient {
			flood.Client = ""
			flood.Signature = key
			flood.Clients = p.clientsWith(key)
		}
		for _, i := range members[key] {
			owed += unread[i]
			share := max(0, math.Round(owed))
			owed -= share
			samples[i].Count += int(share)
			samples[i].Flood = flood
			flood.Records += samples[i].Count
		}
		floods = append(floods, flood)
	}
	return samples, floods
}

func (p *pool[R]) clientsWith(signature string) int {
	for _, g := range p.counts.Groups[logs.BySignature.Name] {
		if string(g.Value) == signature {
			return g.Clients
		}
	}
	return p.counts.Clients
}

// shareOutUnread returns how many unread records each record stands for. It scales the shares
// to XC's count of one value after another until they fit all the counts, which statisticians
// call raking. A rare value's examples then stand for few records, and a flood's for many.
func (p *pool[R]) shareOutUnread(byClient bool) []float64 {
	const rounds = 40
	shares := make([]float64, len(p.records))
	everyRecord := make([]int, len(p.records))
	for i := range shares {
		shares[i] = 1
		everyRecord[i] = i
	}
	scale := func(records []int, total int) {
		var sum float64
		for _, i := range records {
			sum += shares[i]
		}
		for _, i := range records {
			// A share that has become 0 would stay so, whatever another count says.
			const tiny = 1e-9
			shares[i] = max(tiny, shares[i]*float64(total-len(records))/sum)
		}
	}

	var values []value // the clients come last, and so are met exactly
	for _, trait := range p.traits {
		if p.cutShort(trait) || (trait.Name == logs.ByClient.Name && !byClient) {
			continue
		}
		for _, text := range textsOf(p.totals, trait, func(value) bool { return true }) {
			values = append(values, value{trait.Name, text})
		}
	}
	for range rounds {
		for _, v := range values {
			scale(p.examples[v], p.totals[v])
		}
		if !byClient {
			scale(everyRecord, p.counts.Total)
		}
	}
	for i, share := range shares {
		const negligible = 1e-4
		if share < negligible {
			shares[i] = 0
		}
	}
	return shares
}
