package edit

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Target is how a person names rules to remove: by name, client or path, and perhaps by kind.
type Target struct {
	// Label is that of a [rules.Kind], or empty for any.
	Label string
	Text  string
}

// ParseTarget takes the kind's label, if there is one, off the front of an item such as trusted:192.0.2.1.
func ParseTarget(item string) Target {
	label, rest, _ := strings.Cut(item, ":")
	label = strings.ToLower(label)
	isLabel := label != "" && slices.ContainsFunc(rules.Kinds, func(kind *rules.Kind) bool { return kind.Label == label })
	if !isLabel || rest == "" {
		return Target{Text: item}
	}
	return Target{Label: label, Text: strings.TrimSpace(rest)}
}

// Removable returns every rule of a site that a plan can remove. It fails where a target
// may name an exclusion, and it is not certain which.
func Removable(site *waap.Site, targets []Target, now time.Time) ([]rules.Rule, error) {
	for _, target := range targets {
		name := strings.ToLower(target.Text)
		mayBeExclusion := target.Label == "" || target.Label == rules.Exclusion.Label
		if !mayBeExclusion || CheckName(name) != nil {
			continue
		}
		_, err := listsWith(site, name)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
	}
	// A tenant's own service policies serve other sites too, and are not edited from here.
	return filter(rules.Of(site, now), func(r rules.Rule) bool { return r.Kind != rules.PolicyRule || r.IsCustom() }), nil
}

// names reports whether the target is a rule's name, its one client, its path or its kind of limit.
func (t Target) names(rule rules.Rule, client rules.Client) bool {
	if limit, isLimit := rule.Action.(rules.Limit); isLimit {
		method, path, _ := strings.Cut(t.Text, " ")
		spellings := []string{t.Text, strings.ToUpper(method) + " " + path}
		return slices.Contains(spellings, rule.Name()) || t.Text == limit.Endpoint || strings.ToLower(t.Text) == rule.List[0]
	}
	if strings.EqualFold(t.Text, rule.Name()) || strings.EqualFold(t.Text, rules.CustomName(rule.Name())) {
		return true
	}
	sole, isSole := rule.Match.SoleClient()
	//guard:exact-client sole == client => sole.Covers(client)
	return isSole && sole == client
}

// Select returns those of all the rules that some targets name. where says whose rules they
// are. Its error lists every target that names nothing, or names rules that do different things.
func Select(all []rules.Rule, targets []Target, where string, now time.Time) ([]rules.Rule, error) {
	var chosen []rules.Rule
	var failures []error
	for _, target := range targets {
		named, err := target.find(all, where, now)
		chosen = append(chosen, named...)
		failures = append(failures, err)
	}
	return filter(all, func(r rules.Rule) bool { return slices.ContainsFunc(chosen, r.Same) }), fault.Join(failures...)
}

func (t Target) find(all []rules.Rule, where string, now time.Time) ([]rules.Rule, error) {
	if err := refuseURL("rules", t.Text); err != nil {
		return nil, err
	}
	const anyWidth = PrefixLimit(0)            // a rule that exists may be wider than one that may be written
	client, _ := parseClient(t.Text, anyWidth) // if it is not a client, it is a name
	var named []rules.Rule
	var names, wider, meanings []string
	for _, rule := range all {
		if t.Label != "" && rule.Kind.Label != t.Label {
			continue
		}
		names = append(names, rules.CustomName(rule.Name()))
		switch {
		case t.names(rule, client):
			named = append(named, rule)
			if rule.Live(now) {
				meanings = append(meanings, rule.Kind.Label+":"+t.Text)
			}
		case rule.Match.Covers(client):
			wider = append(wider, strconv.Quote(rule.Name()))
		}
	}

	missing := fault.New(fault.NotFound, "there is no such rule as %.64q on %s", t.Text, where)
	switch {
	//guard:one-sort len(distinct(meanings)) > 1 => false
	case len(distinct(meanings)) > 1:
		return nil, fault.New(fault.Conflict, "%.64q names rules that do different things", t.Text).
			Then("say which, as one or more of %s", prose.List(distinct(meanings)))
	case len(named) > 0:
		return named, nil
	case len(wider) > 0:
		return nil, missing.Then("%s is among the clients of %s, which can be removed by name", client, prose.List(distinct(wider)))
	case len(names) > 0:
		return nil, missing.Then("the rules are %s", prose.List(distinct(names)))
	}
	return nil, missing.Then("there are no rules of this sort")
}

// Remove takes out those of the chosen rules that the draft's object holds, and says which
// of all the rules take over from them.
func (d *Draft) Remove(chosen, all []rules.Rule) error {
	here := filter(chosen, func(r rules.Rule) bool { return r.In == d.Base.Ref })
	var limits []rules.Rule
	for _, rule := range here {
		var err error
		switch {
		case rule.Kind == rules.RateLimit:
			limits = append(limits, rule)
		case rule.Kind != rules.Exclusion:
			err = d.removeNamed(rule)
		case d.index(rule.List, rule.Name()) >= 0: // a joint rule may have gone with one of its parts
			err = d.removeExclusion(rule.List, rule.Name())
		}
		if err != nil {
			return err
		}
	}
	remaining := filter(all, func(r rules.Rule) bool { return r.Live(d.now) && !slices.ContainsFunc(chosen, r.Same) })
	d.warnOfSuccessors(here, remaining)
	return d.removeLimits(limits)
}

func (d *Draft) removeNamed(rule rules.Rule) error {
	if err := d.remove(rule.List, rule.Name()); err != nil {
		return err
	}
	switch {
	case len(d.items(rule.List)) > 0: // the list still has other rules
	case rule.Kind == rules.PolicyRule:
		object.Set(d.spec(), []any{handOnRule()}, rule.List...)
	case rule.Kind == rules.Challenge:
		return d.dropEmptyChallenges()
	}
	return nil
}

// warnOfSuccessors names the remaining rules, on any of the sites, that keep a client blocked
// or trusted, and those of this site that count a path's requests next.
func (d *Draft) warnOfSuccessors(removed, remaining []rules.Rule) {
	for _, gone := range removed {
		if !gone.Live(d.now) {
			continue
		}
		goneLimit, wasLimit := gone.Action.(rules.Limit)
		for _, rule := range remaining {
			if rule.Kind.Label != gone.Kind.Label || !rule.Live(d.now) {
				continue
			}
			limit, _ := rule.Action.(rules.Limit)
			if wasLimit && rule.In == gone.In && limit.Overlaps(goneLimit.APIScope) {
				d.Warn("The limit for %q stays, and counts some or all of the requests of %q.", rule.Name(), gone.Name())
			}
			clients := gone.Match.WholeClients()
			i := slices.IndexFunc(clients, rule.Match.Overlaps)
			if i >= 0 && slices.Contains(rules.ClientKinds(), rule.Kind) {
				d.Warn("Some or all of %s stays %s by %q on %s.", clients[i], rule.Kind.Label, rule.Name(), rule.In.ID())
			}
		}
	}
}
