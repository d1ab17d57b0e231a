// Package investigate says what one address did on every site, whether it is an attacker,
// and which rules single it out today.
package investigate

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Report is all that is known of one address.
type Report struct {
	IP      netip.Addr `json:"ip"`
	Country string     `json:"country,omitempty"`
	AS      string     `json:"asn,omitempty"`
	triage.Client
	// Judgement is empty if it tripped no firewall.
	Judgement    triage.Judgement `json:"judgement,omitempty"`
	SignOfAttack string           `json:"sign_of_attack,omitempty"`
	// Shared says that its role is [triage.Shared].
	Shared     bool      `json:"carries_ordinary_traffic,omitempty"`
	Events     int       `json:"security_events"`
	AccessLogs int       `json:"access_log_records"`
	Rules      []Rule    `json:"matching_rules"`
	Profiles   []Profile `json:"load_balancers"`
	// AtLeast says that there were too many records to read, so that the profiles count too few.
	AtLeast bool `json:"at_least,omitempty"`

	// Undecided counts the live rules that may match, by something that no record gave.
	Undecided int    `json:"-"`
	Query     string `json:"-"`
}

// A Rule is one that singles the client out on a load balancer.
type Rule struct {
	LoadBalancer string `json:"load_balancer"`
	// List is the load balancer's own list, or else the object that holds the rule.
	List string `json:"list"`
	Name string `json:"rule_name,omitempty"`
	// Does is deny, allow, trust or another of a policy's actions.
	Does    string   `json:"does"`
	Client  string   `json:"client,omitempty"`
	Actions []string `json:"actions,omitempty"`
	// SomeRequests says that the rule asks more of a request than who sent it.
	SomeRequests bool      `json:"some_requests,omitempty"`
	Expires      waap.Time `json:"expires,omitzero"`
	Live         bool      `json:"live"`
}

