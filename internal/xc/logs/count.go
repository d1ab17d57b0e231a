package logs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// MaxGroups is the most values that XC gives for one field.
const MaxGroups = 100

// A Breakdown says how to divide a count.
type Breakdown struct {
	// By names fields, each of which gets its own groups.
	By []string
	// Step, unless zero, is the length of each period of a timeline.
	Step time.Duration
	// Traits get groups too. They are for the server's own analysis, and not to be shown.
	Traits []Trait
}

// Counts are XC's own, over every record of a scope.
type Counts struct {
	Coverage
	// Clients is how many addresses the records come from.
	Clients int
	// Groups has each field's commonest values, largest first.
	Groups   map[string][]Group
	Timeline []Period
	// Step is the length of the timeline's periods, which XC may make longer than was asked.
	Step time.Duration
	// Merged says that records came from several namespaces, queries or parts of the window.
	// A client may be in more than one, so numbers of clients are then lower bounds.
	Merged bool
	// GroupsCut says that one of several searches had more values than XC lists. A value's
	// count may then lack that search's share.
	GroupsCut bool
}

// A Group is the records that share a value.
type Group struct {
	Value Text `json:"value"`
	Count int  `json:"count"`
	// Clients is known only for security events.
	Clients int `json:"clients,omitempty"`
}

// A Period is one step of a timeline. One without records is left out.
type Period struct {
	Start time.Time `json:"start"`
	Count int       `json:"count"`
}

// aggs are aggregations by name: asked with their arguments, and answered with
// their buckets. The OpenAPI files leave their shape out.
type aggs map[string]anyAgg

// An anyAgg is one aggregation. Exactly one field is set, which says its kind.
type anyAgg struct {
	Field       *agg `json:"field_aggregation,omitempty"`
	Date        *agg `json:"date_aggregation,omitempty"`
	Cardinality *agg `json:"cardinality_aggregation,omitempty"`
}

// An agg has an aggregation's arguments in a request, and its Count or Buckets in a reply.
type agg struct {
	Field string `json:"field,omitempty"`
	TopK  int    `json:"topk,omitempty"`
	Step  string `json:"step,omitempty"`
	Sub   aggs   `json:"sub_aggs,omitempty"`

	Count   count `json:"count,omitempty"`
	Buckets []struct {
		Key    string `json:"key"`
		Millis count  `json:"time"`
		Count  count  `json:"count"`
		Sub    aggs   `json:"sub_aggs"`
	} `json:"buckets,omitempty"`
}

const (
	clientsAgg  = "clients"
	timelineAgg = "timeline"
)

func (a aggs) clients() int { return int(cmp.Or(a[clientsAgg].Cardinality, &agg{}).Count) }

func (a aggs) groups(name string) *agg { return cmp.Or(a[name].Field, &agg{}) }

func (a aggs) timeline() *agg { return cmp.Or(a[timelineAgg].Date, &agg{}) }

func (s *Source) aggs(b Breakdown) (aggs, error) {
	clients := aggs{clientsAgg: {Cardinality: &agg{Field: "SRC_IP"}}}
	all := maps.Clone(clients)
	var inEachGroup aggs
	if s.countsClientsInGroups {
		inEachGroup = clients
	}
	for _, name := range b.By {
		f, err := s.field(name, "grouped", groupable)
		if err != nil {
			return nil, err
		}
		all[f.name] = anyAgg{Field: &agg{Field: f.group, TopK: MaxGroups, Sub: inEachGroup}}
	}
	for _, trait := range b.Traits {
		all[trait.Name] = anyAgg{Field: &agg{Field: s.groupOf(trait), TopK: MaxGroups, Sub: inEachGroup}}
	}
	if b.Step > 0 {
		all[timelineAgg] = anyAgg{Date: &agg{Step: fmt.Sprintf("%.0fs", b.Step.Seconds())}} // XC refuses days
	}
	return all, nil
}

type aggsReply struct {
	Aggs  aggs  `json:"aggs"`
	Total count `json:"total_hits"`
}

func (s *Source) ask(ctx context.Context, reader *xc.Reader, p part, asked aggs) (reply aggsReply, err error) {
	q := s.request(s.aggregate, p, struct {
		body
		Aggs aggs `json:"aggs"`
	}{p.body(), asked})
	err = reader.Query(ctx, q, &reply)
	if err == nil && reply.Total > 0 && len(reply.Aggs) == 0 {
		err = fault.New(fault.ResponseInvalid, "XC counted %s and did not group them", q.About).Then("search the records instead")
	}
	return reply, err
}

