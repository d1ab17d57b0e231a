// Package exceptions reviews the rules by which sites treat some requests unlike the
// rest: exclusions, trusted and blocked clients, and policy rules that relax the WAF.
// It calls one unused only where the logs would have shown its use.
package exceptions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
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

// An Exception is one rule, however many load balancers share it.
type Exception struct {
	Kind waap.ExceptionKind `json:"kind"`
	At   waap.Place         `json:"at"`
	// LoadBalancers are those reviewed that have it, as namespace/name.
	LoadBalancers logs.Few[string] `json:"load_balancers"`
	Findings      []Finding        `json:"findings"`
	Does          string           `json:"does"`
	Description   logs.Text        `json:"description,omitempty"`
	Expires       time.Time        `json:"expires,omitzero"`
	Breadth       string           `json:"breadth,omitempty"`
	ShadowedBy    string           `json:"shadowed_by,omitempty"`
	Wakes         logs.Few[string] `json:"removing_it_wakes,omitempty"`
	// ByHand says how to remove a rule that no plan can.
	ByHand string `json:"remove_in_console,omitempty"`
	// Use is zero for a rule that does not apply at all.
	Use Use `json:"use,omitzero"`
}

// Has reports whether something was found of the rule.
func (e Exception) Has(f Finding) bool { return slices.Contains(e.Findings, f) }

// Key tells the rule from every other.
func (e Exception) Key() string { return e.At.String() + " " + e.At.Path }

func describe(rule waap.Exception, sites ...object.Ref) Exception {
	return Exception{
		Kind: rule.Kind, At: rule.At, LoadBalancers: prose.Each(sites, object.Ref.ID), Does: rule.Does, Description: logs.Text(rule.Metadata.Description),
		Expires: rule.Expires.Time, Breadth: rule.Breadth, ShadowedBy: rule.ShadowedBy, Wakes: rule.Wakes,
	}
}

// Expiring returns a site's rules that apply now, and will have expired within some
// time. It reads nothing, and leaves their Findings and Use empty. A rule of a shared
// object has the same [Exception.Key] on each site.
func Expiring(site *waap.Site, now time.Time, within time.Duration) []Exception {
	var soon []Exception
	for _, rule := range site.ExceptionsThat(func(r waap.Rule) bool { return r.Live(now) && r.Expired(now.Add(within)) }, now) {
		if rule.ShadowedBy == "" {
			soon = append(soon, describe(rule, site.Ref))
		}
	}
	return soon
}

// A subject is a rule under review. It holds no [waap.Site], since a fleet of those would fill the memory.
type subject struct {
	waap.Exception
	sites []object.Ref
	// allSites says that no other load balancer can have the rule.
	allSites bool
	use      Use
}

func (s *subject) applies(now time.Time) bool { return s.Live(now) && s.ShadowedBy == "" }

// Review returns the exceptions of a namespace, or of all that are allowed, most urgent
// first. If lb is not zero it returns that load balancer's, each judged on all that share it.
func Review(ctx context.Context, view *tenant.View, namespace string, lb object.Ref, window logs.Window) ([]Exception, error) {
	var subjects []*subject
	var err error
	if lb.Name == "" {
		subjects, err = findAll(ctx, view, namespace)
	} else {
		subjects, err = findOn(ctx, view, lb)
	}
	if err != nil {
		return nil, err
	}
	findUse(ctx, view, window, slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !s.applies(view.Now) }))
	all := make([]Exception, len(subjects))
	for i, s := range subjects {
		all[i] = s.judge(view.Now)
	}
	urgency := func(e Exception) int {
		if len(e.Findings) == 0 {
			return len(byUrgency)
		}
		return slices.Index(byUrgency, e.Findings[0])
	}
	slices.SortStableFunc(all, func(a, b Exception) int { return cmp.Compare(urgency(a), urgency(b)) })
	return all, nil
}

