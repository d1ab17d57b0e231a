package logs

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Trial asks one namespace's log a question and returns XC's bare answer. A search
// rechecks, splits and sorts to make up for what XC may do; a Trial is for learning what
// it does. Its answers hold visitors' values, which must not reach a result.
type Trial struct {
	Source    *Source
	Reader    *xc.Reader
	Namespace string
	Window    Window
	Ascending bool

	matchers query
	// failure says why a matcher could not be written.
	failure error
}

// A Key is XC's name for something that a query filters by.
type Key struct {
	Name string
	// Group is its name in an aggregation, if it has one.
	Group string
}

// Keys returns every key that the server may put in a query of this log.
func (s *Source) Keys() (keys []Key) {
	for _, f := range s.fields {
		keys = append(keys, Key{f.key, f.group})
	}
	switch s {
	case Events.Source:
		keys = append(keys, Key{Name: ByForwardedClient.key}, Key{Name: ByInput.key, Group: s.groupOf(ByInput)})
	case AccessLogs.Source:
		keys = append(keys, Key{Name: ByForwardedClient.key}, Key{Name: "has_sec_event"}, Key{Name: sampleRate})
	}
	return keys
}

// Ops returns the operations that search, scroll and count the log. The last may be empty.
func (s *Source) Ops() (search, scroll, aggregate catalog.Op) { return s.search, s.scroll, s.aggregate }

// Quote returns the expression that the server writes for a piece of text.
func Quote(text string) string { return quote(text) }

// Sendable reports whether a value can stand in a query as it is.
func Sendable(value string) bool {
	return len(value) <= maxValueBytes && !strings.ContainsFunc(value, unsendable)
}

// TooLong reports whether XC refused a window in the words that make a search split it.
func TooLong(err error, w Window) bool {
	_, known := tooLong(err, w)
	return known
}

// Where adds a matcher, whose operator is =, !=, =~ or !~. The last two take an expression in
// Go's syntax. A value that is not [Sendable] is matched approximately.
func (t Trial) Where(key, operator, value string) Trial {
	p := approximate(value)
	if strings.HasSuffix(operator, "~") {
		p = expression(value)
	}
	negated := strings.HasPrefix(operator, "!")
	return t.with(condition{field: field{key: key}, patterns: []pattern{p}, negated: negated})
}

// Among is [Scope.Among] for one value.
func (t Trial) Among(trait Trait, value string) Trial { return t.within(Scope{}.Among(trait, value)) }

// WithEvents is [Scope.WithEvents].
func (t Trial) WithEvents() Trial { return t.within(Scope{}.WithEvents()) }

// WithoutEvents is [Scope.WithoutEvents].
func (t Trial) WithoutEvents() Trial { return t.within(Scope{}.WithoutEvents()) }

// within adds the very matchers that a search sends for a scope's own conditions.
func (t Trial) within(scope Scope) Trial {
	for _, c := range scope.conditions {
		t = t.with(c)
	}
	return t
}

// with adds a condition that has one pattern.
func (t Trial) with(c condition) Trial {
	matchers, err := c.matchers()
	if err != nil {
		t.failure = err
		return t
	}
	if c.negated {
		matchers = noneOf(matchers)
	}
	t.matchers = t.matchers.and(matchers...)
	return t
}

// Between changes the window, whose ends need not be whole seconds.
func (t Trial) Between(start, end time.Time) Trial {
	t.Window = Window{start, end}
	return t
}

func (t Trial) part() part {
	return part{t.Namespace, confine(t.matchers, t.Namespace), t.Window}
}

// A Page is one of XC's replies to a search.
type Page struct {
	Records []Bare
	Total   int
	// ScrollID is empty if XC offers no next page.
	ScrollID string
}

// Search returns the first page.
func (t Trial) Search(ctx context.Context, size int) (Page, error) {
	if t.failure != nil {
		return Page{}, t.failure
	}
	s := search{Source: t.Source, reader: t.Reader, ascending: t.Ascending}
	scroll := size > 1
	reply, err := s.send(ctx, t.part(), size, scroll)
	return t.page(reply), err
}

// Next returns the page after one.
func (t Trial) Next(ctx context.Context, last Page) (Page, error) {
	reply, err := t.Source.scrollOn(ctx, t.Reader, t.part(), last.ScrollID)
	return t.page(reply), err
}

func (t Trial) page(reply searchReply) Page {
	page := Page{Total: int(reply.Total), ScrollID: reply.ScrollID}
	for _, text := range reply.records() {
		var r record
		if object.Decode([]byte(text), &r) == nil && r != nil && r.assignTo(t.Namespace) {
			page.Records = append(page.Records, Bare{Time: r.when(), Sum: digest(text), record: seal(r)})
		}
	}
	return page
}

// An Aggregate is XC's reply to one of each kind of aggregation.
type Aggregate struct {
	ByValue map[string]int
	Clients int
	// InTimeline is the sum of its periods.
	InTimeline int
}

// Aggregate groups the records by a key.
func (t Trial) Aggregate(ctx context.Context, key Key) (Aggregate, error) {
	breakdown := Breakdown{Step: t.Window.Step(MaxGroups)}
	name := ByInput.Name
	if key.Name == ByInput.key {
		breakdown.Traits = []Trait{ByInput}
	} else {
		f, err := t.Source.field(key.Name, "grouped", groupable)
		if err != nil {
			return Aggregate{}, err
		}
		name = f.name
		breakdown.By = []string{name}
	}
	asked, err := t.Source.aggs(breakdown)
	if err != nil {
		return Aggregate{}, err
	}
	reply, err := t.Source.ask(ctx, t.Reader, t.part(), asked)
	a := Aggregate{ByValue: map[string]int{}, Clients: reply.Aggs.clients()}
	for _, b := range reply.Aggs.groups(name).Buckets {
		a.ByValue[b.Key] = int(b.Count)
	}
	for _, b := range reply.Aggs.timeline().Buckets {
		a.InTimeline += int(b.Count)
	}
	return a, err
}

// A Bare record is one as XC sent it.
type Bare struct {
	Time time.Time
	// Sum is a hash of its content, which tells it from other records.
	Sum uint64

	record sealed[record]
}

// Event decodes a security event.
func (b Bare) Event() Event { return b.record.open().event() }

// Access decodes a record of the access log.
func (b Bare) Access() Access { return b.record.open().access() }

// Has reports whether the record has a value under the key, even an empty one.
func (b Bare) Has(key string) bool { return len(b.members(key)) > 0 }

// RawValues returns what a filter on the key would be compared with.
func (b Bare) RawValues(key string) (values []string) {
	for _, member := range b.members(key) {
		text := fmt.Sprint(member)
		if text != "" && text != "UNKNOWN" {
			values = append(values, text)
		}
	}
	return values
}

// members also looks among the labels, where an alert keeps its keys.
func (b Bare) members(key string) []any {
	r := b.record.open()
	path := strings.Split(key, ".")
	return append(valuesAt(object.Doc(r), path), valuesAt(r["labels"], path)...)
}

// valuesAt returns the plain values at a path in a JSON tree, looking in every item of a list on the way.
func valuesAt(v any, path []string) (found []any) {
	switch v := v.(type) {
	case nil:
	case []any:
		for _, item := range v {
			found = append(found, valuesAt(item, path)...)
		}
	case object.Doc:
		if len(path) > 0 {
			return valuesAt(v[path[0]], path[1:])
		}
	default:
		if len(path) == 0 {
			return []any{v}
		}
	}
	return found
}