// Count counts the security events or access logs of a scope. It fails only if
// nothing could be read.
func (s *Source) Count(ctx context.Context, reader *xc.Reader, scope Scope, b Breakdown) (Counts, error) {
	asked, err := s.aggs(b)
	if err != nil {
		return Counts{}, err
	}
	countPart := func(p part, _ int) (partResult[partCounts], error) {
		reply, err := s.ask(ctx, reader, p, asked)
		counted := partCounts{aggs: reply.Aggs, addresses: p.query.on("src_ip").String()}
		return partResult[partCounts]{value: counted, total: int(reply.Total)}, err
	}
	replies, coverage, err := survey[partCounts]{source: s, reader: reader, ask: countPart}.run(ctx, scope)

	replies = slices.DeleteFunc(replies, func(reply partCounts) bool { return coverage.Total == 0 || len(reply.aggs) == 0 })
	counts := Counts{Coverage: coverage, Groups: map[string][]Group{}, Step: b.Step}
	clients := clientCount{}
	withRecords := 0
	for _, reply := range replies {
		step, _ := parse.Duration(reply.timeline().Step)
		counts.Step = max(counts.Step, step)
		if reply.clients() > 0 {
			withRecords++
			clients.add(reply.addresses, reply.clients())
		}
	}
	counts.Clients = clients.total()
	counts.Merged = withRecords > len(clients)
	counts.Timeline = mergeTimelines(replies, counts.Step)
	for name, a := range asked {
		if a.Field == nil {
			continue
		}
		counts.Groups[name] = mergeGroups(replies, name)
		isFull := func(reply partCounts) bool { return len(reply.groups(name).Buckets) >= MaxGroups }
		counts.GroupsCut = counts.GroupsCut || (withRecords > 1 && slices.ContainsFunc(replies, isFull))
	}
	return counts, err
}

// partCounts are XC's aggregations over one part of a scope.
type partCounts struct {
	aggs
	// addresses is what the part's query says about src_ip. It differs between parts only
	// if a list of addresses was split, and then they share no client.
	addresses string
}

// A clientCount merges the numbers of clients of several parts. Parts with the same
// addresses may share clients, so only the largest of them counts.
type clientCount map[string]int

func (c clientCount) add(addresses string, clients int) { c[addresses] = max(c[addresses], clients) }

func (c clientCount) total() int {
	sum := 0
	for _, clients := range c {
		sum += clients
	}
	return sum
}

func mergeGroups(replies []partCounts, name string) []Group {
	records := map[Text]int{}
	clients := map[Text]clientCount{}
	for _, reply := range replies {
		for _, bucket := range reply.groups(name).Buckets {
			value := asShown(name, bucket.Key)
			if clients[value] == nil {
				clients[value] = clientCount{}
			}
			records[value] += int(bucket.Count)
			clients[value].add(reply.addresses, bucket.Sub.clients())
		}
	}
	groups := make([]Group, 0, len(records))
	for value, n := range records {
		groups = append(groups, Group{Value: value, Count: n, Clients: clients[value].total()})
	}
	slices.SortFunc(groups, largestFirst)
	return groups
}

func largestFirst(a, b Group) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Value, b.Value)) }

// asShown returns a field's value as records show it.
func asShown(field, value string) Text {
	switch field {
	case "load_balancer":
		value = loadBalancer(value)
	case "path":
		value = sanitize.Path(value)
	case "type":
		value = strings.TrimSuffix(value, typeSuffix)
	}
	return Text(value)
}

// mergeTimelines puts the buckets of every reply, whose steps may differ, on one grid.
func mergeTimelines(replies []partCounts, step time.Duration) []Period {
	byStart := map[count]int{}
	for _, reply := range replies {
		ownStep, _ := parse.Duration(reply.timeline().Step)
		for _, b := range reply.timeline().Buckets {
			if ownStep > 0 && ownStep < step {
				b.Millis -= b.Millis % count(step.Milliseconds())
			}
			if b.Count > 0 {
				byStart[b.Millis] += int(b.Count)
			}
		}
	}
	var periods []Period
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		periods = append(periods, Period{Start: time.UnixMilli(int64(start)).UTC(), Count: byStart[start]})
	}
	return periods
}
