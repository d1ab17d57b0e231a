// Package investigate says what one address did on every site, whether it is an attacker,
// and which rules single it out today.
package investigate

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Report is all that is known of one address.
type Report struct {
	IP netip.Addr `json:"ip"`
	// Network is the /64 of an IPv6 address, all of which is one client.
	Network string `json:"client,omitempty"`
	// BehindProxy says that its requests all came through a proxy, which names it in x_forwarded_for.
	BehindProxy bool   `json:"behind_proxy,omitempty"`
	Country     string `json:"country,omitempty"`
	AS          string `json:"asn,omitempty"`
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

// Client investigates the client of an address, which for IPv6 is its whole /64, in a scope. An
// empty namespace stands for all that are allowed. It fails only if no security events can be read.
func Client(ctx context.Context, view *tenant.View, addr netip.Addr, namespace string, scope logs.Scope) (*Report, error) {
	client := evidence.ClientOf(addr.String())
	logged, err := readLogs(ctx, view, namespace, scope.Where(logs.Is("src_ip", client)))
	if err != nil {
		return nil, err
	}
	r := &Report{IP: addr, Rules: []Rule{}, Query: logged.events.Query}
	if addr.Is6() {
		r.Network = client
	}
	if logged.events.Total+logged.records.Total == 0 {
		forwarded, err := readLogs(ctx, view, namespace, scope.Among(logs.ByForwardedClient, client))
		view.Tolerate(namespace, "the requests that a proxy forwarded", err)
		if forwarded.isThroughProxies(ctx, view, scope.Window) {
			logged = forwarded
			r.BehindProxy = true
		}
	}
	r.Events = logged.events.Total
	r.AccessLogs = logged.records.Total
	r.AtLeast = logged.events.Sampled() || logged.records.Sampled()
	r.Profiles = profilesOf(logged.events.Records, logged.records.Records)
	sender := waap.Request{IP: addr}
	requests := logged.requests()
	if len(requests) > 0 && !r.BehindProxy { // a proxy's network says nothing of the client
		r.Country = requests[0].Country
		r.AS = requests[0].AS
		newest := trace.FromRecord(requests[0])
		sender.ASN = newest.ASN
		sender.Country = newest.Country
	}
	findRole := func() error {
		return r.judge(ctx, view, logged.traffic(scope.Window))
	}
	findRules := func() error {
		r.matchRules(ctx, view, namespace, sender)
		return nil
	}
	err = fanout.All(findRole, findRules)
	view.Tolerate(namespace, "other clients' events, and so a judgement", err)
	return r, nil
}

// judge finds the client's role on the sites that logged it.
func (r *Report) judge(ctx context.Context, view *tenant.View, traffic evidence.Traffic) error {
	judge, err := triage.Gather(ctx, evidence.For(view), traffic)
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

// StillOpen returns the load balancers on which the client got through, and still would.
func (r *Report) StillOpen() []object.Ref {
	var open []object.Ref
	for _, p := range r.Profiles {
		if p.GotThrough > 0 && !p.BlockedNow {
			open = append(open, p.site())
		}
	}
	return open
}

// DeniedByPolicy returns the load balancers on which a service policy denies the client, and it
// has been blocked. A rule for a country matches on every site, whether or not the client goes there.
func (r *Report) DeniedByPolicy() []object.Ref {
	var sites []object.Ref
	for _, p := range r.Profiles {
		denies := func(rule Rule) bool {
			byPolicy := strings.HasPrefix(rule.List, string(catalog.ServicePolicy))
			return byPolicy && rule.Live && rule.Does == "deny" && rule.LoadBalancer == p.site().ID()
		}
		if p.Blocked > 0 && slices.ContainsFunc(r.Rules, denies) {
			sites = append(sites, p.site())
		}
	}
	return sites
}

func (p Profile) site() object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: p.Namespace, Name: p.LoadBalancer}
}

// Conclusion says who the client is, and what became of its requests.
func (r *Report) Conclusion() string {
	client := cmp.Or(r.Network, r.IP.String())
	if len(r.Profiles) == 0 {
		return fmt.Sprintf("The logs that were read hold no request from %s, which has %s.", client, prose.Count(len(r.Rules), "matching rule"))
	}
	blocked := 0
	gotThrough := 0
	for _, p := range r.Profiles {
		blocked += p.Blocked
		gotThrough += p.GotThrough
	}
	atLeast := ""
	if r.AtLeast {
		atLeast = "at least "
	}
	return fmt.Sprintf("%s has the role %s. On %s, XC blocked %s%d of its requests, and %s%d got through.",
		client, cmp.Or(r.Role, triage.Unknown), prose.Count(len(r.Profiles), "load balancer"), atLeast, blocked, atLeast, gotThrough)
}
