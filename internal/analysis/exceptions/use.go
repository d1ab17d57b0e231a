package exceptions

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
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
	// Why says what keeps the state from being known.
	Why string `json:"why,omitempty"`
}

// A tally is what one log shows of one rule.
type tally struct {
	requests float64
	last     time.Time
	// doubt says why finding no request would prove nothing.
	doubt string
}

func (t *tally) doubtIf(doubtful bool, why string) {
	if doubtful {
		t.doubt = cmp.Or(t.doubt, why)
	}
}

func (t *tally) add(other tally) {
	t.requests, t.doubt = t.requests+other.requests, cmp.Or(t.doubt, other.doubt)
	if other.last.After(t.last) {
		t.last = other.last
	}
}

// An inquiry asks the logs of one namespace about the rules of its sites, in a number
// of requests that does not depend on how many there are.
type inquiry struct {
	*evidence.Gatherer
	namespace string
	window    logs.Window
}

// tallies are an inquiry's answers.
type tallies map[*subject]tally

func findUse(ctx context.Context, view *tenant.View, window logs.Window, subjects []*subject) {
	type question struct {
		namespace string
		kind      waap.ExceptionKind
	}
	asked := map[question][]*subject{}
	for _, s := range subjects {
		for _, namespace := range slices.Compact(prose.Each(s.sites, func(site object.Ref) string { return site.Namespace })) {
			q := question{namespace, s.Kind}
			asked[q] = append(asked[q], s)
		}
	}
	gatherer, total := evidence.For(view), tallies{}
	for _, answer := range fanout.Map(slices.Collect(maps.Keys(asked)), func(q question) (tallies, error) {
		in := inquiry{gatherer, q.namespace, window}
		switch q.kind {
		case waap.ExclusionRule:
			return in.exclusions(ctx, asked[q])
		case waap.PolicyRelief:
			return in.policyRules(ctx, asked[q])
		default:
			return in.clients(ctx, asked[q])
		}
	}) {
		view.Tolerate(answer.Item.namespace, "the use of each "+string(answer.Item.kind), answer.Err)
		for _, s := range asked[answer.Item] {
			t := total[s]
			t.add(answer.Value[s])
			t.doubtIf(answer.Err != nil, "its logs could not be read")
			total[s] = t
		}
	}
	for s, t := range total {
		source := logs.Events.Source
		if s.Kind == waap.TrustedClient {
			source = logs.AccessLogs.Source
		}
		t.doubtIf(!source.Keeps(window, view.Now), "XC keeps its logs for less than the window")
		t.doubtIf(!s.allSites, "load balancers that were not reviewed may share it")
		switch {
		case t.requests > 0:
			s.use = Use{State: Used, Requests: int(math.Round(t.requests)), Last: t.last}
		case t.doubt != "":
			s.use = Use{State: UseUnknown, Why: t.doubt}
		default:
			s.use = Use{State: NotUsed}
		}
	}
}

// traffic returns that of the namespace's sites that have any of the rules.
func (in inquiry) traffic(subjects []*subject) evidence.Traffic {
	var refs []object.Ref
	for _, s := range subjects {
		for _, site := range s.sites {
			if site.Namespace == in.namespace {
				refs = append(refs, site)
			}
		}
	}
	return evidence.On(in.window, refs...)
}

// A logged request is a record as the model takes it.
type logged struct {
	waap.Request
	weight float64
	time   time.Time
}

// bySite sorts a set's records by load balancer.
func bySite[R evidence.Record](in inquiry, set evidence.Set[R], request func(R) waap.Request) map[object.Ref][]logged {
	all := map[object.Ref][]logged{}
	for _, s := range set.Samples {
		r := s.Record.Common()
		site := object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: in.namespace, Name: r.LoadBalancer}
		all[site] = append(all[site], logged{request(s.Record), s.Record.Weight(), r.Time})
	}
	return all
}

// blank returns a rule's tally before any record is counted: what the set may have missed of it.
func blank[R evidence.Record](s *subject, set evidence.Set[R]) (t tally) {
	t.doubtIf(!set.Complete(), "not all records could be read")
	t.doubtIf(slices.ContainsFunc(set.Floods, s.mayHideIn), "there are too many records to read each one")
	return t
}

// count adds a request that may have needed the rule, or certainly did.
func (t *tally) count(l logged, may, certain bool) {
	t.doubtIf(may, "a record does not hold enough to tell whether it applied")
	if certain {
		t.add(tally{requests: l.weight, last: l.time})
	}
}

