package waap

import (
	"cmp"
	"errors"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A WAFMode says what the WAF does with a request.
type WAFMode string

// The modes.
const (
	WAFBlocking   WAFMode = "blocking"
	WAFMonitoring WAFMode = "monitoring"
	// WAFSkipped means that there is a firewall, and a rule turns it off: see [Effect.SkipsInspection].
	WAFSkipped WAFMode = "skipped"
	WAFNone    WAFMode = "none"
	WAFUnknown WAFMode = "unknown"
)

// WAF is the firewall and the exclusions that a request meets.
type WAF struct {
	Mode WAFMode
	// Firewall is zero if there is none, or if it is not known which. A disabled
	// firewall is named here, and Mode is then [WAFNone].
	Firewall object.Ref
	// ChosenAt is where the load balancer or a route attaches it or turns the WAF off.
	ChosenAt Place
	// SkippedBy is the rule that takes the request past the firewall, or may.
	SkippedBy Place
	// List is the list of exclusions in which the request is looked up, if there is one.
	List Place
	// Exclusion is the first rule there that matches it or may, if there is one.
	Exclusion Place
	// WouldBlock is what the firewall would do in blocking mode with what the request
	// was found to hold: [Denies], [Passes], [Undecided], or [MayBlock] with no inspection.
	WouldBlock Result
	// Needs is the missing facts that leave any of the fields above unknown.
	Needs Facts
}

// A wafOutcome is how one route's firewall treats a request.
type wafOutcome struct {
	WAF
	// wouldBlock is whether it would block the request if it were in blocking mode.
	wouldBlock truth
	// blocks is whether it does, in the mode that it is in.
	blocks truth
}

// inspect returns what is true of the WAF whichever route takes the request.
func (s *Site) inspect(q *query, routes choice[destination], relaxing relaxations) (WAF, Step) {
	all := s.inspectOn(q, &routes.options[0].then, relaxing)
	for _, route := range routes.options[1:] {
		all.merge(s.inspectOn(q, &route.then, relaxing), routes.needs)
	}
	w := all.WAF
	step := Step{Stage: AppFirewall, Result: resultOf(all.blocks), At: w.ChosenAt, Needs: all.blocks.needs()}
	w.WouldBlock = resultOf(all.wouldBlock)
	w.Needs |= all.wouldBlock.needs()
	if q.Inspection == nil {
		// No firewall has looked at the request, so its detections are not a fact that the caller could supply.
		w.Needs &^= FactDetections
		if all.wouldBlock != no {
			w.WouldBlock = MayBlock
		}
		if all.blocks != no {
			step.Result = MayBlock
			step.Needs = 0
		}
	}
	if w.Mode == WAFSkipped && step.Result == Passes {
		step.Result = Skipped
		step.At = w.SkippedBy
	}
	return w, step
}

// merge keeps what the outcomes of two routes agree on. missing is the facts that would tell
// which route takes the request.
func (a *wafOutcome) merge(b wafOutcome, missing Facts) {
	a.Needs |= b.Needs
	if a.Mode != b.Mode {
		a.Mode = WAFUnknown
		a.Needs |= missing
	}
	if a.Firewall != b.Firewall {
		a.Firewall = object.Ref{}
		a.Needs |= missing
	}
	if a.List != b.List {
		a.List = Place{}
		a.Needs |= missing
	}
	a.SkippedBy = cmp.Or(a.SkippedBy, b.SkippedBy)
	a.Exclusion = cmp.Or(a.Exclusion, b.Exclusion)
	a.wouldBlock = either(a.wouldBlock, b.wouldBlock, missing)
	a.blocks = either(a.blocks, b.blocks, missing)
}

// inspectOn returns how the firewall of one route treats a request.
func (s *Site) inspectOn(q *query, route *destination, relaxing relaxations) wafOutcome {
	firewall, w := s.firewallOn(route)
	if w.Mode == WAFNone {
		return wafOutcome{WAF: w, wouldBlock: no, blocks: no}
	}
	blocking := known(w.Mode == WAFBlocking)
	if w.Mode == WAFUnknown {
		blocking = unknown(FactObject)
	}
	var exclusions choice[action]
	w.List, exclusions = s.exclusionsOn(q, route)
	if first := exclusions.options[0]; first != nil {
		w.Exclusion = first.at
		w.Needs |= exclusions.needs
	}
	relaxing = append(slices.Clip(relaxing), exclusions)

	var skipped truth
	skipped, w.SkippedBy = relaxing.any((*action).skipsInspection)
	switch skipped {
	case no:
	case yes:
		w.Mode = WAFSkipped
	default:
		w.Mode = WAFUnknown
		w.Needs |= skipped.needs()
	}
	wouldBlock := wouldBlock(firewall, q.Inspection, relaxing)
	return wafOutcome{WAF: w, wouldBlock: wouldBlock, blocks: wouldBlock.and(blocking)}
}

// wouldBlock reports whether a firewall in blocking mode blocks a request for what was found
// in it, given the rules that relax it. f is nil if it could not be read.
func wouldBlock(f *Firewall, found *Inspection, relaxing relaxations) truth {
	unlessExcluded := func(h Hit, blocks truth) truth {
		if blocks == no {
			return no
		}
		excluded, _ := relaxing.any(func(a *action) truth { return a.waf.excludes(h) })
		return blocks.and(excluded.not())
	}
	if found == nil || found.Partial {
		var unknownHit Hit // only a rule that skips the whole WAF excludes it
		return unlessExcluded(unknownHit, unknown(FactDetections))
	}
	return some(found.Hits, func(h Hit) truth {
		if f == nil {
			return unlessExcluded(h, unknown(FactObject))
		}
		return unlessExcluded(h, f.blocksFor(h, found.Tolerated))
	})
}

// firewallOn returns the firewall that a route's requests meet, before any rule skips it.
func (s *Site) firewallOn(route *destination) (*Firewall, WAF) {
	if route.unread {
		return nil, WAF{Mode: WAFUnknown, Needs: FactObject}
	}
	if route.firewallAt.Path == "" {
		route = &s.own.inherited
	}
	w := WAF{Mode: WAFNone, ChosenAt: route.firewallAt}
	if route.firewall == (partKey{}) {
		return nil, w
	}
	w.Firewall = route.firewall.Value()
	firewall, err := compiled[*Firewall](s, route.firewall)
	switch {
	case errors.Is(err, ErrDisabled): // the mode stays none
	case err != nil: // F5 does not say what protects a load balancer whose firewall is gone
		w.Mode = WAFUnknown
		w.Needs = FactObject
	case firewall.Blocks():
		w.Mode = WAFBlocking
	default:
		w.Mode = WAFMonitoring
	}
	return firewall, w
}
