package edit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Sort is what a rule does. It is also how a person says which sort they mean, as
// in trusted:192.0.2.1.
type Sort string

// The sorts of rule that can be removed.
const (
	Blocking  Sort = "blocked"
	Trusting  Sort = "trusted"
	Excluding Sort = "exclusion"
	Limiting  Sort = "rate"
)

// An Entry is one rule that can be removed.
type Entry struct {
	waap.Rule
	Sort Sort
	// In is the object that holds it.
	In   object.Ref
	List List
	// Clients are those that it names.
	Clients []Client
	// A rate limit has no name, so it goes by its place and its scope.
	index int
	scope waap.APIScope
}

// ClientEntries returns a load balancer's blocked clients, DDoS rules and trusted clients.
func ClientEntries(lb object.Ref, spec *waap.Spec) (entries []Entry) {
	for _, r := range spec.BlockedClients {
		entries = append(entries, Entry{Rule: r.Rule, Sort: Blocking, In: lb, List: BlockedClients, Clients: []Client{ClientOf(r)}})
	}
	for _, r := range spec.DDoSRules {
		entries = append(entries, Entry{Rule: r.Rule, Sort: Blocking, In: lb, List: DDoSRules, Clients: ClientsOf(r)})
	}
	for _, r := range spec.TrustedClients {
		entries = append(entries, Entry{Rule: r.Rule, Sort: Trusting, In: lb, List: TrustedClients, Clients: []Client{ClientOf(r)}})
	}
	return entries
}

// RateEntries returns a load balancer's rate limits.
func RateEntries(lb object.Ref, spec *waap.Spec) (entries []Entry) {
	add := func(name string, l List, index int, scope waap.APIScope) {
		e := Entry{Sort: Limiting, In: lb, List: l, index: index, scope: scope}
		e.Metadata.Name = name
		entries = append(entries, e)
	}
	if spec.RateLimit.Limiter != nil || len(spec.RateLimit.Own.Policies) > 0 {
		add(siteLimit, List{siteLimit}, 0, waap.APIScope{})
	}
	for i, r := range spec.APIRateLimit.Endpoints {
		add(rateName(r), endpointLimits, i, r.APIScope)
	}
	for i, r := range spec.APIRateLimit.Servers {
		add(rateName(r), basePathLimits, i, r.APIScope)
	}
	return entries
}

// Entries returns every rule of a site that can be removed. It fails where one of the
// items may name an exclusion, and it is not certain which.
func Entries(site *waap.Site, items []string) ([]Entry, error) {
	entries := slices.Concat(ClientEntries(site.Ref, site.Spec), RateEntries(site.Ref, site.Spec))
	for _, item := range items {
		sort, name := splitSort(item)
		if name = strings.ToLower(name); cmp.Or(sort, Excluding) == Excluding && CheckName(name) == nil {
			if _, err := ListsWith(site, name); err != nil && !fault.Is(err, fault.NotFound) {
				return nil, err
			}
		}
	}
	for _, list := range site.ExclusionLists() {
		for _, r := range list.Rules {
			entries = append(entries, Entry{Rule: r.Rule, Sort: Excluding, In: list.At.Ref, List: ListAt(list.At)})
		}
	}
	return entries, nil
}

// splitSort takes the sort, if there is one, off the front of an item.
func splitSort(item string) (Sort, string) {
	label, rest, _ := strings.Cut(item, ":")
	if sort := Sort(strings.ToLower(label)); rest != "" && slices.Contains([]Sort{Blocking, Trusting, Excluding, Limiting}, sort) {
		return sort, strings.TrimSpace(rest)
	}
	return "", item
}

// Same reports whether both are one rule.
func (e Entry) Same(other Entry) bool {
	return e.In == other.In && slices.Equal(e.List, other.List) && e.Name() == other.Name() && e.index == other.index
}

