package waap

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Inspection is what a firewall found in a logged request.
type Inspection struct {
	// Hits is empty for a request that was found clean.
	Hits []Hit
	// Partial says that the firewall found something, and the record does not say what.
	Partial bool
	// Tolerated says that XC saw no reason to block for the signatures and violations
	// that were in force, as when it rates their risk low.
	Tolerated bool
}

// OnlyExcluded reports whether something was found, and exclusions had turned all of it off.
func (i *Inspection) OnlyExcluded() bool {
	return i != nil && len(i.Hits) > 0 && !slices.ContainsFunc(i.Hits, func(h Hit) bool { return h.State != Excluded })
}

// A Hit is one thing that a firewall found. One with no signature, violation, campaign
// or bot is a reason to block that no exclusion can name.
type Hit struct {
	// Detection says what and where, in the words of an exclusion. A signature or
	// violation has its attack type too.
	Detection
	// Accuracy is a signature's: high, medium or low.
	Accuracy string
	State    HitState
	Campaign bool
	// BotClass is malicious, suspicious or good.
	BotClass string
}

// A HitState says whether a hit counted when it was logged.
type HitState int

// The states.
const (
	Counted HitState = iota
	// Excluded is a hit that an exclusion of that time turned off.
	Excluded
	// AutoSuppressed is one that F5 took for a false positive.
	AutoSuppressed
	// Staged is a recent signature, which only reports.
	Staged
	// OtherState is one that F5 does not document.
	OtherState
)

// blocksFor reports whether the firewall, in blocking mode and with no exclusion,
// blocks a request for a hit.
func (f *Firewall) blocksFor(h Hit, tolerated bool) truth {
	switch {
	case h.Campaign:
		return known(f.Detection.NoThreatCampaigns == nil)
	case h.BotClass != "":
		both := f.bots()
		return either(both[0].blocks(h.BotClass), both[1].blocks(h.BotClass), FactUndocumented)
	}
	return f.detects(h).and(f.enforces(h.State, tolerated))
}

// enforces reports whether a signature or violation in some state counts.
func (f *Firewall) enforces(state HitState, tolerated bool) truth {
	switch state {
	case Counted:
		return known(!tolerated)
	case Excluded:
		return yes
	case AutoSuppressed:
		return known(f.Detection.NoSuppression != nil)
	case Staged:
		return known(f.staging() == 0)
	default:
		return unknown(FactUndocumented)
	}
}

// detects reports whether the firewall looks for a signature or a violation at all.
func (f *Firewall) detects(h Hit) truth {
	chosen := f.Detection.Signatures
	switch {
	case h.Violation != "":
		on, _ := f.checks(h.Violation)
		return known(on)
	case slices.Contains(chosen.AttackTypes.Disabled, h.AttackType):
		return no
	case h.Accuracy == "medium":
		return known(chosen.OnlyHigh == nil)
	case h.Accuracy == "low": // XC's default is high and medium
		return known(chosen.DownToLow != nil)
	}
	return yes
}

func (b BotSettings) blocks(class string) truth {
	switch {
	case class == "malicious":
		return known(b.blocksMalicious())
	case class == "suspicious":
		return known(b.blocksSuspicious())
	case class != "good":
		return no
	case b.Good == "": // the enum's zero is BLOCK, which nobody can have meant
		return unknown(FactUndocumented)
	}
	return known(b.Good == "BLOCK")
}

// excludes reports whether the effect turns a hit off.
func (e Effect) excludes(h Hit) truth {
	in := func(list []Detection, names func(Detection) bool) truth {
		return some(list, func(d Detection) truth {
			if !names(d) {
				return no
			}
			return d.covers(h)
		})
	}
	c := e.Control
	switch {
	case e.Skip != nil:
		return yes
	case h.BotClass != "":
		return known(h.Bot != "" && slices.ContainsFunc(c.Bots, func(d Detection) bool { return d.Bot == h.Bot }))
	}
	bySignature := in(c.Signatures, func(d Detection) bool {
		return h.SignatureID != 0 && (d.SignatureID == 0 || d.SignatureID == h.SignatureID)
	})
	byViolation := in(c.Violations, func(d Detection) bool { return h.Violation != "" && d.Violation == h.Violation })
	byAttackType := in(c.AttackTypes, func(d Detection) bool { return h.AttackType != "" && d.AttackType == h.AttackType })
	return bySignature.or(byViolation).or(byAttackType)
}

