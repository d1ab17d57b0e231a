package waap

import (
	"cmp"
	"slices"
	"time"
)

// A rule is an entry of any of XC's lists, compiled: a route, a client, a policy's
// rule, an exclusion or a rate limit. T is what it does.
type rule[T any] struct {
	when conditions
	// expires is zero for a permanent rule.
	expires time.Time
	at      Place
	then    T
}

func (r *rule[T]) live(at time.Time) bool { return r.expires.IsZero() || r.expires.After(at) }

func (r *rule[T]) matches(q *query) truth {
	if !r.live(q.at) {
		return no
	}
	return r.when.all(q)
}

// standsIn reports whether the rule may be a stand-in for an unreadable object. Stand-ins have no name.
func (r *rule[T]) standsIn() bool { return r.at.Rule == "" }

// A choice is the rules of which one applies to a request.
type choice[T any] struct {
	// options are in the order of their list. A nil option stands for no rule at all. The
	// last is the one that applies if every rule in doubt fails to match.
	options []*rule[T]
	// needs is the facts that it takes to tell which applies.
	needs Facts
}

// ruleOrNone is the choice of a rule that may or may not apply.
func ruleOrNone[T any](r *rule[T], needs Facts) choice[T] {
	return choice[T]{options: []*rule[T]{r, nil}, needs: needs}
}

// add appends a rule that matches, or may.
func (c *choice[T]) add(r *rule[T], match truth) {
	c.options = append(c.options, r)
	c.needs |= match.needs()
}

// firstMatch chooses from a list of which only the first rule that matches applies.
func firstMatch[T any](rules []*rule[T], q *query) choice[T] {
	var c choice[T]
	for _, r := range rules {
		match := r.matches(q)
		if match == no {
			continue
		}
		c.add(r, match)
		if match == yes {
			return c
		}
	}
	c.options = append(c.options, nil) // it may be that no rule matches
	return c
}

// holds reports whether what the chosen rule does passes a test. That is certain when all
// the options agree, whichever of them applies. It also returns the place of a rule that
// passes: the last if the result is yes, and the first that may if it is unknown.
func (c choice[T]) holds(test func(*T) truth) (result truth, at Place) {
	result = no
	var first, last *rule[T]
	for i, option := range c.options {
		passes := no
		if option != nil {
			passes = test(&option.then)
		}
		if passes != no {
			first = cmp.Or(first, option)
			last = option
		}
		if i == 0 {
			result = passes
		} else {
			result = either(result, passes, c.needs)
		}
	}
	switch result {
	case no:
		return no, Place{}
	case yes:
		return yes, last.at
	}
	return result, first.at
}

// An action is what a client rule, a policy's rule or an exclusion does.
type action struct {
	// verb is [Allow], [Deny] or a jump to another policy. It is empty for a rule that only relaxes.
	verb string
	// goTo is the policy that GOTO_POLICY names.
	goTo Reference
	// logOnly rules note a match and decide nothing.
	logOnly bool
	// skips are the stages that it turns off, besides the WAF.
	skips []Stage
	// waf is what it turns off of the WAF.
	waf Effect
}

func (a *action) denies() truth { return known(a.verb == Deny) }

func (a *action) skipsInspection() truth { return known(a.waf.SkipsInspection()) }

// relaxes reports whether the action turns off any part of a later stage.
func (a *action) relaxes() bool { return len(a.skips) > 0 || a.waf.relaxes() }

// relaxations are the rules that may relax later stages for a request. Each choice comes from
// a list of its own, so they all apply.
type relaxations []choice[action]

// any reports whether one of them passes a test, and where it is.
func (list relaxations) any(test func(*action) truth) (result truth, at Place) {
	result = no
	for _, c := range list {
		passes, place := c.holds(test)
		if passes == yes {
			return yes, place
		}
		if result == no {
			at = place
		}
		result = result.or(passes)
	}
	return result, at
}

// skip reports whether one of them turns a stage off, and where it is.
func (list relaxations) skip(stage Stage) (truth, Place) {
	return list.any(func(a *action) truth { return known(slices.Contains(a.skips, stage)) })
}
