package exceptions

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A UseState says whether any request in the window needed a rule.
type UseState string

// The states.
const (
	Used       UseState = "used"
	NotUsed    UseState = "unused"
	UseUnknown UseState = "unknown"
)

// Use is what the logs say of a rule.
type Use struct {
	State    UseState  `json:"state"`
	Requests int       `json:"requests_at_least,omitempty"`
	Last     time.Time `json:"last,omitzero"`
	// WouldStop is set for a rule that only logs, and has matched.
	WouldStop *Senders `json:"would_have_stopped,omitempty"`
	// Why says what keeps the state from being known.
	Why string `json:"why,omitempty"`
}

// Senders are the clients behind some requests.
type Senders struct {
	Clients int `json:"clients_at_least"`
	// Top are those that sent the most.
	Top []string `json:"top_clients"`
}

func sendersOf(requestsByClient map[string]float64) *Senders {
	const named = 5
	mostFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(requestsByClient[b], requestsByClient[a]), cmp.Compare(a, b))
	}
	clients := slices.SortedFunc(maps.Keys(requestsByClient), mostFirst)
	return &Senders{Clients: len(clients), Top: clients[:min(len(clients), named)]}
}

// A tally is what some logs show of one rule.
type tally struct {
	requests float64
	last     time.Time
	// byClient has the requests of each client. It is kept only for a rule that only logs.
	byClient map[string]float64
	// doubt says why finding no request would prove nothing.
	doubt string
}

// tallies has one for each of some rules.
type tallies map[*subject]tally

// doubtIf records a doubt if the condition holds. The first one recorded is the one reported.
func (t *tally) doubtIf(doubtful bool, why string) {
	if doubtful {
		t.doubt = cmp.Or(t.doubt, why)
	}
}

func (t *tally) add(other tally) {
	t.requests += other.requests
	t.doubt = cmp.Or(t.doubt, other.doubt)
	if other.last.After(t.last) {
		t.last = other.last
	}
	if len(other.byClient) > 0 && t.byClient == nil {
		t.byClient = map[string]float64{}
	}
	for client, requests := range other.byClient {
		t.byClient[client] += requests
	}
}

// count adds a request that may have needed the rule, or certainly did.
func (t *tally) count(request loggedRequest, may, certain bool) {
	t.doubtIf(may, "a record does not hold enough to tell whether it applied")
	if certain {
		t.add(tally{requests: request.weight, last: request.time})
	}
}

// A method is a way to learn the use of a rule. It also names such rules in a gap.
type method string

const (
	// byDetections looks for the detections that an exclusion turns off.
	byDetections method = "exclusion"
	// byCounters reads XC's counters for a policy's rules.
	byCounters method = "policy rule"
	// byDenials looks for the requests that a block matches, in the events too: a denial raises one.
	byDenials method = "block"
	// byAccessLogs looks for the requests that any other rule matches.
	byAccessLogs method = "rule that lets requests pass"
)

func (s *subject) measuredBy() method {
	switch {
	case s.Kind == rules.Exclusion:
		return byDetections
	case s.RelaxesWAF():
		return byCounters
	case s.Action == rules.Block{}:
		return byDenials
	}
	return byAccessLogs
}

// A logSearch asks the logs of one namespace about the rules of its sites, in a number
// of requests that does not depend on how many there are.
type logSearch struct {
	*evidence.Gatherer
	namespace string
	window    logs.Window
}

// findUse fills in the use of each subject.
func findUse(ctx context.Context, view *tenant.View, window logs.Window, subjects []*subject) {
	type searchKey struct {
		namespace string
		method    method
	}
	subjectsOf := map[searchKey][]*subject{}
	for _, s := range subjects {
		for _, site := range s.sites {
			q := searchKey{site.Namespace, s.measuredBy()}
			others := subjectsOf[q]
			if len(others) == 0 || others[len(others)-1] != s {
				subjectsOf[q] = append(others, s)
			}
		}
	}

	gatherer := evidence.For(view)
	results := fanout.Map(slices.Collect(maps.Keys(subjectsOf)), func(q searchKey) (tallies, error) {
		ls := logSearch{gatherer, q.namespace, window}
		switch q.method {
		case byDetections:
			return ls.exclusions(ctx, subjectsOf[q])
		case byCounters:
			return ls.policyRules(ctx, subjectsOf[q])
		default:
			return ls.matches(ctx, subjectsOf[q])
		}
	})
	total := tallies{}
	for _, result := range results {
		view.Tolerate(result.Item.namespace, "the use of each "+string(result.Item.method), result.Err)
		for _, s := range subjectsOf[result.Item] {
			t := total[s]
			t.add(result.Value[s])
			t.doubtIf(result.Err != nil, "its logs could not be read")
			total[s] = t
		}
	}
	for s, t := range total {
		source := logs.Events.Source
		if s.measuredBy() == byAccessLogs {
			source = logs.AccessLogs.Source
		}
		t.doubtIf(!source.Keeps(window, view.Now), "XC keeps its logs for less than the window")
		lacksLogs := func(site object.Ref) bool { return !view.HasLogs(site) }
		t.doubtIf(slices.ContainsFunc(s.sites, lacksLogs), "the logs of a CDN load balancer cannot be read")
		t.doubtIf(!s.allSites, "load balancers that were not reviewed may share it")
		s.use = t.use()
	}
}

func (t *tally) use() Use {
	switch {
	case t.requests > 0:
		use := Use{State: Used, Requests: int(math.Round(t.requests)), Last: t.last}
		if len(t.byClient) > 0 {
			use.WouldStop = sendersOf(t.byClient)
		}
		return use
	case t.doubt != "":
		return Use{State: UseUnknown, Why: t.doubt}
	}
	return Use{State: NotUsed}
}

// traffic returns the traffic of the namespace's sites that have any of the rules.
func (ls logSearch) traffic(subjects []*subject) evidence.Traffic {
	var refs []object.Ref
	for _, s := range subjects {
		refs = append(refs, ls.sitesOf(s)...)
	}
	return evidence.On(ls.window, refs...)
}

// sitesOf returns the namespace's sites that have a rule.
func (ls logSearch) sitesOf(s *subject) []object.Ref {
	return slices.DeleteFunc(slices.Clone(s.sites), func(site object.Ref) bool { return site.Namespace != ls.namespace })
}

// A loggedRequest is a record as the model takes it.
type loggedRequest struct {
	waap.Request
	// weight is how many requests the record stands for.
	weight float64
	time   time.Time
}

// bySite groups a set's records by the name of their load balancer.
func bySite[R evidence.Record](set evidence.Set[R], read func(R) waap.Request) map[string][]loggedRequest {
	all := map[string][]loggedRequest{}
	for _, sample := range set.Samples {
		record := sample.Record.Common()
		all[record.LoadBalancer] = append(all[record.LoadBalancer], loggedRequest{read(sample.Record), sample.Record.Weight(), record.Time})
	}
	return all
}

// startTally returns a rule's tally before any record is counted. It has only what the set may have missed.
func startTally[R evidence.Record](s *subject, set evidence.Set[R]) tally {
	var t tally
	t.doubtIf(!set.Complete(), "not all records could be read")
	t.doubtIf(slices.ContainsFunc(set.Floods, s.mayHideIn), "there are too many records to read each one")
	return t
}

// mayHideIn reports whether a request that needed the rule may be among a flood's unread records.
func (s *subject) mayHideIn(flood *evidence.Flood) bool {
	addr, err := parse.Addr(flood.Client)
	if s.Match.Test == nil || err != nil {
		return true
	}
	may, _ := s.Match.Test(waap.Request{IP: addr})
	return may
}