// covers reports whether an entry of an exclusion reaches the place of a hit. F5 does
// not say whether a name counts in a context that has none, or whether a header's has
// a case.
func (d Detection) covers(h Hit) truth {
	strict := d.Reaches(h.Context, h.ContextName)
	switch d.Context {
	case "CONTEXT_PARAMETER", "CONTEXT_COOKIE":
	case "CONTEXT_HEADER":
		d.ContextName, h.ContextName = strings.ToLower(d.ContextName), strings.ToLower(h.ContextName)
	default:
		d.ContextName = ""
	}
	return either(known(strict), known(d.Reaches(h.Context, h.ContextName)), FactUndocumented)
}

// A WAFMode says what the WAF does with a request.
type WAFMode string

// The modes.
const (
	WAFBlocking   WAFMode = "blocking"
	WAFMonitoring WAFMode = "monitoring"
	// WAFSkipped means that there is a firewall, and a rule [Effect.Blinds] it.
	WAFSkipped WAFMode = "skipped"
	WAFNone    WAFMode = "none"
	WAFUnknown WAFMode = "unknown"
)

// WAF is the firewall and the exclusions that a request meets.
type WAF struct {
	Mode WAFMode
	// Firewall is zero if there is none, or if it is not known which. One that is
	// disabled is named, and the mode is none.
	Firewall object.Ref
	// ChosenAt is where the load balancer or a route attaches it or turns the WAF off.
	ChosenAt Place
	// SkippedBy is the rule that takes the request past the firewall, or may.
	SkippedBy Place
	// List is the list of exclusions in which the request is looked up, and Exclusion
	// the first rule there that matches it or may. Either is zero if there is none.
	List, Exclusion Place
	// WouldBlock is what the firewall would do in blocking mode with what the request
	// was found to hold: [Denies], [Passes], [Undecided], or [MayBlock] with no inspection.
	WouldBlock Result
	// Needs is what it takes to settle the members that are unknown or in doubt.
	Needs Facts
}

// An inspected is a request as one route's firewall treats it.
type inspected struct {
	WAF
	// wouldBlock supposes blocking mode, and blocks does not.
	wouldBlock, blocks truth
}

// inspect returns what is true of the WAF whichever route takes the request.
func (s *Site) inspect(q *query, routes choice[destination], eased reliefs) (WAF, Step) {
	all := s.inspectOn(q, &routes.options[0].then, eased)
	for _, route := range routes.options[1:] {
		all.merge(s.inspectOn(q, &route.then, eased), routes.needs)
	}
	w := all.WAF
	step := Step{AppFirewall, resultOf(all.blocks), w.ChosenAt, all.blocks.needs()}
	w.WouldBlock, w.Needs = resultOf(all.wouldBlock), w.Needs|all.wouldBlock.needs()
	if q.Inspection == nil {
		w.Needs &^= FactDetections
		if all.wouldBlock != no {
			w.WouldBlock = MayBlock
		}
		if all.blocks != no {
			step.Result, step.Needs = MayBlock, 0
		}
	}
	if w.Mode == WAFSkipped && step.Result == Passes {
		step.Result, step.At = Skipped, w.SkippedBy
	}
	return w, step
}

// merge keeps what two routes agree on.
func (a *inspected) merge(b inspected, missing Facts) {
	a.Needs |= b.Needs
	if a.Mode != b.Mode {
		a.Mode, a.Needs = WAFUnknown, a.Needs|missing
	}
	if a.Firewall != b.Firewall {
		a.Firewall, a.Needs = object.Ref{}, a.Needs|missing
	}
	if a.List != b.List {
		a.List, a.Needs = Place{}, a.Needs|missing
	}
	a.SkippedBy, a.Exclusion = cmp.Or(a.SkippedBy, b.SkippedBy), cmp.Or(a.Exclusion, b.Exclusion)
	a.wouldBlock, a.blocks = either(a.wouldBlock, b.wouldBlock, missing), either(a.blocks, b.blocks, missing)
}

func (s *Site) inspectOn(q *query, route *destination, eased reliefs) inspected {
	firewall, w := s.firewallOn(route)
	if w.Mode == WAFNone {
		return inspected{w, no, no}
	}
	blocking := known(w.Mode == WAFBlocking)
	if w.Mode == WAFUnknown {
		blocking = unknown(FactObject)
	}
	var exclusions choice[action]
	w.List, exclusions = s.exclusionsOn(q, route)
	if first := exclusions.options[0]; first != nil {
		w.Exclusion, w.Needs = first.at, w.Needs|exclusions.needs
	}
	eased = append(slices.Clip(eased), exclusions)

	var blind truth
	switch blind, w.SkippedBy = eased.any(blinds); blind {
	case no:
	case yes:
		w.Mode = WAFSkipped
	default:
		w.Mode, w.Needs = WAFUnknown, w.Needs|blind.needs()
	}
	wouldBlock := wouldBlock(firewall, q.Inspection, eased)
	return inspected{w, wouldBlock, wouldBlock.and(blocking)}
}

