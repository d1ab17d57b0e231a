// Package exceptions reviews the rules by which sites treat some requests unlike the rest,
// such as exclusions, blocks and trusted clients. Package rules says which those are.
//
// A subject is a rule under review. Its use is what the logs show of it. A rule is called
// unused only where the logs would have shown its use. A doubt is a reason why they might not have.
package exceptions

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Finding is a reason to look at a rule again.
type Finding string

// The findings.
const (
	Broad     Finding = "broad"
	Expired   Finding = "expired"
	Shadowed  Finding = "shadowed"
	Unused    Finding = "unused"
	Disabled  Finding = "disabled"
	Permanent Finding = "permanent"
)

// byUrgency has every finding, the most urgent first.
var byUrgency = []Finding{Broad, Expired, Shadowed, Unused, Disabled, Permanent}

// An Exception is one rule, however many load balancers share it. After [Group] it may
// stand for several alike rules.
type Exception struct {
	Kind string `json:"kind"`
	// Label is how plan_remove_rules is told the kind.
	Label string     `json:"-"`
	At    waap.Place `json:"at"`
	// Rules is how many rules the row stands for, if more than one. At is then the first.
	Rules int `json:"rules,omitempty"`
	// LoadBalancers are those reviewed that have it, as namespace/name.
	LoadBalancers logs.Few[string] `json:"load_balancers"`
	Findings      []Finding        `json:"findings"`
	Does          string           `json:"does"`
	Description   logs.Text        `json:"description,omitempty"`
	Expires       time.Time        `json:"expires,omitzero"`
	// Breadth says what makes the rule broad, if it is.
	Breadth    string `json:"breadth,omitempty"`
	ShadowedBy string `json:"shadowed_by,omitempty"`
	// Wakes names the later rules that would turn off more for some requests if this one were removed.
	Wakes logs.Few[string] `json:"removing_it_wakes,omitempty"`
	// ByHand says how to remove a rule that no plan can.
	ByHand string `json:"remove_in_console,omitempty"`
	// Use is zero for a rule that does not apply at all.
	Use Use `json:"use,omitzero"`
}

// Has reports whether something was found of the rule.
func (e Exception) Has(f Finding) bool { return slices.Contains(e.Findings, f) }

// Key tells the rule from every other.
func (e Exception) Key() string { return e.At.String() + " " + e.At.Path }

// urgency is lower for a rule that should be looked at sooner.
func (e Exception) urgency() int {
	if len(e.Findings) == 0 {
		return len(byUrgency)
	}
	return slices.Index(byUrgency, e.Findings[0])
}

func describe(rule *rules.Exception, sites ...object.Ref) Exception {
	return Exception{
		Kind: rule.Kind.Name, Label: rule.Kind.Label, At: rule.Place(), LoadBalancers: prose.Each(sites, object.Ref.ID),
		Does: rule.Does(), Description: logs.Text(rule.Metadata.Description), Expires: rule.Expires.Time,
		Breadth: rule.Breadth, ShadowedBy: rule.ShadowedBy, Wakes: rule.Wakes, ByHand: rule.ByHand,
	}
}

// Expiring returns a site's rules that apply now, and will have expired within some
// time. It reads nothing, and leaves their Findings and Use empty. A rule of a shared
// object has the same [Exception.Key] on each site.
func Expiring(site *waap.Site, now time.Time, within time.Duration) []Exception {
	expiresSoon := func(r rules.Rule) bool { return r.Live(now) && r.Expired(now.Add(within)) }
	var soon []Exception
	for _, rule := range rules.Exceptions(site, now, expiresSoon) {
		if rule.ShadowedBy == "" {
			soon = append(soon, describe(rule, site.Ref))
		}
	}
	return soon
}

// maxExpiredRows is how many expired rules are worth a row each.
const maxExpiredRows = 10

// Group makes one row of the same rule on several sites, where the findings are the same
// too. If many rules have expired, those of each kind become one row.
func Group(all []Exception) []Exception {
	expired := 0
	for _, e := range all {
		if e.Has(Expired) {
			expired++
		}
	}

	var rows []Exception
	rowOf := map[string]int{}
	for _, e := range all {
		key := e.Key()
		summarized := expired > maxExpiredRows && e.Has(Expired) && e.ByHand == ""
		if summarized {
			key = e.Kind
		} else if waap.IsLoadBalancer(e.At.Kind) {
			key = fmt.Sprint([]any{e.Kind, e.At.Rule, e.Does, e.Findings, e.Expires.Unix(), e.ShadowedBy, e.Wakes, e.Use.State, e.Use.Why})
		}
		i, found := rowOf[key]
		if !found {
			rowOf[key] = len(rows)
			rows = append(rows, e)
			continue
		}
		rows[i].absorb(e)
		if summarized {
			rows[i].Does = "nothing: they have expired"
			rows[i].Description = ""
			rows[i].Expires = time.Time{}
		}
	}
	return rows
}

func (e *Exception) absorb(other Exception) {
	e.Rules = max(e.Rules, 1) + 1
	for _, site := range other.LoadBalancers {
		if !slices.Contains(e.LoadBalancers, site) {
			e.LoadBalancers = append(slices.Clip(e.LoadBalancers), site)
		}
	}
	e.Use.Requests += other.Use.Requests
	if other.Use.Last.After(e.Use.Last) {
		e.Use.Last = other.Use.Last
	}
}

// Summarize gives the conclusion of a review. complete says that it missed nothing.
func Summarize(all []Exception, window logs.Window, complete bool) string {
	switch {
	case len(all) == 0 && complete:
		return "There are no exclusions, trusted or blocked clients, custom rules, or policy rules that relax the WAF."
	case len(all) == 0:
		return "Unknown: no exception was found, but not everything could be read."
	}
	counts := map[Finding]int{}
	unknown := 0
	for _, e := range all {
		for _, f := range e.Findings {
			counts[f]++
		}
		if e.Use.State == UseUnknown {
			unknown++
		}
	}
	var parts []string
	for _, f := range byUrgency {
		if counts[f] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[f], f))
		}
	}
	summary := fmt.Sprintf("%s: %s. Use is judged from %s", prose.Count(len(all), "exception"), cmp.Or(prose.List(parts), "no findings"), window)
	if unknown > 0 {
		summary += fmt.Sprintf(", and is unknown for %d", unknown)
	}
	if !complete {
		summary = "At least " + summary
	}
	return summary + "."
}