func findAll(ctx context.Context, view *tenant.View, namespace string) ([]*subject, error) {
	var rules register
	sites, err := tenant.MapSites(ctx, view, namespace, func(site *waap.Site) (siteRules, bool) {
		if site.Err != nil {
			view.Missed(site.Namespace, site.String(), site.Err)
		}
		return rules.enter(site, view.Now), true
	})
	return merge(sites, len(view.Gaps()) == 0), err
}

// findOn returns a load balancer's rules, each with that site first.
func findOn(ctx context.Context, view *tenant.View, lb object.Ref) ([]*subject, error) {
	site, err := view.Site(ctx, lb)
	if err != nil {
		return nil, err
	}
	own := merge([]siteRules{new(register).enter(site, view.Now)}, false)
	if !slices.ContainsFunc(own, func(s *subject) bool { return !s.allSites }) {
		return own, site.Err
	}
	neighbours, err := findAll(ctx, view, lb.Namespace)
	view.Tolerate(lb.Namespace, "the load balancers that share its rules", err)
	for i, s := range own {
		if j := slices.IndexFunc(neighbours, func(n *subject) bool { return n.At == s.At }); j >= 0 {
			own[i] = neighbours[j]
			own[i].sites = slices.Concat(s.sites, slices.DeleteFunc(own[i].sites, func(n object.Ref) bool { return n == lb }))
		}
	}
	return own, nil
}

// A register makes one subject of each rule, however many sites have it.
type register struct {
	mu      sync.Mutex
	byPlace map[waap.Place]*subject
}

// siteRules are the rules of one load balancer.
type siteRules struct {
	lb       object.Ref
	subjects []*subject
}

// enter may be called for several sites side by side.
func (r *register) enter(site *waap.Site, now time.Time) siteRules {
	rules, entered := site.Exceptions(now), siteRules{lb: site.Ref}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPlace == nil {
		r.byPlace = map[waap.Place]*subject{}
	}
	for _, rule := range rules {
		s := r.byPlace[rule.At]
		switch {
		case s == nil:
			s = &subject{Exception: rule}
			r.byPlace[rule.At] = s
		case rule.ShadowedBy == "":
			s.Exception = rule // a policy's rule may be out of reach on one site only
		}
		entered.subjects = append(entered.subjects, s)
	}
	return entered
}

// merge gives each subject its sites, and returns it once. wholeNamespaces says that the
// sites are all those of their namespaces.
func merge(sites []siteRules, wholeNamespaces bool) []*subject {
	var subjects []*subject
	for _, site := range sites {
		for _, s := range site.subjects {
			if s.sites = append(s.sites, site.lb); len(s.sites) == 1 {
				local := s.At.Namespace == site.lb.Namespace && site.lb.Namespace != "shared"
				s.allSites, subjects = s.At.Ref == site.lb || (wholeNamespaces && local), append(subjects, s)
			}
		}
	}
	return subjects
}

func (s *subject) judge(now time.Time) Exception {
	e := describe(s.Exception, s.sites...)
	e.Use = s.use
	switch {
	case s.Sole:
		e.ByHand = "detach its policy, which cannot be left empty"
	case s.Kind == waap.PolicyRelief:
		e.ByHand = "edit its policy; its requests then meet the later rules, or the default deny"
	}
	found := map[Finding]bool{
		Broad: s.Breadth != "", Expired: s.Expired(now), Shadowed: s.ShadowedBy != "", Unused: s.use.State == NotUsed,
		Disabled: s.Metadata.Disable, Permanent: s.Live(now) && s.Expires.IsZero(),
	}
	e.Findings = slices.DeleteFunc(slices.Clone(byUrgency), func(f Finding) bool { return !found[f] })
	return e
}

// Summarize gives the conclusion of a review. complete says that it missed nothing.
func Summarize(all []Exception, window logs.Window, complete bool) string {
	switch {
	case len(all) == 0 && complete:
		return "There are no exclusions, trusted or blocked clients, or policy rules that relax the WAF."
	case len(all) == 0:
		return "Unknown: no exception was found, but not everything could be read."
	}
	counts, unknown := map[Finding]int{}, 0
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