// wouldBlock takes a nil firewall for one that could not be read.
func wouldBlock(f *Firewall, found *Inspection, eased reliefs) truth {
	counts := func(h Hit, blocks truth) truth {
		if blocks == no {
			return no
		}
		excluded, _ := eased.any(func(a *action) truth { return a.waf.excludes(h) })
		return blocks.and(excluded.not())
	}
	if found == nil || found.Partial {
		return counts(Hit{}, unknown(FactDetections))
	}
	return some(found.Hits, func(h Hit) truth {
		if f == nil {
			return counts(h, unknown(FactObject))
		}
		return counts(h, f.blocksFor(h, found.Tolerated))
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
	if route.firewall == (key{}) {
		return nil, w
	}
	w.Firewall = route.firewall.Value()
	firewall, err := compiled[*Firewall](s, route.firewall)
	switch {
	case errors.Is(err, ErrDisabled):
	case err != nil: // F5 does not say what protects a load balancer whose firewall is gone
		w.Mode, w.Needs = WAFUnknown, FactObject
	case firewall.Blocks():
		w.Mode = WAFBlocking
	default:
		w.Mode = WAFMonitoring
	}
	return firewall, w
}

// exclusionsOn returns the list in which a route's requests are looked up, and the
// rule that applies.
func (s *Site) exclusionsOn(q *query, route *destination) (Place, choice[action]) {
	if route.unread {
		return Place{}, unreadExclusions(Place{})
	}
	if route.exclusions != (key{}) {
		return s.policyExclusions(q, route.exclusions)
	}
	inline, older, policy := s.own.inline, s.own.older, s.own.inherited.exclusions
	var at Place
	var chosen choice[action]
	switch {
	case policy != (key{}):
		at, chosen = s.policyExclusions(q, policy)
	case len(inline.Rules) == 0 && len(older.Rules) > 0:
		return older.At, firstMatch(older.compiled, q)
	default:
		at, chosen = inline.At, firstMatch(inline.compiled, q)
	}
	if len(older.Rules) == 0 {
		return at, chosen
	}
	// F5 does not say whether the older list still counts beside a newer one, or before it.
	if also := firstMatch(older.compiled, q); also.options[0] != nil {
		rules := slices.DeleteFunc(also.options, func(r *rule[action]) bool { return r == nil })
		chosen = choice[action]{append(rules, chosen.options...), chosen.needs | also.needs | FactUndocumented}
	}
	return at, chosen
}

// policyExclusions finds no rules in a policy that is gone.
func (s *Site) policyExclusions(q *query, policy key) (Place, choice[action]) {
	at := Place{Ref: policy.Value(), Path: "waf_exclusion_rules"}
	switch list, err := compiled[*ExclusionList](s, policy); {
	case err == nil:
		return at, firstMatch(list.compiled, q)
	case Gone(err):
		return at, firstMatch[action](nil, q)
	}
	return at, unreadExclusions(at)
}

func unreadExclusions(at Place) choice[action] {
	return choice[action]{[]*rule[action]{{at: at, then: action{waf: Effect{Skip: &Marker{}}}}, nil}, FactObject}
}

// EffectAt returns that of the exclusion in a place, which is zero if there is none.
func (s *Site) EffectAt(at Place) Effect {
	for _, list := range s.ExclusionLists() {
		if i := slices.IndexFunc(list.compiled, func(r *rule[action]) bool { return r.at == at }); i >= 0 {
			return list.compiled[i].then.waf
		}
	}
	return Effect{}
}

// ExclusionLists returns the lists that the site and its routes have, and that could be
// read. A list that is shared by many sites is the same value in each.
func (s *Site) ExclusionLists() []*ExclusionList {
	lists := []*ExclusionList{s.own.inline, s.own.older}
	for _, l := range s.reached {
		if list, err := compiled[*ExclusionList](s, l.to); err == nil && !slices.Contains(lists, list) {
			lists = append(lists, list)
		}
	}
	return slices.DeleteFunc(lists, func(l *ExclusionList) bool { return len(l.Rules) == 0 })
}