// revisit reads some of the namespace's sites again, and calls visit for one at a time.
// It may call it for others too.
func (in inquiry) revisit(ctx context.Context, sites []object.Ref, visit func(*waap.Site)) error {
	switch len(sites) {
	case 0:
		return nil
	case 1:
		site, err := in.View.Site(ctx, sites[0])
		if err == nil {
			visit(site)
		}
		return err
	}
	_, err := tenant.MapSites(ctx, in.View, in.namespace, func(site *waap.Site) (nothing struct{}, _ bool) {
		visit(site)
		return nothing, false
	})
	return err
}

// mayHideIn reports whether a request that needed the rule may be among a flood's unread records.
func (s *subject) mayHideIn(flood *evidence.Flood) bool {
	addr, err := parse.Addr(flood.Client)
	if s.Client == nil || err != nil {
		return true
	}
	prefix, byAddress := s.Client.Prefix()
	return !byAddress || prefix.Contains(addr)
}

func fromEvent(e logs.Event) waap.Request { return trace.FromEvents(e) }

// exclusions looks for the detections that each turns off, in whatever state they were
// logged: one that works is not blocked. F5 does not say that a request whose detections
// are all excluded raises an event, so silence counts only where one is seen to.
func (in inquiry) exclusions(ctx context.Context, subjects []*subject) (tallies, error) {
	events, err := in.WAFEvents(ctx, in.traffic(subjects), bySignature(subjects)...)
	if err != nil {
		return nil, err
	}
	all, requests, waiting := tallies{}, bySite(in, events, fromEvent), map[object.Ref][]*subject{}
	for _, s := range subjects {
		all[s] = blank(s, events)
		for _, site := range s.sites {
			if len(requests[site]) > 0 {
				waiting[site] = append(waiting[site], s)
			}
		}
	}
	logsExcluded := false
	err = in.revisit(ctx, slices.Collect(maps.Keys(waiting)), func(site *waap.Site) {
		for _, s := range waiting[site.Ref] {
			t := all[s]
			for _, l := range requests[site.Ref] {
				may, certain := site.Needed(s.Exception, l.Request, in.View.Now)
				t.count(l, may, certain)
				logsExcluded = logsExcluded || (certain && l.Inspection.OnlyExcluded())
			}
			all[s] = t
		}
		delete(waiting, site.Ref)
	})
	for s, t := range all {
		t.doubtIf(slices.ContainsFunc(s.sites, func(site object.Ref) bool { return waiting[site] != nil }), "one of its load balancers could not be read")
		t.doubtIf(s.Effect.Skip != nil, "requests that skip the WAF raise no event")
		t.doubtIf(len(s.Effect.Control.Bots) > 0, "an excluded bot may raise no event")
		t.doubtIf(!logsExcluded, "no event shows that XC logs what an exclusion lets through")
		all[s] = t
	}
	return all, err
}

// bySignature returns a filter for the events that some exclusions can bear on, if one fits.
func bySignature(subjects []*subject) []logs.Filter {
	var ids []string
	for _, s := range subjects {
		for _, d := range s.Effect.Control.All() {
			ids = append(ids, strconv.Itoa(int(d.SignatureID)))
		}
	}
	slices.Sort(ids)
	if filter := logs.AnyOf("signature_id", slices.Compact(ids)...); len(ids) > 0 && logs.Events.Takes(filter) {
		return []logs.Filter{filter}
	}
	return nil // one of them names no signature, or they are too many
}

// policyRules reads XC's counters. F5 does not say how they name a rule, so one that has
// no counter is unused only if another rule of its policy has one.
func (in inquiry) policyRules(ctx context.Context, subjects []*subject) (tallies, error) {
	counters, err := in.View.XC.PolicyHits(ctx, in.namespace, in.window.Start, in.window.End)
	all := tallies{}
	for _, s := range subjects {
		var t tally
		prefix, understood := "ves-io-service-policy-"+s.At.Name+"-", false
		for _, c := range counters {
			if c.Policy != s.At.Name {
				continue
			}
			if c.Rule == s.Name() || c.Rule == prefix+s.Name() {
				t.requests += float64(c.Hits)
			}
			understood = understood || strings.HasPrefix(c.Rule, prefix)
		}
		t.doubtIf(!understood, "XC's counters name no rule of its policy")
		t.doubtIf(s.PassesOn, "XC may count only the rule that decides, and this one leaves that to a later one")
		t.doubtIf(s.PolicyChanged.After(in.window.Start), "its policy changed at "+logs.Stamp(s.PolicyChanged)+", so the rule may be newer than the window")
		all[s] = t
	}
	return all, err
}