// Client investigates an address in a scope that selects its records. An empty namespace
// stands for all that are allowed. It fails only if no security events can be read.
func Client(ctx context.Context, view *tenant.View, addr netip.Addr, namespace string, scope logs.Scope) (*Report, error) {
	var events logs.Found[logs.Event]
	var records logs.Found[logs.Access]
	err := fanout.All(func() (err error) {
		events, err = onEverySite(ctx, view, logs.Events, scope)
		return err
	}, func() (err error) {
		records, err = onEverySite(ctx, view, logs.AccessLogs, scope)
		view.Tolerate(namespace, "access logs, and so what got through", err)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var seen logs.Request
	if len(records.Records) > 0 {
		seen = records.Records[0].Request
	} else if len(events.Records) > 0 {
		seen = events.Records[0].Request
	}
	r := &Report{
		IP: addr, Country: seen.Country, AS: seen.AS, Events: events.Total, AccessLogs: records.Total, Query: events.Query,
		Rules: []Rule{}, Profiles: profilesOf(events.Records, records.Records), AtLeast: events.Sampled() || records.Sampled(),
	}
	logged := trace.FromRecord(seen)
	err = fanout.All(func() error {
		return r.judge(ctx, view, scope.Window)
	}, func() error {
		r.matchRules(ctx, view, namespace, waap.Request{IP: addr, ASN: logged.ASN, Country: logged.Country})
		return nil
	})
	view.Tolerate(namespace, "other clients' events, and so a judgement", err)
	return r, nil
}

// onEverySite returns the newest records. If they are not all, it asks again without
// the sites that it has seen, so that a flood on one does not hide the others.
func onEverySite[R evidence.Record](ctx context.Context, view *tenant.View, log logs.Log[R], scope logs.Scope) (logs.Found[R], error) {
	const maxSearches = 4
	all, err := tenant.Search(ctx, view, log, scope, tenant.DeepSample)
	for last, searches := all, 1; err == nil && last.Sampled() && searches < maxSearches; searches++ {
		var sites []string
		for _, r := range last.Records {
			sites = append(sites, r.Common().LoadBalancer)
		}
		slices.Sort(sites)
		scope = scope.Where(logs.Filter{Field: "load_balancer", Op: logs.NotIn, Value: strings.Join(slices.Compact(sites), ",")})
		last, _ = tenant.Search(ctx, view, log, scope, tenant.DeepSample) // the report is "at least" either way
		all.Records = append(all.Records, last.Records...)
	}
	return all, err
}

// judge finds the client's role on the sites that logged it.
func (r *Report) judge(ctx context.Context, view *tenant.View, window logs.Window) error {
	var sites []object.Ref
	for _, p := range r.Profiles {
		sites = append(sites, logs.Sighting{Namespace: p.Namespace, LoadBalancer: p.LoadBalancer}.LoadBalancerRef())
	}
	judge, err := triage.Gather(ctx, evidence.For(view), evidence.On(window, sites...))
	if err != nil {
		return err
	}
	address := r.IP.String()
	r.Client = judge.Identify(ctx, []string{address})[address]
	r.Shared = r.Role == triage.Shared
	r.Judgement = r.Worst.Judgement
	if r.Judgement == triage.Attack {
		r.SignOfAttack = r.Worst.Why
	}
	return nil
}

// matchRules asks every site what it does with the client today.
func (r *Report) matchRules(ctx context.Context, view *tenant.View, namespace string, sender waap.Request) {
	type matches struct {
		rules     []Rule
		undecided int
	}
	profiles := map[[2]string]*Profile{}
	for i, p := range r.Profiles {
		profiles[[2]string{p.Namespace, p.LoadBalancer}] = &r.Profiles[i]
	}
	all, _ := tenant.MapSites(ctx, view, namespace, func(site *waap.Site) (matches, bool) { // it notes its gaps
		p := profiles[[2]string{site.Namespace, site.Name}]
		if view.HasLogs(site.Ref) && p != nil {
			p.BlockedNow = blocks(site, sender, view) || (len(p.passed) > 0 && !slices.ContainsFunc(p.passed, func(request logs.Request) bool {
				return !blocks(site, trace.FromRecord(request), view)
			}))
		}
		found, undecided := site.RulesFor(sender, view.Now)
		m := matches{undecided: undecided}
		for _, rule := range found {
			m.rules = append(m.rules, describe(site, rule, view))
		}
		return m, len(found)+undecided > 0
	})
	for _, m := range all {
		r.Rules, r.Undecided = append(r.Rules, m.rules...), r.Undecided+m.undecided
	}
}

func blocks(site *waap.Site, request waap.Request, view *tenant.View) bool {
	return site.Decide(request, view.Now).Verdict == waap.Blocked
}

func describe(site *waap.Site, found waap.RuleForClient, view *tenant.View) Rule {
	rule := Rule{
		LoadBalancer: site.ID(), List: found.At.String(), Name: found.At.Rule, Does: strings.ToLower(found.Does),
		SomeRequests: found.SomeRequests, Expires: waap.Time{Time: found.Expires}, Live: found.Expires.IsZero() || found.Expires.After(view.Now),
	}
	if found.At.Ref != site.Ref {
		return rule
	}
	rule.List, _, _ = strings.Cut(found.At.Path, "[")
	entries := map[string][]waap.ClientRule{"trusted_clients": site.Spec.TrustedClients, "blocked_clients": site.Spec.BlockedClients}[rule.List]
	if i := slices.IndexFunc(entries, func(e waap.ClientRule) bool { return e.Name() == rule.Name }); i >= 0 {
		rule.Client, rule.Actions = entries[i].Client(), entries[i].Actions
	}
	return rule
}

// StillOpen returns the load balancers on which the client got through, and still would.
func (r *Report) StillOpen() []string {
	var open []string
	for _, p := range r.Profiles {
		if p.GotThrough > 0 && !p.BlockedNow {
			open = append(open, p.Namespace+"/"+p.LoadBalancer)
		}
	}
	return open
}