// answersTo reports whether text is the rule's name, its one client, its path or its kind of limit.
func (e Entry) answersTo(text string, client Client) bool {
	if e.Sort == Limiting {
		method, path, _ := strings.Cut(text, " ")
		return text == e.Name() || strings.ToUpper(method)+" "+path == e.Name() || text == e.scope.Endpoint || strings.ToLower(text) == e.List[0]
	}
	//guard:exact-client e.Clients[0] == client => e.Clients[0].covers(client)
	return strings.EqualFold(text, e.Name()) || client != Client{} && len(e.Clients) == 1 && e.Clients[0] == client
}

// Select returns those of all that some items name. where says where all is from. Its
// error lists every item that names nothing, or rules that do different things.
func Select(all []Entry, items []string, where string, now time.Time) ([]Entry, error) {
	var chosen []Entry
	var bad []error
	for _, item := range items {
		named, err := entriesNamed(all, item, where, now)
		chosen, bad = append(chosen, named...), append(bad, err)
	}
	return slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return !slices.ContainsFunc(chosen, e.Same) }), fault.Join(bad...)
}

func entriesNamed(all []Entry, item, where string, now time.Time) ([]Entry, error) {
	sort, item := splitSort(item)
	all = slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return sort != "" && e.Sort != sort })
	client, _ := ParseClient(item, 0) // then it is a name
	var named []Entry
	var names, wider, meanings []string
	for _, e := range all {
		names = append(names, e.Name())
		switch {
		case e.answersTo(item, client):
			if named = append(named, e); e.Live(now) {
				meanings = append(meanings, string(e.Sort)+":"+item)
			}
		case slices.ContainsFunc(e.Clients, func(c Client) bool { return c.covers(client) }):
			wider = append(wider, strconv.Quote(e.Name()))
		}
	}
	distinct := func(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
	missing := fault.New(fault.NotFound, "there is no such rule as %.64q on %s", item, where)
	switch {
	//guard:one-sort len(distinct(meanings)) > 1 => false
	case len(distinct(meanings)) > 1:
		return nil, fault.New(fault.Conflict, "%.64q names rules that do different things", item).Then("say which, as one or more of %s", prose.List(distinct(meanings)))
	case len(named) > 0:
		return named, nil
	case len(wider) > 0:
		return nil, missing.Then("%s is among the clients of %s, which can be removed by name", client, prose.List(distinct(wider)))
	case len(names) > 0:
		return nil, missing.Then("the rules are %s", prose.List(distinct(names)))
	}
	return nil, missing.Then("there are no rules of this sort")
}

// Remove takes out those of the chosen rules that the draft's object holds, and says
// which of the others take over.
func (d *Draft) Remove(chosen, all []Entry) error {
	var rates []Entry
	for _, e := range chosen {
		if e.In != d.Base.Ref {
			continue
		}
		var err error
		switch e.Sort {
		case Limiting:
			rates = append(rates, e)
		case Excluding:
			if d.index(e.List, e.Name()) >= 0 { // it may have gone with another
				err = d.RemoveExclusion(e.List, e.Name())
			}
		case Blocking, Trusting:
			err = d.remove(e.List, e.Name())
		}
		if err != nil {
			return err
		}
	}
	d.warnOfSuccessors(chosen, all)
	return d.removeRates(rates)
}

// warnOfSuccessors names the rules, on any of the sites, that keep a client blocked or
// trusted, and those of this one that count a path's requests next.
func (d *Draft) warnOfSuccessors(chosen, all []Entry) {
	for _, gone := range chosen {
		if gone.In != d.Base.Ref || !gone.Live(d.now) {
			continue
		}
		for _, e := range all {
			if e.Sort != gone.Sort || !e.Live(d.now) {
				continue
			}
			i := slices.IndexFunc(gone.Clients, func(c Client) bool { return slices.ContainsFunc(e.Clients, c.overlaps) })
			countsNext := e.Sort == Limiting && e.In == gone.In && e.scope.Overlaps(gone.scope)
			switch {
			case i < 0 && !countsNext, slices.ContainsFunc(chosen, e.Same):
			case countsNext:
				d.Warn("The limit for %q stays, and counts some or all of the requests of %q.", e.Name(), gone.Name())
			default:
				d.Warn("Some or all of %s stays %s by %q on %s.", gone.Clients[i], e.Sort, e.Name(), e.In.ID())
			}
		}
	}
}
